"""Metrics of a reply that should be JSON, or a number near the gold one."""

import json
import re
from contextlib import suppress
from fractions import Fraction
from functools import cache
from typing import Any

import polars as pl

from nightbench.answers.forms import Form
from nightbench.answers.numbers import value_of
from nightbench.answers.reader import read_answer
from nightbench.metrics.exact import ANSWER, GOLD
from nightbench.metrics.metric import Metric, per_row

# What `extract` found, if the entry has that key; else the whole reply.
JUDGED = pl.col("judged")
FENCED = re.compile(r"(?is)```(?:json)?\s*(.*?)\s*```")
SCIENTIFIC = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)[eE][-+]?\d{1,3}(?!\d)")
NOT_JSON = object()


def parsed_json(reply: str) -> Any:
    """Of a reply that is JSON and nothing else, but for a code fence around it; or NOT_JSON."""
    fenced = FENCED.fullmatch(reply.strip())
    with suppress(ValueError, RecursionError):
        return json.loads(fenced[1] if fenced else reply, parse_constant=_refuse)
    return NOT_JSON


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


@cache
def validator_of(schema: str) -> Any:
    from jsonschema.validators import validator_for
    from referencing import Registry

    parsed = json.loads(schema)
    return validator_for(parsed)(parsed, registry=Registry())  # Empty, so that nothing is fetched.


def _is_json(reply: str) -> bool:
    return parsed_json(reply) is not NOT_JSON


def _matches_schema(reply: str, schema: str) -> bool:
    value = parsed_json(reply)
    with suppress(RecursionError):
        return value is not NOT_JSON and bool(validator_of(schema).is_valid(value))
    return False


def _number_in(text: str) -> Fraction | None:
    read = read_answer(text, Form("number")) or ""
    scientific = SCIENTIFIC.findall(text)
    if scientific and text.rstrip(" .\n").endswith(scientific[-1]):
        return Fraction(scientific[-1])
    return value_of(read)


def _is_within(answer: str, gold: str, tolerance: str) -> bool | None:
    given, wanted = _number_in(answer), _number_in(gold)
    if wanted is None:
        return None
    allowed = Fraction(tolerance.rstrip(" %"))
    if tolerance.endswith("%"):
        allowed *= abs(wanted) / 100
    return given is not None and abs(given - wanted) <= allowed


VALID_JSON = Metric(
    "valid_json",
    "The reply is JSON and nothing else, but for a code fence.",
    per_row(_is_json, JUDGED),
)
MATCHES_SCHEMA = Metric(
    "matches_schema",
    "The reply is JSON that the entry's `json_schema` accepts.",
    per_row(_matches_schema, JUDGED, "json_schema"),
)
JSON_METRICS = (VALID_JSON, MATCHES_SCHEMA)
WITHIN_TOLERANCE = Metric(
    "within_tolerance",
    "The answer is a number within the entry's `tolerance` of the gold one.",
    per_row(_is_within, ANSWER, GOLD, "tolerance"),
    undefined="The gold answer is not one number.",
)
