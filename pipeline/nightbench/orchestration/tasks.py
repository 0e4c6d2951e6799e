"""The body of an Airflow task. DAG files import this, so it must stay quick to load."""

import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, TypedDict

from nightbench.errors import IncompleteError, InputError, NightbenchError
from nightbench.messages import echoed, last_error
from nightbench.requests import IS_RETRY

if TYPE_CHECKING:
    from nightbench.run.state import Run
    from nightbench.store import Store

# With this variable set, a command ends with its task, and fails if any of its requests did.
IN_TASK = "NIGHTBENCH_IN_TASK"
# Its exit status then says that no retry can help, or that it published a run that lacks scores.
LASTING, INCOMPLETE = 2, 4
ERRORS = {LASTING: InputError, INCOMPLETE: IncompleteError}


class TaskSettings(TypedDict):
    """Arguments of every Airflow task."""

    retries: int
    retry_delay: timedelta
    execution_timeout: timedelta


class ClusterSettings(TypedDict, total=False):
    """Arguments of the tasks that use the Dask cluster."""

    pool: str
    max_active_tis_per_dag: int


def task_settings() -> TaskSettings:
    return {
        "retries": int(os.environ.get("NIGHTBENCH_RETRIES") or 2),
        "retry_delay": timedelta(seconds=float(os.environ.get("NIGHTBENCH_RETRY_SECONDS") or 30)),
        "execution_timeout": timedelta(hours=float(os.environ.get("NIGHTBENCH_TASK_HOURS") or 12)),
    }


def cluster_settings() -> ClusterSettings:
    """Airflow never schedules a task whose pool does not exist, so none is assumed."""
    pool = os.environ.get("NIGHTBENCH_POOL")
    return {"pool": pool} if pool else {"max_active_tis_per_dag": 1}


@dataclass(frozen=True)
class Commands:
    run_id: str
    credentials: Mapping[str, str]
    is_retry: bool = False  # Airflow's own, and not a cleared task's first try.

    def run(self, *arguments: str, **variables: str) -> None:
        """In a child process, since Dask cannot start workers from inside an Airflow task."""
        own = {IN_TASK: "1", IS_RETRY: "1" if self.is_retry else ""}
        with subprocess.Popen(
            [sys.executable, "-m", "nightbench", *arguments],
            env={**os.environ, **self.credentials, **variables, **own},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as child:
            assert child.stdout
            cause = last_error(echoed(child.stdout, sys.stdout))
            status = child.wait()  # Leaving the block closes its stdin, which would end it.
        if status:
            ending = f"signal {-status}" if status < 0 else f"status {status}"
            unexplained = f"`nightbench {arguments[0]}` ended with {ending}, and gave no reason."
            raise ERRORS.get(status, NightbenchError)(cause or unexplained)

    def check_planned(self) -> None:
        from nightbench.run.paths import plan_path

        if not self._store().exists(plan_path(self.run_id)):
            raise InputError(
                f"There is no run {self.run_id!r} to resume. Correct `run_id`, which "
                "`nightbench list runs` shows, or leave it empty for a new run."
            )

    def parts(self, stage: str) -> list[str]:
        """A budget covers all models, so they then share one task, which has no name."""
        run = self._open()
        return [""] if stage == "infer" and run.plan.suite.budget else run.parts_of(stage)

    def has_more_checkpoints(self) -> bool:
        """False too unless this run is published, or the same one would be tried for ever."""
        from nightbench.suite.reading import load_suite
        from nightbench.tables import RUNS
        from nightbench.training.series import has_untried_steps

        store = self._store()
        if not store.exists(RUNS.path(self.run_id)):
            return False
        plan = self._open().plan
        if plan.step is None or not (plan.official and plan.suite_file):
            return False
        return has_untried_steps(store, load_suite(plan.suite_file))

    def has_finished(self, stage: str) -> bool:
        """Whether it left enough for the next stage, which it may have though a part failed."""
        report = self._open().report(stage)
        return bool(report and report.done)

    def _open(self) -> "Run":
        from nightbench.run.state import Run

        return Run.open(self._store(), self.run_id)

    def _store(self) -> "Store":
        from nightbench.store import open_store

        url = os.environ.get("NIGHTBENCH_STORE") or "nightbench-store"
        return open_store(url, self.credentials)
