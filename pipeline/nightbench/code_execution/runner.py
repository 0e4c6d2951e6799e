"""Runs the programs that models wrote, on the Dask workers, and keeps each one's result."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass, field
from functools import partial

import polars as pl

from nightbench.code_execution.metrics import programs
from nightbench.code_execution.sandbox.isolation import UnavailableSandboxError
from nightbench.code_execution.sandbox.languages import Program
from nightbench.code_execution.sandbox.testing import Runner
from nightbench.digests import digest
from nightbench.inference.cluster.connection import Cluster
from nightbench.messages import say
from nightbench.requests.work import DIED, on_cluster
from nightbench.run.checks import Check, warning
from nightbench.run.paths import programs_folder
from nightbench.run.plan import Entry
from nightbench.run.state import Run
from nightbench.scoring.predictions import read_predictions
from nightbench.store import Store
from nightbench.suite.sandbox import Sandbox

# Raise this when a change to the sandbox alters which programs pass.
SANDBOX_VERSION = 2
PROGRAMS_IN_A_BATCH = 64
PROGRAMS = pl.Schema(
    {
        **dict.fromkeys(["key", "language", "source", "tests"], pl.String()),
        "functions": pl.List(pl.String),
        **dict.fromkeys(["helpers", "stdin", "stdout"], pl.String()),
        "slowness": pl.Int64(),
    }
)
RESULTS = pl.Schema({"key": pl.String(), "passed": pl.Boolean()})


@dataclass(frozen=True)
class Batch:
    language: str
    path: str  # Of its programs.
    results_folder: str


@dataclass
class CodeRunner:
    run: Run
    lacks: dict[str, str] = field(default_factory=dict)  # Why a language's programs did not run.

    @property
    def checks(self) -> list[Check]:
        return [warning(f"sandbox_runs_{name}", lack) for name, lack in sorted(self.lacks.items())]

    def run_all(self, cluster: Cluster | None) -> None:
        """Those of the run's programs that have no stored result."""
        batches = list(self._batches())
        store = self.run.store
        limits = self.run.plan.suite.sandbox
        if batches:
            say(f"batches of programs to run: {len(batches):,}")
        jobs = [partial(_run_batch, store, batch, limits) for batch in batches]
        lacks = on_cluster(self.run, cluster, jobs)
        for batch, lack in zip(batches, lacks, strict=True):
            if lack:
                self.lacks[batch.language] = lack
            store.delete(batch.path)

    def with_results(self, entry: Entry, predictions: pl.DataFrame) -> pl.DataFrame:
        """Adds `tests`, which is null unless all of an output's ran, and `unrun`, the reason."""
        if not entry.scoring.runs_code:
            return predictions
        known = self._known(entry)
        tests: list[list[bool] | None] = []
        unrun: list[str | None] = []
        for own, error in zip(self._programs(predictions), predictions["error"], strict=True):
            passed = [known[key] for key, _ in own if key in known]
            whole = len(passed) == len(own)
            if error or not whole:
                tests.append(None)
            else:
                tests.append(passed or [False])  # An output with no code in it fails.
            unrun.append(None if whole else self.lacks.get(own[0][1].language, DIED))
        return predictions.with_columns(
            tests=pl.Series(tests, dtype=pl.List(pl.Boolean)),
            unrun=pl.Series(unrun, dtype=pl.String),
        )

    def _batches(self) -> Iterator[Batch]:
        seen: set[tuple[str, str]] = set()
        for model, entry in self.run.plan.pairs():
            if not entry.scoring.runs_code:
                continue
            predictions = read_predictions(self.run, model, entry)
            folder = programs_folder(entry)
            known = self._known(entry)
            new = {
                key: (key, *astuple(program))
                for own in self._programs(predictions)
                for key, program in own
                if key not in known and (folder, key) not in seen
            }
            seen |= {(folder, key) for key in new}
            rows = pl.DataFrame(list(new.values()), PROGRAMS, orient="row")
            yield from self._write_batches(rows, folder)

    def _write_batches(self, rows: pl.DataFrame, results_folder: str) -> Iterator[Batch]:
        for (language,), same in rows.group_by("language"):
            for part in same.iter_slices(PROGRAMS_IN_A_BATCH):
                name = digest(results_folder, part["key"].to_list())
                path = self.run.path(f"programs/{name}.parquet")
                self.run.store.write_frame(path, part)
                yield Batch(language, path, results_folder)

    def _programs(self, predictions: pl.DataFrame) -> Iterator[list[tuple[str, Program]]]:
        settings = (SANDBOX_VERSION, self.run.plan.suite.sandbox.model_dump())
        for output, facts, error in predictions.select("output", "facts", "error").iter_rows():
            own = [] if error else programs(output or "", facts)
            yield [(digest(astuple(each), settings), each) for each in own]

    def _known(self, entry: Entry) -> dict[str, bool]:
        store = self.run.store
        frames = map(store.cached_frame, store.files(programs_folder(entry)))
        return {key: passed for each in frames if each is not None for key, passed in each.rows()}


def _run_batch(store: Store, batch: Batch, limits: Sandbox, cores: float) -> str | None:
    """Returns why it could not, if so. `cores` is this worker's share of its machine's."""
    from dask.system import CPU_COUNT

    runner = Runner(limits, [store.url])
    if lack := runner.lack(batch.language):
        return lack
    rows = store.read_frame(batch.path)
    to_run = [Program(*row) for row in rows.drop("key").rows()]
    try:
        with ThreadPoolExecutor(max(1, int(CPU_COUNT * cores))) as pool:
            passed = list(pool.map(runner.passes, to_run))
    except UnavailableSandboxError as error:
        return str(error)
    results = pl.DataFrame({"key": rows["key"], "passed": passed}, RESULTS)
    store.write_frame(f"{batch.results_folder}/{batch.path.rpartition('/')[2]}", results)
    return None
