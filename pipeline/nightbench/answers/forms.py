"""The form that answers take: how a chat model is asked for it, and how an example shows it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from nightbench.answers.markup import plain
from nightbench.answers.mathematics import WORD
from nightbench.answers.numbers import value_of
from nightbench.answers.short_text import BREAKS, FULL_STOP, OR

# `open` is replaced by one of the others, to suit a set's answers. `prose` has no right answer.
Kind = Literal[
    "open", "letter", "label", "number", "mathematics", "text", "passage", "grid", "code", "prose"
]
WANTED: dict[Kind, str] = {
    "letter": "the letter of the right option",
    "number": "the resulting number",
    "mathematics": "the final result, in LaTeX",
    "text": "your answer",
    "passage": "your answer",
}
REQUESTS: dict[Kind, str] = {
    "grid": "End your reply with the output grid, one row on each line.",
    "code": "Give the complete solution in one fenced code block.",
    "prose": "",
}
OPPOSITES = [
    *(("yes", "no"), ("true", "false"), ("valid", "invalid")),
    *(("positive", "negative"), ("positive", "negative", "neutral")),
    *(("ja", "nein"), ("oui", "non"), ("sí", "no"), ("sim", "não"), ("да", "нет")),
]
LETTER = re.compile(r"[A-Z]|\([A-Z]\)")
LATEX = re.compile(r"\\[a-z]{2,}|\w\^[\w{]")
MOST_LABELS = 30
PASSAGE_CHARACTERS = 200
MOST_IN_WORDS = 0.2  # Of the answers of a set of mathematics.


@dataclass(frozen=True)
class Form:
    kind: Kind = "open"
    cue: str = "Answer:"  # What precedes the answer. With none, the reply is the answer alone.
    wanted: str = ""  # What the answer is, if the kind's own words do not suit.
    request: str | None = None  # The whole sentence that asks for it, likewise.
    classes: bool = False  # Whether the set's answers are the only ones possible.
    by_language: bool = False  # Whether each subset is a language, with its way to write numbers.
    # The rest come from `fitted`.
    labels: tuple[str, ...] = ()
    keeps: tuple[str, ...] = ()  # What ends other short answers, but may lie within these.
    phrases: tuple[str, ...] = ()  # Set phrases, such as "now or never", that are no hedge.
    shuffled: bool = False  # Whether options are shown in another order than they came in.

    def fitted(self, answers: Sequence[str]) -> "Form":
        """To all the answers of a subset together, so that it tells nothing about any one item."""
        if self.kind != "open":
            return self
        distinct = sorted({each.strip() for each in answers} - {""})
        if not distinct:
            return replace(self, kind="text")
        if all(LETTER.fullmatch(each) for each in distinct):
            return replace(self, kind="letter", labels=tuple(distinct[:1]))
        if labels := self._labels(distinct):
            return replace(self, kind="label", labels=labels)
        if all(value_of(each) is not None and not re.match(r"0\d", each) for each in distinct):
            return replace(self, kind="number")
        in_words = sum(bool(WORD.search(each)) for each in distinct) / len(distinct)
        if any(map(LATEX.search, distinct)) and in_words <= MOST_IN_WORDS:
            return replace(self, kind="mathematics")
        long = sum("\n" in each or len(each) > PASSAGE_CHARACTERS for each in distinct)
        if long > len(distinct) / 2:
            return replace(self, kind="passage", cue="")
        together = "\0".join(distinct)
        keeps = tuple(name for name, pattern in BREAKS.items() if re.search(pattern, together))
        if all(each.endswith(".") for each in distinct):
            keeps += (FULL_STOP,)
        phrases = tuple(plain(each).casefold() for each in distinct if OR.search(each))
        return replace(self, kind="text", keeps=keeps, phrases=phrases)

    def asking(self) -> str:
        """The sentence that follows the question."""
        if self.request is not None:
            return self.request
        if self.kind in REQUESTS:
            return REQUESTS[self.kind]
        wanted = self.wanted or WANTED.get(self.kind) or self._one_of()
        if not self.cue:
            return f"Reply with {wanted}, and nothing else."
        return f'End your reply with a line "{self.cue} X", where X is {wanted}.'

    def showing(self, answer: str, working: str = "") -> str:
        """An example's reply."""
        if self.kind == "code":
            return f"```python\n{answer.strip()}\n```"
        if self.kind in REQUESTS or not self.cue:
            return answer
        return f"{working}\n{self.cue} {answer}".lstrip()

    def _labels(self, distinct: list[str]) -> tuple[str, ...]:
        spelled = {each.casefold(): each for each in distinct}
        for pair in OPPOSITES:
            if spelled.keys() <= set(pair):
                style = str.capitalize if distinct[0][0].isupper() else str.lower
                return tuple(spelled.get(each, style(each)) for each in pair)
        return tuple(spelled.values()) if self.classes and 1 < len(spelled) <= MOST_LABELS else ()

    def _one_of(self) -> str:
        *first, last = (f'"{label}"' for label in self.labels)
        return f"{', '.join(first)} or {last}"
