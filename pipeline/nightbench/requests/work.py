"""Requests to responses, for a model or a judge: skip what is stored, run the rest on Dask."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from nightbench.digests import digest
from nightbench.errors import ModelError, describe
from nightbench.inference.cluster.connection import Cluster
from nightbench.inference.cluster.fleet import Fleet
from nightbench.inference.cluster.progress import inference_progress
from nightbench.inference.cluster.sharding import Cut, Player, Shard, cuts_for
from nightbench.inference.models.model import Model
from nightbench.inference.responses import REQUEST, read_responses
from nightbench.messages import say
from nightbench.requests.spending import Ledger
from nightbench.run.state import Run

LOST = "Its response is not in the store. Run the {} stage again."
DIED = "A worker died on it, most likely for lack of memory. Run the score stage again."

# Takes its worker's share of a machine's cores, and returns why it could not be done, if so.
Job = Callable[[float], str | None]


@dataclass
class Work:
    """What one model has left to do."""

    model: Model
    folder: str  # For its shards, while it lasts.
    probe: bool = False
    shards: list[Shard] = field(default_factory=list)
    cached: int = 0
    error: str | None = None  # Why it stopped.
    error_is_lasting: bool = False
    failure_folders: list[str] = field(default_factory=list)
    unasked: list[str] = field(default_factory=list)  # Why, for each prompt that did not fit.

    @classmethod
    def begin(cls, run: Run, model: Model, label: str) -> "Work":
        folder = run.path(f"shards/{digest(label)}")
        _empty(run, folder)
        return cls(model, folder)

    def add(
        self,
        run: Run,
        requests: pl.DataFrame,
        cache: str,
        failures: str,
        per_token: bool = False,
        player: Player | None = None,
    ) -> None:
        _empty(run, failures)
        self.failure_folders.append(failures)
        cached, cuts = outstanding(run, self.model, requests, cache)
        self.cached += cached
        blank = Shard(self.folder, cache, failures, per_token=per_token, player=player)
        self.shards += [blank.holding(run.store, each) for each in cuts]


def outstanding(
    run: Run, model: Model, requests: pl.DataFrame, cache: str
) -> tuple[int, list[Cut]]:
    """How many distinct requests the store has answered, and the rest cut into shards."""
    distinct = requests.select(REQUEST.names()).drop_nulls("key").unique("key")
    known = read_responses(run.store, [cache], distinct["key"], ["key"])
    missing = distinct.join(known, on="key", how="anti")
    return len(known), list(cuts_for(model, missing, run.plan.suite))


def compute(run: Run, cluster: Cluster | None, works: Sequence[Work]) -> None:
    """One model's failure is left in its `error`, and the others go on."""
    if pending := [work for work in works if work.shards or work.probe]:
        _dispatch(run, cluster or run.plan.cluster, pending, Ledger(run, works[0].folder))
    for work in works:
        _empty(run, work.folder)


def on_cluster(run: Run, cluster: Cluster | None, jobs: Sequence[Job]) -> list[str | None]:
    """For work that needs no model."""
    if not jobs:
        return []
    from distributed import KilledWorker

    def fault(future: Any) -> str | None:
        try:
            reason: str | None = future.result()
        except KilledWorker:
            return DIED
        return reason or None

    with (cluster or run.plan.cluster).connect() as client:
        fleet = Fleet.preferring_cpus(client)
        share_of_cores = len(set(fleet.hosts)) / len(fleet.hosts) if fleet.hosts else 1.0
        futures = [fleet.submit(job, share_of_cores) for job in jobs]
        for _ in futures:
            while not fleet.next_ended():
                pass
        return list(map(fault, futures))


def _empty(run: Run, folder: str) -> None:
    for path in run.store.files(folder):
        run.store.delete(path)


def _dispatch(run: Run, cluster: Cluster, works: Sequence[Work], ledger: Ledger) -> None:
    from nightbench.inference.cluster.dispatch import Dispatcher  # Dask is slow to import.

    models = [work.model for work in works]
    shards = [shard for work in works for shard in work.shards]
    with cluster.connect(models) as client, inference_progress(shards) as progress:
        dispatcher = Dispatcher(client, run.store, run.plan.suite.budget)
        dispatcher.used = ledger.open()
        for work in works:
            progress.begin(work.model.name, work.shards)
            try:
                for advance in dispatcher.run(work.model, work.shards):
                    progress.advance(advance)
                    ledger.record(dispatcher.so_far())
            except ModelError as error:
                ledger.record(dispatcher.so_far())
                work.error = str(error)
                work.error_is_lasting = error.lasting
                say(f"{work.model.name} stopped: {error}")
            if work.probe and not work.error:
                try:
                    dispatcher.probe(work.model)
                except Exception as error:  # Only one metric needs it, and that one says so.
                    say(f"warning: the timing probe of {work.model.name} failed: {describe(error)}")
