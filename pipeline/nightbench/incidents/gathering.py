"""Whether lost items gather in one place beyond chance: a subset, a group or the long prompts."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

LEVEL = 0.01  # Over all the places that are tried.
LEAST_SHARE = 0.5  # Of the lost items.
LEAST_RATIO = 2  # Of the rate of loss in it to the rate elsewhere.
LENGTH_QUANTILES = (0.5, 0.75, 0.9)
PLACE = pl.struct("scenario", "subset", "instance_id").hash()


@dataclass(frozen=True)
class Place:
    name: str  # As in "the lost items are in ...".
    items: int
    lost: int
    holds: pl.Expr  # True of its items.


def gathering(items: pl.DataFrame, groups: pl.DataFrame) -> Place | None:
    """`items` are those that could be lost, and `groups` is the table `item_groups`."""
    from scipy.stats import hypergeom  # It takes a second, and most nights have no incident.

    total, lost = len(items), int(items["is_lost"].sum())
    places = [each for each in _places(items, groups) if 0 < each.items < total]

    def chance(place: Place) -> float:
        return float(hypergeom.sf(place.lost - 1, total, lost, place.items))

    def stands_out(place: Place) -> bool:
        rate_elsewhere = (lost - place.lost) / (total - place.items)
        return (
            place.lost >= LEAST_SHARE * lost
            and place.lost / place.items >= LEAST_RATIO * rate_elsewhere
            and chance(place) * len(places) <= LEVEL
        )

    return min(filter(stands_out, places), key=chance, default=None)


def _places(items: pl.DataFrame, groups: pl.DataFrame) -> Iterator[Place]:
    items = items.with_columns(place=PLACE)
    yield from _by(items, "scenario", "the scenario")
    if items["scenario"].n_unique() == 1:
        yield from _by(items, "subset", "the subset")
    grouped = items.join(groups.select("group_name", place=PLACE), "place", maintain_order="left")
    yield from _by(grouped, "group_name", "the group")
    length = pl.col("prompt").str.len_chars()
    limits = {items.select(length.quantile(each, "lower")).item() for each in LENGTH_QUANTILES}
    for limit in sorted(limits - {None}):
        long = items.filter(length > limit)
        name = f"prompts of over {limit:,.0f} characters"
        yield Place(name, len(long), int(long["is_lost"].sum()), length > limit)


def _by(items: pl.DataFrame, column: str, kind: str) -> Iterator[Place]:
    parts = items.group_by(column, maintain_order=True).agg("place", pl.sum("is_lost"))
    for name, places, lost in parts.rows():
        yield Place(
            f"{kind} {name}",
            len(places),
            lost,
            PLACE.is_in(pl.Series(places, dtype=pl.UInt64).implode()),
        )
