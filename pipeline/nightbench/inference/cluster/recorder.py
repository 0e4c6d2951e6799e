"""Storing a bundle's responses as they come, so that a death loses only what is in progress."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import polars as pl

from nightbench.inference.budget import Usage
from nightbench.inference.cluster.sharding import Bundle, Shard, file_name
from nightbench.inference.engine.requests import Answered, Request, Response
from nightbench.inference.responses import RESPONSE, as_requests
from nightbench.store import Store

SECONDS_BETWEEN_SAVES = 30  # And whenever a shard is complete.


@dataclass(frozen=True)
class Provenance:
    """How responses were computed. These are columns of RESPONSE."""

    engine: str | None = None
    engine_note: str | None = None
    peak_memory_bytes: int | None = None


@dataclass(frozen=True)
class Done:
    """What has been stored of a bundle so far."""

    requests: int = 0
    tokens: float = 0  # Used, as a budget counts them.
    money: float = 0


@dataclass(frozen=True)
class _Unsaved:
    shard: Shard
    key: str
    response: Response


class Recorder:
    def __init__(
        self,
        store: Store,
        bundle: Bundle,
        tell: Callable[[Done], None],
        answered: Container[str] = (),
    ) -> None:
        self.store = store
        self.tell = tell
        self.places: dict[Request, tuple[Shard, str]] = {}
        for shard in bundle.shards:
            frame = store.read_frame(shard.requests)
            for request, key in zip(as_requests(frame), frame["key"], strict=True):
                if key not in answered:
                    self.places[request] = shard, key
        self.unanswered = Counter(shard.requests for shard, _ in self.places.values())
        self.unsaved: list[_Unsaved] = []
        self.done = Done()
        self.accounted_until = 0.0  # The time up to which stored responses account for the work.
        self.lock = threading.Lock()

    @property
    def requests(self) -> list[Request]:
        return list(self.places)

    def record(
        self,
        answers: Iterable[Answered],
        used: Callable[[], Usage],
        provenance: Callable[[], Provenance],
        check: Callable[[], None] = lambda: None,
    ) -> None:
        """`check` raises if the responses in hand must not be stored."""
        ended = threading.Event()

        def save() -> None:
            with self.lock:
                if self.unsaved:
                    check()
                    self._save(used(), provenance())

        def keep_saving() -> None:
            # The next response may be an hour away.
            while not ended.wait(SECONDS_BETWEEN_SAVES):
                save()

        self.accounted_until = time.perf_counter()
        with ThreadPoolExecutor(1) as pool:
            saving = pool.submit(keep_saving)
            try:
                for request, response in answers:
                    if self._add(request, response):
                        save()
                    if saving.done():
                        saving.result()
            finally:
                ended.set()
                save()

    def _add(self, request: Request, response: Response) -> bool:
        """Whether that completes its shard."""
        shard, key = self.places[request]
        with self.lock:
            self.unsaved.append(_Unsaved(shard, key, response))
        self.unanswered[shard.requests] -= 1
        return not self.unanswered[shard.requests]

    def _save(self, used: Usage, provenance: Provenance) -> None:
        unsaved, self.unsaved = self.unsaved, []
        timed = sum(each.response.seconds or 0 for each in unsaved)
        untimed = max(0.0, time.perf_counter() - self.accounted_until - timed)
        frame = _as_frame(unsaved, provenance, untimed, used.tokens - self.done.tokens)
        self.accounted_until += float(frame["seconds"].sum())
        folders = defaultdict(list)
        for row, each in enumerate(unsaved):
            # What stays out of the cache is asked for again.
            kept = each.response.cacheable and each.response.error is None
            folders[each.shard.cache if kept else each.shard.failures].append(row)
        for folder, rows in folders.items():
            self.store.write_frame(f"{folder}/{file_name(frame[rows])}", frame[rows])
        self.done = Done(self.done.requests + len(unsaved), used.tokens, used.money)
        self.tell(self.done)


def _as_frame(
    unsaved: Sequence[_Unsaved], provenance: Provenance, seconds: float, tokens: float
) -> pl.DataFrame:
    """`seconds` are shared by those that have no time of their own, and `tokens` by all."""
    rows = []
    for each in unsaved:
        row = vars(each.response) | vars(provenance) | {"key": each.key}
        if each.response.logprob is not None and not each.shard.per_token:
            row["values"] = None
        rows.append(row)
    failed = pl.col("error").is_not_null()
    sharing = ~failed | failed.all()  # A request that was never sent took no time.
    untimed = sharing & pl.col("seconds").is_null()
    return pl.DataFrame(rows, RESPONSE).with_columns(
        pl.col("seconds").fill_null(seconds * untimed / untimed.sum().clip(lower_bound=1)),
        tokens_computed=tokens * sharing / sharing.sum(),
    )
