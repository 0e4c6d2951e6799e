"""The answer in a reply, where the suite's `extract` says how to find it."""

from contextlib import suppress

import polars as pl
import regex

from nightbench.methods.method import Forms
from nightbench.methods.outcomes import OUTPUT, outcome
from nightbench.methods.replies import is_right
from nightbench.metrics import exact, extraction
from nightbench.metrics.metric import per_row
from nightbench.metrics.scoring import Scoring

MOST_SECONDS = 1  # For one reply. Some patterns would take years.


def read(scoring: Scoring, rows: pl.DataFrame, forms: Forms) -> pl.DataFrame:
    pattern = regex.compile(scoring.extract)

    def last_match(reply: str) -> str | None:
        with suppress(TimeoutError):
            if found := pattern.findall(reply, timeout=MOST_SECONDS):
                return found[-1].strip() or None
        return None

    extracted, choices = pl.col("extracted"), pl.col("choices")
    answer = extracted
    kind = pl.col("subset").replace_strict(
        {name: form.kind for name, form in forms.items()}, default="text"
    )
    if scoring.listed:
        answer = choices.list.get(extraction.choice_index(extracted.str.to_uppercase(), choices))
        kind = pl.lit("letter")
    rows = rows.with_columns(extracted=per_row(last_match, OUTPUT, dtype=pl.String()))
    rows = rows.with_columns(answer=answer.fill_null(""), kind=kind)
    # Without the reply, since only what the pattern found may count.
    matched = is_right(rows.with_columns(output=exact.ANSWER))
    return rows.with_columns(
        outcome=outcome(cut_off=pl.lit(not scoring.fixed_length)),
        literal=exact.ANSWER,
        ballot=extracted,
        stated=extracted,
        number=extraction.final_number(exact.ANSWER),
        confidence=pl.lit(None, pl.Float64),
        matched=matched,
        right=matched,
    )
