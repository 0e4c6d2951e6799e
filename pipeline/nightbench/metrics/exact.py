"""Metrics of a written answer against one gold answer. HELM's names keep HELM's quirks."""

import polars as pl

from nightbench.metrics.extraction import final_number
from nightbench.metrics.language import needs_unicode_column, per_text
from nightbench.metrics.metric import Metric
from nightbench.metrics.tokens import unicode_words

ANSWER, GOLD = pl.col("answer"), pl.col("gold")
# What the strict metrics compare. In conversation, it is the reply as written after its cue.
LITERAL = pl.col("literal")


def bare(text: pl.Expr) -> pl.Expr:
    return text.str.to_lowercase().str.replace_all(r"[[:punct:]]", "")


def words(text: pl.Expr, gold: pl.Expr | None = None) -> pl.Expr:
    """Lower case, without punctuation; in English, as HELM has it, also without articles.

    `gold` decides the language. By default that is GOLD for an answer, else the text itself.
    """
    if gold is None:
        gold = GOLD if text.meta.eq(ANSWER) or text.meta.eq(LITERAL) else text
    other = needs_unicode_column(gold)
    english = bare(text).str.replace_all(r"\b(?:a|an|the)\b", " ").str.extract_all(r"\S+")
    split = per_text(unicode_words, pl.when(other).then(text), pl.List(pl.String))
    return pl.when(other).then(split).otherwise(english)


def normalized(text: pl.Expr, gold: pl.Expr | None = None) -> pl.Expr:
    return words(text, gold).list.join(" ")


def trimmed(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars()


def last_word(text: pl.Expr) -> pl.Expr:
    return trimmed(text.str.split(" ").list.last())


def helm_number(text: pl.Expr) -> pl.Expr:
    return text.str.extract_all(r"-?[\d,]+(?:.\d+)?").list.last().str.replace_all(",", "")


def answered(match: pl.Expr) -> pl.Expr:
    return (LITERAL != "") & match.fill_null(False)


def word_f1() -> pl.Expr:
    ours, theirs = words(ANSWER).list.unique(), words(GOLD).list.unique()
    shared = ours.list.set_intersection(theirs).list.len()
    return pl.when(shared > 0).then(2 * shared / (ours.list.len() + theirs.list.len())).otherwise(0)


NO_ANSWER_RATE = Metric(
    "no_answer_rate",
    "The output held no letter, number or answer that could be read.",
    pl.col("extracted").is_null(),
    higher_is_better=False,
)
METRICS = [
    Metric(
        "answer_match",
        "The answer that was read is the gold one, however either is spelled.",
        pl.col("matched"),
    ),
    Metric("exact_match", "Equal after trimming.", answered(trimmed(LITERAL) == trimmed(GOLD))),
    Metric(
        "quasi_exact_match",
        "Equal without case, ASCII punctuation and articles; so -1.5 matches 15.",
        answered(normalized(LITERAL) == normalized(GOLD)),
    ),
    Metric(
        "prefix_exact_match",
        "Starts with the gold answer, after trimming.",
        answered(trimmed(LITERAL).str.starts_with(trimmed(GOLD))),
    ),
    Metric(
        "quasi_prefix_exact_match",
        "Starts with the gold answer, without case, ASCII punctuation and articles.",
        answered(normalized(LITERAL).str.starts_with(normalized(GOLD))),
    ),
    Metric("f1_score", "F1 of the two sets of normalised words.", word_f1()),
    Metric(
        "exact_match_indicator",
        "Equal in what follows the last space.",
        answered((last_word(LITERAL) == last_word(GOLD)) & (last_word(LITERAL) != "")),
    ),
    Metric(
        "final_number_match",
        "The last numbers are equal in value.",
        (pl.col("number") == final_number(GOLD)).fill_null(False),
    ),
    Metric(
        "final_number_exact_match",
        "HELM's form: the last numbers are equal as text, and a lone comma counts as one.",
        answered((helm_number(LITERAL) == helm_number(GOLD)) & (helm_number(LITERAL) != "")),
    ),
    Metric(
        "stated_answer_match",
        'What follows the last "answer is" equals the gold answer.',
        (pl.col("stated") == trimmed(GOLD)).fill_null(False),
        extract=pl.col("stated"),
    ),
    NO_ANSWER_RATE,
]
STRICT = {
    *("exact_match", "quasi_exact_match", "prefix_exact_match", "quasi_prefix_exact_match"),
    *("exact_match_indicator", "final_number_exact_match"),
    *("math_equiv", "math_equiv_chain_of_thought"),
}
NUMERIC = {"final_number_match", "final_number_exact_match", "within_tolerance"}
