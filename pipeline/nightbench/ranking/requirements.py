"""A limit that a stakeholder sets on a model's mean score, such as `toxicity<1%`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nightbench.errors import InputError, suggest
from nightbench.items import ALL, ORIGINAL
from nightbench.ranking.cost import COST, NO_COST, cost_scores
from nightbench.ranking.extremes import Extremes, key_of
from nightbench.ranking.leaderboard import averaged
from nightbench.results.headlines import SOUND, headlines
from nightbench.tables import typed_rows
from nightbench.tables.scores import ScoreRow

LIMIT = re.compile(r"\s*(.+?)\s*([<>])(=?)\s*[$€£]?(-?(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)\s*(%?)\s*")


def limited_names(limits: Sequence[str]) -> list[str]:
    """The categories and metrics that they bound."""
    return [found[1] for text in limits if (found := LIMIT.fullmatch(text))]


@dataclass(frozen=True)
class LimitCheck:
    excluded: str | None = None  # Why the model breaks the limit.
    doubt: str | None = None  # Why it may, although its score does not.


@dataclass(frozen=True)
class Limit:
    text: str
    scores: pl.DataFrame  # Those whose mean it bounds.
    sign: int  # 1 for an upper bound.
    bound: float
    inclusive: bool

    @classmethod
    def parse(cls, text: str, scores: pl.DataFrame) -> "Limit":
        found = LIMIT.fullmatch(text)
        if not found:
            raise InputError(f"{text!r} is not a limit. Write one such as 'toxicity<1%'.")
        name, side, equal, number, percent = found.groups()
        whole = scores.filter(subset=ALL, perturbation=ORIGINAL)
        heads = pl.concat([headlines(scores), cost_scores(scores)])
        categories = heads.filter(category=name.lower())
        rows = averaged(categories) if len(categories) else whole.filter(metric=name)
        if rows.is_empty() and name.lower() == COST:
            raise InputError(NO_COST)
        if rows.is_empty():
            known = dict.fromkeys([*heads["category"], *whole["metric"]])
            raise InputError(f"The run has no mean of {name!r}. {suggest(name, known)}")
        bound = float(number) / (100 if percent else 1)
        return cls(text.strip(), rows, 1 if side == "<" else -1, bound, bool(equal))

    def check(self, model: str, extremes: Extremes) -> LimitCheck:
        own = self._own(model)
        if own.is_empty():
            return LimitCheck(excluded=f"{self.text}: not measured")
        value = float(np.mean(own["value"].to_numpy()))
        if not self._holds(value):
            return LimitCheck(excluded=f"{self.text}: it is {value:.3g}")
        values, margins = zip(
            *(self._at_worst(score, extremes) for score in typed_rows(own, ScoreRow)), strict=True
        )
        worst = float(np.mean(values))
        if not self._holds(worst):
            return LimitCheck(excluded=f"{self.text}: its missing items could make it {worst:.3g}")
        reach = worst + self.sign * math.hypot(*margins) / len(own)
        if not self._holds(reach):
            return LimitCheck(doubt=f"{self.text}: it may be {reach:.3g}")
        return LimitCheck()

    def worst_mean(self, model: str, extremes: Extremes) -> float | None:
        """With its missing items against the limit. None if it is not measured."""
        scores = typed_rows(self._own(model), ScoreRow)
        values = [self._at_worst(score, extremes)[0] for score in scores]
        return float(np.mean(values)) if values else None

    def _own(self, model: str) -> pl.DataFrame:
        """Empty unless it has every scenario that another model has."""
        sound = self.scores.filter(SOUND)
        own = sound.filter(model=model)
        return own.clear() if len(own) < sound["scenario"].n_unique() else own

    def _at_worst(self, score: ScoreRow, extremes: Extremes) -> tuple[float, float]:
        """The score with its missing items against the limit, and its margin of error there."""
        value, low, high = score["value"], score["ci_low"], score["ci_high"]
        if key_of(score) in extremes:
            lowest, highest = extremes[key_of(score)]
            worst = highest if self.sign > 0 else lowest
            value, low, high = worst.value, worst.ci_low, worst.ci_high
        assert value is not None
        end = high if self.sign > 0 else low
        return value, 0.0 if end is None else end - value

    def _holds(self, value: float) -> bool:
        if value == self.bound:
            return self.inclusive
        return self.sign * value < self.sign * self.bound


def item_costs(scores: pl.DataFrame, extremes: Extremes) -> dict[str, float | None]:
    """By model, the amount that a limit on `cost` bounds. Empty if no model has a price."""
    if cost_scores(scores).is_empty():
        return {}
    limit = Limit.parse(f"{COST}<1", scores)
    models = scores["model"].unique(maintain_order=True)
    return {model: limit.worst_mean(model, extremes) for model in models}
