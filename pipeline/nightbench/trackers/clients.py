"""Sends points with a tracker's own client: python clients.py NAME, with JSON on stdin.

Each model of a suite is one run there, to which every night or checkpoint adds a step.
"""

import json
import sys
from typing import Any, TypedDict

METRICS_AT_ONCE = 1000  # MLflow's limit.


class Point(TypedDict):
    key: str  # The same for all of a model's points.
    suite: str
    model: str
    run_id: str
    step: int
    milliseconds: int
    values: dict[str, float]


def to_mlflow(settings: dict[str, Any], point: Point) -> None:
    from mlflow import MlflowClient
    from mlflow.entities import Metric

    client = MlflowClient(settings["url"])
    name = settings["experiment"] or point["suite"]
    found = client.get_experiment_by_name(name)
    experiment = found.experiment_id if found else client.create_experiment(name)
    runs = client.search_runs([experiment], f"tags.nightbench_key = '{point['key']}'")
    tags = {"nightbench_key": point["key"], "suite": point["suite"]}
    run = runs[0] if runs else client.create_run(experiment, tags=tags, run_name=point["model"])
    # With the run's own time, sending it again adds nothing.
    metrics = [
        Metric(key, value, point["milliseconds"], point["step"])
        for key, value in point["values"].items()
    ]
    for start in range(0, len(metrics), METRICS_AT_ONCE):
        client.log_batch(run.info.run_id, metrics[start : start + METRICS_AT_ONCE])
    client.set_tag(run.info.run_id, "nightbench_run_id", point["run_id"])
    client.set_terminated(run.info.run_id)


def to_wandb(settings: dict[str, Any], point: Point) -> None:
    import wandb

    # Nothing of this machine or its code goes along.
    bare = wandb.Settings(
        console="off",
        disable_git=True,
        save_code=False,
        x_disable_meta=True,
        x_disable_stats=True,
        x_save_requirements=False,
    )
    with wandb.init(
        project=settings["project"] or "nightbench",
        entity=settings["entity"],
        id=point["key"],
        name=point["model"],
        group=point["suite"],
        resume="allow",
        settings=bare,
    ) as run:
        run.define_metric("*", step_metric="step")  # Its own steps may only rise.
        run.log({"step": point["step"], "nightbench_run_id": point["run_id"], **point["values"]})


if __name__ == "__main__":
    given, points = json.load(sys.stdin)
    send = {"mlflow": to_mlflow, "wandb": to_wandb}[sys.argv[1]]
    try:
        for each in points:
            send(given, each)
    except Exception as error:
        sys.exit(" ".join(f"{type(error).__name__}: {error}".split()))
