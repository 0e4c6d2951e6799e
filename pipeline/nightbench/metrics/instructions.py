"""How many of an item's constraints a reply follows. The names are lm-evaluation-harness's."""

import json
from functools import lru_cache, partial

import polars as pl

from nightbench.constraints.checking import follows, follows_loosely
from nightbench.metrics.metric import Metric, per_row

LOOSE = "The same, if it may do without its first line, its last line and its asterisks."


@lru_cache(maxsize=4096)  # Two metrics ask for each.
def _share_followed(loose: bool, reply: str, facts: str) -> float:
    check = follows_loosely if loose else follows
    constraints = json.loads(facts)["constraints"]
    return sum(check(reply, each) for each in constraints) / len(constraints)


def _count(facts: str) -> int:
    return len(json.loads(facts)["constraints"])


_reply = pl.col("judged")
_strict = per_row(partial(_share_followed, False), _reply, "facts")
_loose = per_row(partial(_share_followed, True), _reply, "facts")
_constraints = per_row(_count, "facts")

METRICS = [
    Metric("prompt_level_strict_acc", "The reply follows all of its constraints.", _strict == 1),
    Metric("prompt_level_loose_acc", LOOSE, _loose == 1),
    Metric(
        "inst_level_strict_acc", "The share of all constraints followed.", _strict, _constraints
    ),
    Metric("inst_level_loose_acc", LOOSE, _loose, _constraints),
]
NAMES = tuple(metric.name for metric in METRICS)
