"""The commands for Airflow."""

from typing import Annotated

import typer
from typer import Option

from nightbench.cli.options import (
    STORE,
    Baseline,
    Limit,
    NewRunId,
    Scheduler,
    Store,
    Suite,
    Workers,
)
from nightbench.cli.runs import chosen_suite, cluster_of, conclude, planned, runs_due
from nightbench.errors import NightbenchError
from nightbench.messages import say

app = typer.Typer(help="The Airflow DAGs.", no_args_is_help=True)


@app.command()
def serve(
    store: Store = STORE,
    port: Annotated[int, Option(envvar="AIRFLOW__API__PORT", help="On 127.0.0.1.")] = 8080,
) -> None:
    """Start Airflow's scheduler and UI on loopback, with the DAGs and the plugin."""
    from nightbench.orchestration.local import serve
    from nightbench.store import open_store

    serve(open_store(store).url, port)


@app.command("run")
def dag_run(
    suite: Suite,
    store: Store = STORE,
    run_id: NewRunId = None,
    limit: Limit = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    baseline: Baseline = None,
) -> None:
    """Run a suite through the DAG, in a throwaway Airflow on SQLite."""
    from nightbench.orchestration.local import run_dag
    from nightbench.stages.plan import new_run_id
    from nightbench.tables import RUNS

    chosen, official = chosen_suite([suite], limit=limit, baseline=baseline), not limit
    cluster = cluster_of(workers, scheduler)
    for each, own_id in runs_due(chosen, store, run_id or new_run_id(chosen), official):
        # Planned here, so that bad input is refused before Airflow starts.
        with planned(each, store, own_id, None, official, cluster) as run:
            log = run.path("airflow.log")
        settings = {"STORE": run.store.url, "WORKERS": workers, "SCHEDULER": scheduler}
        with run.store.writing(log) as file:
            status = run_dag(own_id, settings, file)
        say(f"Airflow's log is {run.store.url}/{log}")
        if status:
            break
    if run.store.exists(RUNS.path(own_id)):
        conclude(store, own_id)
    if status:
        raise NightbenchError("The DAG run failed; Airflow's log has the cause.")


@app.command("folder")
def dag_folder() -> None:
    """Print the folder of DAG files, for AIRFLOW__CORE__DAGS_FOLDER."""
    from nightbench.orchestration.local import DAGS

    print(DAGS)


@app.command("plugins")
def dag_plugins() -> None:
    """Print the folder of the plugin, for AIRFLOW__CORE__PLUGINS_FOLDER."""
    from nightbench.orchestration.local import PLUGINS

    print(PLUGINS)
