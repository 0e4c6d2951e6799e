"""A run's incidents as text, or what a quiet night could have missed."""

import polars as pl

from nightbench.comparison.terminal import print_improvements, quoted_end
from nightbench.formats.text_table import print_indented, print_line
from nightbench.incidents.events import age, events, headline, why
from nightbench.items import ALL
from nightbench.results import history
from nightbench.results.published import Published
from nightbench.tables import COMPARISONS, INCIDENT_ITEMS, INCIDENTS, typed_rows
from nightbench.tables.incidents import FATES, IncidentRow

BLIND_SPOTS_SHOWN = 5
LABELS = {"drop": "Drop", "unchecked": "Not checked"}


def print_incidents(run: Published, most: int | None = None) -> None:
    """With `most`, only so many events are explained, and the rest is kept short."""
    rows = list(typed_rows(run.frame(INCIDENTS), IncidentRow))
    still_open = [each for each in rows if each.state == "open"]
    watched = run.frame(COMPARISONS).filter("is_watched")
    place = ["model", "scenario"]
    unaffected = watched.join(run.frame(INCIDENTS), on=place, how="anti", maintain_order="left")
    if still_open:
        print_line(
            "1 incident is open."
            if len(still_open) == 1
            else f"{len(still_open)} incidents are open."
        )
    else:
        print_line(_quiet_night(unaffected, is_first=watched.is_empty(), suite=run.facts["suite"]))
    found = events(still_open)
    for event in found[:most]:
        examples = run.frame(INCIDENT_ITEMS, incident_id=event[0].incident_id)
        _print_event(event, examples[:most])
    if most and found[most:]:
        models = dict.fromkeys(event[0].model for event in found[most:])
        print_line(f"The others are of {', '.join(models)}.")
    if still_open and run.facts["official"]:
        print_line(f'If this is intended: nightbench accept {run.run_id} --why "…"')
    for state in ("recovered", "accepted"):
        for event in events(each for each in rows if each.state == state)[:most]:
            print_line(f"{state.capitalize()}: {headline(event)}.")
    _print_later_night(run)
    print_improvements(unaffected, most)


def _print_later_night(run: Published) -> None:
    """A backfilled night may be quiet while its suite is not."""
    latest = latest_night(run)
    counted = history.runs(run.store).filter(history.COUNTED, suite=run.facts["suite"])
    if not latest or history.after(counted, history.when(run.facts), run.facts["step"]).is_empty():
        return
    if count := len(latest.frame(INCIDENTS, state="open")):
        print_line(f"Incidents that are open in the later run {latest.run_id}: {count}.")


def latest_night(run: Published) -> Published | None:
    """Of the run's suite."""
    counted = history.runs(run.store).filter(history.COUNTED, suite=run.facts["suite"])
    return Published(run.store, counted["run_id"][-1]) if len(counted) else None


def print_dependants(run: Published) -> None:
    """What rests on a run that is about to stop counting."""
    latest = latest_night(run)
    if latest and latest.run_id != run.run_id:
        resting = latest.frame(INCIDENTS, state="open", good_run_id=run.run_id)
        for event in events(typed_rows(resting, IncidentRow)):
            print_line(
                f"It is the last good run of {headline(event)}. Without it, that incident closes "
                "unless an earlier run was as good."
            )
    if pinning := history.runs(run.store).filter(pinned_run_id=run.run_id)["run_id"].to_list():
        print_line(f"It is the pinned baseline of {pinning[-1]}. Give that suite another.")


def _print_event(event: list[IncidentRow], examples: pl.DataFrame) -> None:
    first = event[0]
    print_line(f"{LABELS[first.kind]}: {headline(event)}")
    lines = [why(event), f"It is {age(first)}; the last good run is {first.good_run_id}."]
    if first.n_lost:
        counts = {fate.replace("_", " "): getattr(first, f"n_{fate}") for fate in FATES}
        lines.append(
            f"Lost items: {', '.join(f'{n:,} {fate}' for fate, n in counts.items() if n)}."
        )
    if first.kind == "drop":
        lines.append(
            f"Set-up: {'; '.join(first.changes) or 'nothing that is recorded has changed'}."
        )
    for name, before, after in examples["instance_id", "good_output", "output"].rows():
        flip = f": {quoted_end(before)} → {quoted_end(after)}" if before and after else ""
        lines.append(f"Item {name}{flip}")
    print_indented(lines)


def _quiet_night(watched: pl.DataFrame, is_first: bool, suite: str) -> str:
    if is_first:
        return f"No incident is open: there was nothing to compare with in the suite {suite}."
    if watched.is_empty():
        return "No incident is open."
    nightly = watched.filter(pl.col("baseline") != "trend", pl.col("scenario") != ALL)
    unsure = nightly.filter(pl.col("verdict").is_in(["inconclusive", "not_comparable"]))
    if unsure.is_empty():
        return "No incident is open. It could have missed no drop larger than `min_effect`."
    by_score = unsure.group_by("scenario", "metric", maintain_order=True).agg(pl.max("detectable"))
    ordered = by_score.sort("detectable", descending=True, maintain_order=True)
    spots = [
        f"{'any size' if least is None else f'{least:.3g}'} on {scenario} ({metric})"
        for scenario, metric, least in ordered.head(BLIND_SPOTS_SHOWN).rows()
    ]
    more = ", and smaller ones elsewhere" if len(ordered) > BLIND_SPOTS_SHOWN else ""
    return f"No incident is open. It could have missed a drop of up to {', '.join(spots)}{more}."
