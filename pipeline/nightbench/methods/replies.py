"""The answer in a chat model's reply."""

from collections.abc import Sequence
from typing import TypedDict

import polars as pl

from nightbench.answers.forms import Form, Kind
from nightbench.answers.locales import in_plain_digits
from nightbench.answers.reader import read_answer
from nightbench.items import letter_of
from nightbench.methods.method import Forms
from nightbench.methods.outcomes import OUTPUT, RAN_OUT, outcome
from nightbench.metrics import exact, extraction
from nightbench.metrics.matching import matches, spelling
from nightbench.metrics.metric import per_row
from nightbench.metrics.scoring import Scoring

READ = pl.Schema(
    {
        "kind": pl.String(),
        "extracted": pl.String(),
        "answer": pl.String(),
        "literal": pl.String(),
        "is_brief": pl.Boolean(),
    }
)
UNMARKED = ("prose", "passage", "code", "grid")  # Kinds with no answer that is simply right.


class Reading(TypedDict):
    """A row of READ."""

    kind: Kind
    extracted: str | None
    answer: str  # What was read; for a letter, its option's text.
    literal: str  # What HELM's strict metrics compare.
    is_brief: bool  # Whether the reply holds nothing but that.


def read(scoring: Scoring, rows: pl.DataFrame, forms: Forms) -> pl.DataFrame:
    given = rows.select("subset", OUTPUT.fill_null(""), "text", "choices", whole=~RAN_OUT)
    found = []
    for subset, output, question, choices, whole in given.iter_rows():
        form = forms[subset]
        if form.by_language:
            output = in_plain_digits(output, subset)
            question = in_plain_digits(question, subset)
        found.append(_read_one(output.strip(), form, question, choices, whole, scoring.listed))
    rows = rows.with_columns(pl.DataFrame(found, READ))
    kind = pl.col("kind")
    extracted = pl.col("extracted")
    if scoring.runs_code:
        rows = rows.with_columns(extracted=scoring.metrics[0].extract)
    logprob = pl.col("output_logprob")
    # The probability is that of all the text, so it is the answer's only where they are one.
    known = (logprob < 0).any() & pl.col("reasoning").is_null() & pl.col("is_brief")
    # A letter or a label alone is whole, even if it took the last token.
    whole = pl.col("is_brief") & extracted.is_not_null() & kind.is_in(["letter", "label"])
    matched = is_right(rows)
    return rows.with_columns(
        outcome=outcome(cut_off=~whole & (not scoring.fixed_length)),
        ballot=per_row(spelling, kind, extracted, dtype=pl.String()) if scoring.vote else extracted,
        stated=extracted,
        number=extraction.final_number(exact.ANSWER),
        confidence=pl.when(known & (OUTPUT != "")).then(logprob.exp()),
        matched=matched,
        right=matched,
    )


def is_right(rows: pl.DataFrame) -> pl.Series:
    """Whether each row's `answer` is one of its gold answers."""
    numbered = rows.select("kind", "answer", "gold_answers", "text", "output").with_row_index()
    pairs = numbered.explode("gold_answers", empty_as_null=False)
    copied = exact.trimmed(OUTPUT) == exact.trimmed(pl.col("gold_answers"))
    right = set(pairs.filter(copied, pl.col("kind") != "letter")["index"])
    pairs = pairs.filter(exact.ANSWER != "", ~pl.col("kind").is_in(UNMARKED))
    verdicts = matches(pairs.select("kind", "answer", "gold_answers", "text").rows())
    right.update(pairs["index"].filter(pl.Series(verdicts, dtype=pl.Boolean)))
    return pl.Series([at in right for at in range(len(rows))], dtype=pl.Boolean)


def _read_one(
    reply: str, form: Form, question: str, choices: Sequence[str], whole: bool, listed: bool
) -> Reading:
    extracted = read_answer(reply, form, question, choices if listed else (), whole)
    answer = extracted or ""
    before, cue, after = reply.rpartition(form.cue) if form.cue else ("", "", reply)
    literal = after.strip()
    is_brief = not before and "\n" not in literal and (bool(cue) or literal == answer)
    if listed:
        options = {letter_of(at): option for at, option in enumerate(choices)}
        answer = options.get(answer, "")
        literal = options.get(literal, "")
    return Reading(
        kind=form.kind, extracted=extracted, answer=answer, literal=literal, is_brief=is_brief
    )
