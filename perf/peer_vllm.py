"""vLLM's offline engine on requests of token ids. Runs in its own environment.

peer_vllm.py MODEL WORKS OUT [--compile]
"""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path

from vllm import LLM, SamplingParams


def write(engine, requests):
    settings = [
        SamplingParams(
            max_tokens=each["max_tokens"],
            temperature=each["temperature"],
            seed=each["seed"],
            ignore_eos=True,
            detokenize=False,
        )
        for each in requests
    ]
    found = engine.generate(prompts(each["tokens"] for each in requests), settings, use_tqdm=False)
    return [list(each.outputs[0].token_ids) for each in found]


def score_letters(engine, requests):
    """One request for each question, which lets the prefix cache serve it."""
    letters = defaultdict(list)
    for each in requests:
        letters[tuple(each["tokens"][:-1])].append(each["tokens"][-1])
    settings = [
        SamplingParams(max_tokens=1, logprobs=len(ids), logprob_token_ids=ids, detokenize=False)
        for ids in letters.values()
    ]
    found = engine.generate(prompts(letters), settings, use_tqdm=False)
    rated = {key: each.outputs[0].logprobs[0] for key, each in zip(letters, found, strict=True)}
    return [rated[tuple(each["tokens"][:-1])][each["tokens"][-1]].logprob for each in requests]


def score(engine, requests):
    settings = SamplingParams(max_tokens=1, prompt_logprobs=0, detokenize=False)
    found = engine.generate(prompts(each["tokens"] for each in requests), settings, use_tqdm=False)
    return [
        sum(
            answer.prompt_logprobs[at][request["tokens"][at]].logprob
            for at in range(-request["scored"], 0)
        )
        for request, answer in zip(requests, found, strict=True)
    ]


def prompts(sequences):
    return [{"prompt_token_ids": list(tokens)} for tokens in sequences]


def main(model, works, out, *options):
    engine = LLM(
        model,
        dtype="float32",
        max_model_len=4096,
        enable_prefix_caching=True,
        enforce_eager="--compile" not in options,
        generation_config="vllm",
    )
    write(engine, [{"tokens": [5] * 40, "max_tokens": 4, "temperature": 1, "seed": 0}] * 4)
    results = {}
    for name, requests in json.loads(Path(works).read_text()).items():
        engine.reset_prefix_cache()
        if requests[0]["max_tokens"]:
            answer = write
        else:
            answer = score_letters if all(each["scored"] == 1 for each in requests) else score
        started = time.perf_counter()
        answers = answer(engine, requests)
        results[name] = {"seconds": time.perf_counter() - started, "answers": answers}
    Path(out).write_text(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
