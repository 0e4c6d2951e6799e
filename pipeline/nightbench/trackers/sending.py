"""A published run's scores to the suite's trackers, none of which can fail it or hold it up."""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from nightbench.digests import digest
from nightbench.items import ALL, ORIGINAL
from nightbench.messages import say
from nightbench.redaction import quoted, without
from nightbench.results import history
from nightbench.results.published import Published
from nightbench.suite.suite import Suite
from nightbench.suite.trackers import Trackers
from nightbench.tables import INCIDENTS, SCORES
from nightbench.trackers.clients import Point

CLIENTS = Path(__file__).with_name("clients.py")
MOST_SECONDS = 90
SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_SILENT": "true",
}
SECRETS = (
    "MLFLOW_TRACKING_URI",
    "MLFLOW_TRACKING_PASSWORD",
    "MLFLOW_TRACKING_TOKEN",
    "WANDB_API_KEY",
)


def check_trackers(suite: Suite) -> None:
    for name, settings in suite.trackers:
        if settings and not find_spec(name):
            raise suite.error(f"`trackers` needs {name}. Install nightbench's extra `{name}`.")
    mlflow = suite.trackers.mlflow
    if mlflow and not (mlflow.url or os.environ.get("MLFLOW_TRACKING_URI")):
        raise suite.error("`mlflow` has no address. Give its `url`, or set MLFLOW_TRACKING_URI.")


def send_scores(run: Published, trackers: Trackers) -> None:
    """A trial's stay here, since they would pass for the model's own."""
    if not run.facts["official"] or run.facts["status"] == "failed":
        return
    for name, settings in trackers:
        if settings and (fault := _send(name, settings.model_dump(), _points(run))):
            say(
                f"warning: {name} did not get the scores ({fault}). To send them again: "
                f"nightbench publish {run.run_id}"
            )


def _send(name: str, settings: dict[str, object], points: list[Point]) -> str | None:
    """In a process of its own, since a client may retry for hours. Returns why it failed."""
    with TemporaryDirectory() as folder:
        log = Path(folder, "log")  # Not a pipe, which a client's own children would keep open.
        try:
            with log.open("w") as errors:
                status = subprocess.run(
                    [sys.executable, "-P", CLIENTS, name],
                    input=json.dumps([settings, points]).encode(),
                    env=SETTINGS | dict(os.environ),
                    stdout=subprocess.DEVNULL,
                    stderr=errors,
                    timeout=MOST_SECONDS,
                ).returncode
        except subprocess.TimeoutExpired:
            return f"no answer in {MOST_SECONDS} seconds"
        last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
    hidden = without(last_line, [os.environ.get(each, "") for each in SECRETS])
    return quoted(re.sub(r"//[^/@\s]+@", "//", hidden), 200) if status else None


def _points(run: Published) -> list[Point]:
    """Without `checkpoints`, the step counts the suite's nights."""
    facts = run.facts
    step = facts["step"]
    if step is None:
        nights = history.runs(run.store).filter(history.SCORED, "official", suite=facts["suite"])
        step = len(history.before(nights, facts))
    scores = run.frame(SCORES, subset=ALL).drop_nulls("value")
    incidents = run.frame(INCIDENTS, state="open")
    return [
        Point(
            key=digest(run.store.url, facts["suite"], model)[:16],
            suite=facts["suite"],
            model=model,
            run_id=run.run_id,
            step=step,
            milliseconds=int(facts["started_at"].timestamp() * 1000),
            values=_values(scores.filter(model=model))
            | {"open_incidents": len(incidents.filter(model=model))},
        )
        for model in run.models()
    ]


def _values(scores: pl.DataFrame) -> dict[str, float]:
    found = {}
    for row in scores.to_dicts():
        parts = [row["scenario"], row["metric"]]
        if row["perturbation"] != ORIGINAL:
            parts.append(row["perturbation"])
        name = "/".join(re.sub(r"[^\w-]+", "_", each).strip("_")[:70] or "_" for each in parts)
        found[name] = row["value"]
        found |= {
            f"{name}_{end}": row[end] for end in ("ci_low", "ci_high") if row[end] is not None
        }
    return found
