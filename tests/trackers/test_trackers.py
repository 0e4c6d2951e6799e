import json
import os
import sys

import httpx
import pytest

from mock_server import refusal, serving
from nightbench.trackers import sending
from scripted import right
from servers import Service, free_ports, wait_for

ANSWERS = {"model": {"quiz": right(3, 4)}}


def is_up(url):
    try:
        return httpx.get(f"{url}/health").is_success
    except httpx.TransportError:
        return False


@pytest.mark.full
def test_each_night_is_a_step_of_one_mlflow_run(night, nightbench, tmp_path):
    (port,) = free_ports(1)
    url = f"http://127.0.0.1:{port}"
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host=127.0.0.1",
        f"--port={port}",
        "--workers=1",
    ]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with Service(
        [*command, f"--backend-store-uri=sqlite:///{tmp_path}/mlflow.db"],
        tmp_path / "log",
        cwd=tmp_path,
        env=os.environ | quiet,
    ):
        wait_for(lambda: is_up(url), 180)
        trackers = {"mlflow": {"url": url}}
        first = night("first", ANSWERS, "2026-06-01", trackers=trackers)
        night("second", {"model": {"quiz": right(2, 4)}}, "2026-06-02", trackers=trackers)
        night("trial", ANSWERS, options=["--limit=2"], trackers=trackers)
        nightbench("publish", "second")

        api = httpx.Client(base_url=f"{url}/api/2.0/mlflow/")
        experiment = api.get("experiments/get-by-name?experiment_name=suite").json()["experiment"]
        (run,) = api.post(
            "runs/search", json={"experiment_ids": [experiment["experiment_id"]]}
        ).json()["runs"]

        def history(key):
            found = api.get(
                "metrics/get-history",
                params={"run_id": run["info"]["run_id"], "metric_key": key, "max_results": 9},
            )
            return [(each["step"], each["value"]) for each in found.json()["metrics"]]

        assert run["info"]["run_name"] == "model"
        assert history("quiz/exact_match") == [(0, 0.75), (1, 0.5)]
        assert history("quiz/exact_match_ci_low")[0] == (0, first.main["ci_low"])


def test_weights_and_biases_gets_scores_intervals_and_the_step(night, tmp_path, monkeypatch):
    for name in ("WANDB_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:1")

    outcome = night("first", ANSWERS, trackers="wandb")

    assert "did not get" not in outcome.err
    (log,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    for key, value in {
        "quiz/exact_match": 0.75,
        "quiz/exact_match_ci_low": outcome.main["ci_low"],
        "step": 0,
    }.items():
        text = json.dumps(value).encode()
        assert key.encode() + b"\x82\x01" + bytes([len(text)]) + text in log.read_bytes()


@pytest.mark.parametrize("seconds", [60, 0.01])
def test_a_tracker_that_is_down_or_slow_fails_no_run(night, monkeypatch, seconds):
    monkeypatch.setattr(sending, "MOST_SECONDS", seconds)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with serving(lambda _: refusal(503)) as (url, _):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url.replace("//", "//me:short@"))
        outcome = night("first", ANSWERS, trackers="mlflow")

    assert outcome.row("runs")["status"] == "complete"
    assert "mlflow did not get the scores" in outcome.err
    assert "nightbench publish first" in outcome.err
    assert "short" not in outcome.err


@pytest.mark.parametrize(
    ("trackers", "message"),
    [
        ("mlflow", "Give its `url`, or set MLFLOW_TRACKING_URI"),
        ("mlflw", "Did you mean 'mlflow'?"),
        ({"mlflow": {"url": "http://me:pw@127.0.0.1"}}, "with no password in it"),
    ],
)
def test_bad_settings_are_refused(night, monkeypatch, trackers, message):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)

    assert message in night("first", ANSWERS, trackers=trackers, status=2).err
