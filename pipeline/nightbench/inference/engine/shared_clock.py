"""Dividing time among requests that are answered together."""

import time
from collections.abc import Hashable


class SharedClock:
    """Each moment goes in equal parts to those in progress, so the shares add up to the whole."""

    def __init__(self) -> None:
        self.reading = 0.0  # The share of one that has been in progress all along.
        self.read_at = time.perf_counter()
        self.starts: dict[Hashable, float] = {}

    def start(self, key: Hashable) -> None:
        """Does nothing for one that has already started."""
        self._advance()
        self.starts.setdefault(key, self.reading)

    def stop(self, key: Hashable) -> float:
        """Its share, in seconds."""
        self._advance()
        return self.reading - self.starts.pop(key, self.reading)

    def _advance(self) -> None:
        now = time.perf_counter()
        if self.starts:
            self.reading += (now - self.read_at) / len(self.starts)
        self.read_at = now
