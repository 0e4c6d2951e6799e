"""Metrics that other code computes: a user's function, or lm-evaluation-harness."""

from dataclasses import dataclass, replace
from functools import cache

import polars as pl

from nightbench.metrics.metric import Metric
from nightbench.stats.intervals import Scale


@dataclass(frozen=True)
class GivenMetric:
    """Its feature adds the three columns to the predictions."""

    name: str
    scale: Scale | None = None  # None: as its values show.
    higher_is_better: bool = True
    subsets: tuple[str, ...] = ()  # Those that have it, if not all do.
    file: str = ""  # That of a function,
    checksum: str = ""  # as it was planned.

    @property
    def value_column(self) -> str:
        return f"value of {self.name}"

    @property
    def weight_column(self) -> str:
        return f"weight of {self.name}"

    @property
    def error_column(self) -> str:
        return f"error of {self.name}"

    def columns(
        self, values: list[float | None], weights: list[float], errors: list[str | None]
    ) -> list[pl.Series]:
        return [
            pl.Series(self.value_column, values, pl.Float64),
            pl.Series(self.weight_column, weights, pl.Float64),
            pl.Series(self.error_column, errors, pl.String),
        ]

    def fitted(self, predictions: pl.DataFrame) -> "GivenMetric":
        if self.scale:
            return self
        is_share = predictions[self.value_column].is_between(0, 1).all()
        return replace(self, scale="share" if is_share else "real")


@cache
def as_metric(given: GivenMetric) -> Metric:
    return Metric(
        given.name,
        "",
        pl.col(given.value_column),
        weight=pl.col(given.weight_column),
        scale=given.scale or "real",
        higher_is_better=given.higher_is_better,
        where=pl.col("subset").is_in(given.subsets) if given.subsets else None,
        why_null=pl.col(given.error_column),
        all_samples=not given.file,  # A harness gives one score for all of an item's samples.
    )


# Comparisons find a metric's scale by its name, and ours are named otherwise.
PERPLEXITIES = [
    as_metric(GivenMetric(name, "log", higher_is_better=False))
    for name in ("word_perplexity", "byte_perplexity")
]
