"""What a metric declares."""

from dataclasses import dataclass, field
from typing import Literal

import polars as pl

# `share` lies in [0, 1]; `log` is averaged as a logarithm; `positive` is any other amount.
Scale = Literal["share", "log", "positive"]


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    description: str
    score: pl.Expr
    weight: pl.Expr = field(default_factory=lambda: pl.lit(1))
    scale: Scale = "share"
    higher_is_better: bool = True
    category: str = "accuracy"
