"""The Python API: running a suite, and results as Polars frames."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, environ, fspath
from typing import Any

import polars as pl

from nightbench.comparison.contrast import Contrast, contrast
from nightbench.comparison.rules import Rules
from nightbench.errors import InputError, NightbenchError, suggest
from nightbench.formats.export import to_csv
from nightbench.items import ALL
from nightbench.planning.choosing import STDIN, suite_named, suite_of
from nightbench.ranking import preferences
from nightbench.ranking.extremes import read_extremes
from nightbench.ranking.leaderboard import boards, without_sweep_repeats
from nightbench.ranking.preferences import Ranking
from nightbench.ranking.requirements import limited_names
from nightbench.results import history, queries
from nightbench.results.published import Published
from nightbench.stages.child_run import run_in_child
from nightbench.stages.plan import new_run_id
from nightbench.store import open_store
from nightbench.suite.reading import reference
from nightbench.suite.suite import ALPHA, MIN_EFFECT
from nightbench.tables import PUBLISHED, RESAMPLES, SCENARIOS, SCORES

__all__ = ["Contrast", "NightbenchError", "Ranking", "Results", "RunResults", "run", "to_csv"]


@dataclass(frozen=True)
class Results:
    store: str | PathLike[str] = "nightbench-store"

    def table(self, name: str, run_id: str | None = None) -> pl.DataFrame:
        """The rows of one run, or of all whole runs."""
        store = open_store(str(self.store))
        tables = {table.name: table for table in PUBLISHED}
        if name not in tables:
            raise InputError(f"There is no table {name!r}. {suggest(name, tables)}")
        if run_id:
            return Published.named(store, run_id).frame(tables[name])
        runs = queries.whole_runs(store)
        return pl.concat(Published(store, each).frame(tables[name]) for each in runs)

    def sql(self, query: str, parameters: Sequence[object] = ()) -> pl.DataFrame:
        """DuckDB's SQL, with a view for each table and a `?` for each parameter."""
        return queries.answer(open_store(str(self.store)), query, parameters)

    def compare(
        self, base: str, new: str, alpha: float = ALPHA, min_effect: float = MIN_EFFECT
    ) -> Contrast:
        """Each side is `RUN_ID` or `RUN_ID:MODEL`."""
        if not (0 < alpha < 1 and 0 <= min_effect < 1):
            raise InputError("Give an `alpha` and a `min_effect` between 0 and 1, such as 0.05.")
        before, after = reference(base), reference(new)
        return contrast(open_store(str(self.store)), before, after, Rules(alpha, min_effect))

    def rank(
        self,
        run_id: str | None = None,
        weights: Mapping[str, float] | None = None,
        require: Sequence[str] = (),
    ) -> Ranking:
        """By default the latest run, with equal weights. A limit reads like `toxicity<1%`."""
        store = open_store(str(self.store))
        run = Published.with_scores(store, run_id) if run_id else history.latest(store)
        scores = run.frame(SCORES)
        scenarios = run.frame(SCENARIOS)
        extremes = read_extremes(run, scores, limited_names(require))
        leaderboards = boards(scores, run.frame(RESAMPLES), scenarios, extremes)
        counted_once = without_sweep_repeats(scores, scenarios)
        return preferences.rank(leaderboards, counted_once, extremes, weights or {}, require)


@dataclass(frozen=True)
class RunResults:
    """One published run. For a series of checkpoints, that of the last; `results` has them all."""

    results: Results
    run_id: str

    @property
    def status(self) -> str:
        """`complete`, or `partial` if a model, a request or a download failed."""
        return str(self.table("runs")["status"].item())

    @property
    def scores(self) -> pl.DataFrame:
        """Each model's main score on each scenario."""
        mains = self.table("scores").filter("is_main", subset=ALL)
        return mains.select(
            "model", "scenario", "metric", "value", "ci_low", "ci_high", "n", "null_reason"
        )

    @property
    def incidents(self) -> pl.DataFrame:
        """Those that are open."""
        return self.table("incidents").filter(state="open")

    def table(self, name: str) -> pl.DataFrame:
        return self.results.table(name, self.run_id)


def run(
    suite: str | PathLike[str] | Mapping[str, Any] | Sequence[str],
    *,
    store: str | PathLike[str] | None = None,
    models: str | Sequence[str] = (),
    base_url: str | None = None,
    api_key_env: str | None = None,
    limit: int | None = None,
    run_id: str | None = None,
    baseline: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> RunResults:
    """As `nightbench run`: a file, a built-in suite, scenarios by name, or a suite's keys."""
    models = [models] if isinstance(models, str) else list(map(str, models))
    document = None
    if isinstance(suite, Mapping):
        try:
            document = json.dumps(dict(suite), default=fspath)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The suite holds what a YAML file could not ({error}). Give plain values, and a "
                "function as FILE.py:NAME."
            ) from None
        names, loaded = [STDIN], suite_of(json.loads(document))
    else:
        names = [fspath(suite)] if isinstance(suite, str | PathLike) else list(suite)
        loaded = suite_named(names, models)
    results = Results(store or environ.get("NIGHTBENCH_STORE") or Results.store)
    run_id = run_id or new_run_id(loaded)
    options = {
        "store": results.store,
        "run-id": run_id,
        "base-url": base_url,
        "api-key-env": api_key_env,
        "limit": limit,
        "baseline": baseline,
        "workers": workers,
        "scheduler": scheduler,
    }
    for name, count in (("limit", limit), ("workers", workers)):
        if count is not None and not (isinstance(count, int) and count > 0):
            raise InputError(f"`{name}` cannot be {count!r}. Give a whole number above 0.")
    arguments = [f"--{name}={value}" for name, value in options.items() if value is not None]
    arguments += [f"--model={each}" for each in models]
    try:
        run_in_child([*arguments, "--", *names], document)
    except InputError:
        raise
    except NightbenchError:
        scored = history.runs(open_store(str(results.store))).filter(history.SCORED)
        if run_id not in scored["run_id"]:
            raise
    return RunResults(results, run_id)
