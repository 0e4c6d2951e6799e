"""vLLM's CPU build as a worker's child, and as a server."""

import os
import re

import httpx
import pytest

from helpers import QUIZ, Outcome, quiz_rows, write_rows
from nightbench.inference.vllm.process import ENVIRONMENT, ON_A_CPU
from servers import Dask, Service, free_ports, nightbench_process, wait_for
from vllm_build import COMMAND, MODEL, SETTINGS, are_gone, needs_vllm, servers_under

pytestmark = [pytest.mark.full, needs_vllm]
WINDOW = 128


@pytest.fixture
def entries(tmp_path):
    quiz = write_rows(tmp_path / "quiz.csv", quiz_rows(12))
    text = " ".join(f"On day {day} the river rose by {day * 7 % 11} feet." for day in range(30))
    return [
        {"name": "choices", "path": quiz, **QUIZ},
        {"name": "text", "path": write_rows(tmp_path / "t.csv", [{"t": text}]), "prompt": "{t}"},
        {"name": "lines", "path": quiz, **QUIZ, "method": "generate", "max_tokens": 40},
        {"name": "long", "path": quiz, **QUIZ, "method": "generate", "max_tokens": 80, "stop": []},
    ]


def assert_alike(outcome, model, reference, scenarios=("choices", "text", "lines", "long")):
    for scenario in scenarios:
        ours, theirs = (
            outcome.table("predictions", model=each, scenario=scenario).sort("instance_id")
            for each in (reference, model)
        )
        assert len(ours)
        assert theirs["error"].null_count() == len(ours)
        assert theirs["output"].to_list() == ours["output"].to_list()
        if scenario in ("choices", "text"):
            logprobs = [each["choice_logprobs"].explode().to_list() for each in (ours, theirs)]
            assert logprobs[1] == pytest.approx(logprobs[0], abs=1e-3)


def test_a_dag_writes_our_engines_texts_through_a_server_that_is_killed(
    suite_file, entries, tmp_path
):
    own = {"id": MODEL, "name": "own", "window": WINDOW}
    models = [own, own | {"name": "vllm", "engine": "vllm"}]
    suite = suite_file(*entries, models=models, categories="accuracy", shard_tokens=64)
    store, log = tmp_path / "store", tmp_path / "dag.log"
    settings = SETTINGS | {"NIGHTBENCH_STORE": str(store), "NIGHTBENCH_RETRIES": "0"}
    options = {"cwd": tmp_path, "env": os.environ | settings}

    with nightbench_process(log, "dag", "run", suite, **options) as dag:
        (server,) = wait_for(lambda: servers_under(dag.process.pid), 900)
        stored = len(list(store.glob("responses/*/*/*.parquet")))
        wait_for(lambda: len(list(store.glob("responses/*/*/*.parquet"))) > stored, 900, 0.05)
        family = [server, *server.children(recursive=True)]
        server.kill()
        wait_for(lambda: are_gone(family), 30)
        (second,) = wait_for(lambda: servers_under(dag.process.pid), 120)
        assert dag.finished(900) == 0, log.read_text()
        assert are_gone([second])

    (published,) = store.glob("tables/runs/*.parquet")
    outcome = Outcome(0, "", "", store, published.stem)
    assert_alike(outcome, "vllm", "own")
    row = outcome.row("models", model="vllm")
    assert (row["engine"], row["status"]) == ("vllm", "complete")
    assert row["engine_note"] == "The trie scored the texts; vLLM wrote the replies"
    assert re.search(r", vllm \d", row["libraries"])


def test_vllm_scores_a_model_that_the_trie_cannot_and_dies_with_its_worker(run, entries, tmp_path):
    preload = tmp_path / "without_trie.py"
    preload.write_text(
        "from nightbench.inference.engine import runner\n"
        "runner.obstacle = lambda *_: 'it has recurrent layers'\n"
    )
    own = {"id": MODEL, "name": "own", "window": WINDOW}
    models = [own, own | {"name": "vllm", "engine": "vllm"}]
    with Dask(tmp_path) as dask:
        worker = dask.worker("--no-nanny", "--preload", preload, **SETTINGS)
        options = ("--scheduler", dask.address)

        outcome = run(*entries[:2], models=models, categories="accuracy", options=options)

        (server,) = servers_under(worker.process.pid)
        family = [server, *server.children(recursive=True)]
        listening = [each for it in family for each in it.net_connections() if not each.raddr]
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
        worker.process.kill()
        wait_for(lambda: are_gone(family), 30)

    assert_alike(outcome, "vllm", "own", ["choices", "text"])
    note = outcome.row("models", model="vllm")["engine_note"]
    assert note == "vLLM scored the texts (it has recurrent layers)"


def test_a_served_model_gets_our_log_probabilities_on_full_windows_too(run, entries, tmp_path):
    (port,) = free_ports(1)
    command = [COMMAND, "serve", MODEL, "--host=127.0.0.1", f"--port={port}", "--dtype=float32"]
    command += [f"--max-model-len={WINDOW}", "--enforce-eager"]
    served = {"backend": "openai", "base_url": f"http://127.0.0.1:{port}/v1", "tokenizer": MODEL}
    models = [
        # A server's length also counts the last token of a text, and the one that it must write.
        {"id": MODEL, "name": "own", "window": WINDOW - 2},
        {"id": MODEL, "name": "served", "window": WINDOW, "chat": False, **served},
    ]
    environment = os.environ | ON_A_CPU | ENVIRONMENT | SETTINGS | {"OMP_NUM_THREADS": "2"}

    with Service(command, tmp_path / "server.log", env=environment):
        wait_for(lambda: httpx.get(f"http://127.0.0.1:{port}/health").is_success, 900)
        outcome = run(*entries, models=models, categories="accuracy")

    assert_alike(outcome, "served", "own")
    assert len(outcome.row("predictions", model="served", scenario="text")["choice_logprobs"]) > 2
