"""The commands that plan and run a suite."""

from typing import Annotated

import typer
from typer import Option

from nightbench.cli.options import (
    STORE,
    ApiKeyEnv,
    Baseline,
    BaseUrl,
    FailOnRegression,
    Limit,
    Models,
    NewRunId,
    RunDate,
    RunId,
    Scheduler,
    Store,
    SuiteOrScenarios,
    Workers,
)
from nightbench.cli.runs import chosen_suite, cluster_of, conclude, opened, planned, runs_due
from nightbench.errors import IncompleteError
from nightbench.messages import say
from nightbench.orchestration.tasks import IN_TASK

app = typer.Typer()


@app.command()
def run(
    suite: SuiteOrScenarios,
    store: Store = STORE,
    run_id: NewRunId = None,
    run_date: RunDate = None,
    model: Models = None,
    base_url: BaseUrl = None,
    api_key_env: ApiKeyEnv = None,
    limit: Limit = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    baseline: Baseline = None,
    fail_on_regression: FailOnRegression = False,
) -> None:
    """Run a suite, or scenarios by name, through all five stages, without Airflow."""
    from nightbench.stages.pipeline import run_all
    from nightbench.stages.plan import new_run_id

    chosen = chosen_suite(suite, model, limit, baseline, base_url, api_key_env)
    official, cluster = not (model or limit), cluster_of(workers, scheduler)
    run_id = run_id or new_run_id(chosen)
    due = runs_due(chosen, store, run_id, official)
    for each, own_id in due:
        with planned(each, store, own_id, run_date, official, cluster) as run:
            try:
                run_all(run)
            except KeyboardInterrupt:
                say(f"Interrupted. To go on, repeat the command with --run-id {run_id}")
                raise
    *earlier, last = (own_id for _, own_id in due)
    conclude(store, last, fail_on_regression, earlier)


@app.command()
def plan(
    suite: SuiteOrScenarios,
    store: Store = STORE,
    run_id: NewRunId = None,
    run_date: RunDate = None,
    model: Models = None,
    base_url: BaseUrl = None,
    api_key_env: ApiKeyEnv = None,
    limit: Limit = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    baseline: Baseline = None,
    estimate: Annotated[bool, Option(help="Also read the data and count the work.")] = True,
) -> None:
    """Check a suite, freeze it as a run and estimate its work. Loads no weights."""
    from nightbench.comparison.sight import print_sight
    from nightbench.requests.estimate import print_work_left
    from nightbench.stages.pipeline import prepare

    chosen = chosen_suite(suite, model, limit, baseline, base_url, api_key_env)
    official, cluster = not (model or limit), cluster_of(workers, scheduler)
    with planned(chosen, store, run_id, run_date, official, cluster) as run:
        if estimate:
            prepared = prepare(run)
            print_work_left(prepared)
            print_sight(prepared)
        print(f"Planned run {run.plan.run_id}")


@app.command()
def ingest(
    run_id: RunId,
    store: Store = STORE,
    scenario: Annotated[str | None, Option(help="Only this one; others may run beside it.")] = None,
) -> None:
    """Stage 1: download, verify and check the datasets."""
    from nightbench.stages.ingest import ingest

    part = f"ingest {scenario}" if scenario else None
    with opened(store, run_id, part) as run:
        ingest(run, scenario or None)


@app.command()
def materialize(run_id: RunId, store: Store = STORE) -> None:
    """Stage 2: build each model's prompts."""
    from nightbench.stages.materialize import materialize

    with opened(store, run_id) as run:
        materialize(run)


@app.command()
def infer(
    context: typer.Context,
    run_id: RunId,
    store: Store = STORE,
    workers: Workers = None,
    scheduler: Scheduler = None,
    model: Annotated[str | None, Option(help="Only this one; others may run beside it.")] = None,
) -> None:
    """Stage 3: compute the responses that the store lacks, on Dask."""
    from nightbench.requests.failures import model_failures, raise_if_any
    from nightbench.stages.infer import infer

    part = f"infer {model}" if model else None
    with opened(store, run_id, part) as run:
        works = infer(run, cluster_of(workers, scheduler), model or None)
        if context.obj == IN_TASK:
            raise_if_any(model_failures(run, works))
        elif any(work.error for work in works):
            if run.plan.suite.budget:
                raise IncompleteError("Inference stopped. Repeating it spends the budget again.")
            raise typer.Exit(1)


@app.command()
def score(
    context: typer.Context,
    run_id: RunId,
    store: Store = STORE,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Stage 4: ask the judges, on Dask, and compute the metrics and their error bars."""
    from nightbench.requests.failures import raise_if_any
    from nightbench.stages.score import score

    with opened(store, run_id) as run:
        failures = score(run, cluster_of(workers, scheduler))
    if context.obj == IN_TASK:
        raise_if_any(failures)


@app.command()
def publish(
    run_id: RunId, store: Store = STORE, fail_on_regression: FailOnRegression = False
) -> None:
    """Stage 5: validate and compare the results, and write the tables and the site."""
    from nightbench.stages.publish import publish

    with opened(store, run_id) as run:
        publish(run)
        conclude(store, run_id, fail_on_regression)
