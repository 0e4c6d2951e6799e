"""The trie beside the plain batched path, on a GPU, with a random model of Llama's shape.

Needs no network, and no library but torch, numpy and transformers: PYTHONPATH=pipeline will do.
"""

import argparse
import time
from dataclasses import dataclass

import numpy as np
import torch
import transformers
from measuring import markdown, matmul_rate, needed_flops
from shapes import UNEVEN, shaped

from nightbench.inference.engine.decoding import Vocabulary
from nightbench.inference.engine.requests import Request
from nightbench.inference.engine.runner import Engine, run

KEYS = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_key_value_heads")
MODELS = {  # Those, and the size of the vocabulary.
    "toy": (256, 512, 2, 4, 32_000),
    "1.1B": (2048, 5632, 22, 4, 32_000),
    "8B": (4096, 14_336, 32, 8, 128_256),
}


@dataclass(frozen=True)
class Timed:
    responses: list
    seconds: float
    tokens: int


def workloads(scale):
    return {
        "MMLU": shaped(3 * scale, prefix=500, question=80, choices=4, answer=1),
        "TruthfulQA": shaped(scale, prefix=140, question=15, choices=7, answer=10),
        "Long choices": shaped(2 * scale, prefix=0, question=50, choices=4, answer=25),
        "WikiText": shaped(scale // 10 + 1, prefix=0, question=1, choices=1, answer=2047),
        "GSM8K": shaped(2 * scale, prefix=700, question=60, new_tokens=[96]),
        "Sampled": shaped(2 * scale, prefix=0, question=40, new_tokens=[512], temperature=1),
    }


def long_workloads(scale):
    """For the trie alone: the plain path would take many minutes."""
    return {
        "Uneven, to 2,000": shaped(10 * scale, 0, 100, new_tokens=UNEVEN, temperature=1),
        "After 16,000 tokens": shaped(scale // 10 + 1, 0, 160 * scale, new_tokens=[256]),
    }


def timed(path, requests, sizes):
    tokens, started = path.tokens_computed, time.perf_counter()
    responses = run(path, requests, sizes)
    return Timed(responses, time.perf_counter() - started, path.tokens_computed - tokens)


def difference(engine, requests, responses):
    """Per token, from the plain path's score of the same text. Rounding soon parts two writers."""
    if requests[0].max_tokens:
        texts = [np.array(each.text.split(), int) for each in responses[:8]]
        requests = [
            Request(np.concatenate([request.tokens, text]), scored=len(text))
            for request, text in zip(requests, texts, strict=False)
        ]
    expected = run(engine.plain, requests[:8], engine.sizes)
    pairs = zip(responses, expected, strict=False)
    return max(abs(ours.logprob - theirs.logprob) / theirs.length for ours, theirs in pairs)


def measure(engine, requests, rate, with_plain):
    trie = timed(engine.trie, requests, engine.sizes)
    plain = timed(engine.plain, requests, engine.sizes) if with_plain else None
    if requests[0].max_tokens:
        written = sum(each.length for each in trie.responses)
        speed = f"{written / trie.seconds:,.0f} written"
    else:
        share = needed_flops(engine.trie.model.config, requests) / trie.seconds / rate
        speed = f"{trie.tokens / trie.seconds:,.0f} read ({share:.0%} of the matmul rate)"
    return {
        "Requests": f"{len(requests):,}",
        "Plain, s": f"{plain.seconds:.2f}" if plain else "",
        "Trie, s": f"{trie.seconds:.2f}",
        "Ratio": f"{plain.seconds / trie.seconds:.1f}" if plain else "",
        "Tokens a second": speed,
        "Difference": f"{difference(engine, requests, trie.responses):.0e}",
    }


def load(name, device, dtype):
    shape = dict(zip([*KEYS, "vocab_size"], MODELS[name], strict=True))
    config = transformers.LlamaConfig(**shape, num_attention_heads=32)
    torch.manual_seed(0)
    with device:
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    engine = Engine(model, Vocabulary(lambda tokens: "".join(f"{each} " for each in tokens), ()))
    if engine.note:
        raise SystemExit(f"The trie was not chosen: {engine.note}")
    for path in (engine.plain, engine.trie):
        run(path, shaped(8, 300, 50, new_tokens=[4], temperature=1), engine.sizes)
    return engine


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", default="bfloat16")
    parser.add_argument("--model", default="8B", choices=MODELS, help="`toy` also runs on a CPU")
    options = parser.parse_args()
    toy = options.model == "toy"
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    if device.type == "cpu" and not toy:
        parser.error("no GPU was found; `--model toy` tries the benchmark without one")
    engine = load(options.model, device, options.dtype)
    rate = matmul_rate(device, engine.trie.model.dtype, size=1024 if toy else 8192, seconds=2)
    scale = 1 if toy else 100
    rows = [
        {"Work shaped as": name, **measure(engine, requests, rate, with_plain)}
        for with_plain, works in ((True, workloads(scale)), (False, long_workloads(scale)))
        for name, requests in works.items()
    ]
    where = torch.cuda.get_device_name() if device.type == "cuda" else device
    print(f"{options.model} on {where}, {options.dtype}, {rate / 1e12:.2f} TFLOP/s.\n")
    print(markdown(rows))


if __name__ == "__main__":
    main()
