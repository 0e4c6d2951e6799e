"""Requests and responses as tables. A response is found by its model and its request's key."""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

import polars as pl

from nightbench.digests import named, named_if_set, sha256
from nightbench.inference.engine.requests import Request, pack, unpack
from nightbench.messages import say
from nightbench.store import Store

REQUEST = pl.Schema(
    {
        "key": pl.String(),
        "tokens": pl.Binary(),
        "scored": pl.Int64(),
        "max_tokens": pl.Int64(),
        "stop": pl.List(pl.String),
        "temperature": pl.Float64(),
        "seed": pl.Int64(),
        "reasoning_tags": pl.List(pl.String),
        "prompt": pl.String(),
        "continuation": pl.String(),
        "top_p": pl.Float64(),
        "answer_tokens": pl.Int64(),
    }
)
RESPONSE = pl.Schema(
    {
        "key": pl.String(),
        "logprob": pl.Float64(),
        "length": pl.Int64(),
        "greedy": pl.Boolean(),
        "text": pl.String(),
        "finish_reason": pl.String(),
        "reasoning": pl.String(),
        "error": pl.String(),
        "unsupported": pl.Boolean(),
        "transient": pl.Boolean(),
        "read": pl.Int64(),
        "written": pl.Int64(),
        "values": pl.List(pl.Float64),
        "truncated": pl.Boolean(),
        # How it was computed. Time and tokens are its share of those that were answered with it.
        "engine": pl.String(),
        "engine_note": pl.String(),  # For a server, what was changed to suit it, joined by "; ".
        "seconds": pl.Float64(),
        "tokens_computed": pl.Float64(),
        "peak_memory_bytes": pl.Int64(),
    }
)


class RequestRow(TypedDict):
    """A row of REQUEST."""

    key: str
    tokens: bytes
    scored: int
    max_tokens: int
    stop: list[str]
    temperature: float
    seed: int
    reasoning_tags: list[str]
    prompt: str
    continuation: str
    top_p: float | None
    answer_tokens: int


def as_row(request: Request) -> RequestRow:
    return {
        "key": _key(request),
        "tokens": pack(request.tokens),
        "scored": request.scored,
        "max_tokens": request.max_tokens,
        "stop": list(request.stop),
        "temperature": request.temperature,
        "seed": request.seed,
        "reasoning_tags": list(request.reasoning_tags),
        "prompt": request.prompt,
        "continuation": request.continuation,
        "top_p": request.top_p,
        "answer_tokens": request.answer_tokens,
    }


def _key(request: Request) -> str:
    settings = named(request, "scored", "max_tokens", "temperature", "seed")
    settings |= {"stop": [*request.stop], "reasoning_tags": [*request.reasoning_tags]}
    settings |= named_if_set(request, "top_p", "answer_tokens")
    if len(request.tokens):  # They are what the model reads, and the text is only for people.
        settings |= {"prompt": "", "continuation": ""}
    else:
        settings |= named(request, "prompt", "continuation")
    return sha256(json.dumps(settings, sort_keys=True).encode() + pack(request.tokens))[:32]


def as_requests(frame: pl.DataFrame) -> list[Request]:
    rows = frame.select(REQUEST.names()).drop("key").iter_rows(named=True)
    return [Request(unpack(row.pop("tokens")), **row) for row in rows]


def read_responses(
    store: Store, folders: Iterable[str], keys: pl.Series, columns: list[str] | None = None
) -> pl.DataFrame:
    """One row for each of `keys` that the folders hold."""
    held = read_files(store, [path for each in folders for path in store.files(each)], columns)
    found = held.join(keys.to_frame("key"), on="key", how="semi", maintain_order="left")
    return found.unique("key", keep="first")


def read_files(store: Store, paths: Iterable[str], columns: list[str] | None) -> pl.DataFrame:
    def read(path: str) -> pl.DataFrame | None:
        frame = store.cached_frame(path, columns)
        if frame is None:
            say(f"warning: {path} was damaged or has gone; its requests count as unanswered")
        return frame

    with ThreadPoolExecutor(8) as pool:
        frames = [frame for frame in pool.map(read, paths) if frame is not None]
    nothing = RESPONSE.to_frame().select(columns or RESPONSE.names())
    # Responses were paid for, so they outlive a new column, which is null in them.
    return pl.concat([nothing, *frames], how="diagonal")
