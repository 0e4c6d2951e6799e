"""`nightbench check`, against servers on loopback."""

import http.server
import threading

import pytest

from helpers import write_rows
from mock_server import refusal, reply, serving
from nightbench.store import s3 as s3_calls
from servers import free_ports


def lines_of(outcome):
    """By subject, such as `model m`."""
    parts = (line.split(maxsplit=1) for line in outcome.out.splitlines())
    return {rest.partition(": ")[0]: (verdict, rest) for verdict, rest in parts}


@pytest.fixture
def quiz(tmp_path):
    path = write_rows(tmp_path / "quiz.csv", [{"q": "Why?", "a": "yes"}])
    return {"path": path, "prompt": "{q}", "answer": "a"}


def served(url, name, **keys):
    return {"id": name, "backend": "openai", "base_url": url, **keys}


def test_a_sound_suite_passes_with_one_short_call_and_leaves_no_run(
    nightbench, suite_file, quiz, tiny_model, scheduler, mirror
):
    with serving(lambda _: reply("Hello.")) as (url, calls):
        models = [served(url, "m"), {"id": tiny_model, "name": "tiny"}]
        suite = suite_file(quiz, "humaneval", models=models, categories="accuracy")
        outcome = nightbench("check", suite, "--scheduler", scheduler)

    assert outcome.status == 0, outcome.out
    assert [each.split()[0] for each in lines_of(outcome)] == [
        *("cluster", "store", "scenario", "scenario", "model", "model", "sandbox")
    ]
    assert [call.body["max_tokens"] for call in calls] == [16]
    assert [each for each in outcome.store.rglob("*") if each.is_file()] == []


def test_each_fault_has_its_own_line_and_remedy(nightbench, suite_file, quiz, monkeypatch):
    dead = "http://127.0.0.1:{}".format(*free_ports(1))
    monkeypatch.setenv("NIGHTBENCH_WORKER_WAIT_SECONDS", "1")
    monkeypatch.setenv("NIGHTBENCH_SANDBOX_COMMAND", "/no/such/sandbox")
    monkeypatch.setenv("TEST_KEY", "sk-a-wrong-key")

    def answer(call):
        status = {"locked": 401, "unknown": 404}[call.body["model"]]
        return refusal(status, f"no: {call.authorization}")

    with serving(answer) as (url, _):
        suite = suite_file(
            quiz | {"name": "columns", "answer": "b"},
            quiz | {"name": "file", "path": "gone.csv"},
            quiz | {"name": "graded", "rubric": "Is it kind?"},
            {"scenario": "humaneval", "path": "gone.jsonl.gz"},
            models=[
                served(url, "locked", api_key_env="TEST_KEY"),
                served(url, "keyless", api_key_env="TEST_UNSET"),
                served(f"{dead}/v1", "down"),
                {"id": "./nowhere", "name": "folder"},
            ],
            judges={"grader": served(url, "unknown")},
            categories="accuracy",
        )
        outcome = nightbench("check", suite, "--scheduler", dead.replace("http", "tcp"))

    expected = {
        f"cluster {dead.replace('http', 'tcp')}": "no Dask scheduler answers",
        "scenario columns": "'b'",
        "scenario file": "gone.csv",
        "scenario humaneval": "gone.jsonl.gz",
        "model locked": "status 401",
        "model keyless": "TEST_UNSET is not set",
        "model down": "the server is running",
        "model folder": "nowhere",
        "judge grader": "status 404",
        "sandbox": "/no/such/sandbox",
    }
    failed = {name: said for name, (verdict, said) in lines_of(outcome).items() if verdict != "ok"}
    assert outcome.status == 1
    assert failed.keys() == expected.keys()
    for name, cause in expected.items():
        assert cause in failed[name]
    assert "sk-a-wrong-key" not in outcome.out


def test_a_source_on_the_hub_is_probed_and_an_optional_one_only_skipped(
    nightbench, suite_file, monkeypatch
):
    class Gone(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(404)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Gone) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.05]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        suite = suite_file({"scenario": "hellaswag", "optional": True}, categories="accuracy")
        outcome = nightbench("check", suite)
        hub.shutdown()

    assert outcome.status == 0
    assert lines_of(outcome)["scenario hellaswag"][0] == "skipped"


def test_an_s3_server_must_enforce_conditional_writes(
    nightbench, suite_file, quiz, s3, monkeypatch
):
    suite = suite_file(quiz, categories="accuracy")
    assert nightbench("check", suite, "--store", s3).status == 0

    def drop_conditions(request, **_):
        for name in ("If-Match", "If-None-Match"):
            del request.headers[name]

    call = s3_calls.call

    def as_if_ignored(url, credentials, action):
        def unconditional(client):
            client.meta.events.register("before-sign.s3.PutObject", drop_conditions)
            try:
                return action(client)
            finally:
                client.meta.events.unregister("before-sign.s3.PutObject", drop_conditions)

        return call(url, credentials, unconditional)

    monkeypatch.setattr(s3_calls, "call", as_if_ignored)

    assert "ignores conditional writes" in nightbench("check", suite, "--store", s3).out
    assert "ignores conditional writes" in nightbench("plan", suite, "--store", s3).err


@pytest.mark.parametrize("private", [False, True])
def test_a_row_that_would_stop_the_night_is_found(nightbench, suite_file, quiz, tmp_path, private):
    (tmp_path / "quiz.csv").write_text("q,a\nWhy?,yes\nHow?,\n")
    with serving(lambda _: refusal(503, "busy")) as (url, _):
        suite = suite_file(quiz | {"private": private}, models=[served(url, "m")])
        lines = lines_of(nightbench("check", suite))

    assert lines["scenario quiz"][0] == "FAILED"
    assert "line 3" in lines["scenario quiz"][1]
    assert lines["model m"][1].endswith("Try again later.")
