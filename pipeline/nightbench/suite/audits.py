"""The names under `audits`, and the keys of `corpus`."""

from typing import Annotated, Literal, get_args

from pydantic import (
    BeforeValidator,
    Field,
)

from nightbench.suite.section import ONE_OR_MORE, Names, Section, Text

Audit = Literal[
    "overlap",
    "likelihood",
    "rotation",
    "no_question",
    "ciphers",
    "relations",
    "arithmetic",
    "health",
]
# Audits that bring a scenario of their own.
AUDIT_SCENARIOS: dict[Audit, str] = {
    "ciphers": "caesar",
    "relations": "relations",
    "arithmetic": "word_problems",
}
EVERY_AUDIT = BeforeValidator(lambda value: list(get_args(Audit)) if value == "all" else value)
Audits = Annotated[list[Audit], ONE_OR_MORE, EVERY_AUDIT]


class Corpus(Section):
    """Training text, in which to look for the items."""

    path: Names
    """Files or folders, on disk or on S3, that the workers can read."""
    column: Text = "text"
    """The text's column, in JSONL and Parquet."""
    ngram: Annotated[int, Field(ge=5, le=50)] = 13
    """How many words in a row make an overlap."""
