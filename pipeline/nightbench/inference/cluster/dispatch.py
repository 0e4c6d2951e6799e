"""Handing shards to the workers, one model at a time, for as long as the budget lasts."""

import time
import uuid
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
from distributed import KilledWorker

from nightbench.errors import LastingModelError, ModelError
from nightbench.inference.backends.server import ServerState
from nightbench.inference.budget import EXHAUSTED, Usage
from nightbench.inference.cluster.fleet import GPU, Fleet
from nightbench.inference.cluster.progress import Advance
from nightbench.inference.cluster.recorder import Done, Provenance, Recorder
from nightbench.inference.cluster.sharding import PIECES, Bundle, Shard, bundles_for, dealt
from nightbench.inference.cluster.worker import Job, Report, run_bundle, run_probe
from nightbench.inference.engine.requests import Response
from nightbench.inference.models.model import Model, devices
from nightbench.inference.responses import read_responses
from nightbench.messages import say
from nightbench.store import Store
from nightbench.suite.suite import Budget

DEATHS_TO_BLAME, MOST_BLAMED_IN_A_ROW = 2, 20
KILLER = "This request killed its worker each time it ran, most likely for lack of memory."
WORKERS_DIED = (
    "Its workers died, most likely for lack of memory. Use fewer workers or a narrower `dtype`, "
    "then repeat the run id."
)


@dataclass
class _Task:
    bundle: Bundle
    results_before: int
    counted: Done = field(default_factory=Done)


class Dispatcher:
    def __init__(self, client: Any, store: Store, budget: Budget | None) -> None:
        self.client = client
        self.store = store
        self.budget = budget
        self.used = Usage()
        self.started = time.monotonic()
        self.server_states: dict[tuple[str, str], ServerState] = {}
        self.topic = f"nightbench-{uuid.uuid4()}"
        self.heard: dict[str, Done] = {}  # The latest from each bundle, by its name.
        client.subscribe_topic(self.topic, self._hear)

    def run(self, model: Model, shards: Sequence[Shard]) -> Iterator[Advance]:
        """Yields as responses are stored. Raises ModelError if the model cannot go on."""
        fleet = self._fleet(model)
        workers = 1 if model.served else max(1, len(fleet.hosts))
        waiting = deque(bundles_for(model, shards, workers, bool(self.budget)))
        running: dict[Any, _Task] = {}
        results = 0
        blamed = 0  # Requests in a row that killed their workers.
        # The earlier of two models goes first, or a shared worker would load them by turns.
        priority = -int(time.time() * 1000)
        self.heard.clear()
        try:
            while True:
                while waiting and len(running) < self._room(model, fleet):
                    job = self._job(model, fleet)
                    bundle = waiting.popleft()
                    if model.served:
                        job = replace(job, cache_files=bundle.cache_files(self.store))
                    future = fleet.submit(run_bundle, job, bundle, self.so_far(), priority=priority)
                    running[future] = _Task(bundle, results)
                if not running:
                    break
                future = fleet.next_ended()
                for each in running.values():
                    yield from self._count(each, self.heard.get(each.bundle.name, Done()))
                if not future:
                    continue
                task = running.pop(future)
                try:
                    report = future.result()
                except KilledWorker:
                    # If others have ended since, the model loads, and it only stood in the queue.
                    if results == task.results_before:
                        raise ModelError(WORKERS_DIED) from None
                    waiting.appendleft(task.bundle)
                    continue
                results += 1
                if report is not None:
                    blamed = 0
                    yield from self._count(task, report.done)
                    self._take_report(model, report)
                    continue
                retries = self._after_death(model, task.bundle)
                waiting.extendleft(retries)
                answered = task.bundle.size - sum(each.size for each in retries)
                yield from self._count(task, replace(task.counted, requests=answered))
                if not retries:
                    blamed += 1
                    if blamed >= MOST_BLAMED_IN_A_ROW:
                        raise ModelError(WORKERS_DIED)
        finally:
            for future in running:
                future.release()
        if waiting:
            raise LastingModelError(EXHAUSTED)

    def probe(self, model: Model) -> None:
        fleet = self._fleet(model)
        fleet.call(run_probe, self._job(model, fleet))

    def _hear(self, event: tuple[float, Sequence[Any]]) -> None:
        _, (name, *done) = event
        self.heard[name] = Done(*done)

    def _count(self, task: _Task, done: Done) -> Iterator[Advance]:
        """What is new in `done`, if anything."""
        before = task.counted
        if (requests := done.requests - before.requests) > 0:
            task.counted = done
            self.used += Usage(done.tokens - before.tokens, done.money - before.money)
            work = task.bundle.tokens * requests / task.bundle.size
            yield Advance(requests, work, done.tokens - before.tokens)

    def _take_report(self, model: Model, report: Report) -> None:
        if report.server_state:
            self._remember(model, report.server_state)
        if report.fatal:
            raise (LastingModelError if report.lasting else ModelError)(report.fatal)

    def _remember(self, model: Model, state: ServerState) -> None:
        """For the model's next bundle, on whichever worker. Says what is new in it."""
        known = self.server_states.get((model.name, model.fingerprint), ServerState())
        for subject, sentence in state.adaptations.sentences().items():
            if subject not in known.adaptations.sentences():
                say(f"warning: {model.name}: the server refused a request, so {sentence}")
        self.server_states[model.name, model.fingerprint] = state

    def _after_death(self, model: Model, bundle: Bundle) -> list[Bundle]:
        """Ever smaller pieces, until one request is to blame and is recorded as failed."""
        shards = self._unanswered(bundle)
        if not shards:
            return []
        size = sum(shard.size for shard in shards)
        say(f"warning: {model.name}: a worker died on a shard of {size:,} requests")
        if len(shards) > 1:
            return dealt(shards, PIECES)
        (shard,) = shards
        if shard.size > 1:
            return [Bundle([piece]) for piece in shard.pieces(self.store)]
        # Deaths beside other requests are not held against it.
        deaths = shard.deaths + 1 if bundle.size == 1 else 0
        if deaths < DEATHS_TO_BLAME:
            return [Bundle([replace(shard, deaths=deaths)])]
        recorder = Recorder(self.store, Bundle(shards), tell=lambda _: None)
        recorder.record([(recorder.requests[0], Response(error=KILLER))], Usage, Provenance)
        return []

    def _unanswered(self, bundle: Bundle) -> list[Shard]:
        shards = bundle.shards
        keys = pl.concat(self.store.read_frame(shard.requests, ["key"])["key"] for shard in shards)
        answered = {
            folders: read_responses(self.store, folders, keys, ["key"])["key"]
            for folders in {(shard.cache, shard.failures) for shard in shards}
        }
        left = (each.unanswered(self.store, answered[each.cache, each.failures]) for each in shards)
        return [shard for shard in left if shard]

    def _fleet(self, model: Model) -> Fleet:
        if model.device == "cpu":
            return Fleet.preferring_cpus(self.client)
        if model.device != "cuda":
            return Fleet(self.client)
        fleet = Fleet.preferring_gpus(self.client)
        usable = fleet.resources or "cuda" in fleet.call(devices)  # They need not declare them.
        return fleet if usable else Fleet(self.client, GPU)

    def _room(self, model: Model, fleet: Fleet) -> int:
        """Two for each worker, so that none waits. A budget is only checked as one is submitted."""
        if self.so_far().exhausts(self.budget):
            return 0
        if model.served:  # So that its limits hold over all workers.
            return 1
        return max(1, len(fleet.hosts)) * (1 if self.budget else 2)

    def _job(self, model: Model, fleet: Fleet) -> Job:
        state = self.server_states.get((model.name, model.fingerprint))
        return Job(self.store, model, self.budget, Counter(fleet.hosts), self.topic, state)

    def so_far(self) -> Usage:
        return self.used + Usage(seconds=time.monotonic() - self.started)
