"""Which choice a row's answer means: by its text, its letter or its index."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from nightbench.errors import InputError
from nightbench.items import LETTERS, Item
from nightbench.suite.vocabulary import AnswerFormat


def with_correct(items: Sequence[Item], stated: AnswerFormat | None, name: str) -> Iterator[Item]:
    answer_format = stated or _answer_format(items, name)
    return (_with_correct(item, answer_format) for item in items)


def _by_text(answer: str, choices: Sequence[str]) -> list[int]:
    forms: list[Callable[[str], str]] = [str, str.strip, lambda text: text.strip().casefold()]
    for form in forms:
        if found := [at for at, choice in enumerate(choices) if form(choice) == form(answer)]:
            return found
    return []


def _by_letter(answer: str, choices: Sequence[str]) -> list[int]:
    letter = answer.strip().strip("().").upper()
    return [at for at, offered in enumerate(LETTERS[: len(choices)]) if letter == offered]


def _by_index(answer: str, choices: Sequence[str]) -> list[int]:
    return [at for at in range(len(choices)) if answer.strip().removesuffix(".0") == str(at)]


READERS: dict[AnswerFormat, Callable[[str, Sequence[str]], list[int]]] = {
    "text": _by_text,
    "letter": _by_letter,
    "index": _by_index,
}


def _with_correct(item: Item, answer_format: AnswerFormat) -> Item:
    found = [READERS[answer_format](answer, item.choices) for answer in item.answers]
    correct = []
    if all(found):
        correct = list(dict.fromkeys(at for each in found for at in each))
    given = f"{', '.join(map(repr, item.answers))} (read as {answer_format})" if found else ""
    return replace(item, answers=(), correct=correct, given_answer=given)


def _answer_format(items: Sequence[Item], name: str) -> AnswerFormat:
    """One reading for the whole file: row by row, a mistyped 2 would pass as an index."""
    readings = {form: [_with_correct(item, form).correct for item in items] for form in READERS}
    best, rival, _ = sorted(READERS, key=lambda form: -sum(map(bool, readings[form])))
    if all(readings[rival]):
        for item, one, other in zip(items, readings[best], readings[rival], strict=True):
            if one != other:
                raise InputError(
                    f"{item.place}: the answer {item.answers[0]!r} means one choice as {best} and "
                    f"another as {rival}. Set `answer_format` to one of the two in the suite."
                )
    used = {at for correct in readings[best] for at in correct}
    if best == "index" and all(readings[best]) and 0 not in used and len(items) >= 20:
        raise InputError(
            f"{name}: no answer is 0, so they may count from 1. Make them count from 0 or use "
            "letters; if they already count from 0, set `answer_format: index` in the suite."
        )
    return best
