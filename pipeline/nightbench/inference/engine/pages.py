"""Keys and values of the sequences being written, in pages that are taken as the sequences grow."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor
from torch.nn import Module

from nightbench.inference.engine.decoding import Draft
from nightbench.inference.engine.kernels import Layer, on_device
from nightbench.inference.engine.trie import Nodes

# Every page below the top is attended, so gaps are closed once they are this share of them.
MOST_GAPS = 1 / 16


@dataclass(frozen=True, eq=False)
class Trunk:
    """A prefix that many rows share. It is kept once, and read once for all of them."""

    paths: Mapping[Module, list[Tensor]]
    length: int


@dataclass(eq=False)
class Row:
    draft: Draft
    pool: "Pool"
    trunk: Trunk | None = None
    pages: list[int] = field(default_factory=list)

    @property
    def trunk_length(self) -> int:
        return self.trunk.length if self.trunk else 0

    @property
    def own_length(self) -> int:
        """With the newest token, which the next pass reads."""
        return self.draft.depth + 1 - self.trunk_length

    @property
    def pages_lacking(self) -> int:
        return -(-self.own_length // self.pool.page_length) - len(self.pages)

    def places(self, count: int) -> tuple[Nodes, Nodes]:
        """The page and the offset of each of its first tokens."""
        index, offset = np.divmod(np.arange(count), self.pool.page_length)
        return np.array(self.pages)[index], offset


class Pool:
    def __init__(self, capacity: int, page_length: int) -> None:
        self.capacity = capacity
        self.page_length = page_length
        self.top = 0  # No page from here on is in use.
        self.gaps: list[int] = []  # A heap of the free pages below it.
        self.layers: dict[Module, list[Tensor]] = {}  # (pages, kv heads, page length, width)

    @property
    def spare(self) -> int:
        return self.capacity - self.top + len(self.gaps)

    def of(self, layer: Layer, *like: Tensor) -> list[Tensor]:
        if layer.module not in self.layers:
            # On a CPU, memory that is never written takes none.
            self.layers[layer.module] = [
                new.new_empty(self.capacity, len(new), self.page_length, new.shape[-1])
                for new in like
            ]
            for pages in self.layers[layer.module]:
                pages[: self.top] = 0
        return self.layers[layer.module]

    def grow(self, rows: Sequence[Row]) -> None:
        """Gives each row the pages that it lacks."""
        taken = []
        for row in rows:
            for _ in range(row.pages_lacking):
                row.pages.append(self._take())
                taken.append(row.pages[-1])
        # A masked slot is still multiplied, and 0 times NaN is NaN.
        for pages, indices in self._each_tensor(np.array(taken)):
            pages.index_fill_(0, indices, 0)

    def release(self, row: Row) -> None:
        while row.pages:
            heapq.heappush(self.gaps, row.pages.pop())

    def close_gaps(self, rows: Sequence[Row]) -> None:
        """`rows` are all that hold pages."""
        if len(self.gaps) <= MOST_GAPS * self.top:
            return
        self.top -= len(self.gaps)
        moves = []
        for row in rows:
            for index, page in enumerate(row.pages):
                if page >= self.top:
                    row.pages[index] = heapq.heappop(self.gaps)
                    moves.append((page, row.pages[index]))
        self.gaps.clear()
        for pages, (sources, targets) in self._each_tensor(np.array(moves).T.copy()):
            pages.index_copy_(0, targets, pages.index_select(0, sources))

    def _take(self) -> int:
        if self.gaps:
            return heapq.heappop(self.gaps)
        self.top += 1
        return self.top - 1

    def _each_tensor(self, indices: Nodes) -> list[tuple[Tensor, Tensor]]:
        """Each with the indices on its own device; none if there are no indices."""
        if not indices.size:
            return []
        tensors = [pages for pair in self.layers.values() for pages in pair]
        copies = {device: on_device(indices, device) for device in {it.device for it in tensors}}
        return [(pages, copies[pages.device]) for pages in tensors]
