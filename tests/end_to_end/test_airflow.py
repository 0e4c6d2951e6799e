"""The DAG under a real scheduler, API server and DAG processor, as `make airflow` starts them."""

import http.server
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import duckdb
import httpx
import psutil
import pytest
from playwright.sync_api import expect

from airflow_api import Airflow
from helpers import GPT2, ROOT, write_rows
from mock_server import refusal, reply, serving
from nightbench.run.locks import is_busy
from nightbench.store import open_store
from servers import free_ports, nightbench_process, wait_for

GREEN = ["plan", "ingest quiz", "materialize", "score", "publish", "complete", "notify"]
DOWNLOADED = """
from nightbench.scenarios import Item, Layout, Scenario, Source

def read(data, source):
    return [Item(line, ["yes"]) for line in data.decode().splitlines()]

WORDS = Scenario("words", "", [Source({url!r}, None, rows=2)], read, "generate", Layout())
"""


def password(home):
    file = home / ".airflow/simple_auth_manager_passwords.json.generated"
    return json.loads(file.read_text())["admin"]


@contextmanager
def airflow(home, **settings):
    (port,) = free_ports(1)
    retries = {"NIGHTBENCH_RETRIES": "1", "NIGHTBENCH_RETRY_SECONDS": "1"}
    environment = os.environ | settings | retries | {"NIGHTBENCH_SUITES": str(home)}
    arguments = ("dag", "serve", f"--port={port}", "--store=store")
    with nightbench_process(home / "log", *arguments, cwd=home, env=environment) as serve:
        api = Airflow(f"http://127.0.0.1:{port}", lambda: password(home))
        api.serve = serve
        yield api


def write_suite(home, url, *names, items=4, **settings):
    write_rows(home / "quiz.csv", {"q": [f"Item {at}" for at in range(items)], "a": "yes"})
    served = {"backend": "openai", "base_url": url, "retries": 0, "concurrency": 1}
    suite = {
        "models": [{"id": name} | served for name in names],
        "scenarios": [{"path": "quiz.csv", "prompt": "{q}", "answer": "a"}],
        "categories": "accuracy",
    }
    (home / "nightly.yaml").write_text(json.dumps(suite | settings))


def query(store, table, columns):
    glob = str(store / "store" / "tables" / table / "*.parquet")
    return duckdb.execute(f"SELECT {columns} FROM read_parquet(?) ORDER BY ALL", [glob]).fetchall()


def red(tasks):
    return [name for name, state in tasks.items() if state == "failed"]


def error_lines(home, dag_run, task):
    """The task's first ERROR line in each try that has one."""
    files = home.glob(f".airflow/logs/*/run_id={dag_run}/task_id={task}/**/attempt=*.log")
    tries = [map(json.loads, file.read_text().splitlines()) for file in sorted(files)]
    errors = [[line["event"] for line in lines if line["level"] == "error"] for lines in tries]
    return [each[0] for each in errors if each]


@contextmanager
def busy_database(home, seconds):
    database = sqlite3.connect(home / ".airflow/airflow.db", timeout=60, check_same_thread=False)
    database.execute("BEGIN IMMEDIATE")
    (release := threading.Timer(seconds, database.close)).start()
    yield
    release.join()


def check_plugin(api, page, link, password):
    """Only those who are logged in see the site, and nothing else in the store."""
    for path in ("", "index.html", "data/index.js", "docs", "openapi.json"):
        assert httpx.get(api.base_url.join(f"/nightbench/{path}")).status_code == 401
    assert api.get("/nightbench/data/index.js").is_success
    assert api.get("/nightbench/%2e%2e/site/index.html").status_code == 404

    page.goto(link, wait_until="commit")
    page.locator("input[name=username]").fill("admin", timeout=60_000)
    page.locator("input[name=password]").fill(password)
    page.locator("button[type=submit]").click()
    expect(page.locator("h1")).to_contain_text("incomplete", timeout=60_000)
    assert page.url.startswith(link)

    page.goto(str(api.base_url.join("/plugin/benchmarks")))
    site = page.frame_locator("iframe")
    expect(site.locator("h1")).to_contain_text("incomplete", timeout=60_000)
    site.get_by_role("link", name="Checks", exact=True).click()
    expect(site.locator("h1")).to_have_text("Coverage and checks")
    page.evaluate("() => localStorage.setItem('theme', 'dark')")  # As Airflow's own switch does.
    page.reload()
    expect(site.locator("h1")).to_have_text("Coverage and checks", timeout=60_000)
    expect(site.locator("body")).to_have_css("background-color", "rgb(17, 21, 26)")
    page.goto("about:blank")  # Airflow's own page keeps polling.


def test_a_server_that_is_down_makes_infer_red_and_clearing_it_is_the_repair(tmp_path, page):
    down = {"a"}

    def answer(call):
        return refusal(503, "overloaded") if call.body["model"] in down else reply("yes")

    with serving(answer) as (url, calls), serving(lambda _: reply("ok")) as (webhook, messages):
        write_suite(tmp_path, url, "a", "b", schedule="0 2 * * *")
        with airflow(tmp_path, NIGHTBENCH_WEBHOOK_URL=webhook) as api:
            assert "<h1>No run has been published yet" in api.get("/nightbench/").text
            assert api.call("dags/nightbench_nightly")["timetable_summary"] == "0 2 * * *"

            night = api.start(suite="nightly")
            state, tasks = api.outcome("nightbench", night)

            unfinished = {"infer a": "failed", "complete": "upstream_failed"}
            assert tasks == dict.fromkeys([*GREEN, "infer b"], "success") | unfinished
            assert state == "failed"
            first_try, retry = error_lines(tmp_path, night, "infer")
            assert first_try.endswith("Airflow will try again.")
            assert re.search("status 503.*overloaded.*clear this task", retry)
            assert query(tmp_path, "runs", "status") == [("partial",)]
            assert query(
                tmp_path, "scores", "DISTINCT model, max(n) OVER (PARTITION BY model)"
            ) == [
                ("a", 0),
                ("b", 4),
            ]
            assert api.call("assets/events")["asset_events"] == []
            (text,) = (each.body["text"] for each in messages)
            assert "Partly failed" in text
            link = text.rpartition("Report: ")[2]
            assert link.startswith(f"{api.base_url}/nightbench/#run=")
            check_plugin(api, page, link, password(tmp_path))

            down.clear()
            calls.clear()
            with busy_database(tmp_path, seconds=7):
                api.clear(night, ["infer", 0])
            state, tasks = api.outcome("nightbench", night)

            assert tasks == dict.fromkeys([*GREEN, "infer a", "infer b"], "success")
            assert state == "success"
            assert [call.body["model"] for call in calls] == ["a"] * 4
            ((run_id, status),) = query(tmp_path, "runs", "run_id, status")
            assert status == "complete"
            assert "Recovered" in messages[1].body["text"]
            events = api.call("assets/events")["asset_events"]
            assert {each["extra"]["run_id"] for each in events} == {run_id}

            api.call(
                "pools/nightbench", "PATCH", pool="nightbench", slots=0, include_deferred=False
            )
            refused = api.start(run_id="mistyped")
            decision = api.start("nightbench-decide", action="exclude", run_id=run_id, why="--junk")

            assert red(api.outcome("nightbench", refused)[1]) == ["plan"]
            (line,) = error_lines(tmp_path, refused, "plan")
            assert "no run 'mistyped'" in line
            assert line in messages[2].body["text"]
            assert not (tmp_path / "store/runs/mistyped").exists()
            assert api.outcome("nightbench-decide", decision)[0] == "success"
            assert query(tmp_path, "decisions", "action, decided_by, why") == [
                ("exclude", "admin", "--junk")
            ]
            assert api.call("monitor/health")["triggerer"]["status"] == "healthy"


@pytest.mark.full
def test_ctrl_c_stops_the_calls_and_the_next_start_goes_on(tmp_path):
    pause = threading.Event()

    def answer(_):
        pause.wait(0.5)
        return reply("yes")

    with serving(answer) as (url, calls):
        write_suite(tmp_path, url, "a", items=100)
        with airflow(tmp_path) as api:
            night = api.start(suite="nightly")
            wait_for(lambda: calls, 600)
            children = psutil.Process(api.serve.process.pid).children(recursive=True)

            os.killpg(api.serve.process.pid, signal.SIGINT)
            pressed = time.monotonic()

            assert api.serve.finished(30) == 130
            assert "stopping Airflow" in (tmp_path / "log").read_text()
            wait_for(lambda: not any(map(is_alive, children)), 5)
            assert calls[-1].started - pressed < 6

        pause.set()
        with airflow(tmp_path) as api:
            assert api.outcome("nightbench", night)[0] == "success"

    assert query(tmp_path, "runs", "status, requests") == [("complete", 100)]


@contextmanager
def downloaded_scenario(home):
    """Yields the settings that install the scenario `words`, whose host serves `home`."""
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=home)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as host:
        (package := home / "plugin/words-1.dist-info").mkdir(parents=True)
        (package / "METADATA").write_text("Name: words\nVersion: 1\n")
        (package / "entry_points.txt").write_text("[nightbench.scenarios]\nwords = words:WORDS\n")
        url = f"http://127.0.0.1:{host.server_port}/words.txt"
        (home / "plugin/words.py").write_text(DOWNLOADED.format(url=url))
        paths = filter(None, [os.environ.get("PYTHONPATH"), str(home / "plugin")])
        threading.Thread(target=host.serve_forever).start()
        try:
            yield {"PYTHONPATH": os.pathsep.join(paths)}
        finally:
            host.shutdown()


@pytest.mark.full
def test_the_rest_is_published_after_a_failed_download_and_clearing_ingest_adds_it(tmp_path):
    quiz = {"path": "quiz.csv", "prompt": "{q}", "answer": "a"}
    with serving(lambda _: reply("yes")) as (url, _), downloaded_scenario(tmp_path) as settings:
        write_suite(tmp_path, url, "a", scenarios=["words", quiz])
        with airflow(tmp_path, **settings) as api:
            night = api.start(suite="nightly")
            state, tasks = api.outcome("nightbench", night)

            assert (state, red(tasks)) == ("failed", ["ingest words"])
            assert "404" in error_lines(tmp_path, night, "ingest")[1]
            assert query(tmp_path, "runs", "status, requests") == [("partial", 4)]

            (tmp_path / "words.txt").write_text("One\nTwo\n")
            api.clear(night, ["ingest", 0])

            assert api.outcome("nightbench", night)[0] == "success"
            assert query(tmp_path, "runs", "status, requests") == [("complete", 6)]


@pytest.mark.full
def test_one_trigger_evaluates_each_new_checkpoint_in_a_run_of_its_own(tmp_path, tiny_model):
    for step in (10, 20):
        shutil.copytree(tiny_model, tmp_path / f"out/checkpoint-{step}")
    quiz = {"path": "quiz.csv", "prompt": "{q}", "answer": "a", "max_tokens": 1}
    write_suite(tmp_path, "", models=[{"id": "./out", "checkpoints": "all"}], scenarios=[quiz])

    with airflow(tmp_path) as api:
        assert api.trigger(suite="nightly")[0] == "success"
        _, second = api.call("dags/nightbench/dagRuns")["dag_runs"]
        assert api.outcome("nightbench", second["dag_run_id"])[0] == "success"
        assert len(api.call("dags/nightbench/dagRuns")["dag_runs"]) == 2

    assert query(tmp_path, "runs", "step, status") == [(10, "complete"), (20, "complete")]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.full
def test_lasting_failures_a_run_id_alone_and_the_manuals_backfill(tmp_path):
    answers = [refusal(401, "bad key")]
    with serving(lambda _: answers[-1]) as (url, _):
        write_suite(tmp_path, url, "a", schedule="0 2 * * *")
        (tmp_path / "bad.csv").write_text("q,a\nItem 1,yes\nItem 2,yes,one field too many\n")
        suite = (tmp_path / "nightly.yaml").read_text()
        (tmp_path / "bad.yaml").write_text(suite.replace("quiz.csv", "bad.csv"))
        with airflow(tmp_path) as api:
            keyless = api.start(suite="nightly", limit=2)
            bad_file = api.start(suite="bad")

            assert red(api.outcome("nightbench", keyless)[1]) == ["infer a"]
            (line,) = error_lines(tmp_path, keyless, "infer")
            assert "status 401" in line
            state, tasks = api.outcome("nightbench", bad_file)
            assert (state, red(tasks)) == ("failed", ["ingest bad"])
            (line,) = error_lines(tmp_path, bad_file, "ingest")
            assert "bad.csv" in line
            assert "trigger a new run" in line
            assert query(tmp_path, "runs", "suite, status") == [
                ("bad", "failed"),
                ("nightly", "failed"),
            ]

            answers.append(reply("yes"))
            run_id = dict(query(tmp_path, "runs", "suite, run_id"))["nightly"]
            assert api.trigger(run_id=run_id)[0] == "success"
            assert ("nightly", "complete", 2) in query(tmp_path, "runs", "suite, status, requests")

            manual = (ROOT / "docs/guides/operations.md").read_text()
            command = re.search(r"## Backfill\n.*?```sh\n(.*?)```", manual, re.DOTALL)[1]
            (tmp_path / ".venv").symlink_to(Path(sys.prefix))
            subprocess.run(command, shell=True, cwd=tmp_path, check=True)
            assert len(api.call("dags/nightbench_nightly/dagRuns")["dag_runs"]) == 7


@pytest.mark.full
def test_three_benchmarks_on_gpt2_are_cancelled_and_run_again(mirror, tmp_path, suite_file):
    mmlu = {"scenario": "mmlu", "subsets": ["abstract_algebra", "anatomy", "virology"]}
    suite_file(mmlu, "truthfulqa_mc", "gsm8k", models=[{"id": GPT2}], limit=20)

    with airflow(tmp_path, NIGHTBENCH_WORKERS="2") as api:
        cancelled = api.start(suite="suite")
        wait_for(lambda: list(tmp_path.glob("store/responses/*/*/*")), 600)
        (run_id,) = (each.name for each in tmp_path.glob("store/runs/nightbench-*"))
        api.call(f"dags/nightbench/dagRuns/{cancelled}", "PATCH", state="failed")
        wait_for(lambda: not is_busy(open_store(str(tmp_path / "store")), run_id), 60)

        assert api.trigger(run_id=run_id)[0] == "success"
        assert api.outcome("nightbench", cancelled)[0] == "failed"

    assert query(tmp_path, "runs", "requests_cached BETWEEN 1 AND requests - 1") == [(True,)]
    assert query(tmp_path, "models", "engine, status") == [("trie", "complete")]
    assert query(
        tmp_path, "predictions", "DISTINCT scenario, count(*) OVER (PARTITION BY scenario)"
    ) == [
        ("gsm8k", 20),
        ("mmlu", 60),
        ("truthfulqa_mc", 20),
    ]
