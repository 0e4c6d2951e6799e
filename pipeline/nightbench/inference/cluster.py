"""The Dask cluster: one started on loopback for the stage, or one that already runs."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from nightbench.errors import InputError, ModelError, NightbenchError, describe
from nightbench.inference.models import Model, devices, libraries
from nightbench.inference.sharding import Shard
from nightbench.store import Store

WAIT_SECONDS = 30


@dataclass(frozen=True)
class Cluster:
    """Where inference runs. It does not affect results, so a resumed run may use another."""

    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.workers and self.scheduler:
            raise InputError("--workers starts a cluster and --scheduler joins one. Give only one.")

    def environment(self) -> tuple[list[str], str]:
        """The workers' kinds of device and library versions."""
        if not self.scheduler:
            return _environment()
        with self.connect() as client:
            found: tuple[list[str], str] = client.submit(_environment, pure=False).result()
            return found

    @contextmanager
    def connect(self) -> Iterator[Any]:
        from distributed import Client, LocalCluster

        if self.scheduler:
            with _join(self.scheduler) as client:
                yield client
            return
        with (
            LocalCluster(
                n_workers=self.workers or 1,
                threads_per_worker=1,
                memory_limit=0,  # Dask would count a model as a leak and restart its worker.
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                silence_logs=logging.CRITICAL,
            ) as cluster,
            Client(cluster) as client,
        ):
            yield client


def run_shards(
    client: Any, store: Store, model: Model, shards: Sequence[Shard]
) -> Iterator[tuple[Shard, int]]:
    """Each shard as it ends, with the tokens computed. Raises ModelError at the first to fail."""
    from distributed import KilledWorker, as_completed

    from nightbench.inference.worker import run_shard

    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    neighbours = dict(Counter(worker["host"] for worker in workers))
    futures = {
        # The largest first, so that no worker is left with a long one at the end.
        client.submit(
            run_shard, store, model, shard, neighbours, pure=False, priority=shard.tokens
        ): shard
        for shard in shards
    }
    try:
        for future in as_completed(futures):
            yield futures[future], future.result()
    except KilledWorker:
        raise ModelError(
            "Its workers died, most likely for lack of memory. Use fewer workers or a narrower "
            "`dtype`, then repeat the run id."
        ) from None
    finally:
        client.cancel(list(futures))


def _environment() -> tuple[list[str], str]:
    return devices(), libraries()


@contextmanager
def _join(address: str) -> Iterator[Any]:
    from distributed import Client

    try:
        client = Client(address, timeout=WAIT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{address}: no Dask scheduler answers ({describe(error)}). Check --scheduler."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError:
            raise NightbenchError(f"{address} has no workers. Start `dask worker`.") from None
        yield client
