"""Models' standing in each category, on the cells that they share, with resampled ranks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from nightbench.metrics.families import metric_named
from nightbench.ranking.cells import ResampledScore, merits
from nightbench.ranking.cost import COST, cost_scores
from nightbench.ranking.extremes import Extremes
from nightbench.ranking.win_rate import mean_win_rate
from nightbench.results.headlines import CELL, ROLE, SETTINGS, SOUND, headlines, scale_of
from nightbench.stats.arrays import Floats
from nightbench.stats.missing import rank_range, sure_ranks
from nightbench.stats.resampling import KEPT
from nightbench.suite.vocabulary import CATEGORIES
from nightbench.tables import typed_rows
from nightbench.tables.scores import ScoreRow


@dataclass(frozen=True)
class Leaderboard:
    """One category."""

    category: str
    models: list[str]
    scores: pl.DataFrame  # Those of the shared cells.
    win_rates: Floats  # (1 + resamples, models), the observed first; NaN if nothing is ranked.
    worst_rates: Floats  # The same, if the missing items had all gone against the model.
    best_rates: Floats  # And if they had all gone its way.
    left_out: list[str]


@dataclass(frozen=True)
class Rank:
    """A model's place among the others. All null if nothing is ranked."""

    ranking: int | None = None
    rank_low: int | None = None
    rank_high: int | None = None
    chance_first: float | None = None


@dataclass(frozen=True, kw_only=True)
class Standing(Rank):
    """A row of `leaderboard`, without its run."""

    category: str
    model: str
    mean_win_rate: float | None
    mean_score: float | None
    higher_is_better: bool
    n_scenarios: int
    left_out: str | None


def boards(
    scores: pl.DataFrame, resamples: pl.DataFrame, scenarios: pl.DataFrame, extremes: Extremes
) -> list[Leaderboard]:
    """From one run's tables. That of cost comes last, if there is one."""
    heads = without_sweep_repeats(pl.concat([headlines(scores), cost_scores(scores)]), scenarios)
    models = (
        heads.filter(SOUND, pl.col("category") != COST)["model"]
        .unique(maintain_order=True)
        .to_list()
    )
    absent = [
        f"{name} (no scores)" for name in heads["model"].unique().sort() if name not in models
    ]
    heads = heads.filter(pl.col("model").is_in(models)).join(
        resamples.drop("run_id"), on=["model", *CELL], how="left", maintain_order="left"
    )
    order = dict.fromkeys([*CATEGORIES, *heads["category"]])
    return [
        _leaderboard(category, models, heads.filter(category=category), absent, extremes)
        for category in order
        if category in heads["category"]
    ]


def without_sweep_repeats(scores: pl.DataFrame, scenarios: pl.DataFrame) -> pl.DataFrame:
    """A sweep counts once, by its first setting."""
    swept = scenarios.drop_nulls("sweep_of")
    repeats = swept.filter(~pl.col("sweep_of").is_first_distinct())["scenario"].to_list()
    return scores.filter(~pl.col("scenario").is_in(repeats))


def _leaderboard(
    category: str, models: list[str], rows: pl.DataFrame, absent: list[str], extremes: Extremes
) -> Leaderboard:
    shared = [rows.clear()]
    left_out = list(absent)
    columns = []
    random = np.random.default_rng(0)
    for _, cell in rows.group_by("scenario", "perturbation", ROLE, maintain_order=True):
        sound = {row["model"]: row for row in typed_rows(cell.filter(SOUND), ResampledScore)}
        if why := _why_unranked(cell, sound, models):
            left_out.append(f"{cell['scenario'][0]} ({why})")
        else:
            shared.append(cell)
            columns.append(merits([sound[model] for model in models], extremes, random))
    rates = worst_rates = best_rates = np.full((1 + KEPT, len(models)), np.nan)
    if columns:
        worst, best = np.stack(columns, -1)
        rates = worst_rates = best_rates = mean_win_rate(worst, best)
        if (worst != best).any():
            worst_rates = mean_win_rate(worst, best, undecided=0)
            best_rates = mean_win_rate(worst, best, undecided=1)
    scores = pl.concat(shared)
    return Leaderboard(category, models, scores, rates, worst_rates, best_rates, left_out)


def _why_unranked(
    cell: pl.DataFrame, sound: Mapping[str, ScoreRow], models: list[str]
) -> str | None:
    if lacking := [model for model in models if model not in sound]:
        return f"no sound score for {', '.join(lacking)}"
    if cell.select(SETTINGS.n_unique()).item() > 1:
        return "the models' protocols differ"
    if len({_direction(each) for each in sound.values()}) > 1:
        return "the models' main metrics measure different things"
    return None


def _direction(score: ScoreRow) -> tuple[bool, bool]:
    """A share of right answers cannot be set against a perplexity."""
    known = metric_named(score["metric"])
    return score["higher_is_better"], bool(known and known.scale in ("log", "positive"))


def ranks_of(worst: Floats, best: Floats) -> list[Rank]:
    """For each model, from the least and the most merit that its missing items allow.

    Both are (1 + resamples, models).
    """
    if np.isnan(worst).any():
        return [Rank()] * worst.shape[1]
    worst, best = worst.round(12), best.round(12)
    ranks = sure_ranks(worst, best)
    best_ranks, worst_ranks = rank_range(worst, best)
    low = np.quantile(best_ranks, 0.025, axis=0, method="nearest")
    high = np.quantile(worst_ranks, 0.975, axis=0, method="nearest")
    leads = ranks[1:] == 1
    chances = (leads / leads.sum(1, keepdims=True)).mean(0)
    return [
        Rank(
            ranking=int(rank),
            rank_low=int(min(rank, low[at])),
            rank_high=int(max(worst_ranks[0, at], high[at])),
            chance_first=float(chances[at]),
        )
        for at, rank in enumerate(ranks[0])
    ]


def averaged(scores: pl.DataFrame) -> pl.DataFrame:
    """The scores of a category whose mean has a meaning: an accuracy and a perplexity have none."""
    if scores["metric"].n_unique() <= 1:
        return scores
    shares = [scale_of(*each) == "share" for each in scores["metric", "value"].rows()]
    in_range = scores.filter(pl.Series(shares))
    return in_range.filter(pl.col("higher_is_better") == pl.col("higher_is_better").max())


def standings(board: Leaderboard) -> Iterator[Standing]:
    scores = averaged(board.scores)
    means = dict(scores.group_by("model").agg(pl.mean("value")).rows())
    ranks = ranks_of(board.worst_rates, board.best_rates)
    for model, rate, rank in zip(board.models, board.win_rates[0], ranks, strict=True):
        yield Standing(
            **vars(rank),
            category=board.category,
            model=model,
            mean_win_rate=None if np.isnan(rate) else rate,
            mean_score=means.get(model),
            higher_is_better=scores["higher_is_better"].all(),
            n_scenarios=board.scores["scenario"].n_unique(),
            left_out="; ".join(board.left_out) or None,
        )
