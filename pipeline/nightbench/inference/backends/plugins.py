"""Backends that other packages add: functions from a model's settings and requests to responses."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import get_args

from nightbench import entry_points
from nightbench.errors import ModelError, suggest
from nightbench.inference.backends.credentials import keys_in_replies, resolved
from nightbench.inference.backends.outputs import (
    bytes_per_token,
    clean,
    cut_to_answer,
    token_count,
)
from nightbench.inference.budget import estimate_tokens, most_tokens, timeout_seconds
from nightbench.inference.engine.answer_span import find_answer
from nightbench.inference.engine.requests import NOT_FINITE, FinishReason, Request, Response
from nightbench.redaction import quoted
from nightbench.suite.models import USUAL_CONCURRENCY, ModelSpec

BUILT_IN = ("transformers", "openai")
INCOMPLETE = "The backend gave no `text`, or no `logprob` and `length`."


def check_backend(spec: ModelSpec) -> None:
    known = [*BUILT_IN, *entry_points.offered("backends")]
    if spec.backend not in known:
        raise spec.error(f"unknown `backend` {spec.backend!r}. {suggest(spec.backend, known)}")


def complete(spec: ModelSpec, requests: Sequence[Request]) -> list[Response]:
    backend = entry_points.load(entry_points.offered("backends")[spec.backend], Callable)
    longest = max((request.max_tokens for request in requests), default=0)
    settings = resolved(spec).model_dump() | {
        "timeout": timeout_seconds(spec, longest),
        "concurrency": spec.concurrency or USUAL_CONCURRENCY,
    }
    responses = list(backend(settings, requests))
    if len(responses) != len(requests):
        raise ModelError(
            f"The backend {spec.backend} gave {len(responses)} responses to {len(requests)} "
            "requests. It must give one for each, in order."
        )
    keys = keys_in_replies(spec)
    return [_checked(*pair, keys) for pair in zip(requests, responses, strict=True)]


def _checked(request: Request, given: Response, keys: Sequence[str]) -> Response:
    try:
        response = _well_typed(given, keys)
    except (AttributeError, OverflowError, TypeError, ValueError):
        return Response(
            error="The backend gave no `Response`, or one with a field of a wrong type."
        )
    if response.error:
        return response
    response = replace(response, read=response.read or most_tokens(request)[0])
    if request.max_tokens:
        return _written(request, response)
    if response.logprob is None or not response.length:
        return Response(error=INCOMPLETE)
    if not math.isfinite(response.logprob):
        return Response(error=NOT_FINITE)
    return replace(response, written=response.written or 1)


def _written(request: Request, response: Response) -> Response:
    if response.finish_reason == "content_filter":
        return replace(response, text=response.text or "")
    if response.text is None:
        return Response(error=INCOMPLETE)
    everything = (response.reasoning or "") + response.text
    written = response.written or response.length or estimate_tokens(everything)
    # `length` counts any reasoning too, and then says nothing of the answer alone.
    reasoned = response.reasoning or find_answer(response.text, request).reasoning is not None
    rate = bytes_per_token(response.text, request, None if reasoned else response.length)
    return cut_to_answer(replace(response, written=written), request, rate)


def _well_typed(given: Response, keys: Sequence[str]) -> Response:
    """One odd value in a column would lose the whole shard."""
    known_reason = given.finish_reason in get_args(FinishReason)
    return Response(
        logprob=None if given.logprob is None else float(given.logprob),
        length=token_count(given.length),
        greedy=None if given.greedy is None else bool(given.greedy),
        text=None if given.text is None else clean(given.text, keys),
        finish_reason=given.finish_reason if known_reason else None,
        reasoning=None if given.reasoning is None else clean(given.reasoning, keys),
        error=quoted(clean(str(given.error))) if given.error else None,
        unsupported=bool(given.unsupported),
        read=token_count(given.read) or 0,
        written=token_count(given.written) or 0,
        values=None if given.values is None else [float(each) for each in given.values],
        truncated=bool(given.truncated),
        cacheable=bool(given.cacheable),
        transient=bool(given.transient),
    )
