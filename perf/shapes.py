"""Random tokens in the shape of each benchmark, for measuring the engine with no downloads."""

import numpy as np

from nightbench.inference.engine.requests import Request

# The tokens in each of sixteen replies.
UNEVEN = [30, 400, 60, 120, 2000, 50, 200, 80, 40, 800, 100, 20, 150, 300, 70, 45]


def shaped(items, prefix, question, choices=0, answer=0, new_tokens=(), temperature=0):
    """Items that share a prefix. Each has choices to score, or a number of tokens to write."""
    random = np.random.default_rng(0)

    def tokens(count):
        return random.integers(10, 30_000, count)

    shared = tokens(prefix)
    prompts = [np.concatenate([shared, tokens(question)]) for _ in range(items)]
    if new_tokens:
        lengths = np.resize(new_tokens, items).tolist()
        return [
            Request(prompt, max_tokens=length, temperature=temperature, seed=seed)
            for seed, (prompt, length) in enumerate(zip(prompts, lengths, strict=True))
        ]
    return [
        Request(np.concatenate([prompt, tokens(answer)]), scored=answer)
        for prompt in prompts
        for _ in range(choices)
    ]
