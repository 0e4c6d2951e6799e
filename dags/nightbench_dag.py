"""A manual DAG, one for each scheduled suite, and one for decisions. Each task runs a command."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from airflow.configuration import conf
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import (
    DAG,
    Asset,
    Connection,
    Param,
    TriggerRule,
    get_current_context,
    task,
)
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from nightbench.errors import IncompleteError, InputError, NightbenchError, describe
from nightbench.orchestration import connections, remedies, schedules, tasks, triggers
from nightbench.tables import NIGHTLY

ASSETS = [Asset(f"nightbench.{table.name}") for table in NIGHTLY]
TEXT = ["null", "string"]
SUITE = Param(None, type=TEXT, description=f"One of: {', '.join(schedules.offered())}.")
FORM = {
    "models": Param(
        None,
        type=["null", "array"],
        items={"type": "string"},
        description="Replaces the suite's: its names, hub ids, or paths under the allowed roots.",
    ),
    "limit": Param(None, type=["null", "integer"], minimum=1, description="Items per subset."),
    "baseline": Param(None, type=TEXT, description="RUN_ID or RUN_ID:MODEL, to compare with."),
    "run_id": Param(None, type=TEXT, description="A nightbench run to resume; it needs no suite."),
}
DECISION_FORM = {
    "action": Param("accept", enum=list(triggers.ACTIONS), description="What to do with the run."),
    "run_id": Param(None, type=TEXT, description="A published nightbench run."),
    "why": Param(None, type=TEXT, description="The reason, which is recorded with your name."),
    "model": Param(None, type=TEXT, description="Accept only this model."),
    "scenario": Param(None, type=TEXT, description="Accept only this scenario."),
}
# The other scenarios and models go on when one fails. The task that they were expanded from is
# upstream too, so it is the one success that this rule asks for.
DESPITE_RED_PARTS = TriggerRule.ALL_DONE_MIN_ONE_SUCCESS
LABEL = "{{ task.op_kwargs.part or 'all' }}"
log = logging.getLogger("airflow.task")


@contextmanager
def commands(run_id: str | None = None) -> Iterator[tasks.Commands]:
    """A failure inside ends the task, for good if a retry cannot help."""
    context = get_current_context()
    run, ti = context["dag_run"], context["ti"]
    run_id = run_id or context["params"]["run_id"] or triggers.run_id_for(run.dag_id, run.run_id)
    # Clearing a task adds its retries to `max_tries` again.
    first_try = ti.max_tries - (context["task"].retries or 0) + 1
    try:
        credentials = connections.aws_variables(Connection.get)
        yield tasks.Commands(run_id, credentials, is_retry=ti.try_number > first_try)
    except NightbenchError as error:
        will_retry = not error.lasting and ti.try_number <= ti.max_tries
        message = remedies.in_airflows_terms(ti.task_id, describe(error), will_retry)
        log.error("%s", message)
        if ti.task_id == "plan":
            ti.xcom_push("refusal", message)
        raise (AirflowFailException if error.lasting else NightbenchError)(message) from None


def is_red(*names: str) -> bool:
    ti = get_current_context()["ti"]
    where: dict[str, Any] = {"dag_id": ti.dag_id, "run_ids": [ti.run_id], "task_ids": list(names)}
    return ti.get_ti_count(**where, states=["failed"]) > 0


def run_after(earlier: str, run: tasks.Commands, stage: str) -> None:
    """A stage that a red task left nothing to work on has not failed itself."""
    try:
        run.run(stage, run.run_id)
    except InputError:
        if is_red(earlier) and not run.has_finished(earlier):
            raise AirflowSkipException(f"`{earlier}` failed; its log has the cause.") from None
        raise


@task
def plan(file: str | None, params: Any = None, dag_run: Any = None) -> list[str]:
    with commands() as run:
        if params["run_id"]:
            run.check_planned()
        if not triggers.only_resumes(params):
            suite = file or schedules.chosen_suite(params["suite"])
            declared = [*FORM] if file else ["suite", *FORM]
            options = triggers.plan_options(suite, params, declared, dag_run.logical_date)
            run.run("plan", f"--run-id={run.run_id}", *options)
        return run.parts("ingest")


@task(map_index_template=LABEL)
def ingest(part: str) -> None:
    with commands() as run:
        run.run("ingest", f"--scenario={part}", run.run_id)


@task(trigger_rule=DESPITE_RED_PARTS)
def materialize() -> list[str]:
    with commands() as run:
        run_after("ingest", run, "materialize")
        return run.parts("infer")


@task(map_index_template=LABEL, **tasks.cluster_settings())
def infer(part: str) -> None:
    with commands() as run:
        run.run("infer", f"--model={part}", run.run_id)


@task(trigger_rule=DESPITE_RED_PARTS, **tasks.cluster_settings())
def score() -> None:
    with commands() as run:
        run_after("infer", run, "score")


@task.sensor(trigger_rule=TriggerRule.ALL_DONE, mode="reschedule", poke_interval=20)
def publish(file: str | None, ti: Any = None) -> bool:
    """A night is compared with those before it, so it waits while a backfill is still on them."""
    if not ti.xcom_pull(task_ids="plan"):
        raise AirflowSkipException("`plan` failed, so there is no run; its log has the cause.")
    if file and ti.get_previous_dagrun(state="running"):
        return False
    with commands() as run:
        try:
            run.run("publish", run.run_id)
            ti.xcom_push("complete", True)
        except IncompleteError:
            # It is published as it stands, and clearing this task would add nothing.
            if not is_red("ingest", "materialize", "infer", "score"):
                raise
    return True


@task(outlets=ASSETS)
def complete(ti: Any = None, outlet_events: Any = None) -> None:
    """Runs if no stage is red, and so gives the DAG run its colour."""
    with commands() as run:
        if not ti.xcom_pull(task_ids="publish", key="complete"):
            raise IncompleteError(
                "The run was published before it was repaired. "
                "Clear `materialize` with all its downstream tasks, the green ones too."
            )
    for asset in ASSETS:
        outlet_events[asset].extra = {"run_id": run.run_id}


@task(trigger_rule=TriggerRule.ALL_DONE)
def notify(file: str | None, params: Any = None, dag_run: Any = None, ti: Any = None) -> None:
    if not (variables := connections.webhook_variables(Connection.get)):
        raise AirflowSkipException("No webhook is configured.")
    site = f"{conf.get('api', 'base_url', fallback='').rstrip('/')}/nightbench/"
    refusal = ti.xcom_pull(task_ids="plan", key="refusal")
    # A refused trigger says nothing about the run that it named.
    own_id = triggers.run_id_for(dag_run.dag_id, dag_run.run_id)
    with commands(own_id if refusal else None) as run:
        options = triggers.notify_options(file, run.run_id, params, dag_run.logical_date, refusal)
        run.run("notify", *options, **connections.with_report(variables, site))


def skip_without_new_checkpoints(context: Any) -> None:
    with commands() as run:
        if context["params"]["run_id"] or not run.has_more_checkpoints():
            raise AirflowSkipException("No further checkpoint is waiting.")


@task(retries=0)
def decide(params: Any = None, dag_run: Any = None) -> None:
    with commands() as run:
        run.run(*triggers.decision_options(params, dag_run.triggering_user_name))


def pipeline(dag_id: str, file: str | None, schedule: str | None, **settings: Any) -> DAG:
    form = FORM if file else {"suite": SUITE, **FORM}
    with DAG(
        dag_id, schedule=schedule, params=form, default_args=dict(tasks.task_settings()), **settings
    ) as dag:
        scenarios = plan(file)
        ingested = ingest.expand(part=scenarios)
        models = materialize()
        inferred = infer.expand(part=models)
        scored = score()
        published = publish(file)
        [scenarios, ingested] >> models
        [models, inferred] >> scored >> published >> notify(file)
        [ingested, inferred, scored, published] >> complete()
        published >> TriggerDagRunOperator(
            task_id="next_checkpoint",
            trigger_dag_id=dag_id,
            conf={} if file else {"suite": "{{ params.suite or '' }}"},
            pre_execute=skip_without_new_checkpoints,
        )
    return dag


pipeline("nightbench", None, schedule=None, is_paused_upon_creation=False, tags=["nightbench"])
with DAG(
    "nightbench-decide",  # No suite's DAG can have this id.
    schedule=None,
    description="Accept a run as the new good level, or exclude it from baselines.",
    params=DECISION_FORM,
    default_args=dict(tasks.task_settings()),
    is_paused_upon_creation=False,
    tags=["nightbench"],
):
    decide() >> notify.override(trigger_rule=TriggerRule.ALL_SUCCESS)(None)
for suite in schedules.scheduled():
    pipeline(
        suite.dag_id,
        suite.file,
        schedule=suite.cron,
        catchup=False,
        max_active_runs=1,
        description=suite.error and suite.error[:1000],
        tags=["nightbench", "broken"] if suite.error else ["nightbench"],
    )
