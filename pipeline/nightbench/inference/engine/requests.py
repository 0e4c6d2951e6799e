"""The two kinds of request, and their response."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Tokens = NDArray[np.integer]
FinishReason = Literal["stop", "eos", "length", "content_filter"]
NO_TOKENS: Tokens = np.empty(0, np.int32)

NOT_FINITE = (
    "Numerical failure: the model gave NaN or infinite log-probabilities. "
    "Check its weights, or use a wider `dtype`."
)


@dataclass(frozen=True, eq=False)
class Request:
    """Score the last `scored` tokens, or, if `max_tokens` is set, continue them all."""

    tokens: Tokens
    scored: int = 0
    max_tokens: int = 0
    stop: Sequence[str] = ()
    temperature: float = 0.0
    seed: int = 0
    reasoning_tags: Sequence[str] = ()  # Those that open and close a block before the answer.
    # The same request as text, for backends that tokenize it themselves.
    prompt: str = ""
    continuation: str = ""
    top_p: float | None = None  # Sample only from the likeliest tokens that hold this much.
    answer_tokens: int = 0  # If set, a limit within `max_tokens` on what follows any reasoning.


@dataclass(frozen=True)
class Response:
    logprob: float | None = None  # Natural log, summed over the scored or written text.
    length: int | None = None  # Tokens scored or generated.
    greedy: bool | None = None  # Whether every scored token was the likeliest.
    text: str | None = None
    finish_reason: FinishReason | None = None
    reasoning: str | None = None
    error: str | None = None
    unsupported: bool = False  # The error is a lasting limit of the backend, not a fault.
    read: int = 0  # Tokens that a server bills for.
    written: int = 0
    values: Sequence[float] | None = None  # A classifier's or an encoder's, or each token's.
    truncated: bool = False  # The server cut the prompt.
    cacheable: bool = True  # If not, it is used once, and asked for again on resuming.
    transient: bool = False  # The error may pass by itself, as a busy server's does.
    seconds: float | None = None  # Its share of the time, where the engine can tell.


Answered = tuple[Request, Response]


def in_order(requests: Sequence[Request], answers: Iterable[Answered]) -> list[Response]:
    responses = dict(answers)
    return [responses[request] for request in requests]


def scored(logprobs: Sequence[float], likeliest: Sequence[bool]) -> Response:
    total = sum(logprobs)
    if not math.isfinite(total):
        return Response(error=NOT_FINITE)
    return Response(total, len(logprobs), greedy=all(likeliest), values=logprobs)


def pack(tokens: Tokens) -> bytes:
    """Big-endian, so that sorting the bytes sorts the sequences."""
    return tokens.astype(">u4").tobytes()


def unpack(data: bytes) -> Tokens:
    return np.frombuffer(data, ">u4")


def shared_length(first: Tokens, second: Tokens) -> int:
    """How many tokens the two have in common at the start."""
    length = min(len(first), len(second))
    differing = np.flatnonzero(first[:length] != second[:length])
    return int(differing[0]) if len(differing) else length
