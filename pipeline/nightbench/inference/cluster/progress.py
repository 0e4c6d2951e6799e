"""Progress of inference: a bar in a terminal, a line for each step in a log."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from rich.progress import BarColumn, Progress, TextColumn

from nightbench.inference.cluster.sharding import Shard
from nightbench.messages import console, say


@dataclass(frozen=True)
class Advance:
    requests: int
    work: float  # Their part of the shards' estimates.
    tokens: float  # That they really took.


class InferenceProgress:
    def __init__(self, bar: Progress, shards: Sequence[Shard]) -> None:
        self.bar = bar
        self.requests = sum(shard.size for shard in shards)
        self.total = sum(shard.tokens for shard in shards)
        self.left: float = self.total
        self.after_model = self.total  # What will be left when the present model ends.
        self.task = bar.add_task("", status="", total=self.total)
        self.started = time.monotonic()
        self.model = ""
        self.done = 0
        self.work_done = 0.0
        self.tokens = 0.0

    def begin(self, model: str, shards: Sequence[Shard]) -> None:
        """Drops what the last model left undone."""
        self.model = model
        self.left = self.after_model
        self.after_model -= sum(shard.tokens for shard in shards)
        self._show(f"{self.done:,}/{self.requests:,} requests")

    def advance(self, advance: Advance) -> None:
        self.left -= advance.work
        self.done += advance.requests
        self.work_done += advance.work
        self.tokens += advance.tokens
        elapsed = time.monotonic() - self.started
        remaining = elapsed * self.left / max(1, self.work_done)
        status = (
            f"{self.done:,}/{self.requests:,} requests, {self.tokens / elapsed:,.0f} tokens/s, "
            f"{timedelta(seconds=round(remaining))} left"
        )
        self._show(status)
        if not console.is_terminal:
            say(f"{self.model}: {status}")

    def _show(self, status: str) -> None:
        completed = self.total - self.left
        self.bar.update(self.task, description=self.model, completed=completed, status=status)


@contextmanager
def inference_progress(shards: Sequence[Shard]) -> Iterator[InferenceProgress]:
    model = TextColumn("{task.description}", markup=False)
    status = TextColumn("{task.fields[status]}", markup=False)
    with Progress(
        model, BarColumn(), status, console=console, disable=not console.is_terminal
    ) as bar:
        yield InferenceProgress(bar, shards)
