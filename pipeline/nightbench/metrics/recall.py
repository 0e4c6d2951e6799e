"""Whether an answer gives the codes that were hidden in a long text, and no others."""

import re

import polars as pl

from nightbench.metrics.exact import ANSWER, GOLD, LITERAL
from nightbench.metrics.metric import Metric, per_row

CODE = re.compile(r"(?<!\d)(\d{3}),?(\d{3})(?!\d)")


def _same_codes(answer: str, stated: str, gold: str) -> bool:
    """A short answer ends with its line, so a list of codes is whole only in `stated`."""
    return set(CODE.findall(gold)) in (set(CODE.findall(answer)), set(CODE.findall(stated)))


METRICS = [
    Metric(
        "codes_match",
        "The answer has all the codes that were asked for, in any order, and no other.",
        per_row(_same_codes, ANSWER, LITERAL, GOLD).fill_null(pl.lit(0)),
    )
]
