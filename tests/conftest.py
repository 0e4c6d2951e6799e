import itertools
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from helpers import GPT2, ROOT, Outcome
from nightbench import cli
from scripted import scripted_model, scripted_nights
from servers import bucket_in, seaweedfs

# Kept under another name for pytest's own workers, since the user's settings are cleared below.
GIVEN = os.environ.get("NIGHTBENCH_DATA_MIRROR", ROOT.parent / "shared" / "data")
MIRROR = Path(os.environ.setdefault("TEST_DATA_MIRROR", str(Path(GIVEN).resolve())))
LOCAL = re.compile(r"file:|data:|blob:|http://127\.0\.0\.1:")
for name in [name for name in os.environ if name.startswith(("NIGHTBENCH_", "AIRFLOW", "AWS_"))]:
    del os.environ[name]
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OMP_WAIT_POLICY": "PASSIVE",  # Tests share the cores, so idle threads must not spin.
}


@pytest.fixture
def mirror(monkeypatch):
    if not MIRROR.is_dir():
        pytest.skip("needs the benchmarks' files; set NIGHTBENCH_DATA_MIRROR")
    monkeypatch.setenv("NIGHTBENCH_DATA_MIRROR", str(MIRROR))
    return MIRROR


@pytest.fixture(scope="session")
def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(GPT2)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory, tokenizer):
    """A folder with a random two-layer GPT-2 and the real tokenizer."""
    from tiny import random_model

    folder = tmp_path_factory.mktemp("tiny")
    ends = {"bos_token_id": tokenizer.eos_token_id, "eos_token_id": tokenizer.eos_token_id}
    random_model("gpt2", len(tokenizer), **ends).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def chat_model(tmp_path_factory):
    from chat_models import small_chat_model

    return small_chat_model(tmp_path_factory.mktemp("chat"))


@pytest.fixture(scope="session")
def tiny_judges(tmp_path_factory):
    """A suite's `judges`: one random entailment model, which also serves as an encoder."""
    from tiny import save_random_judge

    save_random_judge(folder := tmp_path_factory.mktemp("judge"))
    judge = {"id": str(folder)}
    return {"toxicity": judge, "faithfulness": judge, "bertscore": judge | {"layer": 1}}


@pytest.fixture
def checkpoint(tiny_model, tmp_path):
    """A copy of the tiny model that a test may damage."""
    return Path(shutil.copytree(tiny_model, tmp_path / "checkpoint"))


@pytest.fixture(scope="session")
def scheduler():
    """One real Dask worker for the session, since starting one takes seconds."""
    from nightbench.inference.cluster.connection import Cluster

    with Cluster(workers=1).connect() as client:
        yield client.scheduler.address


@pytest.fixture
def nightbench(tmp_path, monkeypatch, capsys):
    """Runs a command as the console script does, with a store of the test's own."""
    monkeypatch.setenv("NIGHTBENCH_STORE", str(tmp_path / "store"))

    def command(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["nightbench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return Outcome(stopped.value.code, *capsys.readouterr(), tmp_path / "store")

    return command


@pytest.fixture
def suite_file(tmp_path, tiny_model):
    def write(*scenarios, models=None, **settings):
        suite = {"models": models or [{"id": tiny_model, "name": "tiny"}], "scenarios": scenarios}
        suite["judges"] = {"toxicity": None}  # The default is a large download.
        (tmp_path / "suite.yaml").write_text(json.dumps(suite | settings, indent=1, default=str))
        return tmp_path / "suite.yaml"

    return write


@pytest.fixture
def run(nightbench, suite_file, scheduler):
    """Runs scenarios on the tiny model, or on `models`, and expects the exit `status`."""
    numbers = itertools.count()

    def run_suite(*scenarios, options=(), run_id=None, status=0, **settings):
        run_id = run_id or f"run-{next(numbers)}"
        where = () if {"--workers", "--scheduler"} & set(options) else ("--scheduler", scheduler)
        suite = suite_file(*scenarios, **settings)
        outcome = nightbench("run", suite, "--run-id", run_id, *where, *options)
        outcome.run_id = run_id
        assert outcome.status == status, outcome.err
        return outcome

    return run_suite


@pytest.fixture
def night(run, tmp_path):
    with scripted_nights(run, tmp_path) as publish:
        yield publish


@pytest.fixture
def replying(run):
    """Runs entries on a served chat model, whose replies a function of each call gives."""

    def run_entries(replies, *entries, model=None, **settings):
        with scripted_model(replies) as (spec, calls):
            settings = {"categories": ["accuracy"], "models": [spec | (model or {})]} | settings
            outcome = run(*entries, **settings)
        outcome.calls = [call for call in calls if not call.body.get("echo")]
        return outcome

    return run_entries


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("weed")) as server:
        bucket_in(server)
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch, tmp_path):
    """An empty prefix on a real S3 server, which the environment points to."""
    for name, value in s3_server.settings.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return f"s3://bucket/{tmp_path.name}"


@pytest.fixture
def page():
    """A Chromium page. The test fails if its scripts do, or if it asks for anything remote."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs `chromium` on the path")
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("pageerror", faults.append)
        page.on("request", lambda each: LOCAL.match(each.url) or faults.append(each.url))
        yield page
    assert faults == []
