"""When a score that dropped is back. docs/guides/incidents.md gives the rule."""

from collections.abc import Collection

from nightbench.incidents.incident import TrackedScore
from nightbench.incidents.night import Night, compare_score, loss
from nightbench.results.headlines import FEWEST_LEFT, scale_of
from nightbench.tables.comparisons import ComparisonRow

REGAINED = 0.75  # Of the drop.
NEAR = 0.65  # Of the 95% interval's reach, which makes it a one-sided test at 10%.
NIGHTS_AVERAGED = 8
ENOUGH_NIGHTS = 3  # To give the level without the good run, which the alarm picked for being high.
MOST_LUCK = 0.75  # Of the drop.
OTHER_LEVEL = 1.5  # Times the interval's reach, which is about 3 standard errors.


def is_back(score: TrackedScore, row: ComparisonRow, min_effect: float) -> bool:
    """`row` tests it against its good run."""
    lost = loss(row)
    if score.depth is None:  # It could not be checked, and now can.
        return not (row["is_alarm"] or row["verdict"] == "regressed")
    reach = _reach(row)
    if lost is None or reach is None:
        return False
    paired, removed = row["n_paired"] or 0, row["n_removed"] or 0
    if paired < FEWEST_LEFT * (paired + removed) and lost + reach >= score.depth:
        return False  # Too few of the items to show that the drop is gone.
    gap = lost - score.luck
    regained = gap <= (1 - REGAINED) * (score.depth - score.luck)
    return regained and gap <= max(min_effect, NEAR * reach)


def hidden_by_lost_items(score: TrackedScore, row: ComparisonRow) -> str | None:
    """Dropping the items that went wrong is no recovery."""
    paired, removed = row["n_paired"] or 0, row["n_removed"] or 0
    if score.depth is None or not removed:
        return None
    is_share = scale_of(score.metric, score.good_value) == "share"
    at_stake = removed / (paired + removed) * (1 if is_share else abs(score.good_value or 0))
    if at_stake <= (1 - REGAINED) * score.depth:
        return None
    return f"{removed:,} of the good run's items are missing, and the drop may lie in those."


def luck_of(night: Night, score: TrackedScore, depth: float, pooled: Collection[str]) -> float:
    """A false alarm is half a lucky good run, which later nights would seldom match."""
    if night.past.names.get(score.good_run_id) != score.good_model:
        return 0  # It is pinned, and has no history here.
    run_ids = list(night.past.names) if pooled else night.past.runs_with(score.scenario)
    earlier = run_ids[: run_ids.index(score.good_run_id)] if score.good_run_id in run_ids else []
    good = night.good(score)
    gains = []
    for run_id in reversed(earlier[-NIGHTS_AVERAGED:]):
        row = compare_score(score, good, night.past.read(run_id), night.rules, pooled)
        lost, reach = (loss(row), _reach(row)) if row else (None, None)
        if lost is None or reach is None or abs(lost) > OTHER_LEVEL * reach:
            break
        gains.append(-lost)
    if len(gains) < ENOUGH_NIGHTS:
        gains.append(0)
    return min(max(sum(gains) / len(gains), 0), MOST_LUCK * depth)


def _reach(row: ComparisonRow) -> float | None:
    """Half of the interval."""
    if row["ci_low"] is None or row["ci_high"] is None:
        return None
    return (row["ci_high"] - row["ci_low"]) / 2
