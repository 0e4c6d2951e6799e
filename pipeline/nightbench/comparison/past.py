"""What a run is compared with: its suite's earlier runs, as far as people have let them stand."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from nightbench.comparison.history import HEADLINES, former_names, of_suite, with_latest_names
from nightbench.comparison.model_results import Cell, ModelResults, cell_of
from nightbench.items import ALL
from nightbench.results import history
from nightbench.results.headlines import CELL, SOUND
from nightbench.results.published import Published, matching
from nightbench.store import Store
from nightbench.tables.incidents import Decision
from nightbench.tables.runs import RunFacts
from nightbench.tables.scores import ScoreRow

RUNS_FOR_SIZE = 30

# From a run, a model's name in it, and the metrics whose items are wanted, if not all.
Opener = Callable[[str, str, Sequence[str]], ModelResults]


@dataclass(frozen=True, eq=False)
class ModelPast:
    """One model's earlier runs, under whatever names it had."""

    headlines: pl.DataFrame  # The oldest first. Each scenario's begin at its last acceptance.
    opener: Opener
    before_acceptance: pl.DataFrame = field(default_factory=HEADLINES.to_frame)
    accepted_unscored: Collection[str] = ()  # Scenarios that have had no score since then.
    _opened: dict[tuple[str, ...], ModelResults] = field(default_factory=dict)

    def read(self, run_id: str, *metrics: str, model: str | None = None) -> ModelResults:
        """With the item scores of these metrics, or of all."""
        key = (run_id, model or self.names[run_id], *metrics)
        if key not in self._opened:
            results = self.opener(run_id, key[1], metrics)
            self._opened[key] = replace(results, stand_in=self._last_whole)
        return self._opened[key]

    @cached_property
    def names(self) -> dict[str, str]:
        """By run, the oldest first."""
        return dict(self.headlines["run_id", "model"].unique(maintain_order=True).rows())

    def runs_with(self, scenario: str) -> list[str]:
        own = self.headlines.filter(scenario=scenario)
        return own["run_id"].unique(maintain_order=True).to_list()

    def baselines(self, score: ScoreRow) -> Iterator[ModelResults]:
        """Those that may have the score, the preferred first."""
        own = self._baseline_runs.get(cell_of(score))
        run_ids = [own] if own else self._scenario_baselines.get(score["scenario"], [])
        return map(self.read, run_ids)

    @cached_property
    def _baseline_runs(self) -> dict[Cell, str]:
        """For each headline, the last run that scored nearly all items, or else that scored any."""
        scored = self.headlines.drop_nulls("value").with_row_index()
        last = scored.sort(SOUND, "index").unique(CELL, keep="last").sort(SOUND, "index")
        return {tuple(cell): run_id for *cell, run_id in last[[*CELL, "run_id"]].rows()}

    @cached_property
    def _scenario_baselines(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for (scenario, *_), run_id in reversed(self._baseline_runs.items()):
            if run_id not in found.setdefault(scenario, []):
                found[scenario].append(run_id)
        return found

    def largest(self, score: ScoreRow) -> ModelResults | None:
        """Of the recent runs with the score's protocol, the last of those with the most items."""
        recent = self.headlines.filter(_like(score)).tail(RUNS_FOR_SIZE)
        size = pl.col("n") + pl.col("n_failed")
        run_ids = recent.filter(size == size.max())["run_id"]
        return self.read(run_ids[-1]) if len(run_ids) else None

    def _last_whole(self, score: ScoreRow) -> ModelResults | None:
        """The last run before the score's own in which none of its items failed.

        Accepting a run says nothing of the items that it lacks, so this looks back past that.
        """
        every = pl.concat(
            each.select(*HEADLINES) for each in (self.before_acceptance, self.headlines)
        )
        same = every.filter(_like(score))
        places = (same["run_id"] == score["run_id"]).arg_true()
        whole = same.head(min(places, default=0)).filter(n_failed=0)
        if whole.is_empty():
            return None
        run_id, model = whole["run_id", "model"].row(-1)
        if (run_id,) not in self._opened:
            self._opened[(run_id,)] = self.opener(run_id, model, ())
        return self._opened[(run_id,)]


def _like(score: ScoreRow) -> pl.Expr:
    wanted = dict(zip(CELL, cell_of(score), strict=True)) | {"protocol": score["protocol"]}
    return matching(wanted)


@dataclass(frozen=True, eq=False)
class Past:
    """The official runs before one run, without those that failed or were excluded."""

    store: Store
    known: pl.DataFrame  # All runs.
    run_ids: list[str]  # The oldest first.
    headlines: pl.DataFrame  # With `latest_name`.
    acceptances: list[Decision]  # Of those runs, the oldest first, by the models' latest names.

    @classmethod
    def of(cls, run: Published, facts: RunFacts) -> "Past":
        known = history.runs(run.store)
        others = known.filter(history.COUNTED, pl.col("run_id") != run.run_id, suite=facts["suite"])
        run_ids = history.before(others, facts)["run_id"].to_list()
        scores = of_suite(run.store, facts["suite"], known).filter(pl.col("run_id").is_in(run_ids))
        past = cls(run.store, known, run_ids, with_latest_names(scores, former_names(run)), [])
        accepted = [each for each in history.acceptances(run.store) if each.run_id in run_ids]
        for each in sorted(accepted, key=lambda each: run_ids.index(each.run_id)):
            model = each.model and past.latest_name(each.run_id, each.model)
            past.acceptances.append(replace(each, model=model))
        return past

    def latest_name(self, run_id: str, model: str) -> str:
        """Of the model that was last called so, in that run or before it."""
        until = self.run_ids[: self.run_ids.index(run_id) + 1]
        rows = self.headlines.filter(pl.col("run_id").is_in(until), model=model)
        return str(rows["latest_name"][-1]) if len(rows) else model

    def of_model(self, name: str) -> ModelPast:
        rows = self.headlines.filter(latest_name=name)
        scored = rows.filter(pl.col("value").is_not_null() | (pl.col("scenario") == ALL))
        is_superseded = pl.lit(False)
        unscored = set()
        for accepted in self.acceptances:
            place = self.run_ids.index(accepted.run_id)
            own = rows.filter(run_id=accepted.run_id)["scenario"].unique()
            covered = {each for each in own if accepted.covers(name, each)}
            # Where the accepted run has no score, the level before it still stands.
            levels = covered & set(scored.filter(run_id=accepted.run_id)["scenario"])
            is_superseded |= matching({"run_id": self.run_ids[:place], "scenario": levels})
            since = scored.filter(matching({"run_id": self.run_ids[place:]}))
            unscored |= covered - set(since["scenario"])
        rows = rows.with_columns(is_superseded=is_superseded)
        return ModelPast(
            rows.remove("is_superseded"), self._open, rows.filter("is_superseded"), unscored
        )

    def accepted_since(self, run_id: str, model: str, scenario: str) -> bool:
        """Whether a later level was accepted than that of this run, which may be any suite's."""
        order = self.known["run_id"].to_list()
        if run_id not in order:
            return False
        return any(
            each.covers(model, scenario) and order.index(each.run_id) > order.index(run_id)
            for each in self.acceptances
        )

    def run(self, run_id: str) -> Published:
        return self._runs.setdefault(run_id, Published(self.store, run_id))

    @cached_property
    def _runs(self) -> dict[str, Published]:
        return {}

    def _open(self, run_id: str, model: str, metrics: Sequence[str]) -> ModelResults:
        return ModelResults.read(self.run(run_id), model, metrics)
