"""Incidents to the rows of their tables, with their explanations, and back."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields, replace

import polars as pl

from nightbench.comparison.causes import changes
from nightbench.comparison.past import Past
from nightbench.digests import named
from nightbench.incidents.explanation import explain
from nightbench.incidents.incident import Incident, TrackedScore
from nightbench.incidents.lost_items import items_at_stake
from nightbench.incidents.night import Night
from nightbench.items import ALL
from nightbench.results.published import Published
from nightbench.tables import INCIDENT_ITEMS, INCIDENT_SCORES, INCIDENTS, Table, typed_rows
from nightbench.tables.incidents import Explanation, IncidentRow

TABLES = (INCIDENT_SCORES, INCIDENT_ITEMS, INCIDENTS)  # In the order of writing.
RECOVERED = "It is back at the level of the good run."
CHECKED_AGAIN = "It can be checked again, and has not dropped."


def open_incidents(run: Published) -> Iterator[tuple[str, Incident]]:
    """Each with its model, as the run left it."""
    scores = run.frame(INCIDENT_SCORES, state=["down", "unchecked"])
    for row in typed_rows(run.frame(INCIDENTS, state="open"), IncidentRow):
        own = scores.filter(model=row.model, scenario=row.scenario).drop("run_id", "model")
        kept = named(row, *(each.name for each in fields(Incident) if each.name != "scores"))
        yield row.model, Incident(**kept, scores=list(typed_rows(own, TrackedScore)))


@dataclass(frozen=True)
class Describer:
    """Writes up one model's incidents of one run."""

    run: Published
    past: Past
    night: Night
    pooled: Collection[str]

    def frames(self, incident: Incident, accepted: bool) -> dict[Table, pl.DataFrame]:
        night, leading = self.night, incident.scores[0]
        explanation, examples = self._explained(incident)
        state = "open" if incident.is_open else "recovered"
        if accepted and incident.is_open:
            state = "accepted"
        labels = {"run_id": night.run_id, "model": night.model}
        row = {
            **vars(leading),
            **vars(incident),
            **vars(explanation),
            **labels,
            "kind": incident.kind,
            "state": state,
            "age_days": max(
                0, (night.run_date - incident.opened_date).days
            ),  # A step may be added late.
        }
        shown = labels | {"incident_id": incident.incident_id}
        return {
            INCIDENTS: INCIDENTS.frame([row]),
            INCIDENT_SCORES: INCIDENT_SCORES.frame(vars(each) | labels for each in incident.scores),
            INCIDENT_ITEMS: INCIDENT_ITEMS.frame(each | shown for each in examples.to_dicts()),
        }

    def _explained(self, incident: Incident) -> tuple[Explanation, pl.DataFrame]:
        leading, new = incident.scores[0], self.night.results
        examples = pl.DataFrame()
        if leading.state == "recovered":
            said = RECOVERED if incident.kind == "drop" else CHECKED_AGAIN
            explanation = Explanation(explanation=said)
        elif leading.reason:
            explanation = Explanation(explanation=leading.reason)
        elif new and (items := self._items(leading)) is not None and items["is_lost"].any():
            explanation, examples = explain(items, new.groups)
        else:
            explanation = Explanation(explanation=_of_the_whole(leading))
        if not new or (leading.scenario != ALL and not new.main(leading.scenario)):
            return explanation, examples
        found = changes(new, self.night.good(leading), leading.scenario)
        return replace(explanation, changes=found), examples

    def _items(self, score: TrackedScore) -> pl.DataFrame | None:
        new, good = self.night.results, self.night.good(score)
        assert new
        bases = [good.score(*score.key)]
        if score.scenario == ALL:
            bases = [good.main(each) for each in sorted(self.pooled)]
        good_run = self.past.run(score.good_run_id)
        found = (items_at_stake(new, self.run, good, good_run, base) for base in bases if base)
        frames = [each for each in found if each is not None]
        return pl.concat(frames) if frames else None


def _of_the_whole(score: TrackedScore) -> str:
    return f"{score.metric} is a score of all the items together, so no single item shows its drop."
