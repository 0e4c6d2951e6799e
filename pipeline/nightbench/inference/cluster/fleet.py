"""The workers of a cluster, which come and go. Dask alone would wait for ever for one."""

import os
import platform
import time
from collections.abc import Callable, Mapping
from importlib.metadata import version
from queue import Empty, SimpleQueue
from typing import Any

from nightbench.digests import code_digest
from nightbench.errors import NightbenchError, describe

GPU = {"GPU": 1}
CPU = {"CPU": 1}
WAIT = "NIGHTBENCH_WORKER_WAIT_SECONDS"


def patience() -> float:
    return float(os.environ.get(WAIT, 30))


def installed() -> dict[str, str]:
    """What must be the same wherever a part of a run executes."""
    python = ".".join(platform.python_version_tuple()[:2])
    libraries = {name: version(name) for name in ("distributed", "polars", "pydantic")}
    return {"nightbench": f"source {code_digest()[:8]}", "Python": python, **libraries}


def check_versions(client: Any) -> None:
    here = installed()
    try:
        found = {"the scheduler": client.run_on_scheduler(installed)}
    except Exception as error:
        found = {"the scheduler": error}
    for place, theirs in (found | client.run(installed, on_error="return")).items():
        if isinstance(theirs, OSError):
            continue  # It has just left.
        if isinstance(theirs, BaseException):
            raise NightbenchError(
                f"{place} cannot load this nightbench ({describe(theirs, 200)}). "
                "Install the same one there, and restart it."
            )
        for name, ours in here.items():
            if theirs.get(name) != ours:
                raise NightbenchError(
                    f"Version mismatch: {place} has {name} {theirs.get(name)}, and this machine "
                    f"{ours}. Install the same everywhere, and restart the cluster."
                )


class Fleet:
    """The workers that have some resources, and the tasks given to them."""

    def __init__(self, client: Any, resources: Mapping[str, int] | None = None) -> None:
        self.client = client
        self.resources = resources
        self.ended = SimpleQueue[Any]()
        self.hosts: list[str] = []  # Of each worker.
        self.seen = self.checked = time.monotonic()
        self.refresh()

    @classmethod
    def preferring_gpus(cls, client: Any) -> "Fleet":
        with_gpus = cls(client, GPU)
        return with_gpus if with_gpus.hosts else cls(client)

    @classmethod
    def preferring_cpus(cls, client: Any) -> "Fleet":
        """Dask cannot ask for the lack of a GPU, so such workers declare a resource too."""
        declared = cls(client, CPU)
        return declared if declared.hosts else cls(client)

    def refresh(self) -> None:
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        self.hosts = [worker["host"] for worker in workers if self._suffice(worker["resources"])]
        self.checked = time.monotonic()
        if self.hosts:
            self.seen = self.checked
        elif self.checked - self.seen > patience():
            name = next(iter(self.resources or ()), None)
            kind, option = (f" with a {name}", f" --resources {name}=1") if name else ("", "")
            raise NightbenchError(
                f"{self.client.scheduler.address} has had no workers{kind} for {patience():g} "
                f"seconds. Start `dask worker{option}`, or raise {WAIT}."
            )

    def _suffice(self, offered: Mapping[str, int]) -> bool:
        wanted = self.resources or {}
        return all(offered.get(name, 0) >= amount for name, amount in wanted.items())

    def submit(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        future = self.client.submit(
            function, *arguments, pure=False, resources=self.resources, **options
        )
        future.add_done_callback(self.ended.put)
        return future

    def next_ended(self) -> Any:
        """None after a second without one."""
        if time.monotonic() - self.checked >= 1:
            self.refresh()
        try:
            return self.ended.get(timeout=1)
        except Empty:
            if self.client.status != "running":
                raise ConnectionError("the connection closed") from None
            return None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        future = self.submit(function, *arguments)
        while self.next_ended() is not future:
            pass
        return future.result()
