"""Both paths against the definition: one unbatched, uncached forward pass for every token."""

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_map_only

from definition import (
    DEVICE,
    ENDLESS,
    VOCABULARY,
    branching_sequences,
    tokens_of,
    true_score,
    true_text,
)
from nightbench.inference.engine.linear import pack_for_cpu, quantize
from nightbench.inference.engine.requests import NOT_FINITE, Request
from nightbench.inference.engine.runner import Engine, run
from nightbench.inference.engine.sizes import Sizes
from tiny import ARCHITECTURES, random_model


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(each, marks=pytest.mark.full) for each in (1, 2))]
)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_both_paths_match_an_unbatched_pass(architecture, seed):
    random = np.random.default_rng(seed)
    model = random_model(architecture, seed=seed).to(DEVICE)
    engine = Engine(model, VOCABULARY)
    sequences = branching_sequences(random, 8)
    scoring = [Request(each, scored=int(random.integers(1, len(each)))) for each in sequences]
    writing = [Request(each, max_tokens=int(random.choice([1, 4, 20]))) for each in sequences]
    chunk, block, rows, page = random.integers([5, 2, 2, 2], [30, 12, 6, 9]).tolist()
    sizes = Sizes(chunk, block, rows, row_bytes=2**30, page=page)

    assert engine.name == ARCHITECTURES[architecture][1], engine.note
    scores = [true_score(model, each) for each in scoring]
    texts = [true_text(model, each) for each in writing]
    for path in {engine.path, engine.plain}:
        found = run(path, scoring + writing, sizes)
        assert [each.logprob for each in found[: len(scoring)]] == pytest.approx(scores, abs=1e-3)
        assert [each.text for each in found[len(scoring) :]] == texts


@pytest.mark.parametrize("allow_trie", [True, False])
@pytest.mark.parametrize("architecture", ["gpt2", "mistral"])
def test_batch_neighbours_change_nothing(architecture, allow_trie):
    engine = Engine(random_model(architecture).to(DEVICE), VOCABULARY, allow_trie)
    prompts = [np.random.default_rng(0).integers(3, 96, length) for length in (3, 40, 300)]
    requests = [
        Request(prompt, **settings)
        for settings in ({"scored": 2}, {"max_tokens": 8}, {"max_tokens": 8, "temperature": 1.0})
        for prompt in prompts
    ]
    alone = [engine.complete([request])[0] for request in requests]

    for together in (engine.complete(requests), engine.complete(requests[::-1])[::-1]):
        assert [each.text for each in together] == [each.text for each in alone]
        assert [each.logprob for each in together] == pytest.approx(
            [each.logprob for each in alone], abs=1e-3
        )


def test_shared_prefixes_are_computed_once():
    engine = Engine(random_model("llama").to(DEVICE), VOCABULARY)
    before = engine.tokens_computed

    engine.complete([Request(np.array([*range(10, 60), last]), scored=1) for last in range(4)])

    assert engine.tokens_computed - before == 50


def test_length_dependent_positions_take_the_plain_path_unbatched():
    rope = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}
    engine = Engine(random_model("llama", rope_parameters=rope).to(DEVICE), VOCABULARY)

    assert (engine.name, engine.plain.batched) == ("plain", False)
    assert "rotary" in engine.note


def test_probe_catches_a_model_that_ignores_positions():
    model = random_model("llama").to(DEVICE)
    model.register_forward_pre_hook(
        lambda _, args, kwargs: (args, {**kwargs, "position_ids": None}), with_kwargs=True
    )

    assert "disagreed" in Engine(model, VOCABULARY).note


def test_an_overflow_fails_its_own_request_only():
    model = random_model("llama").to(DEVICE)
    model.get_input_embeddings().weight.data[50] = torch.nan
    bad, good = np.array([5, 50, 6, 7]), np.array([5, 60, 6, 7])
    requests = [Request(each, scored=1) for each in (bad, good)]
    requests += [Request(each, max_tokens=3, temperature=1.0, seed=1) for each in (bad, good)]

    found = Engine(model, VOCABULARY).complete(requests)

    assert [each.error for each in found] == [NOT_FINITE, None, NOT_FINITE, None]
    assert found[1].logprob == pytest.approx(true_score(model, requests[1]), abs=1e-3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("architecture", ["llama", "gpt_neox", "qwen2", "gemma2"])
def test_decoding_in_half_precision_is_as_close_to_float32_as_a_plain_pass(architecture, dtype):
    model = random_model(architecture).to(DEVICE, dtype)
    engine = Engine(model, ENDLESS)
    prompts = branching_sequences(np.random.default_rng(0), 12)
    sizes = Sizes(chunk=32, block=16, rows=8, row_bytes=2**30, page=16)

    written = run(engine.trie, [Request(each, max_tokens=24) for each in prompts], sizes)

    again = [
        Request(np.concatenate([prompt, tokens_of(response)]), scored=24)
        for prompt, response in zip(prompts, written, strict=True)
    ]
    ours = np.array([each.logprob for each in written])
    plain = np.array([true_score(model, each) for each in again])
    exact = np.array([true_score(model.float(), each) for each in again])
    assert engine.name == "trie", engine.note
    assert np.abs(ours - exact).mean() < 2 * np.abs(plain - exact).mean()


def test_scores_that_overflow_float16_before_scaling_decode_as_in_float32():
    """As pythia-70m's do."""
    model = random_model("gpt_neox", hidden_size=128, num_attention_heads=2).to(DEVICE)
    for layer in model.gpt_neox.layers:
        bias = layer.attention.query_key_value.bias.data.view(2, 3, 64)
        bias[:, :2, 16:] = 40  # Past the rotary part, this adds 76,800 to every score.
        layer.attention.query_key_value.weight.data *= 0.02
    request = Request(np.arange(3, 30), max_tokens=12)
    (exact,) = Engine(model, ENDLESS).complete([request])
    engine = Engine(model.half(), ENDLESS)

    (found,) = run(engine.trie, [request], engine.sizes)

    assert found.logprob == pytest.approx(exact.logprob, rel=0.05)


def test_probe_catches_a_model_that_is_wrong_only_in_decoding():
    model = random_model("llama").to(DEVICE, torch.bfloat16)

    def misplace_written_tokens(_, args, kwargs):
        if "position_ids" in kwargs and kwargs["position_ids"].min() > 8:
            return args, {**kwargs, "position_ids": kwargs["position_ids"] * 0}
        return None

    assert Engine(model, VOCABULARY).note is None
    model.register_forward_pre_hook(misplace_written_tokens, with_kwargs=True)
    assert "disagreed" in Engine(model, VOCABULARY).note


def send_inputs(module, device):
    """As accelerate does for each part of a model that it has spread."""

    def move(_, args, kwargs):
        return tree_map_only(torch.Tensor, lambda each: each.to(device), (args, kwargs))

    module.register_forward_pre_hook(move, with_kwargs=True)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_model_spread_over_two_devices_keeps_the_trie():
    first, last = ("cuda:0", "cuda:1") if torch.cuda.device_count() > 1 else ("cuda:0", "cpu")
    model = random_model("mistral").to(first)
    sequences = branching_sequences(np.random.default_rng(1), 8)
    scoring = [Request(each, scored=2) for each in sequences]
    writing = [Request(each, max_tokens=20) for each in sequences]
    scores = [true_score(model, each) for each in scoring]
    texts = [true_text(model, each) for each in writing]
    send_inputs(model, first)
    for part in (model.model.layers[1], model.model.norm, model.lm_head):
        send_inputs(part.to(last), last)
    engine = Engine(model, VOCABULARY)

    found = run(engine.path, scoring + writing, Sizes(20, 8, rows=4, row_bytes=2**30, page=8))

    assert engine.name == "trie", engine.note
    assert [each.logprob for each in found[: len(scoring)]] == pytest.approx(scores, abs=1e-3)
    assert [each.text for each in found[len(scoring) :]] == texts


def test_a_checkpoints_own_decoding_defaults_are_ignored():
    model = random_model("bloom").to(DEVICE)
    model.generation_config.update(repetition_penalty=5.0, num_beams=3, do_sample=True)
    request = Request(np.arange(3, 20), max_tokens=20)

    assert Engine(model, VOCABULARY).complete([request])[0].text == true_text(model, request)


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "mamba"])
def test_packed_weights_change_nothing_and_int8_little(architecture):
    request = Request(np.arange(3, 40), scored=20)
    exact = Engine(random_model(architecture), VOCABULARY).complete([request])[0].logprob

    for change, tolerance in ((pack_for_cpu, 1e-5), (quantize, 1e-2)):
        change(model := random_model(architecture))
        found = Engine(model, VOCABULARY).complete([request])[0].logprob
        assert found == pytest.approx(exact, rel=tolerance)
