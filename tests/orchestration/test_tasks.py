"""What a command tells its Airflow task: whether it failed, why, and whether a retry can help."""

import json
import runpy
import socket
import sqlite3
import time
from contextlib import closing

import pytest
import sqlalchemy

from helpers import write_rows
from mock_server import error, refusal, reply, serving
from nightbench import cli
from nightbench.errors import InputError
from nightbench.messages import last_error
from nightbench.orchestration import sqlite
from nightbench.orchestration.remedies import in_airflows_terms
from nightbench.orchestration.tasks import IN_TASK, INCOMPLETE, LASTING, Commands
from nightbench.requests import IS_RETRY

RETRY = 1


def slow(_):
    time.sleep(1)
    return reply("yes")


class Night:
    """A run that is ready for `infer`. The `script` answers for the model and the judge."""

    def __init__(self, nightbench, monkeypatch):
        self.nightbench, self.monkeypatch = nightbench, monkeypatch
        self.script = lambda _: reply("yes")

    def task(self, stage):
        self.monkeypatch.setenv(IN_TASK, "1")
        outcome = self.nightbench(stage, "night")
        return outcome.status, last_error(outcome.err.splitlines())


@pytest.fixture
def planned(nightbench, scheduler, tmp_path, monkeypatch):
    monkeypatch.setattr(cli, "_end_with_parent", lambda: None)
    night = Night(nightbench, monkeypatch)
    path = write_rows(tmp_path / "q.csv", {"q": [f"Item {at}" for at in range(4)], "a": "yes"})

    def plan(model=None, entry=None, **settings):
        served = {"backend": "openai", "base_url": url, "retries": 0, "concurrency": 1}
        suite = {
            "models": [{"id": "m"} | served | (model or {})],
            "judges": {"grader": {"id": "judge"} | served},
            "scenarios": [{"path": path, "prompt": "{q}"} | (entry or {"answer": "a"})],
            "categories": "accuracy",
        }
        (file := tmp_path / "suite.yaml").write_text(json.dumps(suite | settings))
        outcome = nightbench("plan", file, "--run-id=night", "--scheduler", scheduler)
        assert outcome.status == 0, outcome.err
        return night

    with serving(lambda call: night.script(call)) as (url, night.calls):
        yield plan


@pytest.mark.parametrize(
    ("answer", "status", "cause"),
    [
        (refusal(503), RETRY, "m: 4 requests failed. "),
        (refusal(500), RETRY, "status 500"),
        (refusal(429), RETRY, "status 429"),
        ((None, None, None), RETRY, "Server disconnected"),
        (refusal(401), LASTING, "status 401"),
        (error(429, "no", code="insufficient_quota"), LASTING, "Add credit"),
        (refusal(400, "The prompt is too long"), LASTING, "Shorten the prompt"),
    ],
)
def test_infer_fails_with_its_requests_and_is_retried_if_that_can_help(
    planned, answer, status, cause
):
    night = planned()
    night.script = lambda _: answer

    found, line = night.task("infer")

    assert found == status
    assert cause in line


def test_a_time_out_is_retried(planned):
    night = planned({"timeout": 0.1})
    night.script = slow

    assert night.task("infer")[0] == RETRY


def test_a_server_that_is_not_running_is_retried(planned):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        night = planned({"base_url": f"http://127.0.0.1:{closed.getsockname()[1]}/v1"})

        assert night.task("infer")[0] == RETRY


def test_a_key_that_is_not_set_is_not_retried(planned):
    assert planned({"api_key_env": "UNSET_TEST_KEY"}).task("infer")[0] == LASTING


def test_one_request_that_may_yet_succeed_is_worth_a_retry(planned):
    night = planned()
    night.script = lambda call: refusal(503 if "Item 2" in call.text else 400)

    status, line = night.task("infer")

    assert status == RETRY
    assert "status 503" in line


def test_outside_a_task_failed_requests_show_only_at_publish(planned, nightbench):
    night = planned()
    night.script = lambda _: refusal(503)

    assert [nightbench(each, "night").status for each in ("infer", "score", "publish")] == [0, 0, 1]
    assert night.task("publish")[0] == INCOMPLETE


def test_retries_share_one_budget_and_a_cleared_task_has_a_fresh_one(planned, monkeypatch):
    night = planned(budget={"tokens": 2500})
    paid = reply("yes", used=(1000, 1))
    night.script = lambda call: paid if len(night.calls) <= 2 else refusal(503)
    assert night.task("infer")[0] == RETRY

    night.script = lambda _: paid
    night.calls.clear()
    monkeypatch.setenv(IS_RETRY, "1")
    status, line = night.task("infer")

    assert status == LASTING
    assert "budget ran out" in line
    assert len(night.calls) == 1
    monkeypatch.delenv(IS_RETRY)
    assert night.task("infer") == (0, None)


@pytest.mark.parametrize(("refused", "status"), [(503, RETRY), (401, LASTING)])
def test_score_fails_with_its_judge_and_leaves_the_rest_to_be_published(planned, refused, status):
    night = planned(entry={"rubric": "It agrees."})
    assert night.task("infer")[0] == 0
    night.script = lambda _: refusal(refused)

    found, line = night.task("score")

    assert found == status
    assert "The `grader` judge failed" in line
    assert night.task("publish")[0] == 0
    night.script = lambda _: reply("Verdict: yes")
    assert night.task("score") == (0, None)


def test_a_task_raises_its_commands_own_error(tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTBENCH_STORE", str(tmp_path))

    with pytest.raises(InputError, match=r"^\S+ has no run 'lost'"):
        Commands("lost", {}).run("score", "lost")


def test_the_cause_is_the_last_error_with_its_further_lines():
    lines = ["nightbench: error: old", "nightbench: error: a\n", "nightbench: b\n", "Traceback"]

    assert last_error(lines) == "a b"
    assert last_error(["nightbench: infer night", "error: not ours"]) is None


def test_advice_is_given_in_airflows_terms():
    line = in_airflows_terms("infer", "Raise `timeout`, then repeat the run id.")

    assert line.startswith("Raise `timeout`, then clear this task.")
    assert "clearing cannot help: trigger a new run" in line
    assert "clear `plan`" in line
    assert "or trigger a new run." in in_airflows_terms("plan", "Undo it, or use a new run id.")


def test_a_port_in_use_is_named_before_anything_starts(nightbench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]

        outcome = nightbench("dag", "serve", f"--port={port}")

    assert outcome.status == 1
    assert f"Port {port} is in use" in outcome.err
    assert not (tmp_path / ".airflow").exists()


def test_airflows_database_waits_for_the_lock_before_a_savepoint_reads(tmp_path):
    sqlite.write_local_settings(tmp_path)
    runpy.run_path(tmp_path / "config/airflow_local_settings.py")
    engine = sqlalchemy.create_engine(f"sqlite:///{tmp_path}/airflow.db")

    with engine.connect() as ours, closing(sqlite3.connect(tmp_path / "airflow.db", 0)) as other:
        ours.begin_nested()

        assert ours.exec_driver_sql("PRAGMA busy_timeout").scalar() == 60_000
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            other.execute("BEGIN IMMEDIATE")
