"""The Dask cluster: one started on loopback, or one that already runs."""

import logging
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from nightbench.errors import InputError, NightbenchError, describe
from nightbench.inference.cluster.fleet import GPU, Fleet, check_versions, patience
from nightbench.inference.models.model import Model, devices, libraries

T = TypeVar("T")

# Dask's own timers would keep interrupting the model's threads, which wait for each other.
QUIET = {
    "distributed.admin.tick.interval": "2s",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.system-monitor.interval": "30s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.worker.profile.enabled": False,
    "distributed.worker.memory.monitor-interval": "30s",
    "distributed.scheduler.active-memory-manager.start": False,
}


class NoSchedulerError(InputError):
    """The address may be wrong, or the scheduler may be restarting."""

    lasting = False


@dataclass(frozen=True)
class Cluster:
    """Where inference runs. It does not affect results, so a resumed run may use another."""

    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.workers and self.scheduler:
            raise InputError("--workers starts a cluster and --scheduler joins one. Give only one.")

    def environment(self, device: str = "auto") -> tuple[list[str], str]:
        """The kinds of device and library versions of the workers that would use `device`."""
        if self.scheduler and device == "cpu":
            with self.connect() as client:
                answers = client.run(_has_gpu_and_libraries, on_error="ignore")
            if answers:
                # Those without a GPU sort first, so adding one changes no fingerprint.
                _, versions = min(answers.values())
                return ["cpu"], versions
        return self.call(_environment)

    def call(self, function: Callable[..., T], *arguments: object, on_cpu: bool = False) -> T:
        """Where the workers will run, which for a local cluster is here."""
        if not self.scheduler:
            return function(*arguments)
        with self.connect() as client:
            fleet = Fleet.preferring_cpus(client) if on_cpu else Fleet.preferring_gpus(client)
            found: T = fleet.call(function, *arguments)
            return found

    @contextmanager
    def connect(self, models: Sequence[Model] = ()) -> Iterator[Any]:
        if self.scheduler:
            connection = _join(self.scheduler)
        else:
            needs = [model.gpus for model in models if model.device == "cuda"]
            gpus = _gpus() if needs else []
            connection = local_client(worker_settings(self.workers, gpus, max(needs, default=1)))
        with connection as client:
            yield client


def worker_settings(workers: int | None, gpus: Sequence[str], need: int) -> list[dict[str, str]]:
    """Each local worker's environment. By default there are as many as can each `need` GPUs."""
    most = max(1, len(gpus) // need)
    count = workers or most
    if not gpus:
        return [{} for _ in range(count)]
    if count > most and need > 1:
        raise InputError(f"A model needs {need} of the {len(gpus)} GPUs. Use --workers {most}.")
    if not workers:
        gpus = gpus[: count * need]
    shares = (gpus[at % len(gpus) :: count] for at in range(count))
    return [{"CUDA_VISIBLE_DEVICES": ",".join(share)} for share in shares]


def _gpus() -> list[str]:
    import torch

    every = ",".join(map(str, range(torch.cuda.device_count())))
    return os.environ.get("CUDA_VISIBLE_DEVICES", every).split(",")


def _environment() -> tuple[list[str], str]:
    return devices(), libraries()


def _has_gpu_and_libraries(dask_worker: Any) -> tuple[bool, str]:
    return GPU.keys() <= dask_worker.state.total_resources.keys(), libraries()


@contextmanager
def local_client(environments: Sequence[dict[str, str]]) -> Iterator[Any]:
    """Starts a worker with each environment."""
    import dask
    from distributed import Client, Nanny, Scheduler, SpecCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
    # With a memory limit, Dask would count a model as a leak and restart its worker.
    options = {**loopback, "nthreads": 1, "memory_limit": 0, "silence_logs": logging.CRITICAL}
    nannies = {
        at: {"cls": Nanny, "options": {**options, "env": settings}}
        for at, settings in enumerate(environments)
    }
    scheduler = {"cls": Scheduler, "options": loopback}
    with (
        dask.config.set(QUIET),
        SpecCluster(nannies, scheduler, silence_logs=logging.CRITICAL) as cluster,
        Client(cluster) as client,
    ):
        client.run(_ignore_interrupts)
        yield client


def _ignore_interrupts() -> None:
    """Ctrl-C reaches the workers too, and each would print a traceback. The command ends them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def _join(address: str) -> Iterator[Any]:
    """A tls:// address takes its certificates from Dask's own configuration."""
    from distributed import Client
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # The errors below say it.
    try:
        client = Client(address, timeout=patience(), set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise NoSchedulerError(
            f"{address}: no Dask scheduler answers ({describe(error)}). "
            "Check --scheduler, and for TLS the DASK_DISTRIBUTED__COMM__TLS__ variables."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=patience())
        except TimeoutError:
            raise NightbenchError(f"{address} has no workers. Start `dask worker`.") from None
        check_versions(client)
        try:
            yield client
        except (CancelledError, ClosedClientError, CommClosedError, ConnectionError):
            raise NightbenchError(
                f"{address}: the scheduler went away, or cancelled the work. "
                "Repeat the run id when it is back; finished shards are kept."
            ) from None
