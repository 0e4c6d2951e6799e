"""Long generation: rows that grow, share memory, and take each other's place."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from definition import DEVICE, ENDLESS, VOCABULARY, tokens_of, true_score
from nightbench.inference.engine.requests import Request
from nightbench.inference.engine.runner import TOO_LARGE, Engine, run, stream
from nightbench.inference.engine.sizes import Sizes
from tiny import random_model

SIZES = Sizes(chunk=64, block=16, rows=8, row_bytes=2**30, page=8)


def prompts(count, prefix=0, seed=0):
    random = np.random.default_rng(seed)
    shared = random.integers(3, 96, prefix)
    return [np.concatenate([shared, random.integers(3, 96, 5)]) for _ in range(count)]


def tokens_in_each_pass(model):
    counts = []
    embeddings = model.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, inputs: counts.append(inputs[0].numel()))
    return counts


def assert_as_defined(model, requests, responses):
    for request, response in zip(requests, responses, strict=True):
        whole = np.concatenate([request.tokens, tokens_of(response)])
        expected = true_score(model, Request(whole, scored=request.max_tokens))
        assert response.logprob == pytest.approx(expected, rel=1e-4, abs=1e-3)


@pytest.mark.parametrize("architecture", ["llama", "qwen2"])
def test_long_and_uneven_replies_are_what_one_pass_over_them_gives(architecture):
    model = random_model(architecture).to(DEVICE)
    engine = Engine(model, ENDLESS)
    lengths = [1100, 3, 300, 1, 40, 520]
    requests = [
        Request(prompt, max_tokens=length, temperature=1.0, seed=length)
        for prompt, length in zip(prompts(6, prefix=300), lengths, strict=True)
    ]

    assert_as_defined(model, requests, engine.complete(requests))


@pytest.mark.parametrize("architecture", ["llama", "mistral"])
def test_prompts_with_different_prefixes_are_written_in_one_batch(architecture):
    model = random_model(architecture).to(DEVICE)
    engine = Engine(model, ENDLESS)
    mixed = [*prompts(3, 40, seed=1), *prompts(3, 9, seed=2), *prompts(2, seed=3)]
    requests = [Request(prompt, max_tokens=30) for prompt in mixed]
    passes = tokens_in_each_pass(model)

    responses = run(engine.trie, requests, SIZES)

    assert passes[3:] == [8] * 29
    assert_as_defined(model, requests, responses)


def test_a_reply_is_given_as_it_ends_and_its_row_goes_to_another():
    model = random_model("llama").to(DEVICE)
    engine = Engine(model, ENDLESS)
    requests = [Request(each, max_tokens=[4, 30][at % 2]) for at, each in enumerate(prompts(64))]
    passes = tokens_in_each_pass(model)

    ended_after = [len(passes) for _ in stream(engine.trie, requests, SIZES)]

    assert ended_after[0] == 4
    assert ended_after[-1] < 8 * 30 * 0.8  # Of what fixed batches would take.


def test_rows_take_memory_for_what_they_have_written_and_not_for_their_limit():
    model = random_model("llama").to(DEVICE)
    engine = Engine(model, ENDLESS)
    ending = [Request(each, max_tokens=400, answer_tokens=6) for each in prompts(8)]
    sizes = replace(SIZES, row_bytes=400 * engine.trie.bytes_per_token)
    passes = tokens_in_each_pass(model)

    run(engine.trie, ending, sizes)

    assert passes[1:] == [8] * 5


@pytest.mark.parametrize("prefix", [0, 20])
def test_rows_that_outgrow_the_memory_wait_and_write_the_same(prefix):
    engine = Engine(random_model("llama").to(DEVICE), ENDLESS)
    requests = [
        Request(prompt, max_tokens=60, temperature=1.0, seed=seed)
        for seed, prompt in enumerate(prompts(8, prefix))
    ]
    before = engine.tokens_computed
    roomy = run(engine.trie, requests, SIZES)
    needed = engine.tokens_computed - before

    tight = run(engine.trie, requests, replace(SIZES, row_bytes=200 * engine.trie.bytes_per_token))

    assert [each.text for each in tight] == [each.text for each in roomy]
    assert needed < engine.tokens_computed - before - needed < 2 * needed


def run_out_of_memory_when(model, condition):
    def exhaust(_, __, kwargs):
        if condition(kwargs):
            torch.empty(2**50, device=DEVICE)

    model.register_forward_pre_hook(exhaust, with_kwargs=True)


def test_passes_shrink_while_memory_runs_out_and_not_after():
    model = random_model("llama").to(DEVICE)
    engine = Engine(model, VOCABULARY)
    request = Request(np.arange(3, 93), scored=80)
    expected = true_score(model, request)
    most = [40]
    run_out_of_memory_when(model, lambda inputs: inputs["input_ids"].numel() > most[0])
    passes = tokens_in_each_pass(model)

    assert engine.complete([request])[0].logprob == pytest.approx(expected, abs=1e-3)
    most[0] = 1000
    engine.complete([request])

    assert passes == [32, 32, 25, 89]


def test_a_request_too_large_for_the_device_fails_alone():
    model = random_model("llama").to(DEVICE)
    engine = Engine(model, VOCABULARY)
    requests = [Request(np.arange(3, length), scored=2) for length in (10, 90, 20)]
    run_out_of_memory_when(model, lambda inputs: inputs["position_ids"].max() > 50)

    assert [each.error for each in engine.complete(requests)] == [None, TOO_LARGE, None]


def test_a_model_too_large_for_any_request_stops_soon():
    model = random_model("llama").to(DEVICE)
    engine = Engine(model, VOCABULARY)
    engine.sizes = replace(SIZES, chunk=16)
    run_out_of_memory_when(model, lambda _: True)

    with pytest.raises(MemoryError):
        engine.complete([Request(each, scored=2) for each in prompts(100)])
