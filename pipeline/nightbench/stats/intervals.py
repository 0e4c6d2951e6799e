"""Intervals for a mean and for a difference. docs/reference/metrics.md gives the formulas."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri, stdtrit

# `log` is averaged as a logarithm. A `reading` is a measurement; timings.py has its interval.
Scale = Literal["share", "log", "positive", "real", "at_most_one", "reading"]
RANGES: dict[Scale, tuple[float, float]] = {
    "log": (0.0, np.inf),
    "positive": (0.0, np.inf),
    "reading": (0.0, np.inf),
    "share": (0.0, 1.0),
    "real": (-np.inf, np.inf),
    "at_most_one": (-np.inf, 1.0),
}


@dataclass(frozen=True)
class Interval:
    value: float | None
    stderr: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None


def confidence_interval(
    value: float | None,
    stderr: float | None,
    clusters: int,
    scale: Scale,
    binary: bool = False,
    level: float = 0.95,
) -> Interval:
    """On the scale `log`, it is given a logarithm and returns the plain amount."""
    if value is None:
        return Interval(None)
    if stderr is None or scale == "reading":
        return Interval(math.exp(value) if scale == "log" else value)
    upper = (1 + level) / 2
    margin = float(stdtrit(clusters - 1, upper)) * stderr
    low, high = value - margin, value + margin
    if scale == "log":
        value, low, high = map(math.exp, (value, low, high))
        stderr *= value
    elif scale == "share" and (binary or stderr < 1e-12):
        low, high = _wilson(value, stderr, clusters, upper)
    floor, ceiling = RANGES[scale]
    low = min(max(low, floor), value)
    high = max(min(high, ceiling), value)
    return Interval(value, stderr, low, high)


def _wilson(share: float, stderr: float, clusters: int, upper: float) -> tuple[float, float]:
    """Wilson's interval, which keeps a width at 0 and 1, at the effective sample size."""
    size = float(clusters)
    if stderr > 1e-12:
        size = share * (1 - share) / stderr**2 * clusters / (clusters - 1)
    pull = float(ndtri(upper)) ** 2 / size
    centre = share + pull / 2
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)


def newcombe(
    one: tuple[float, float, float], other: tuple[float, float, float]
) -> tuple[float, float]:
    """An interval for `one - other`, from each one's value and interval (Newcombe 1998)."""
    value, low, high = one
    other_value, other_low, other_high = other
    below = math.hypot(value - low, other_high - other_value)
    above = math.hypot(high - value, other_value - other_low)
    return value - other_value - below, value - other_value + above
