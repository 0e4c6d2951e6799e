"""Small real models of other kinds, and a real server."""

import json
import shutil
import sys

import httpx
import pytest
from ruamel.yaml import YAML

from chat_models import write_gguf
from helpers import QUIZ, quiz_rows, write_rows
from nightbench.suite.reading import built_in_suites
from servers import Service, free_ports, wait_for


@pytest.mark.full
def test_chat_plain_and_encoder_decoder_models_run_mmlu_and_gsm8k(mirror, run, chat_model):
    models = [
        {"id": chat_model, "name": "chat"},
        {"id": chat_model, "name": "text", "chat": False},
        {"id": "google/flan-t5-small", "name": "t5"},
    ]
    mmlu = {"scenario": "mmlu", "subsets": "anatomy", "method": "letters", "limit": 10}

    outcome = run(mmlu, {"scenario": "gsm8k", "limit": 3, "max_tokens": 40}, models=models)

    mains = outcome.table("scores").filter(is_main=True, subset="all")
    assert mains["n"].to_list() == [10, 3] * 3
    assert mains["asked_as"].to_list() == ["conversation"] * 2 + ["text"] * 4
    assert outcome.table("models")["engine"].to_list() == ["trie", "trie", "plain"]
    assert outcome.table("models")["prompt_format"].n_unique() == 3
    assert outcome.row("predictions", model="chat")["prompt"].endswith("<|im_start|>assistant\n")
    numbers = outcome.table("predictions").filter(scenario="gsm8k").drop_nulls("extracted")
    assert set(numbers["model"]) >= {"text", "t5"}


@pytest.mark.full
def test_a_real_server_writes_what_the_local_engine_does(run, tmp_path, chat_model):
    (port,) = free_ports(1)
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", chat_model]
    options = ["--host=127.0.0.1", f"--port={port}", "--dtype=float32", "--device=cpu"]
    served = {"backend": "openai", "base_url": f"http://127.0.0.1:{port}/v1", "concurrency": 1}
    models = [
        {"id": chat_model, "name": f"{where} {chat}", "chat": chat, **settings}
        for where, settings in (("served", served), ("local", {}))
        for chat in (True, False)
    ]
    path = write_rows(tmp_path / "q.csv", quiz_rows(2))
    written = {"name": "written", "path": path, **QUIZ, "method": "generate", "max_tokens": 6}

    with Service([*command, *options], tmp_path / "server.log"):
        wait_for(lambda: httpx.get(f"http://127.0.0.1:{port}/health").is_success, 180)
        outcome = run(written, models=models)

    outputs = outcome.table("predictions")["output"]
    assert all(outputs)
    assert outputs[:4].to_list() == outputs[4:].to_list()


@pytest.mark.full
def test_nightly_on_llama_server_is_null_only_on_running_text(mirror, run, tmp_path, chat_model):
    if not shutil.which("llama-server"):
        pytest.skip("needs llama.cpp's `llama-server` on the path")
    (port,) = free_ports(1)
    command = ["llama-server", "-m", write_gguf(chat_model, tmp_path / "model.gguf"), "--offline"]
    options = ["--host", "127.0.0.1", "--port", port, "-c", 8192, "-np", 1, "--threads", 1]
    served = {"id": "m", "backend": "openai", "base_url": f"http://127.0.0.1:{port}/v1"}
    served["extra_body"] = {"n_predict": 64}  # A small model would ramble to the window's end.
    entries = YAML(typ="safe").load(built_in_suites()["nightly"])["scenarios"]
    entries = [{"scenario": each} if isinstance(each, str) else each for each in entries]
    few = {
        "mmlu": {"subsets": "anatomy"},
        "bbh": {"subsets": "navigate"},
        "mgsm": {"subsets": "de"},
    }
    entries = [each | few.get(each["scenario"], {}) | {"limit": 2} for each in entries]

    with Service([*command, *options], tmp_path / "server.log"):
        wait_for(lambda: httpx.get(f"http://127.0.0.1:{port}/health").is_success, 60)
        outcome = run(*entries, models=[served], judges={})

    mains = outcome.table("scores", is_main=True, subset="all")
    assert len(mains) == len(entries)
    assert mains.filter(mains["value"].is_null())["scenario"].to_list() == ["wikitext"]


@pytest.mark.full
def test_the_chat_suite_runs_through_the_dag_on_a_real_chat_model(mirror, nightbench, tmp_path):
    suite = YAML(typ="safe").load(built_in_suites()["chat"])
    entries = [{"scenario": each} if isinstance(each, str) else each for each in suite["scenarios"]]
    few = {"mmlu": {"subsets": "anatomy"}, "mgsm": {"subsets": ["de", "en"]}}
    suite["scenarios"] = [each | few.get(each["scenario"], {}) | {"limit": 1} for each in entries]
    (tmp_path / "own.yaml").write_text(json.dumps(suite))

    outcome = nightbench("dag", "run", tmp_path / "own.yaml", "--run-id=night")

    outcome.run_id = "night"
    assert outcome.status == 0, outcome.err
    mains = outcome.table("scores", is_main=True, subset="all")
    assert len(mains.drop_nulls("value")) == len(entries)
    assert set(mains["asked_as"]) == {"conversation"}
