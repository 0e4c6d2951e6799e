"""A suite from plan to published tables. Each task runs one `nightbench` command."""

from typing import Any

from airflow.sdk import Param, TriggerRule, chain, dag, get_current_context, task

from nightbench.orchestration.tasks import chosen_suite, run_command, run_id_for


@task
def plan() -> str:
    context = get_current_context()
    params, run = context["params"], context["dag_run"]
    run_id: str = params["run_id"] or run_id_for(run.dag_id, run.run_id)
    options = [f"--run-id={run_id}", "--no-estimate"]
    if run.logical_date and not params["run_id"]:  # A resumed run keeps its date.
        options.append(f"--run-date={run.logical_date.date()}")
    if params["limit"]:
        options.append(f"--limit={params['limit']}")
    run_command("plan", *options, "--", chosen_suite(params["suite"]))
    return run_id


@task
def stage(name: str, planned: Any) -> None:
    if not planned:
        raise RuntimeError("The plan task failed, so there is no run; see its log.")
    run_command(name, planned)


@dag(
    schedule=None,
    params={
        "suite": Param(None, type=["null", "string"], description="A suite's name."),
        "limit": Param(None, type=["null", "integer"], minimum=1, description="Items per subset."),
        "run_id": Param(None, type=["null", "string"], description="A nightbench run to resume."),
    },
)
def nightbench() -> None:
    run_id = plan()
    # Other models are scored when one fails, and a failed run is published as such.
    # `publish` then fails too, which leaves the DAG run red.
    rules = dict.fromkeys(["ingest", "materialize", "infer"], TriggerRule.ALL_SUCCESS)
    rules |= dict.fromkeys(["score", "publish"], TriggerRule.ALL_DONE)
    chain(*(stage.override(task_id=name, trigger_rule=rules[name])(name, run_id) for name in rules))


nightbench()
