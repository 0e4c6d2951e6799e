"""Reading a trie depth first, with keys and values for only the path that is being walked."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from nightbench.inference.engine.kernels import (
    Layer,
    additive_mask,
    attention,
    on_device,
    shared_attention,
)
from nightbench.inference.engine.pages import Row
from nightbench.inference.engine.sizes import Sizes
from nightbench.inference.engine.trie import Block, Nodes, Trie


class Walker:
    def __init__(self, trie: Trie, sizes: Sizes) -> None:
        self.trie = trie
        self.sizes = sizes
        self.walked = 0
        self.slots = min(len(trie), int(trie.depth.max()) + sizes.block)
        # Keys and values as (kv heads, slots, width). The trunk's slots never change.
        self.paths: dict[Module, list[Tensor]] = {}

    def steps(self, stop: int, wanted: Nodes, rows: Mapping[int, Row]) -> Iterator["Walk"]:
        """Those that reach `stop`. The path to each node in `rows` is copied to that row."""
        wanted = np.unique(wanted)
        while self.walked < stop:
            span = range(self.walked, min(self.walked + self.sizes.chunk, stop))
            self.walked = span.stop
            yield Walk(self, span, wanted[(span.start <= wanted) & (wanted < span.stop)], rows)

    def path_of(self, layer: Layer, *like: Tensor) -> list[Tensor]:
        if layer.module not in self.paths:
            self.paths[layer.module] = [
                new.new_empty(len(new), self.slots, new.shape[-1]) for new in like
            ]
        return self.paths[layer.module]

    def bytes_per_token(self) -> int:
        return sum(path[:, 0].nbytes for pair in self.paths.values() for path in pair)


class Walk:
    """Feeds consecutive nodes, which attend a block at a time."""

    def __init__(self, walker: Walker, span: range, nodes: Nodes, rows: Mapping[int, Row]) -> None:
        trie = walker.trie
        self.walker = walker
        self.nodes = nodes  # Those that need logits.
        self.tokens = trie.token[span.start : span.stop]
        self.depths = trie.depth[span.start : span.stop]
        self.wanted = nodes - span.start
        blocks = trie.blocks(span, walker.sizes.block)
        self.blocks = [_BlockStep(block, rows) for block in blocks]
        self.sizes = [len(block) for block in blocks]

    def __call__(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        paths = self.walker.path_of(layer, key, value)
        parts = zip(*(each.split(self.sizes, dim=-2) for each in (query, key, value)), strict=True)
        results = [
            step(layer, paths, *part).permute(2, 0, 1, 3)
            for step, part in zip(self.blocks, parts, strict=True)
        ]
        return torch.cat(results).permute(1, 2, 0, 3)  # Laid out as the model wants it.


class _BlockStep:
    def __init__(self, block: Block, rows: Mapping[int, Row]) -> None:
        self.block = block
        self.masks: dict[tuple[int | None, torch.device], Tensor] = {}
        onward = block.path_to(block.stop)
        self.settled = int((onward == np.arange(len(onward))).sum())
        self.moving = _Indices(onward[self.settled :])
        ending = {node: row for node, row in rows.items() if block.start <= node < block.stop}
        self.export = _Export(block, ending) if ending else None

    def __call__(
        self, layer: Layer, paths: Sequence[Tensor], query: Tensor, key: Tensor, value: Tensor
    ) -> Tensor:
        used = len(self.block.slots)
        for path, new in zip(paths, (key, value), strict=True):
            path[:, used - len(self.block) : used] = new
        result = self._attend(layer, query, *(path[:, :used] for path in paths))
        if self.export:
            self.export(layer, paths)
        if count := len(self.moving.array):
            for path in paths:
                moved = path.index_select(1, self.moving.on(path.device))
                path[:, self.settled : self.settled + count] = moved
        return result

    def _attend(self, layer: Layer, query: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """What every node sees needs no mask, and nor does a block without branches."""
        block = self.block
        window = layer.window if layer.window and layer.window <= block.deepest else None
        first = max(0, block.shallowest - window + 1) if window else block.shallowest
        rest = keys[:, None, first:], values[:, None, first:]
        if block.is_chain and not window:
            near = attention(layer, query, *rest, causal=True)
        else:
            near = attention(layer, query, *rest, self._mask(first, window, query))
        if window or not first:
            return near.output
        return near.joined(shared_attention(layer, query, keys[:, :first], values[:, :first]))

    def _mask(self, first: int, window: int | None, like: Tensor) -> Tensor:
        """(nodes, slots from `first` on)."""
        if (window, like.device) not in self.masks:
            trie = self.block.trie
            slots = self.block.slots[first:]
            facts = np.stack([slots, trie.end[slots], trie.depth[slots]])
            node, end, depth = on_device(facts, like.device)
            own = slice(-len(self.block), None)
            visible = (node <= node[own, None]) & (node[own, None] < end)
            if window:
                visible &= depth[own, None] - window < depth
            self.masks[window, like.device] = additive_mask(visible, like.dtype)
        return self.masks[window, like.device]


class _Export:
    """Copies the prompts that end in a block to their rows' pages, all at once."""

    def __init__(self, block: Block, rows: Mapping[int, Row]) -> None:
        self.pages = next(iter(rows.values())).pool
        moves = []
        for node, row in rows.items():
            slots = block.path_to(node)[row.trunk_length :]
            moves.append(np.stack([slots, *row.places(len(slots))]))
        self.moves = _Indices(np.concatenate(moves, axis=1))

    def __call__(self, layer: Layer, paths: Sequence[Tensor]) -> None:
        for path, pages in zip(paths, self.pages.of(layer, *paths), strict=True):
            slots, page, offset = self.moves.on(path.device)
            pages[page, :, offset] = path.transpose(0, 1).index_select(0, slots)


class _Indices:
    """Copied once to each device that holds layers."""

    def __init__(self, array: Nodes) -> None:
        self.array = array
        self.copies: dict[torch.device, Tensor] = {}

    def on(self, device: torch.device) -> Tensor:
        if device not in self.copies:
            self.copies[device] = on_device(self.array, device)
        return self.copies[device]
