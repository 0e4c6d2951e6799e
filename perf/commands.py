"""The time and memory that a whole command takes."""

import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Command:
    seconds: float
    peak_bytes: int  # Of the command and all its child processes together.


def measure(command, log, **options):
    with log.open("w") as file:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=file, stderr=file, **options)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                # Pages of shared libraries count once, which summing RSS would not do.
                sizes = [each.memory_info() for each in family]
                peak = max(
                    peak, sum(s.rss - s.shared for s in sizes) + max(s.shared for s in sizes)
                )
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.2)
    if process.returncode:
        raise SystemExit(f"{command[0]} failed:\n{log.read_text()[-3000:]}")
    return Command(time.perf_counter() - started, peak)
