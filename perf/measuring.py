"""Stopwatches and rulers that the benchmarks share."""

import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import psutil
import torch

from nightbench.inference.engine.trie import Trie


@dataclass(frozen=True)
class Command:
    seconds: float
    peak_bytes: int  # Of the command and all its child processes together.


def measure(command, log, **options):
    with log.open("w") as file:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=file, stderr=file, **options)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                # Pages of shared libraries count once, which summing RSS would not do.
                sizes = [each.memory_info() for each in family]
                peak = max(
                    peak, sum(s.rss - s.shared for s in sizes) + max(s.shared for s in sizes)
                )
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.2)
    if process.returncode:
        raise SystemExit(f"{command[0]} failed:\n{log.read_text()[-3000:]}")
    return Command(time.perf_counter() - started, peak)


def matmul_rate(device="cpu", dtype=torch.float32, size=2048, seconds=4):
    """Floating-point operations a second, sustained on large square matrices."""
    matrix = torch.randn(size, size, device=device, dtype=dtype)
    (matrix @ matrix)[0, 0].item()
    started, count = time.perf_counter(), 0
    while time.perf_counter() - started < seconds:
        (matrix @ matrix)[0, 0].item()
        count += 1
    return 2 * size**3 * count / (time.perf_counter() - started)


def needed_flops(config, requests):
    """The products that scoring cannot avoid in a Llama-like model, with all prefixes shared."""
    trie = Trie.of([each.tokens[:-1] for each in requests], [each.scored for each in requests])
    width, keys = config.hidden_size, config.num_key_value_heads * config.head_dim
    weights = width * (2 * width + 2 * keys + 3 * config.intermediate_size)
    per_layer = 2 * weights * len(trie) + 4 * width * int((trie.depth + 1).sum())
    logits = 2 * width * config.vocab_size * len(np.unique(np.concatenate(trie.tails)))
    return per_layer * config.num_hidden_layers + logits


def markdown(rows):
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
