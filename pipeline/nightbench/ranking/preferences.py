"""The order of models under one stakeholder's weights and limits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nightbench.errors import InputError, suggest
from nightbench.ranking.cost import COST, NO_COST
from nightbench.ranking.extremes import Extremes
from nightbench.ranking.leaderboard import Leaderboard, Rank, ranks_of
from nightbench.ranking.requirements import Limit, item_costs
from nightbench.stats.arrays import Floats

SCHEMA = pl.Schema(
    {
        "model": pl.String,
        "ranking": pl.Int64,
        "rank_low": pl.Int64,
        "rank_high": pl.Int64,
        "merit": pl.Float64,
        "chance_first": pl.Float64,
        "pareto": pl.Boolean,
        "excluded": pl.String,
        "doubt": pl.String,
        "item_cost": pl.Float64,
    }
)


@dataclass(frozen=True, kw_only=True)
class RankedModel(Rank):
    """A row of `Ranking.models`, without its mean win rate in each category."""

    model: str
    excluded: str | None
    doubt: str | None
    merit: float | None = None
    pareto: bool | None = None
    item_cost: float | None = None  # Money, as the mean over the scenarios.


@dataclass(frozen=True)
class Ranking:
    models: pl.DataFrame  # The best first, and then those that a limit excludes.
    weights: dict[str, float]
    left_out: list[str]


def rank(
    boards: Sequence[Leaderboard],
    scores: pl.DataFrame,
    extremes: Extremes,
    weights: Mapping[str, float],
    limits: Sequence[str],
) -> Ranking:
    """Merit is the weighted mean of the categories' mean win rates.

    No weights means equal ones, and none for cost.
    """
    if not boards or len(boards[0].models) < 2:
        raise InputError("The run has scores for fewer than two models, so there is no order.")
    ranked = {board.category: board for board in boards if len(board.scores)}
    weights = _checked({name.lower(): weight for name, weight in weights.items()}, boards, ranked)
    parsed = [Limit.parse(text, scores) for text in limits]
    models = [_against_limits(model, parsed, extremes) for model in boards[0].models]
    costs = item_costs(scores, extremes)
    models = [replace(each, item_cost=costs.get(each.model)) for each in models]
    models = _with_ranks(models, [ranked[name] for name in weights], list(weights.values()))
    frame = pl.DataFrame([vars(each) for each in models], SCHEMA).with_columns(
        pl.Series(name, ranked[name].win_rates[0]) for name in weights
    )
    left_out = [
        f"{board.category}: {each}"
        for board in boards
        if board.category in weights or board.category not in (*ranked, COST)
        for each in board.left_out
    ]
    return Ranking(frame.sort("ranking", nulls_last=True, maintain_order=True), weights, left_out)


def _against_limits(model: str, limits: Sequence[Limit], extremes: Extremes) -> RankedModel:
    checks = [limit.check(model, extremes) for limit in limits]
    return RankedModel(
        model=model,
        excluded="; ".join(each.excluded for each in checks if each.excluded) or None,
        doubt="; ".join(each.doubt for each in checks if each.doubt) or None,
    )


def _with_ranks(
    models: list[RankedModel], boards: Sequence[Leaderboard], weights: list[float]
) -> list[RankedModel]:
    """Ranks those that no limit excludes."""
    kept = [at for at, each in enumerate(models) if not each.excluded]
    if not kept:
        return models
    # Each is (1 + resamples, models, categories).
    rates = np.stack([board.win_rates[:, kept] for board in boards], -1)
    worst = np.stack([board.worst_rates[:, kept] for board in boards], -1)
    best = np.stack([board.best_rates[:, kept] for board in boards], -1)
    merits = np.average(rates[0], -1, weights)
    places = ranks_of(np.average(worst, -1, weights), np.average(best, -1, weights))
    pareto = _in_pareto_set(worst[0].round(12), best[0].round(12))
    ranked = list(models)
    for at, place, merit, is_pareto in zip(kept, places, merits, pareto, strict=True):
        ranked[at] = replace(models[at], **vars(place), merit=merit, pareto=is_pareto)
    return ranked


def _in_pareto_set(worst: Floats, best: Floats) -> list[bool]:
    """From (models, categories): whether no other is surely as good in all and better in one."""
    dominates = (worst[:, None] >= best).all(-1) & (worst[:, None] > best).any(-1)
    return [not np.any(by_others) for by_others in np.transpose(dominates)]


def _checked(
    weights: dict[str, float], boards: Sequence[Leaderboard], ranked: Mapping[str, Leaderboard]
) -> dict[str, float]:
    known = {board.category: board for board in boards}
    for name, weight in weights.items():
        if name == COST and name not in known:
            raise InputError(NO_COST)
        if name not in known:
            raise InputError(f"The run has no category {name!r}. {suggest(name, known)}")
        if not 0 <= weight < math.inf:
            raise InputError(f"The weight of {name} is {weight}. Give a number from 0 up.")
        if weight and name not in ranked:
            why = "; ".join(known[name].left_out)
            raise InputError(f"The models share no score in {name}: {why}. Leave it out.")
    given = weights or {name: 1.0 for name in ranked if name != COST}
    positive = {name: weight for name, weight in given.items() if weight}
    if not positive:
        raise InputError("Nothing is left to rank on. Give a shared category a weight above 0.")
    return positive
