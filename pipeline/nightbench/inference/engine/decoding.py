"""From tokens to a reply. Every engine uses this, and nothing of the model's own defaults."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightbench.inference.engine.answer_span import Answer, all_tags, closing_tag, find_answer
from nightbench.inference.engine.requests import (
    NOT_FINITE,
    Answered,
    FinishReason,
    Request,
    Response,
    Tokens,
)

# Decoded alone, a first token can lose its leading space, or be the rest of a character.
LEAD_TOKENS = 4
ANYTHING, NOT_BLANK = re.compile(""), re.compile(r"\S")


@dataclass(frozen=True)
class Vocabulary:
    decode: Callable[[list[int]], str]  # Must keep special tokens, since a stop may be one.
    end_tokens: Collection[int]


class Draft:
    """A sequence being generated; `response` is set when it ends.

    Only its last few tokens are decoded as it grows. The whole is read when those hold something
    that could end the answer or move its start.
    """

    def __init__(self, request: Request, vocabulary: Vocabulary, continues: bool = True) -> None:
        self.request = request
        self.vocabulary = vocabulary
        self.lead: list[int] = request.tokens[-LEAD_TOKENS:].tolist() if continues else []
        self.tokens: list[int] = []
        self.logprobs: list[float] = []
        self.limit = request.max_tokens  # Lowered once it is known where `answer_tokens` end.
        self.awaited = ANYTHING if request.stop or request.answer_tokens else None
        self.response: Response | None = None

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.request.seed)

    @property
    def depth(self) -> int:
        """The position of the newest token."""
        return len(self.request.tokens) + len(self.tokens) - 1

    @property
    def room(self) -> int:
        """The most tokens that it may yet get."""
        return self.request.max_tokens - len(self.tokens)

    def sequence(self) -> Tokens:
        return np.concatenate([self.request.tokens, np.array(self.tokens, np.int64)])

    def answered(self) -> Answered:
        assert self.response
        return self.request, self.response

    def add(self, token: int, logprob: float) -> None:
        self.tokens.append(token)
        self.logprobs.append(logprob)
        if not math.isfinite(logprob):
            self.response = Response(error=NOT_FINITE)
        elif token in self.vocabulary.end_tokens:
            self._finish(self._text(len(self.tokens) - 1), "eos")
        elif len(self.tokens) >= self.limit or (self.awaited and self.awaited.search(self._tail())):
            self._review()

    @cached_property
    def _tail_tokens(self) -> int:
        """Enough to hold any stop or tag, since a token is at least a byte."""
        marks = [*self.request.stop, *all_tags(self.request)]
        return LEAD_TOKENS + max((len(each.encode(errors="replace")) for each in marks), default=0)

    @cached_property
    def _lead_length(self) -> int:
        return len(self.vocabulary.decode(self.lead))

    def _tail(self) -> str:
        count = self._tail_tokens
        return self.vocabulary.decode((self.lead + self.tokens[-count:])[-count:])

    def _text(self, count: int) -> str:
        """Of the first `count` tokens."""
        return self.vocabulary.decode(self.lead + self.tokens[:count])[self._lead_length :]

    def _start_of(self, index: int) -> int:
        return len(self._text(index))

    def _review(self) -> None:
        request = self.request
        text = self._text(len(self.tokens))
        answer = find_answer(text, request)
        self.limit = request.max_tokens
        if request.answer_tokens and answer.start < len(text):
            before = bisect_right(range(len(self.tokens)), answer.start, key=self._start_of) - 1
            self.limit = min(self.limit, before + request.answer_tokens)
        if answer.stopped:
            self._finish(text, "stop")
        elif len(self.tokens) >= self.limit:
            self._finish(text, "length")
        else:
            self.awaited = _awaited(text, answer, request)

    def _finish(self, text: str, reason: FinishReason) -> None:
        answer = find_answer(text, self.request)
        counted = len(self.tokens) - 1 if reason == "eos" else len(self.tokens)
        if answer.stopped:
            counted = bisect_left(range(counted), answer.end, key=self._start_of)
        self.response = Response(
            float(sum(self.logprobs[:counted])),
            len(self.tokens),
            text=text[answer.start : answer.end],
            reasoning=answer.reasoning,
            finish_reason="stop" if answer.stopped else reason,
        )


def _awaited(text: str, answer: Answer, request: Request) -> re.Pattern[str] | None:
    """What would make the text worth reading again."""
    if not request.reasoning_tags:
        return _any_of(request.stop) if text else ANYTHING
    closing = closing_tag(text, request)
    if answer.start == len(text):
        return NOT_BLANK if closing in text or not text.strip() else _any_of([closing])
    if len(text.lstrip()) < max(map(len, all_tags(request))):
        return ANYTHING  # It may be the beginning of a tag.
    return _any_of(request.stop if closing in text else [*request.stop, closing])


def _any_of(marks: Iterable[str]) -> re.Pattern[str] | None:
    pattern = "|".join(map(re.escape, marks))
    return re.compile(pattern) if pattern else None
