"""A user's function in a process of its own, so that a crash or an endless loop costs one item."""

import json
import select
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nightbench.digests import sha256
from nightbench.errors import InputError
from nightbench.metrics.given import GivenMetric
from nightbench.redaction import quoted

CHILD = Path(__file__).with_name("child.py")
SECONDS_TO_LOAD, SECONDS_TO_SCORE = 300, 60


@dataclass(frozen=True)
class Answer:
    value: float | None = None
    error: str | None = None
    line: int | None = None

    def fault(self, name: str) -> str | None:
        place = f"{name}, line {self.line}," if self.line else name
        return self.error and f"{place} failed: {quoted(self.error)}."


class Function:
    def __init__(self, metric: GivenMetric) -> None:
        self.metric = metric
        self.child: subprocess.Popen[str] | None = None

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def __call__(self, item: object, reply: str) -> Answer:
        child = self.child or self._start()
        assert child.stdin
        with suppress(BrokenPipeError):
            print(json.dumps([item, reply]), file=child.stdin, flush=True)
        return self._answer(SECONDS_TO_SCORE)

    def _start(self) -> subprocess.Popen[str]:
        metric = self.metric
        file = Path(metric.file)
        if not file.is_file() or sha256(file.read_bytes()) != metric.checksum:
            raise InputError(f"{file} is not as it was planned. Restore it, or use a new run id.")
        command = [sys.executable, "-P", str(CHILD), metric.file, metric.name.rpartition(":")[2]]
        child = self.child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=file.parent
        )
        if fault := self._answer(SECONDS_TO_LOAD).fault(metric.file):
            self._stop()
            raise InputError(f"{fault} Correct the file, or `metrics`.")
        return child

    def _answer(self, seconds: int) -> Answer:
        assert self.child
        assert self.child.stdout
        is_ready, _, _ = select.select([self.child.stdout], [], [], seconds)
        if is_ready and (line := self.child.stdout.readline()):
            return Answer(**json.loads(line))
        self._stop()
        return Answer(error="its process died" if is_ready else f"it took over {seconds} seconds")

    def _stop(self) -> None:
        if self.child:
            with suppress(BrokenPipeError), self.child:
                self.child.kill()
        self.child = None
