"""Another harness's result for one model on one scenario, and the same in this one's tables."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import NotRequired, TypedDict

import polars as pl

from nightbench.items import ALL, ORIGINAL
from nightbench.metrics.families import metric_named
from nightbench.metrics.metric import Metric
from nightbench.results.headlines import scale_of
from nightbench.scoring.scorecard import Score
from nightbench.scoring.summary import Summary, summarize
from nightbench.stats.intervals import confidence_interval
from nightbench.suite.vocabulary import Aggregation
from nightbench.tables import INSTANCE_SCORES

MANY = 1000  # Stands for a number of items that is not stated, which then hardly matters.
AGGREGATIONS: tuple[Aggregation, ...] = ("items", "subsets")


@dataclass(frozen=True)
class Stated:
    """A score as the harness gives it. An imported run's id digests its `repr`."""

    metric: str
    value: float
    n: int
    stderr: float | None = None
    subset: str = ALL
    perturbation: str = ORIGINAL
    category: str | None = None
    higher_is_better: bool | None = None


class ImportedModel(TypedDict):
    """The columns of `models` that a harness states. An imported run's id digests them."""

    model: str
    model_id: str
    revision: NotRequired[str | None]
    weights_digest: NotRequired[str | None]
    dtype: NotRequired[str | None]
    libraries: NotRequired[str]
    prompt_format: NotRequired[str]
    context_window: NotRequired[int | None]


@dataclass(frozen=True, kw_only=True)
class ImportedItem:
    """Columns of `instance_scores`."""

    subset: str = ALL
    instance_id: str
    content_digest: str
    trial: int = 0
    perturbation: str = ORIGINAL
    metric: str
    value: float
    weight: float = 1.0


@dataclass(frozen=True, kw_only=True)
class ImportedPrediction:
    """Columns of `predictions`."""

    subset: str = ALL
    instance_id: str
    trial: int = 0
    perturbation: str | None = ORIGINAL  # None for a form that has no counterpart here.
    sample: int = 0
    prompt: str
    choices: list[str] = field(default_factory=list)
    gold_answers: list[str]
    output: str | None = None
    extracted: str | None = None
    choice_logprobs: list[float] | None = None
    shots_used: int
    truncated: bool = False


@dataclass
class ImportedResult:
    file: Path
    model: ImportedModel
    scenario: str
    benchmark: str
    protocol: str
    main: str
    made_at: datetime | None
    shots: int | None = None
    stated: list[Stated] = field(default_factory=list)
    items: list[ImportedItem] = field(default_factory=list)
    predictions: list[ImportedPrediction] = field(default_factory=list)

    def scores(self) -> Iterator[tuple[Score, pl.DataFrame]]:
        """The harness's own values, each with its items if they add up to it."""
        items = INSTANCE_SCORES.frame(self.items)
        items = items.with_columns(cluster_id="content_digest", truncated=False)
        parts = items.partition_by("perturbation", "metric", as_dict=True)
        for stated in self.stated:
            metric = _metric(stated)
            own = parts.get((stated.perturbation, stated.metric), items.clear())
            if stated.subset != ALL:
                own = own.filter(subset=stated.subset)
            summary = _from_items(own, metric, stated)
            if not summary:
                summary = _as_stated(stated, metric)
                own = own.clear()
            score = Score(
                **vars(summary),
                perturbation=stated.perturbation,
                metric=stated.metric,
                category=metric.category,
                higher_is_better=metric.higher_is_better,
                is_main=stated.metric == self.main and stated.perturbation == ORIGINAL,
            )
            yield score, own


def _metric(stated: Stated) -> Metric:
    """Ours of that name, if there is one, with what the harness says of it."""
    metric = metric_named(stated.metric) or Metric(stated.metric, "", pl.lit(None))
    if stated.category:
        metric = replace(metric, category=stated.category)
    if stated.higher_is_better is not None:
        metric = replace(metric, higher_is_better=stated.higher_is_better)
    return replace(metric, scale=scale_of(stated.metric, stated.value))


def _from_items(items: pl.DataFrame, metric: Metric, stated: Stated) -> Summary | None:
    """The summary that gives the stated value, if either aggregation does."""
    if items.is_empty() or metric.pooled:
        return None
    for aggregation in AGGREGATIONS:
        for summary in summarize(items, metric, aggregation, resampled=True):
            if summary.subset != stated.subset or summary.value is None:
                continue
            if math.isclose(summary.value, stated.value, abs_tol=1e-9, rel_tol=1e-6):
                return summary
    return None


def _as_stated(stated: Stated, metric: Metric) -> Summary:
    scale = "positive" if metric.scale == "log" else metric.scale
    stderr = None if stated.n == 1 else stated.stderr
    interval = confidence_interval(stated.value, stderr, stated.n or MANY, scale)
    return Summary(subset=stated.subset, n=stated.n, **vars(interval))
