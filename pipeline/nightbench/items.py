"""One question of a benchmark, as every stage before scoring sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any, Literal

LETTERS = ascii_uppercase
ALL = "all"
ORIGINAL = "none"  # The perturbation of an item that has none.
ROW = "row"  # Among `facts`: the whole row of the user's file, for their own function.

# A `labelled` item holds an output with people's verdicts on it, by which judges are measured.
# A `skipped` one is counted and never asked; its `defect` says why.
Split = Literal["train", "test", "labelled", "skipped"]


def letter_of(index: int) -> str:
    """A to Z, and then AA, AB and so on."""
    return letter_of(index // 26 - 1) + LETTERS[index % 26] if index >= 26 else LETTERS[index]


@dataclass(frozen=True)
class Item:
    """Give `answers` for a written answer, or `choices` and `correct`, or only a text to score."""

    input: str
    answers: Sequence[str] = ()
    choices: Sequence[str] = ()
    correct: Sequence[int] = ()  # Indices into `choices`, the best first.
    instance_id: str | None = None  # None: named by its content.
    subset: str = ALL
    split: Split = "test"
    cluster: str | None = None  # Items that share one are not independent.
    question: str | None = None  # The input without a template's wording.
    place: str = ""  # File and line, for messages.
    given_answer: str = ""  # As typed, for messages.
    defect: str | None = None  # Why the row could not be read.
    instructions: str = ""  # For a layout that has none.
    groups: Sequence[str] = ()  # Each is `attribute=value`; scores are broken down by them.
    facts: Mapping[str, Any] = field(default_factory=dict)  # JSON that a metric reads.
    contrasts: Sequence[Sequence[str]] = ()  # People's edits: each is an input and its answer.
    pieces: Sequence[str] = ()  # The input as a template's wording and its cells, in turn.
    perturbation: str = ORIGINAL
    history: Sequence[Any] = ()  # The messages before `input`, in OpenAI's format.
    content: str = ""  # In the place of a digest of its text, where another harness names it.

    @classmethod
    def skipped(cls, place: str, why: str) -> "Item":
        return cls(place, split="skipped", place=place, defect=why)

    @property
    def gold_answers(self) -> list[str]:
        return [*self.answers] or [self.choices[index] for index in self.correct]

    @property
    def bare_input(self) -> str:
        return self.input if self.question is None else self.question

    @property
    def stem(self) -> str:
        return _plain(self.bare_input)

    def repeats(self, other: "Item") -> bool:
        """Whether solving `other` gives this item away, whatever its id or order of options."""
        if self.stem != other.stem or list(self.history) != list(other.history):
            return False
        # "Which of these is true?" is another question when it has other options.
        mine, theirs = set(map(_plain, self.choices)), set(map(_plain, other.choices))
        return not mine or bool(mine & theirs)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def worst(category: str) -> str:
    return f"worst_{category}"
