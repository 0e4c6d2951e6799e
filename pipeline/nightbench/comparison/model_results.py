"""One model's results in one run, arranged for pairing."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from nightbench.comparison.item_keys import with_keys
from nightbench.comparison.setup import Setup
from nightbench.items import ALL, ORIGINAL
from nightbench.metrics.families import metric_named
from nightbench.results.headlines import CELL, IS_HEADLINE, scale_of
from nightbench.results.published import Published
from nightbench.stats.arrays import Floats
from nightbench.stats.panel import ItemScores
from nightbench.tables import (
    INSTANCE_SCORES,
    ITEM_GROUPS,
    MODELS,
    RESAMPLES,
    SCORES,
    SETTINGS,
    typed_rows,
)
from nightbench.tables.runs import ModelRow
from nightbench.tables.scores import ScoreRow

VALUE = pl.col("value")
PLACE = pl.struct("subset", "instance_id").hash()

Cell = tuple[str, ...]  # The values of the columns in CELL.


class ComparedScore(ScoreRow):
    is_headline: bool


def cell_of(score: ScoreRow) -> Cell:
    return score["scenario"], score["perturbation"], score["metric"]


@dataclass(frozen=True)
class ItemIndex:
    """A model's item scores, in far less room than their rows."""

    contents: dict[str, int]  # By scenario, a hash of the items that were asked.
    by_cell: dict[Cell, pl.DataFrame]


@dataclass(frozen=True, eq=False)
class ModelResults:
    model: ModelRow
    scores: pl.DataFrame
    instance_scores: Callable[[], Iterable[pl.DataFrame]]  # In pieces of whole scenarios.
    resampled: pl.DataFrame
    groups: pl.DataFrame
    setup: Setup = field(default_factory=lambda: Setup(SETTINGS.frame([])))
    # For a baseline: the earlier results that have the items on which a score of these failed.
    stand_in: Callable[[ScoreRow], "ModelResults | None"] | None = None

    @classmethod
    def read(cls, run: Published, model: str, metrics: Collection[str] = ()) -> "ModelResults":
        """With the item scores of these metrics, or of all."""
        wanted = {"metric": metrics} if metrics else {}
        (row,) = typed_rows(run.frame(MODELS, model=model), ModelRow)
        return cls(
            row,
            run.frame(SCORES, model=model),
            partial(run.pieces, INSTANCE_SCORES, model=model, **wanted),
            run.frame(RESAMPLES, model=model),
            run.frame(ITEM_GROUPS),
            Setup(run.frame(SETTINGS, model=[ALL, model])),
        )

    @cached_property
    def scores_to_compare(self) -> list[ComparedScore]:
        """Every score of a whole scenario, and each headline's subsets, if it has a direction."""
        rows = self.scores.with_columns(is_headline=IS_HEADLINE).filter(
            pl.col("is_headline") | (pl.col("subset") == ALL)
        )
        scores = typed_rows(rows, ComparedScore)
        return [each for each in scores if each["is_main"] or has_direction(each["metric"])]

    def counterpart(self, score: ComparedScore) -> ScoreRow | None:
        """A headline's counterpart is this model's own, whichever metric that is."""
        metric = score["metric"]
        main = self.main(score["scenario"])
        is_worst_case = score["is_headline"] and score["perturbation"] != ORIGINAL
        if main and (score["is_main"] or is_worst_case) and _asked_differently(score, main):
            metric = main["metric"]
        return self.score((score["scenario"], score["perturbation"], metric), score["subset"])

    def score(self, cell: Cell, subset: str = ALL) -> ScoreRow | None:
        return self._scores.get((cell, subset))

    def settings(self, scenario: str) -> dict[str, Any]:
        return self.setup.of(self.model.model, scenario)

    def main(self, scenario: str) -> ScoreRow | None:
        return self._mains.get(scenario)

    def contents(self, scenario: str) -> int | None:
        """Stands for the set of items that were asked, whether or not they got a score."""
        return self._index.contents.get(scenario)

    def items(self, score: ScoreRow, missing_as: float | None = None) -> ItemScores | None:
        """The items that have the score, and if `missing_as` is given, the others with that."""
        rows = self.item_rows(score)
        if rows is None:
            return None
        if missing_as is not None:
            weight = pl.col("weight")
            usual_weight = weight.fill_null(weight.mean()).fill_null(1)
            rows = rows.with_columns(VALUE.fill_null(missing_as), usual_weight)
        rows = rows.drop_nulls("value")
        parts = rows["part"].to_numpy()
        return ItemScores(
            keys=rows["key"].to_numpy(),
            clusters=rows["cluster"].to_numpy(),
            parts=parts if score["aggregation"] == "subsets" else np.zeros_like(parts),
            values=rows["value"].to_numpy(),
            weights=rows["weight"].to_numpy(),
        )

    def item_rows(self, score: ScoreRow) -> pl.DataFrame | None:
        """Each item's mean over its trials; null if it has no score."""
        rows = self._index.by_cell.get(cell_of(score))
        if rows is None or rows["value"].is_null().all():
            return None
        if score["subset"] != ALL:
            members = self._members.get((score["scenario"], score["subset"]))
            if members is None:
                rows = rows.filter(subset=score["subset"])
            else:
                rows = rows.filter(pl.col("place").is_in(members))
        if score["n_failed"] and self.stand_in and (earlier := self.stand_in(score)):
            known = earlier.item_rows(score)
            if known is not None:
                lacking = known.join(rows.filter(VALUE.is_null()), on="key", how="semi")
                rows = rows.update(lacking.select("key", "value", "weight"), on="key")
        return rows

    def resamples(self, score: ScoreRow) -> Floats | None:
        if score["subset"] != ALL:
            return None
        found = self.resampled.filter(
            scenario=score["scenario"], perturbation=score["perturbation"], metric=score["metric"]
        )
        return found["resamples"][0].to_numpy() if len(found) else None

    @cached_property
    def _scores(self) -> dict[tuple[Cell, str], ScoreRow]:
        return {(cell_of(row), row["subset"]): row for row in typed_rows(self.scores, ScoreRow)}

    @cached_property
    def _mains(self) -> dict[str, ScoreRow]:
        mains = typed_rows(self.scores.filter("is_main", subset=ALL), ScoreRow)
        return {row["scenario"]: row for row in mains}

    @cached_property
    def _index(self) -> ItemIndex:
        contents: dict[str, int] = {}
        by_cell: dict[Cell, pl.DataFrame] = {}
        for rows in self.instance_scores():
            if rows.is_empty():
                continue
            keyed = with_keys(rows)
            asked = keyed.filter(perturbation=ORIGINAL).group_by("scenario")
            contents.update(asked.agg(pl.col("key").unique().bitwise_xor()).rows())
            by_cell |= _by_cell(keyed)
        return ItemIndex(contents, by_cell)

    @cached_property
    def _members(self) -> dict[tuple[str, str], list[int]]:
        grouped = self.groups.group_by("scenario", "group_name").agg(PLACE)
        return {(scenario, group): places for scenario, group, places in grouped.rows()}


def has_direction(name: str) -> bool:
    metric = metric_named(name)
    if not metric:
        return True
    is_one_reading = metric.pooled and metric.scale == "reading"
    return not (metric.descriptive or is_one_reading)


def _asked_differently(one: ScoreRow, other: ScoreRow) -> bool:
    """The way of asking chooses the main metric."""
    if one["protocol"] == other["protocol"]:
        return False
    return (one["asked_as"], one["method"]) != (other["asked_as"], other["method"])


def _by_cell(rows: pl.DataFrame) -> dict[Cell, pl.DataFrame]:
    logs = [name for name in rows["metric"].unique() if scale_of(name, None) == "log"]
    value = pl.when(pl.col("metric").is_in(logs)).then(VALUE.log()).otherwise(VALUE)
    rows = rows.with_columns(value=value)
    if rows["trial"].max():
        trials = rows.group_by(*CELL, "subset", "instance_id", "key", maintain_order=True)
        weight = pl.col("weight").filter(VALUE.is_not_null()).mean()
        rows = trials.agg(VALUE.mean(), weight, pl.first("cluster_id"))
    return rows.select(
        *CELL,
        "subset",
        "instance_id",
        "key",
        "value",
        "weight",
        place=PLACE,
        cluster=pl.col("cluster_id").hash(),
        part=pl.col("subset").hash(),
    ).partition_by(CELL, as_dict=True, include_key=False)
