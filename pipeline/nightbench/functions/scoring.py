"""The values of the user's functions, as columns of the predictions."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from nightbench.functions.process import Answer, Function
from nightbench.items import ROW
from nightbench.metrics.given import GivenMetric
from nightbench.metrics.scoring import Scoring
from nightbench.run.checks import Check, warning

SHOWN = {
    "instance_id": "id",
    "text": "input",
    "gold_answers": "answers",
    "subset": "subset",
    "choices": "choices",
}


def check_functions(scorings: Iterable[Scoring]) -> None:
    """Loads each, so that a mistake shows before any model does."""
    for metric in dict.fromkeys(each for scoring in scorings for each in _functions(scoring)):
        with Function(metric):
            pass


def with_function_values(scoring: Scoring, predictions: pl.DataFrame) -> pl.DataFrame:
    for metric in _functions(scoring):
        rows = predictions.select(*SHOWN, "facts", "output", "error").iter_rows(named=True)
        with Function(metric) as function:
            answers = [
                Answer() if row["error"] else function(_item(row), row["output"] or "")
                for row in rows
            ]
        values = [each.value for each in answers]
        errors = [each.fault(metric.name) for each in answers]
        predictions = predictions.with_columns(metric.columns(values, [1.0] * len(values), errors))
    return predictions


def function_checks(
    scoring: Scoring, predictions: pl.DataFrame, scenario: str, model: str
) -> Iterator[Check]:
    for metric in _functions(scoring):
        failed = predictions.drop_nulls(metric.error_column)
        detail = None
        if len(failed):
            item, error = failed["instance_id", metric.error_column].row(0)
            detail = (
                f"{len(failed):,} of {len(predictions):,} replies have no score. On item {item}, "
                f"{error}"
            )
        yield warning(f"function_scored {metric.name}", detail, scenario, model)


def _functions(scoring: Scoring) -> list[GivenMetric]:
    return [each for each in scoring.given if each.file]


def _item(row: dict[str, Any]) -> object:
    """The row of the user's file, or for a built-in scenario the fields that all items have."""
    own = json.loads(row["facts"]).get(ROW)
    return json.loads(own) if own else {name: row[column] for column, name in SHOWN.items()}
