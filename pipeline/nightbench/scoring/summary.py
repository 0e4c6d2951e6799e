"""Means with standard errors and 95% intervals. docs/reference/metrics.md gives the formulas."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nightbench.items import ALL
from nightbench.metrics.efficiency import is_timing, start_up
from nightbench.metrics.metric import Metric
from nightbench.scoring.missing import filled_scores, has_gaps
from nightbench.stats import resampling
from nightbench.stats.arrays import Floats
from nightbench.stats.clusters import part_means
from nightbench.stats.intervals import Interval, confidence_interval
from nightbench.stats.panel import Ids
from nightbench.stats.timings import timing_interval
from nightbench.suite.vocabulary import Aggregation
from nightbench.tables import typed_rows

SUBSET = pl.col("subset")
VALUE = pl.col("value")
WEIGHT = pl.col("weight")


@dataclass(frozen=True, kw_only=True)
class Summary:
    """One metric over one subset, or over all. By default, over no items."""

    subset: str = ALL
    aggregation: Aggregation = "items"
    value: float | None = None
    stderr: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    n: int = 0
    n_failed: int = 0
    n_truncated: int = 0
    null_reason: str | None = None
    clusters: int = 0
    resamples: list[float] | None = None

    def covering(self, others: Iterable["Summary"]) -> "Summary":
        """With its interval, if it has one, widened to hold theirs."""
        if self.ci_low is None or self.ci_high is None:
            return self
        ends = [end for each in others for end in (each.ci_low, each.ci_high) if end is not None]
        return replace(self, ci_low=min([self.ci_low, *ends]), ci_high=max([self.ci_high, *ends]))


def summarize(
    scores: pl.DataFrame,
    metric: Metric,
    aggregation: Aggregation,
    level: float = 0.95,
    resampled: bool = False,
) -> Iterator[Summary]:
    """One for each subset and then one for `all`, from one metric's instance scores.

    The value is that of the scored items. The interval holds however the others had come out.
    """
    observed = summarize_scored(scores, metric, aggregation, level, resampled)
    if not has_gaps(scores):
        yield from observed
        return
    extremes = [
        summarize_scored(filled, metric, aggregation, level)
        for filled in filled_scores(scores, metric)
    ]
    incomplete = {ALL, *scores.filter(VALUE.is_null())["subset"]}
    for summary, lowest, highest in zip(observed, *extremes, strict=True):
        yield summary.covering([lowest, highest]) if summary.subset in incomplete else summary


def summarize_scored(
    scores: pl.DataFrame,
    metric: Metric,
    aggregation: Aggregation,
    level: float = 0.95,
    resampled: bool = False,
) -> Iterator[Summary]:
    """The same, with no allowance for the missing items."""
    value = VALUE.log() if metric.scale == "log" else VALUE
    items = scores.group_by("subset", "instance_id", "cluster_id", maintain_order=True).agg(
        value.mean(), WEIGHT.filter(VALUE.is_not_null()).mean(), pl.col("truncated").any()
    )
    # Shares of right samples gather at 0 and 1, where Student's interval would be too short.
    of_samples = metric.all_samples and metric.pick == "mean" and metric.marks_answers
    binary = of_samples or bool(items["value"].drop_nulls().is_in([0.0, 1.0]).all())
    means = _means(items, aggregation)
    for at, mean in enumerate(typed_rows(means.drop("pulls", "cluster_ids"), Summary)):
        summary = replace(mean, **vars(_interval(mean, metric, binary, level)))
        if resampled and summary.subset == ALL and not is_timing(metric):
            summary = _with_resamples(summary, metric, means["cluster_ids"][at], means["pulls"][at])
        yield summary


def _interval(mean: Summary, metric: Metric, binary: bool, level: float) -> Interval:
    if is_timing(metric) and mean.value is not None and mean.stderr is not None:
        allowed = start_up(metric.name, mean.n)
        return timing_interval(mean.value, mean.stderr, mean.clusters, allowed, level)
    return confidence_interval(mean.value, mean.stderr, mean.clusters, metric.scale, binary, level)


def _with_resamples(
    summary: Summary, metric: Metric, clusters: pl.Series, pulls: pl.Series
) -> Summary:
    if summary.value is None or summary.stderr is None:
        return summary
    shifts = _shifts(resampling.seeds_of(clusters), pulls.to_numpy())
    values = summary.value * np.exp(shifts) if metric.scale == "log" else summary.value + shifts
    return replace(summary, resamples=values.tolist())


def _shifts(seeds: Ids, pulls: Floats) -> Floats:
    """How far each resample moves the mean, to first order."""
    return np.array(
        [
            (resampling.counts(seeds, range(at, at + 1))[0] - 1) @ pulls
            for at in range(1, resampling.KEPT + 1)
        ]
    )


def _means(items: pl.DataFrame, aggregation: Aggregation) -> pl.DataFrame:
    """Each subset's, and then that of all."""
    by_subset = _estimate(items, row=SUBSET, part=SUBSET, aggregation="items")
    if (items["subset"] == ALL).all():
        return by_subset
    part = SUBSET if aggregation == "subsets" else pl.lit(ALL)
    return pl.concat([by_subset, _estimate(items, pl.lit(ALL), part, aggregation)])


def _estimate(
    items: pl.DataFrame, row: pl.Expr, part: pl.Expr, aggregation: Aggregation
) -> pl.DataFrame:
    """For each row, the plain mean of its parts' weighted means, with a cluster-robust error.

    A row is null if one of its parts is, since the mean of the others is a different quantity.
    """
    pulled = _with_pulls(items.with_columns(subset=row, part=part))
    pulled = pulled.with_columns(pl.col("pull").sum().over("subset", "cluster_id"))
    fewest_clusters = pl.col("part_clusters").min()
    cluster_pulls = pl.col("pull").filter(pl.col("cluster_id").is_first_distinct())
    means = pl.col("mean").filter(pl.col("part").is_first_distinct())
    stderr = (cluster_pulls**2).sum().sqrt() / pl.col("part").n_unique()
    return pulled.group_by("subset", maintain_order=True).agg(
        aggregation=pl.lit(aggregation),
        value=pl.when(fewest_clusters > 0).then(means.mean()),
        stderr=pl.when(fewest_clusters > 1).then(stderr),
        clusters=pl.col("cluster_id").filter(VALUE.is_not_null()).n_unique().cast(pl.Int64),
        pulls=cluster_pulls,
        cluster_ids=pl.col("cluster_id").unique(maintain_order=True),
        n=VALUE.count(),
        n_failed=VALUE.null_count(),
        n_truncated=pl.col("truncated").sum(),
    )


def _with_pulls(items: pl.DataFrame) -> pl.DataFrame:
    """Adds each item's `pull`, and its part's `mean` and number of scored clusters."""
    items = items.with_row_index()
    scored = items.drop_nulls("value")
    if scored.is_empty():
        return items.with_columns(pull=0.0, mean=pl.lit(None, pl.Float64), part_clusters=0)
    part, cluster = scored.select(pl.col("part", "cluster_id").rank("dense") - 1).to_numpy().T
    values, weights = (scored[name].to_numpy()[None] for name in ("value", "weight"))
    parts = part_means(values, weights, part.astype(np.intp), cluster.astype(np.intp))
    found = scored.select(
        "index", pull=parts.pulls[0], mean=parts.means[0][part], part_clusters=parts.clusters[part]
    )
    return items.join(found, on="index", how="left", maintain_order="left").with_columns(
        pl.col("mean").max().over("part"), pl.col("part_clusters").max().over("part").fill_null(0)
    )
