"""A table against its declaration. In Polars, since Great Expectations takes seconds to import."""

from collections.abc import Iterable

import polars as pl

from nightbench.run.checks import Check
from nightbench.tables import Table


def validate(table: Table, frames: Iterable[pl.DataFrame]) -> Check:
    """Parts never share a key, so each is checked alone. A rule that is null holds."""
    holding = {name: rule.all() for name, rule in _rules(table).items()}
    failed = {
        name
        for frame in frames
        for name, holds in frame.select(**holding).row(0, named=True).items()
        if not holds
    }
    detail = (
        f"The {table.name} table broke its rules ({', '.join(sorted(failed))}). Run score again."
    )
    return Check(
        check_name=f"{table.name}_valid", success=not failed, detail=detail if failed else None
    )


def _rules(table: Table) -> dict[str, pl.Expr]:
    required = (pl.col(each.name).is_not_null() for each in table.columns if not each.nullable)
    rules = {
        **table.rules,
        "its key is unique": pl.struct(column.name for column in table.key).is_unique(),
        "required_values_present": pl.all_horizontal(required),
    }
    for column in table.columns:
        if column.values:
            rules[f"{column.name} is known"] = pl.col(column.name).is_in(list(column.values))
        if column.minimum is not None:
            rules[f"{column.name} is in range"] = pl.col(column.name) >= column.minimum
    return rules
