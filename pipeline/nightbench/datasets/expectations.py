"""Great Expectations on a Polars frame. It takes seconds to import, so that waits for a call."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from great_expectations.core.batch_definition import BatchDefinition

ROWS_SHOWN = 5


@dataclass(frozen=True)
class Expect:
    kind: str  # The name of a class in great_expectations.expectations.
    arguments: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Violation:
    count: int
    rows: list[int]  # The first few.


def holds(column: str) -> Expect:
    return Expect("ExpectColumnValuesToBeInSet", {"column": column, "value_set": [True]})


def unique(*columns: str) -> Expect:
    if len(columns) == 1:
        return Expect("ExpectColumnValuesToBeUnique", {"column": columns[0]})
    return Expect("ExpectCompoundColumnsToBeUnique", {"column_list": list(columns)})


def between(column: str, low: float | None, high: float | None = None) -> Expect:
    limits = {"min_value": low, "max_value": high}
    return Expect("ExpectColumnValuesToBeBetween", {"column": column, **limits})


def violations(frame: pl.DataFrame, expectations: Mapping[str, Expect]) -> dict[str, Violation]:
    """The expectations that failed, by name."""
    import great_expectations as gx

    batch = _batch_definition().get_batch({"dataframe": frame.to_pandas()})
    suite = gx.ExpectationSuite(
        "checks",
        [
            getattr(gx.expectations, expect.kind)(**expect.arguments, meta={"name": name})
            for name, expect in expectations.items()
        ],
    )
    shape = {"result_format": "SUMMARY", "partial_unexpected_count": ROWS_SHOWN}
    results = batch.validate(suite, result_format=shape).results
    assert len(results) == len(expectations)
    return {
        each.expectation_config.meta["name"]: Violation(
            each.result.get("unexpected_count", 0),
            [int(row) for row in each.result.get("partial_unexpected_index_list") or ()],
        )
        for each in results
        if not each.success
    }


@cache
def _batch_definition() -> "BatchDefinition":
    import great_expectations as gx

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("frames").add_dataframe_asset("frame")
    return asset.add_batch_definition_whole_dataframe("whole")
