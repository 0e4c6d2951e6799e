"""HELM's meta-analysis: how categories go together, and how far a sweep moves scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from nightbench.items import ALL, ORIGINAL
from nightbench.ranking.cells import ResampledScore, merits
from nightbench.ranking.extremes import Extremes
from nightbench.results.headlines import SETTINGS, SOUND, headlines
from nightbench.stats.missing import rank_range
from nightbench.suite.vocabulary import CATEGORIES
from nightbench.tables import typed_rows

FEWEST_MODELS = 3
SIGN = pl.when("higher_is_better").then(1).otherwise(-1)
PLACES = pl.Schema(
    {"scenario": pl.String, "model": pl.String, "best_rank": pl.Int64, "worst_rank": pl.Int64}
)


@dataclass(frozen=True)
class Correlation:
    """A row of `correlations`, without its run."""

    scenario: str
    one: str
    other: str
    pearson: float
    spearman: float
    n_models: int


def traits(scores: pl.DataFrame) -> pl.DataFrame:
    """Each model's parameters, and its mean cost for an item; null where unknown."""
    whole = scores.filter(subset=ALL, perturbation=ORIGINAL)

    def of(metric: str) -> pl.Expr:
        return pl.col("value").filter(pl.col("metric") == metric)

    tokens = of("num_prompt_tokens").sum() + of("num_output_tokens").sum()
    flops = of("inference_flops")
    return whole.group_by("model", maintain_order=True).agg(
        parameters=pl.when(flops.count() > 0).then(flops.sum() / tokens / 2).round(),
        cost=pl.when(of("inference_cost").null_count() == 0).then(of("inference_cost").mean()),
    )


def correlations(scores: pl.DataFrame, leaderboard: pl.DataFrame) -> Iterator[Correlation]:
    cells = headlines(scores).filter(SOUND, SETTINGS.n_unique().over("scenario", "category") == 1)
    means = leaderboard.select(
        "model", "category", scenario=pl.lit(ALL), merit=SIGN * pl.col("mean_score")
    )
    signed = pl.concat(
        [cells.select("model", "category", "scenario", merit=SIGN * pl.col("value")), means]
    )
    sizes = traits(scores).with_columns(
        pl.when(pl.col(name) > 0).then(pl.col(name).log()) for name in ("parameters", "cost")
    )
    for (scenario,), rows in signed.group_by("scenario", maintain_order=True):
        wide = rows.pivot("category", index="model", values="merit", aggregate_function="first")
        # In one order, so that a pair is the same pair in every scenario.
        order = dict.fromkeys([*CATEGORIES, *sorted(wide.columns[1:])])
        pairs = list(combinations([name for name in order if name in wide], 2))
        if "accuracy" in wide:
            pairs += [("accuracy", "parameters"), ("accuracy", "cost")]
        wide = wide.join(sizes, on="model")
        for one, other in pairs:
            if correlation := _correlation(scenario, wide, one, other):
                yield correlation


def _correlation(scenario: str, models: pl.DataFrame, one: str, other: str) -> Correlation | None:
    """None with too few models, or where all have the same value."""
    both = models.select(one, other).drop_nulls()
    if len(both) < FEWEST_MODELS or any(each.round(9).n_unique() == 1 for each in both):
        return None
    pearson, spearman = both.select(
        pearson=pl.corr(one, other), spearman=pl.corr(one, other, method="spearman")
    ).row(0)
    return Correlation(scenario, one, other, pearson, spearman, len(both))


def sensitivity(scores: pl.DataFrame, scenarios: pl.DataFrame, extremes: Extremes) -> pl.DataFrame:
    """Settings whose main metrics differ are summarised apart."""
    swept = scores.filter("is_main", subset=ALL).join(
        scenarios.select("scenario", "sweep_of").drop_nulls(), on="scenario", maintain_order="left"
    )
    merit = (SIGN * pl.col("value")).round(12)
    swept = swept.filter(SOUND.any().over("sweep_of", "model")).filter(SOUND.all().over("scenario"))
    return (
        swept.join(_places(swept, extremes), on=["scenario", "model"], maintain_order="left")
        .group_by("sweep_of", "model", "metric", maintain_order=True)
        .agg(
            pl.col("value", "scenario").get(merit.arg_min()).name.prefix("worst_"),
            pl.col("value", "scenario").get(merit.arg_max()).name.prefix("best_"),
            n_settings=pl.len(),
            best_rank=pl.min("best_rank"),
            worst_rank=pl.max("worst_rank"),
        )
    )


def _places(swept: pl.DataFrame, extremes: Extremes) -> pl.DataFrame:
    """The best and the worst rank that missing items allow each model in each setting."""
    rows = []
    for (scenario,), cell in swept.with_columns(resamples=None).group_by("scenario"):
        scores = list(typed_rows(cell, ResampledScore))
        worst, best = merits(scores, extremes, np.random.default_rng(0))
        for model, low, high in zip(cell["model"], *rank_range(worst[0], best[0]), strict=True):
            rows.append((scenario, model, low, high))
    return pl.DataFrame(rows, PLACES, orient="row")
