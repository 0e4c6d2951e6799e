"""The commands for a model's checkpoints."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from nightbench.cli.options import STORE, Scheduler, Store, Suite, Workers
from nightbench.cli.runs import cluster_of, planned

if TYPE_CHECKING:
    from nightbench.suite import suite as suites

app = typer.Typer()


@app.command()
def bisect(
    suite: Suite,
    store: Store = STORE,
    scenario: Annotated[str | None, Option(help="Default: that of the greatest drop.")] = None,
    model: Annotated[str | None, Option(help="Default: that of the greatest drop.")] = None,
    run_id: Annotated[str | None, Option(help="In which it is open. Default: the latest.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the checkpoint at which an incident began."""
    from nightbench.stages.pipeline import run_all
    from nightbench.store import open_store
    from nightbench.suite.reading import load_suite
    from nightbench.training import bisecting
    from nightbench.training.terminal import print_found

    def evaluate(narrowed: "suites.Suite") -> str:
        cluster = cluster_of(workers, scheduler)
        with planned(narrowed, store, None, None, official=False, cluster=cluster) as run:
            run_all(run)
        return run.plan.run_id

    opened, loaded = open_store(store), load_suite(suite)
    incident = bisecting.chosen_incident(opened, loaded, run_id, model, scenario)
    print_found(bisecting.bisect(opened, loaded, incident, evaluate))
