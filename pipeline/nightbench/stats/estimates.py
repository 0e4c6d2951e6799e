"""A difference with its interval and p-value. docs/reference/comparisons.md gives the methods."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtr, stdtr, stdtrit

from nightbench.stats.arrays import Floats
from nightbench.stats.panel import Difference
from nightbench.stats.resampling import error_of


@dataclass(frozen=True)
class Estimate:
    delta: float
    stderr: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    test: str | None = None
    flip: float = 0  # What one cluster's flip adds to it, where changes are rare flips.
    moved: bool = True  # False if no item did, so that no test could have rejected.

    def from_logarithm(self, base: float) -> "Estimate":
        def plain(change: float | None) -> float | None:
            return None if change is None else base * math.expm1(change)

        return replace(
            self,
            delta=base * math.expm1(self.delta),
            stderr=None if self.stderr is None else self.stderr * base,
            ci_low=plain(self.ci_low),
            ci_high=plain(self.ci_high),
        )


# The same model on the same prompts: not an estimate, since no other items could differ either.
IDENTICAL = Estimate(0.0, 0.0, 0.0, 0.0, 1.0, "exact", moved=False)


def paired(difference: Difference, share: bool, tries: int = 1) -> Estimate:
    """`tries` is the number of contrasts from which this one was picked."""
    delta = float(difference.terms.sum())
    clusters = len(difference.clusters)
    if clusters < 2:
        return Estimate(delta)
    changes = difference.terms[np.abs(difference.terms) > 1e-15]
    error = math.sqrt(difference.pulls @ difference.pulls)
    test, p_value = _test(changes, delta, error, clusters)
    # One made-up flip each way keeps an interval open when few items, or none, have flipped.
    flip = 0.0
    if share and (test == "exact" or 2 * len(changes) < clusters):
        flip = 1 / clusters
    stderr = math.sqrt(error**2 + 2 * flip**2)
    margin = float(stdtrit(clusters - 1, 1 - 0.025 / tries)) * stderr
    low, high = delta - margin, delta + margin
    if share:
        low = min(max(low, -1), delta)
        high = max(min(high, 1), delta)
    p_value = min(1, p_value * tries)
    return Estimate(delta, stderr, low, high, p_value, test, flip, moved=len(changes) > 0)


def _test(changes: Floats, delta: float, error: float, clusters: int) -> tuple[str, float]:
    """Its name and its p-value: a sign test if the changes are of one size, else a t-test."""
    if not len(changes):
        return "exact", 1.0
    if np.allclose(np.abs(changes), abs(changes[0]), rtol=1e-6, atol=0):
        fewer = min((changes > 0).sum(), (changes < 0).sum())
        return "exact", 2 * float(bdtr(fewer, len(changes), 0.5))
    # No test of signs can go below this, however alike the few changes are.
    floor = 2.0 ** (1 - len(changes))
    return "paired_t", max(_two_sided(delta, error, clusters - 1), floor)


def bootstrapped(delta: float, resampled: Floats, items: int) -> Estimate:
    stderr = error_of(resampled - delta, items)
    if stderr is None:
        return Estimate(delta)
    return from_error(delta, stderr, min(items, len(resampled)) - 1, "bootstrap")


def from_error(delta: float, stderr: float, freedom: int, test: str) -> Estimate:
    if not stderr or freedom < 1:
        return Estimate(delta)
    margin = float(stdtrit(freedom, 0.975)) * stderr
    p_value = _two_sided(delta, stderr, freedom)
    return Estimate(delta, stderr, delta - margin, delta + margin, p_value, test)


def _two_sided(delta: float, stderr: float, freedom: int) -> float:
    if not stderr:
        return 0.0 if delta else 1.0
    return 2 * float(stdtr(freedom, -abs(delta) / stderr))
