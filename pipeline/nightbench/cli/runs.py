"""How a command takes hold of a run, and how it reports on one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from nightbench.cli.options import day_of
from nightbench.errors import IncompleteError, RegressionError

if TYPE_CHECKING:
    from nightbench.inference.cluster.connection import Cluster
    from nightbench.run.state import Run
    from nightbench.suite.suite import Suite


def cluster_of(workers: int | None, scheduler: str | None) -> "Cluster | None":
    from nightbench.inference.cluster.connection import Cluster

    return Cluster(workers, scheduler) if workers or scheduler else None


def chosen_suite(
    names: list[str],
    models: list[str] | None = None,
    limit: int | None = None,
    baseline: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
) -> "Suite":
    from nightbench.planning.choosing import server_at, suite_named
    from nightbench.suite.reading import overridden

    models = models or []
    server = server_at(base_url, api_key_env, models)
    return overridden(suite_named(names, models), models, limit, baseline, server)


def runs_due(suite: "Suite", url: str, run_id: str, official: bool) -> list[tuple["Suite", str]]:
    """Each with its id: one, or one for each new checkpoint."""
    from nightbench.store import open_store
    from nightbench.training.series import step_runs

    return (
        step_runs(open_store(url), suite, run_id, official) if suite.series else [(suite, run_id)]
    )


@contextmanager
def planned(
    suite: "Suite",
    url: str,
    run_id: str | None,
    run_date: datetime | None,
    official: bool,
    cluster: "Cluster | None",
) -> Iterator["Run"]:
    from nightbench.results.access import writing_run
    from nightbench.stages.plan import new_run_id, plan
    from nightbench.store import open_store

    store = open_store(url)
    run_id = run_id or new_run_id(suite)
    with writing_run(store, run_id):
        yield plan(store, suite, run_id, day_of(run_date), official, cluster)


@contextmanager
def opened(url: str, run_id: str, part: str | None = None) -> Iterator["Run"]:
    from nightbench.results.access import writing_run
    from nightbench.run.state import Run
    from nightbench.store import open_store

    store = open_store(url)
    Run.open(store, run_id)  # So that a mistyped id leaves no lock behind.
    with writing_run(store, run_id, part):
        yield Run.open(store, run_id)


def conclude(
    url: str, run_id: str, fail_on_regression: bool = False, earlier: Sequence[str] = ()
) -> None:
    """`earlier` are the runs of other checkpoints that the command has made."""
    from nightbench.report.summary import print_run
    from nightbench.results.published import Published
    from nightbench.store import open_store
    from nightbench.tables import INCIDENTS

    store = open_store(url)
    errors = [
        f"{each}: {error}" for each in earlier if (error := Published(store, each).facts["error"])
    ]
    if error := print_run(store, run_id):
        errors.append(error)
    if errors:
        raise IncompleteError("\n".join(errors))
    if fail_on_regression and len(Published(store, run_id).frame(INCIDENTS, state="open")):
        raise RegressionError("An incident is open. Mend its cause, or accept the run.")
