"""A model's device, number format and engine. The GPUs are only what the workers report."""

import json
import os
from datetime import date

import polars as pl
import pytest
import torch
import transformers

from helpers import QUIZ, quiz_rows, write_rows
from nightbench.errors import InputError
from nightbench.inference.cluster import connection
from nightbench.inference.cluster.connection import Cluster, worker_settings
from nightbench.inference.models import files, fitting
from nightbench.planning.placement import Placement
from nightbench.store import open_store
from nightbench.suite.reading import load_suite
from nightbench.tables import MODELS
from tiny import GROUPED

GB = 10**9


@pytest.fixture
def quiz(tmp_path):
    return {"path": write_rows(tmp_path / "quiz.csv", quiz_rows(3)), **QUIZ}


@pytest.fixture
def gpus(monkeypatch):
    monkeypatch.setattr(connection, "devices", lambda: ["cuda", "cpu"])
    monkeypatch.setattr(fitting, "gpu_memory", lambda: [80 * GB] * 4)


@pytest.fixture
def vllm(tmp_path, monkeypatch):
    command = tmp_path / "vllm/bin/vllm"
    metadata = tmp_path / "vllm/lib/python3.11/site-packages/vllm-9.9.dist-info/METADATA"
    for file in (command, metadata):
        file.parent.mkdir(parents=True)
    command.write_text("#!/bin/sh\necho 'ValueError: no such kernel'\n")
    command.chmod(0o755)
    metadata.write_text("Name: vllm\nVersion: 9.9\n")
    monkeypatch.setenv("NIGHTBENCH_VLLM", str(command))


@pytest.fixture
def place(suite_file, quiz, checkpoint, tmp_path):
    def placed(config=None, device="auto", **keys):
        configure(checkpoint, **config or {})
        path = suite_file(quiz, models=[{"id": str(checkpoint), **keys}], device=device)
        suite = load_suite(str(path))
        placement = Placement(open_store(str(tmp_path / "store")), suite, Cluster(), "run")
        return placement.freeze(suite.models[0], date.today())

    return placed


def configure(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


@pytest.mark.parametrize(
    ("saved", "keys", "used"),
    [
        ("bfloat16", {}, "bfloat16"),
        ("float16", {}, "float16"),
        (None, {}, "float32"),
        ("bfloat16", {"dtype": "float32"}, "float32"),
        ("bfloat16", {"device": "cpu"}, "float32"),
    ],
)
def test_a_gpu_uses_the_checkpoints_own_dtype(gpus, place, saved, keys, used):
    assert place({"dtype": saved}, **keys).number_format == used


@pytest.mark.parametrize(
    ("settings", "published"),
    [
        ({"quant_method": "fp8"}, "fp8"),
        ({"quant_method": "awq", "bits": 4}, "awq 4-bit"),
        ({"quant_method": "bitsandbytes", "load_in_8bit": True}, "bitsandbytes 8-bit"),
        (
            {
                "quant_method": "compressed-tensors",
                "config_groups": {"a": {"weights": {"num_bits": 4}}},
            },
            "compressed-tensors 4-bit",
        ),
    ],
)
def test_a_quantized_model_is_published_as_that(gpus, vllm, place, settings, published):
    assert place({"quantization_config": settings}).number_format == published


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"quantization_config": {"quant_method": "awq", "bits": 4}}, "pip install gptqmodel"),
        ({"quantization_config": {"quant_method": "gptq", "bits": 4}}, "optimum"),
        ({"quantization_config": {"quant_method": "newest"}}, "quantized as newest"),
        ({"model_type": "llama9"}, "architecture 'llama9'"),
    ],
)
def test_what_cannot_load_is_refused_in_planning(place, config, message):
    with pytest.raises(InputError, match=message):
        place(config)


@pytest.mark.parametrize(
    ("keys", "version"),
    [
        ({}, "vllm 9.9"),
        ({"engine": "trie"}, None),
        ({"dtype": "int8"}, None),
        ({"device": "cpu"}, None),
        ({"device": "cpu", "engine": "vllm"}, "vllm 9.9"),
    ],
)
def test_vllm_is_the_default_on_gpus_where_it_is_installed(gpus, vllm, place, keys, version):
    assert place(**keys).vllm == version


def test_its_replies_are_not_mixed_with_another_engines(gpus, vllm, place, monkeypatch):
    own, usual = place(engine="trie"), place()
    monkeypatch.setenv("NIGHTBENCH_VLLM_OPTIONS", "--kv-cache-dtype fp8")

    assert len({each.fingerprint for each in (own, usual, place())}) == 3


def test_vllm_that_is_asked_for_and_missing_is_refused(place, monkeypatch):
    monkeypatch.setenv("NIGHTBENCH_VLLM", "/nowhere/vllm")

    with pytest.raises(InputError, match=r"no vLLM\. Set NIGHTBENCH_VLLM"):
        place(engine="vllm")


@pytest.mark.full
def test_vllm_that_does_not_start_says_why(run, vllm, quiz, tiny_model):
    models = [{"id": tiny_model, "engine": "vllm"}]

    outcome = run(quiz | {"method": "generate"}, models=models, options=["--workers", 1], status=1)

    assert "vLLM did not start" in outcome.err
    assert "no such kernel" in outcome.err


@pytest.mark.parametrize(("size", "count"), [(16, 1), (65, 2), (141, 4), (280, 4)])
def test_a_worker_gets_the_gpus_that_the_weights_need(size, count):
    assert fitting.gpus_needed(size * GB, [80 * GB] * 4) == count
    settings = worker_settings(None, "0123", count)
    assert [len(each["CUDA_VISIBLE_DEVICES"].split(",")) for each in settings] == [count] * (
        4 // count
    )


def test_a_model_is_not_spilled_for_lack_of_gpus(gpus, place, monkeypatch):
    with pytest.raises(InputError, match=r"needs 4 of the 4 GPUs\. Use --workers 1"):
        worker_settings(4, "0123", 4)
    monkeypatch.setattr(fitting, "gpu_memory", lambda: [10**6])
    with pytest.raises(InputError, match="a worker's GPUs have"):
        place()


def test_a_hub_models_size_is_known_without_its_weights(suite_file, quiz, gpus, tmp_path):
    suite = load_suite(str(suite_file(quiz, models=[{"id": "HuggingFaceTB/SmolLM2-135M"}])))
    placement = Placement(open_store(str(tmp_path / "store")), suite, Cluster(), "run")

    model = placement.freeze(suite.models[0], date.today())

    assert fitting.weight_bytes(model) == pytest.approx(2 * 134.5e6, rel=0.01)


def test_a_suite_that_ran_on_gpus_does_not_fall_to_cpus_unasked(run, quiz, place):
    outcome = run(quiz, categories="accuracy")
    on_gpus = outcome.table("models").with_columns(device=pl.lit("cuda"))
    open_store(str(outcome.store)).write_frame(MODELS.path(outcome.run_id), on_gpus)

    with pytest.raises(InputError, match=f"its last run, {outcome.run_id}, was on GPUs"):
        place()
    assert place(device="cpu").device == "cpu"


VISION = {"hidden_size": 16, "intermediate_size": 16}
SEEING = {
    "mistral3": ({"model_type": "mistral"}, {"num_hidden_layers": 1, "num_attention_heads": 2}),
    "qwen3_vl": (
        {
            "rope_parameters": {
                "rope_type": "default",
                "mrope_section": [2, 1, 1],
                "rope_theta": 1e4,
            }
        },
        {"depth": 1, "num_heads": 2, "out_hidden_size": 32, "deepstack_visual_indexes": []},
    ),
}


@pytest.mark.parametrize("architecture", SEEING)
def test_a_model_that_also_sees_is_scored_on_text(run, quiz, tokenizer, tmp_path, architecture):
    text, vision = SEEING[architecture]
    config = transformers.AutoConfig.for_model(
        architecture,
        text_config={**GROUPED, **text, "head_dim": 8, "vocab_size": len(tokenizer)},
        vision_config=VISION | vision,
    )
    torch.manual_seed(0)
    transformers.AutoModelForImageTextToText.from_config(config).save_pretrained(tmp_path / "vl")
    tokenizer.save_pretrained(tmp_path / "vl")
    models = [{"id": str(tmp_path / "vl"), "name": it, "engine": it} for it in ("trie", "plain")]

    outcome = run(quiz, models=models, categories="accuracy")

    assert outcome.table("models").sort("model")["engine"].to_list() == ["plain", "trie"]
    trie, plain = (
        outcome.table("predictions", model=it)["choice_logprobs"].explode().to_list()
        for it in ("trie", "plain")
    )
    assert trie == pytest.approx(plain, abs=1e-3)


def test_a_large_file_is_read_once_until_it_is_written_to(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (weights := tmp_path / "model.safetensors").write_bytes(bytes(files.LARGE_BYTES))
    pinned = files.Files.pin(str(tmp_path), None, ["*.safetensors"])
    times = weights.stat()

    with monkeypatch.context() as patch:
        patch.delattr("hashlib.file_digest")
        assert pinned.folder() == tmp_path
    with weights.open("r+b") as opened:
        opened.write(b"x")
    os.utime(weights, ns=(times.st_atime_ns, times.st_mtime_ns))

    assert files.Files.pin(str(tmp_path), None, ["*.safetensors"]) != pinned
