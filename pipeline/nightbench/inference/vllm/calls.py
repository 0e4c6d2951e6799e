"""One request to vLLM, in token ids both ways. The text is read here, as for our own engine."""

import json
import threading
from collections.abc import Iterator
from typing import Any

import httpx

from nightbench.inference.engine.decoding import Draft, Vocabulary
from nightbench.inference.engine.requests import Request, Response, scored
from nightbench.inference.vllm.process import SERVED_NAME
from nightbench.redaction import quoted

TOKENS_IN_A_MESSAGE = 16  # Each message costs the worker time, and each token past a stop vLLM's.


class InterruptedCallError(Exception):
    """The server failed, and may be gone."""


def answer(
    http: httpx.Client, request: Request, vocabulary: Vocabulary, abandoned: threading.Event
) -> Response:
    try:
        if request.max_tokens:
            return _write(http, request, vocabulary, abandoned)
        return _score(http, request)
    except httpx.HTTPStatusError as error:
        if error.response.is_client_error:
            return Response(error=f"vLLM refused the request: {quoted(error.response.text)}")
        raise InterruptedCallError(error.response.text) from None
    except httpx.TransportError as error:
        raise InterruptedCallError(str(error)) from None


def _write(
    http: httpx.Client, request: Request, vocabulary: Vocabulary, abandoned: threading.Event
) -> Response:
    """Hanging up at a stop frees its row on the server."""
    draft = Draft(request, vocabulary)
    body = {
        "model": SERVED_NAME,
        "prompt": request.tokens.tolist(),
        "max_tokens": request.max_tokens,
        "temperature": request.temperature,
        "top_p": request.top_p or 1,
        "seed": request.seed,
        "ignore_eos": True,
        "stop_token_ids": sorted(vocabulary.end_tokens),
        "logprobs": 0,
        "return_token_ids": True,
        "return_tokens_as_token_ids": True,
        "stream": True,
        "stream_interval": TOKENS_IN_A_MESSAGE,
    }
    with http.stream("POST", "/v1/completions", json=body) as reply:
        for choice in _choices(reply):
            logprobs = (choice["logprobs"] or {}).get("token_logprobs") or []
            for token, logprob in zip(choice["token_ids"] or [], logprobs, strict=True):
                draft.add(token, float("nan") if logprob is None else logprob)
                if draft.response:
                    return draft.response
            if abandoned.is_set():
                break
    raise InterruptedCallError("the reply broke off")


def _choices(reply: httpx.Response) -> Iterator[dict[str, Any]]:
    if reply.is_error:
        reply.read()
        reply.raise_for_status()
    unfinished = b""
    # Not `iter_lines`, which also cuts at characters such as U+2028 in the model's text.
    for received in reply.iter_bytes():
        *lines, unfinished = (unfinished + received).split(b"\n")
        for line in lines:
            if line.startswith(b"data: {"):
                message = json.loads(line.removeprefix(b"data: "))
                if "error" in message:
                    raise InterruptedCallError(str(message["error"]))
                yield from message["choices"]


def _score(http: httpx.Client, request: Request) -> Response:
    """The last token is forced and not sent, so that a text may fill the window."""
    *prompt, last = request.tokens.tolist()
    body = {
        "model": SERVED_NAME,
        "prompt": prompt,
        "max_tokens": 1,
        "temperature": 0,
        "allowed_token_ids": [last],
        "logprobs": 1,
        "return_tokens_as_token_ids": True,
    }
    if request.scored > 1:  # This turns vLLM's prefix cache off.
        body["prompt_logprobs"] = 0
    (choice,) = http.post("/v1/completions", json=body).raise_for_status().json()["choices"]
    earlier = [
        choice["prompt_logprobs"][at][str(prompt[at])]
        for at in range(len(request.tokens) - request.scored, len(prompt))
    ]
    (logprob,), (likeliest,) = (
        choice["logprobs"][key] for key in ("token_logprobs", "top_logprobs")
    )
    return scored(
        [*(each["logprob"] for each in earlier), logprob],
        [*(each["rank"] == 1 for each in earlier), logprob >= max(likeliest.values())],
    )
