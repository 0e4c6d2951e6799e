"""Scores, with what the pages cannot tell from a metric's name."""

import polars as pl

from nightbench.comparison.model_results import has_direction
from nightbench.items import ALL
from nightbench.metrics.families import metric_named
from nightbench.results.headlines import CELL, IS_HEADLINE, scale_of


def described(scores: pl.DataFrame) -> pl.DataFrame:
    """Of one run. Adds `is_headline`, `scale`, `has_direction` and `marks_answers`."""
    scales = [scale_of(*each) for each in scores["metric", "value"].rows()]
    known = {name: metric_named(name) for name in scores["metric"].unique()}
    # These say how sure or how like the gold an answer is, and not whether it is wrong.
    unmarking = [name for name, metric in known.items() if metric and not metric.marks_answers]
    return scores.with_columns(
        is_headline=IS_HEADLINE,
        scale=pl.Series(scales, dtype=pl.String),
        has_direction=pl.col("metric").is_in(list(filter(has_direction, known))),
    ).with_columns(
        marks_answers=~pl.col("metric").is_in(unmarking)
        & pl.col("higher_is_better")
        & (pl.col("scale") == "share")
    )


def one_for_each_category(scores: pl.DataFrame, coverage: pl.DataFrame) -> pl.DataFrame:
    """The headlines; and where a category has none with a value, what it was measured by."""
    whole = scores.filter(subset=ALL)
    heads = whole.filter("is_headline")
    place = ["model", "scenario", "category"]
    others = (
        whole.join(coverage.filter(status="measured"), on=[*CELL, "category"], how="semi")
        .drop_nulls("value")
        .join(heads.drop_nulls("value"), on=place, how="anti")
    )
    kept = heads.filter(pl.col("is_main") | ~pl.struct(place).is_in(_places(others, place)))
    return pl.concat([kept, others])


def resampled_headlines(scores: pl.DataFrame, resamples: pl.DataFrame) -> pl.DataFrame:
    """By these a page compares the headlines that single items do not have."""
    known = filter(None, map(metric_named, scores["metric"].unique()))
    pooled = scores.filter(
        "is_headline", pl.col("metric").is_in([x.name for x in known if x.pooled])
    )
    return resamples.join(pooled, on=["model", *CELL], how="semi").drop("run_id")


def _places(scores: pl.DataFrame, place: list[str]) -> pl.Series:
    return scores.select(pl.struct(place).implode()).to_series()
