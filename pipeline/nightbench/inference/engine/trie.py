"""A prefix trie of token sequences, laid out depth first. No tensors here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nightbench.inference.engine.requests import Tokens, pack, shared_length

Nodes = NDArray[np.integer]


@dataclass(frozen=True)
class Trie:
    """Node j is an ancestor of node i, or i itself, exactly when j <= i < end[j]."""

    token: Tokens
    depth: Nodes
    end: Nodes
    order: list[int]  # The sequences, in the order that their nodes were laid out.
    tails: list[Nodes]  # For each sequence, its last few nodes.
    trunk: int  # Leading nodes that are on every sequence's path.

    @classmethod
    def of(cls, sequences: Sequence[Tokens], tails: Sequence[int], own_tip: bool = False) -> "Trie":
        """With `own_tip`, even equal sequences each end in a node of their own."""
        order = sorted(range(len(sequences)), key=lambda index: pack(sequences[index]))
        token, depth, end = np.empty((3, sum(map(len, sequences))), np.int64)
        path: Nodes = np.empty(0, np.int64)
        kept = [path] * len(sequences)
        tip = 1 if own_tip else 0  # Tokens at the end of a sequence that it shares with none.
        size = 0
        trunk = min(map(len, sequences)) - tip
        for index in order:
            sequence = sequences[index]
            shared = min(shared_length(token[path], sequence), len(sequence) - tip)
            if size:
                trunk = min(trunk, shared)
            end[path[shared:]] = size
            new = np.arange(size, size + len(sequence) - shared)
            token[new] = sequence[shared:]
            depth[new] = np.arange(shared, len(sequence))
            path = np.concatenate([path[:shared], new])
            size = size + len(new)
            kept[index] = path[-tails[index] :].copy()
        end[path] = size
        return cls(token[:size], depth[:size], end[:size], order, kept, trunk)

    def __len__(self) -> int:
        return len(self.token)

    def blocks(self, span: range, size: int) -> list["Block"]:
        """A long run without branches is cut off from its neighbours, as it needs no mask."""
        rises = np.diff(self.depth[span.start : span.stop])
        branches = [span.start, *(span.start + 1 + np.flatnonzero(rises != 1)).tolist(), span.stop]
        cuts = {span.start, span.stop}
        for start, stop in pairwise(branches):
            if stop - start >= size / 2:
                cuts |= {start, stop}
        blocks = []
        ancestors = np.flatnonzero(self.end[: span.start] > span.start)
        for first, last in pairwise(sorted(cuts)):
            for start in range(first, last, size):
                stop = min(start + size, last)
                slots = np.concatenate([ancestors, np.arange(start, stop)])
                blocks.append(Block(self, start, stop, slots))
                ancestors = slots[self.end[slots] > stop]
        return blocks


@dataclass(frozen=True)
class Block:
    """Consecutive nodes. All that they can see is the path to the first, and each other."""

    trie: Trie
    start: int
    stop: int
    slots: Nodes  # The node that each slot of the cache holds while the block is attended.

    def __len__(self) -> int:
        return self.stop - self.start

    @cached_property
    def shallowest(self) -> int:
        """The least depth of its nodes, which is also the number of ancestors that all share."""
        return int(self.trie.depth[self.start : self.stop].min())

    @cached_property
    def deepest(self) -> int:
        return int(self.trie.depth[self.start : self.stop].max())

    @cached_property
    def is_chain(self) -> bool:
        """Whether each node is the child of the one before."""
        return bool((np.diff(self.trie.depth[self.start : self.stop]) == 1).all())

    def path_to(self, node: int) -> Nodes:
        """The slots of `node` and its ancestors, from the root down."""
        return np.flatnonzero((self.slots <= node) & (node < self.trie.end[self.slots]))
