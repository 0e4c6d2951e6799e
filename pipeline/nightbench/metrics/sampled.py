"""Metrics of several sampled answers to one problem. A problem is one item, however many it has."""

import math
from dataclasses import replace
from functools import partial

import polars as pl

from nightbench.metrics.metric import ATTEMPT, Metric, per_row

MATCHED, BALLOT = pl.col("matched"), pl.col("ballot")


def unbiased_pass(k: int, passed: int, samples: int) -> float:
    """The chance that one of k of the samples passes (Chen et al. 2021)."""
    return 1 - math.comb(samples - passed, k) / math.comb(samples, k)


def _pass_at(k: int) -> Metric:
    return Metric(
        f"answer_pass@{k}",
        "The chance that one of k samples has the right answer; for 1, the samples' mean.",
        per_row(partial(unbiased_pass, k), MATCHED.sum().over(ATTEMPT), pl.len().over(ATTEMPT)),
        all_samples=True,
        pick="mean",
    )


def _pass_at_k(samples: int) -> list[Metric]:
    doublings = {2**power for power in range(samples.bit_length())}
    return [_pass_at(k) for k in sorted({*doublings, samples} - {1})]


_votes = BALLOT.count().over(*ATTEMPT, "ballot")
_leads = _votes == _votes.max().over(ATTEMPT)

METRICS = [
    replace(_pass_at(1), with_samples=_pass_at_k),
    Metric(
        "majority_vote",
        "The commonest answer among the samples is right; tied ones share the credit.",
        pl.when(_leads).then(MATCHED),
        all_samples=True,
        pick="mean",
    ),
]
