"""Why a score moved, from the items that it lost: one sentence, the counts, and three examples."""

from collections import Counter

import polars as pl

from nightbench.incidents.gathering import Place, gathering
from nightbench.tables.incidents import FATES, Explanation

EXAMPLES = 3
CHARACTERS_SHOWN = 400
NOTABLE_GROWTH = 1.5
WHAT_HAPPENED = {
    "failed": "got no score, since their requests or their judge failed",
    "cut_off": "were cut off",
    "refused": "were refused",
    "unread": "gave no answer in a form that could be read",
    "wrong": "were answered, but wrongly",
}
NOWHERE = "the loss is spread out, and no subset, group or length of prompt stands out"


def explain(items: pl.DataFrame, groups: pl.DataFrame) -> tuple[Explanation, pl.DataFrame]:
    """From `items_at_stake`, of which some were lost. Returns the examples too."""
    lost = items.filter("is_lost")
    counts = Counter(lost["fate"])
    fate = max(FATES, key=lambda each: counts[each])
    place = gathering(items, groups)
    before, after = lost.select(pl.median("good_tokens", "tokens")).row(0)
    clauses = _leading_clauses(lost, fate, place, len(items))
    if growth := _growth(before, after):
        clauses.append(growth)
    explanation = Explanation(
        explanation="; ".join(clauses) + ".",
        n_lost=len(lost),
        n_failed=counts["failed"],
        n_cut_off=counts["cut_off"],
        n_refused=counts["refused"],
        n_unread=counts["unread"],
        n_wrong=counts["wrong"],
        gathers_in=place.name if place else None,
        good_reply_tokens=before,
        reply_tokens=after,
    )
    return explanation, _examples(lost, fate, place)


def _leading_clauses(
    lost: pl.DataFrame, fate: str, place: Place | None, at_stake: int
) -> list[str]:
    alike = lost.filter(fate=fate)
    happened = WHAT_HAPPENED[fate]
    cap = alike.select(pl.median("tokens")).item()
    if fate == "cut_off" and cap:
        happened += f" at {_tokens(cap)}"
    if fate == "unread" and alike["is_empty"].fill_null(False).all():
        happened = "got an empty reply"
    if fate == "wrong" and not alike["is_share"].all():  # A perplexity is never right or wrong.
        happened = "scored worse"
    if place:
        return [
            f"{place.lost:,} of the {len(lost):,} lost items are in {place.name}, which has "
            f"{place.items / at_stake:.0%} of the items that could be lost",
            f"{len(alike):,} {happened}",
        ]
    clauses = [f"{len(alike):,} of the {len(lost):,} lost items {happened}"]
    if fate == "wrong":
        clauses.append(NOWHERE)
    return clauses


def _growth(before: float | None, after: float | None) -> str | None:
    if not (before and after) or 1 / NOTABLE_GROWTH < after / before < NOTABLE_GROWTH:
        return None
    verb = "grew" if after > before else "shrank"
    return f"the median reply {verb} from {_tokens(before)} to {after:,.0f}"


def _tokens(count: float) -> str:
    return "1 token" if round(count) == 1 else f"{count:,.0f} tokens"


def _examples(lost: pl.DataFrame, fate: str, place: Place | None) -> pl.DataFrame:
    """Those that bear the sentence out come first."""
    outside = ~place.holds if place else pl.lit(False)
    ordered = lost.with_columns(outside=outside).sort(
        "outside", pl.col("fate") != fate, "scenario", "subset", "instance_id"
    )
    texts = pl.col("prompt", "gold_answer", "good_output", "output")
    shortened = ordered.head(EXAMPLES).with_columns(texts.str.tail(CHARACTERS_SHOWN))
    return shortened.select("scenario", "subset", "instance_id", "fate", texts)
