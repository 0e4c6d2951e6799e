"""What a published score would have been had its missing items come out lowest, or highest."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import polars as pl

from nightbench.items import ALL
from nightbench.metrics.families import metric_named
from nightbench.metrics.metric import Metric
from nightbench.ranking.cost import COST_METRIC
from nightbench.results.headlines import CELL, IS_HEADLINE, SOUND, scale_of
from nightbench.results.published import Published
from nightbench.scoring.missing import filled_scores, has_gaps
from nightbench.scoring.summary import Summary, summarize
from nightbench.stats.intervals import confidence_interval
from nightbench.stats.missing import reach
from nightbench.suite.vocabulary import Aggregation
from nightbench.tables import INSTANCE_SCORES, RESAMPLES, typed_rows
from nightbench.tables.scores import ScoreRow

Key = tuple[str, ...]
KEY = ["model", *CELL]
# A score's lowest and its highest form. One with no missing item has no entry.
Extremes = Mapping[Key, tuple[Summary, Summary]]


def key_of(score: ScoreRow) -> Key:
    return score["model"], score["scenario"], score["perturbation"], score["metric"]


def read_extremes(run: Published, scores: pl.DataFrame, metrics: Collection[str] = ()) -> Extremes:
    """Of the run's headlines and costs, and of `metrics`.

    They come from the items, since an interval mixes them with the error of sampling, and those
    of older runs leave them out.
    """
    if scores["model"].n_unique() < 2:  # Nothing is ranked, so the items need not be read.
        return {}
    is_named = pl.col("metric").is_in([COST_METRIC, *metrics])
    wanted = scores.filter(IS_HEADLINE | is_named, SOUND, subset=ALL)
    by_key = {key_of(score): score for score in typed_rows(wanted, ScoreRow)}
    found = {}
    for key, items in _items_with_gaps(run, set(wanted["metric"])):
        if key in by_key:
            found[key] = _from_items(by_key[key], items)
    resamples = {
        tuple(key): values for *key, values in run.frame(RESAMPLES)[*KEY, "resamples"].rows()
    }
    for key, score in by_key.items():
        if key not in found and (shifts := _shifts_without_items(score)):
            down, up = shifts
            own = resamples.get(key)
            found[key] = _shifted(score, own, down), _shifted(score, own, up)
    return found


def _items_with_gaps(run: Published, metrics: set[str]) -> Iterator[tuple[Key, pl.DataFrame]]:
    """`n_failed` cannot say which they are, since it misses an item that lost only some trials."""
    for piece in run.pieces(INSTANCE_SCORES, metric=metrics):
        if piece["value"].has_nulls():
            for key, items in piece.group_by(KEY):
                if has_gaps(items):
                    yield key, items


def _from_items(score: ScoreRow, items: pl.DataFrame) -> tuple[Summary, Summary]:
    name = score["metric"]
    metric = Metric(name, "", pl.col("value"), scale=scale_of(name, score["value"]))
    aggregation: Aggregation = "subsets" if score["aggregation"] == "subsets" else "items"

    def whole(filled: pl.DataFrame) -> Summary:
        *_, last = summarize(filled, metric, aggregation, resampled=True)
        return last

    lowest, highest = filled_scores(items.with_columns(truncated=False), metric)
    return whole(lowest), whole(highest)


def _shifts_without_items(score: ScoreRow) -> tuple[float, float] | None:
    """How far down and up it could move: by its counts, or by what its interval allowed for."""
    value = score["value"]
    assert value is not None
    scale = scale_of(score["metric"], value)
    if not score["n_failed"] or scale == "reading":
        return None
    lowest, highest = reach(value, score["n_failed"] / (score["n"] + score["n_failed"]), scale)
    down, up = lowest - value, highest - value
    known = metric_named(score["metric"])
    if known and known.pooled and score["ci_low"] is not None and score["ci_high"] is not None:
        sampled = confidence_interval(value, score["stderr"], score["n"], scale)
        if sampled.ci_low is not None and sampled.ci_high is not None:
            down = min(down, score["ci_low"] - sampled.ci_low)
            up = max(up, score["ci_high"] - sampled.ci_high)
    return down, up


def _shifted(score: ScoreRow, resamples: list[float] | None, shift: float) -> Summary:
    value = score["value"]
    assert value is not None
    scale = scale_of(score["metric"], value)
    scale = "positive" if scale == "log" else scale
    interval = confidence_interval(value + shift, score["stderr"], score["n"], scale)
    moved = [each + shift for each in resamples or []]
    return replace(Summary(n=score["n"], resamples=moved), **vars(interval))
