"""Cutting requests into shards. The cuts do not depend on the number of workers."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from nightbench.digests import digest
from nightbench.inference.budget import most_tokens
from nightbench.inference.engine.requests import Request, Response, shared_length, unpack
from nightbench.inference.models.model import Model
from nightbench.inference.responses import as_requests
from nightbench.store import Store
from nightbench.suite.models import USUAL_CONCURRENCY
from nightbench.suite.suite import Suite

# Tokens to compute in a shard: about the scoring that a dying worker loses.
SHARD_TOKENS = {"cpu": 4096, "mps": 16384, "cuda": 131072}
# A cut makes the next shard compute the shared prefix again. Past that size, a cut waits until
# that is a small part of the work, or until the shard is this many times over.
CHEAP_CUT, OVERRUN = 0.02, 4
ROUNDS_OF_CALLS = 16  # In a served model's shard.
MOST_IN_A_BUNDLE = 32  # More would leave nothing for a worker that joins later.
JUDGED_TOKENS = 32  # A typical length of what a classifier reads.
# Most generations stop well before their limit.
SHARE_OF_MAX_TOKENS = 0.25
LONG_REPLY = 1024  # For estimates. A limit above it is room that few replies take.
EPISODE_TOKENS = 512  # So few are in a shard on a CPU that a death loses minutes.
PIECES = 8  # Of a shard on which a worker died.

Complete = Callable[[Sequence[Request]], Sequence[Response]]
Player = Callable[[Model, Complete, Sequence[Request]], Sequence[Response]]


@dataclass(frozen=True)
class Cut:
    requests: pl.DataFrame
    tokens: int  # An estimate of the work.

    @property
    def writes(self) -> bool:
        return bool(self.requests["max_tokens"].gt(0).any())


@dataclass(frozen=True)
class Shard:
    """Paths in the store; only these cross the scheduler."""

    folder: str  # Its requests lie here, and its responses go to one of the next two.
    cache: str
    failures: str
    name: str = ""
    size: int = 0
    tokens: int = 0
    writes: bool = False
    deaths: int = 0  # Of workers, while on it.
    per_token: bool = False  # Whether a scored text's `values` are kept.
    player: Player | None = None  # If each request is an episode.

    def holding(self, store: Store, cut: Cut) -> "Shard":
        """A shard like this one, with other requests."""
        name, size = file_name(cut.requests), len(cut.requests)
        shard = replace(self, name=name, size=size, tokens=cut.tokens, writes=cut.writes, deaths=0)
        store.write_frame(shard.requests, cut.requests)
        return shard

    @property
    def requests(self) -> str:
        return f"{self.folder}/{self.name}"

    def unanswered(self, store: Store, answered: pl.Series) -> "Shard | None":
        """A shard of what is left of this one."""
        requests = store.read_frame(self.requests)
        left = requests.join(answered.to_frame("key"), on="key", how="anti", maintain_order="left")
        if left.is_empty():
            return None
        if len(left) == self.size:
            return self
        return self.holding(store, Cut(left, self.tokens * len(left) // self.size))

    def pieces(self, store: Store) -> list["Shard"]:
        parts = store.read_frame(self.requests).iter_slices(math.ceil(self.size / PIECES))
        cuts = (Cut(part, self.tokens * len(part) // self.size) for part in parts)
        return [self.holding(store, each) for each in cuts]


@dataclass(frozen=True)
class Bundle:
    """Shards that one task answers together, so that its batch stays full from one to the next."""

    shards: Sequence[Shard]

    @property
    def size(self) -> int:
        return sum(shard.size for shard in self.shards)

    @property
    def tokens(self) -> int:
        return sum(shard.tokens for shard in self.shards)

    @property
    def name(self) -> str:
        return digest([(shard.cache, shard.name, shard.deaths) for shard in self.shards])

    def cache_files(self, store: Store) -> frozenset[str]:
        caches = {shard.cache for shard in self.shards}
        return frozenset(path for cache in caches for path in store.files(cache))

    @property
    def started(self) -> str:
        """A worker writes this first. If Dask's next worker finds it, that one died."""
        return f"{self.shards[0].folder}/{self.name}.started"


def bundles_for(model: Model, shards: Sequence[Shard], workers: int, budget: bool) -> list[Bundle]:
    """Scoring comes first, since an engine that writes may have to take its place in memory."""

    def joins_others(shard: Shard) -> bool:
        if shard.player:
            return False
        # A local model's budget is checked between tasks.
        return model.spec.backend == "openai" if model.served else shard.writes and not budget

    # The largest first, so that no worker is left with a long one at the end.
    ordered = sorted(shards, key=lambda shard: (shard.writes, -shard.tokens))
    together = [shard for shard in ordered if joins_others(shard)]
    rounds = math.ceil(len(together) / (workers * MOST_IN_A_BUNDLE))
    alone = [Bundle([shard]) for shard in ordered if not joins_others(shard)]
    return alone + dealt(together, rounds * workers)


def dealt(shards: Sequence[Shard], count: int) -> list[Bundle]:
    return [Bundle(shards[first::count]) for first in range(min(count, len(shards)))]


def likely_tokens(request: Request) -> tuple[int, int]:
    """What a server will read and write, for estimates."""
    read, most = most_tokens(request)
    return read, min(request.answer_tokens or most, LONG_REPLY)


def tokens_allowed_for_reply(max_tokens: int) -> float:
    """In the size of a local model's shard."""
    return min(max_tokens, LONG_REPLY) * SHARE_OF_MAX_TOKENS


def file_name(rows: pl.DataFrame) -> str:
    return f"{digest(rows['key'].to_list())}.parquet"


def cuts_for(model: Model, requests: pl.DataFrame, suite: Suite) -> Iterator[Cut]:
    size = suite.shard_tokens or SHARD_TOKENS[model.device or "cpu"]
    budget = suite.budget
    if model.served or not requests["tokens"].bin.size().sum():  # For a classifier, or episodes.
        ordered = requests.sort("tokens", "prompt", "key")  # Servers cache prefixes too.
        each = EPISODE_TOKENS if model.head.kind == "generator" else JUDGED_TOKENS
        calls = model.spec.concurrency or USUAL_CONCURRENCY
        count = calls * ROUNDS_OF_CALLS if model.served else size // each
        for part in ordered.iter_slices(max(1, count)):
            yield Cut(part, sum(sum(likely_tokens(request)) for request in as_requests(part)))
        return
    # A budget is checked between shards, so a small one needs small shards.
    if budget and budget.tokens:
        size = min(size, int(budget.tokens // (2 * OVERRUN)) + 1)
    writes = pl.col("max_tokens") > 0
    for kind in (~writes, writes):
        yield from cut(requests.filter(kind), size)


def cut(requests: pl.DataFrame, size: int) -> Iterator[Cut]:
    """Sorted first, so that requests with a common prefix stay together."""
    ordered = requests.sort("tokens", "prompt", "key")
    start = 0
    work = 0.0
    previous = unpack(b"")
    for row, (packed, max_tokens) in enumerate(ordered.select("tokens", "max_tokens").iter_rows()):
        tokens = unpack(packed)
        if not max_tokens:
            tokens = tokens[:-1]  # The last token that is scored is never read.
        shared = shared_length(previous, tokens)
        if work >= size and (shared <= CHEAP_CUT * work or work >= OVERRUN * size):
            yield Cut(ordered[start:row], round(work))
            start = row
            work = 0.0
            shared = 0
        work += len(tokens) - shared + tokens_allowed_for_reply(max_tokens)
        previous = tokens
    if start < len(ordered):
        yield Cut(ordered[start:], round(work))
