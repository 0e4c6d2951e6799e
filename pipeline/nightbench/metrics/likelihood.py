"""Metrics of how well a model predicts a text. Weights make each summary pool all of it."""

import math

import polars as pl

from nightbench.metrics.metric import Metric

LOSS = -pl.col("choice_logprobs").list.sum()
TOKENS, BYTES = pl.col("choice_tokens").list.sum(), pl.col("scored_bytes")

METRICS = [
    Metric(
        "bits_per_byte",
        "Bits needed for each UTF-8 byte; comparable across tokenizers.",
        LOSS / (math.log(2) * BYTES),
        weight=BYTES,
        scale="positive",
        higher_is_better=False,
    ),
    Metric(
        "perplexity",
        "Perplexity per token; comparable within one tokenizer.",
        (LOSS / TOKENS).exp(),
        weight=TOKENS,
        scale="log",
        higher_is_better=False,
    ),
]

# These need an `answer` to score after the prompt.
ANSWER_METRICS = [
    Metric("exact_match", "Greedy decoding would write the answer.", pl.col("greedy")),
    Metric(
        "answer_perplexity",
        "Perplexity per answer (lm-evaluation-harness's perplexity on LAMBADA).",
        LOSS.exp(),
        scale="log",
        higher_is_better=False,
    ),
]
