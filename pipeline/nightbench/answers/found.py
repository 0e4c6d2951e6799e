"""What a reader finds in a piece of a reply."""

import re
from enum import Enum


class Hedge(Enum):
    """The text offers several answers, or declines to give one, so no earlier one stands."""

    HEDGE = "hedge"


HEDGE = Hedge.HEDGE
Found = str | Hedge | None

MAYBE = r"(?:(?:possibly|maybe|perhaps|else|even|alternatively|it (?:could|might|may) be),? )?"
DECLINES = re.compile(
    r"\W*(?:none\b|neither\b|unknown\b|unclear\b|undetermined\b|n/a\b|no idea\b|not (?:sure|known)"
    r"|(?:I|it|this) (?:do not|don't|can ?not|can't|am not|am unable)|(?:can ?not|can't) be)",
    re.IGNORECASE,
)
# Unlike those, no answer begins with one of these.
GIVES_UP = re.compile(
    r"(?i)\W*(?:I(?:'m| am) sorry|I (?:do not|don't) know|(?:I(?: am|'m)? |it(?: is|'s)? )?"
    r"(?:can ?not|can't|unable to|impossible to|not possible to) (?:be )?"
    r"(?:determine|calculate|answer|know|tell|say|solve|help))"
)
NEGATED = re.compile(
    r"(?:\bnot|n't|\bneither|\bnor|\bnever|\brules? out|\bthan)\W+(?:\w+\W+)?\Z", re.I
)


def only(candidates: list[str]) -> Found:
    distinct = set(candidates)
    if len(distinct) > 1:
        return HEDGE
    return distinct.pop() if distinct else None


def is_negated(text: str, at: int) -> bool:
    return bool(NEGATED.search(just_before(text, at)))


def just_before(text: str, at: int) -> str:
    return text[max(0, at - 30) : at]
