"""Finding the answer in free text. Each gives null where there is none."""

import polars as pl

from nightbench.items import LETTERS

# A minus counts only where no word or number precedes it, so 10-3 ends in 3.
MINUS = r"(?:\B[-\u2212]\$?)?"
NUMBER = MINUS + (r"(?:(?:[0-9]{1,3}(?:,[0-9]{3})+\b|[0-9]+)(?:\.[0-9]+|/[0-9]+)?|\B\.[0-9]+)")
# A and I are also words, so they count only where no sentence runs on from them.
LETTER = r"([B-HJ-Z]\b|[AI](?:[ \t]*(?:\n|$)|[^\w\s'\u2019]| (?:because|since|as)\b| [-(]))"
STATED_LETTER = r"(?i:answer)\**(?i:\s+is)?[\s:*(\[]*(?i:(?:option|choice) \(?)?" + LETTER
LEADING_LETTER = r"^[\s*(\[]*([A-Z])(?:[.:)\]*]|[ \t]*(?:\n|$))"
STATED_ANSWER = r"(?i:answer is:?|answer:)\s*([^\n]*)"


def final_number(text: pl.Expr) -> pl.Expr:
    """The last number, spelled one way: 1,250.50 and $01250.5 both give 1250.5."""
    return (
        text.str.extract_all(NUMBER)
        .list.last()
        .str.replace("\u2212", "-")
        .str.replace_all(r"[$,]", "")
        .str.replace(r"^(-?)\.", "${1}0.")
        .str.replace(r"^(-?)0+([0-9])", "${1}${2}")
        .str.replace(r"(\.[0-9]*?)0+$", "${1}")
        .str.strip_suffix(".")
        .str.replace(r"^-0$", "0")
    )


def stated_letter(text: pl.Expr) -> pl.Expr:
    """The letter after the last "answer is" or "Answer:", else one that opens the text."""
    stated = text.str.extract_all(STATED_LETTER).list.last().str.extract(STATED_LETTER)
    return pl.coalesce(stated.str.head(1), text.str.extract(LEADING_LETTER))


def stated_answer(text: pl.Expr) -> pl.Expr:
    """The rest of the line after the last "answer is" or "Answer:"."""
    stated = text.str.extract(r"(?s:.*)" + STATED_ANSWER)
    return stated.str.strip_chars().str.strip_suffix(".").replace("", None)


def choice_index(letter: pl.Expr, choices: pl.Expr) -> pl.Expr:
    """Null unless the letter is one of those on offer."""
    index = letter.replace_strict([*LETTERS], range(26), default=None, return_dtype=pl.Int64)
    return pl.when(index < choices.list.len()).then(index)
