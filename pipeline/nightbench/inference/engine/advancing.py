"""Feeding one token to each sequence being written.

Each page is attended by itself, where it lies, and so is each trunk. A row's result is the weighted
sum of its parts. So a short row is never padded to a long one, and no key is copied.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from nightbench.inference.engine.kernels import (
    Layer,
    Part,
    additive_mask,
    attention,
    on_device,
    shared_attention,
)
from nightbench.inference.engine.pages import Pool, Row, Trunk
from nightbench.inference.engine.trie import Nodes


@dataclass(frozen=True)
class _Plan:
    """The same for all layers with one window, shape and device."""

    owners: Tensor  # Each page's row.
    newest_page: Tensor  # Each row's.
    newest_offset: Tensor
    page_mask: Tensor
    trunk_masks: list[Tensor | None]
    parts: Tensor  # For each row and head, where its parts are among all.
    unseen: Tensor  # Minus infinity where that is padding, or lies outside the window.


class Advance:
    def __init__(self, pool: Pool, rows: Sequence[Row]) -> None:
        self.pool = pool
        self.rows = rows
        self.tokens = np.array([row.draft.tokens[-1] for row in rows])
        self.depths = np.array([row.draft.depth for row in rows])
        self.wanted: Nodes = np.arange(len(rows))
        self.trunks: list[tuple[Trunk, slice]] = []  # Each with its consecutive rows.
        start = 0
        for trunk, sharing in groupby(row.trunk for row in rows):
            stop = start + len(list(sharing))
            if trunk:
                self.trunks.append((trunk, slice(start, stop)))
            start = stop
        self.plans: dict[tuple[object, ...], _Plan] = {}

    def __call__(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        kind = (layer.window, query.shape, query.device)
        if kind not in self.plans:
            self.plans[kind] = self._plan(layer.window, query)
        plan = self.plans[kind]
        keys, values = (pages[: self.pool.top] for pages in self.pool.of(layer, key, value))
        keys[plan.newest_page, :, plan.newest_offset] = key.transpose(0, 1)
        values[plan.newest_page, :, plan.newest_offset] = value.transpose(0, 1)
        by_page = query.permute(2, 0, 1, 3).index_select(0, plan.owners)
        outputs, log_weights = attention(layer, by_page, keys, values, plan.page_mask)
        if self.trunks:
            parts = self._attend_trunks(layer, query, plan)
            outputs = torch.cat([outputs, *(part.output.permute(2, 0, 1, 3) for part in parts)])
            weights = (part.log_weight.permute(2, 0, 1) for part in parts)
            log_weights = torch.cat([log_weights, *weights])
        shares = log_weights.take(plan.parts).add_(plan.unseen).softmax(-1).to(outputs.dtype)
        # Not index_add, whose sums on a GPU differ from run to run.
        table = outputs.flatten(0, 2)
        result = embedding_bag(plan.parts, table, per_sample_weights=shares, mode="sum")
        return result.view(len(self.rows), *query.shape[:2], -1).permute(1, 2, 0, 3)

    def _attend_trunks(self, layer: Layer, query: Tensor, plan: _Plan) -> list[Part]:
        parts = []
        for (trunk, rows), mask in zip(self.trunks, plan.trunk_masks, strict=True):
            keys, values = (path[:, : trunk.length] for path in trunk.paths[layer.module])
            if mask is None:
                parts.append(shared_attention(layer, query[:, :, rows], keys, values))
            else:
                parts.append(
                    attention(layer, query[:, :, rows], keys[:, None], values[:, None], mask)
                )
        return parts

    def _plan(self, window: int | None, query: Tensor) -> _Plan:
        length = self.pool.page_length
        reach = window or int(self.depths.max()) + 1
        own_lengths = np.array([row.own_length for row in self.rows])
        counts = np.array([len(row.pages) for row in self.rows])
        pages = np.fromiter(chain.from_iterable(row.pages for row in self.rows), np.int64)
        row_of = np.repeat(self.wanted, counts)
        ends = counts.cumsum()
        rank = np.arange(len(pages)) - (ends - counts)[row_of]  # Of each page in its row.
        newest = own_lengths[row_of] - 1 - rank * length  # As an offset from the page's start.
        seen = newest - (length - 1) < reach

        # A page that is free, or out of the window, is attended as any other and then left out.
        by_page = np.zeros((2, self.pool.top), np.int64)
        by_page[:, pages[seen]] = row_of[seen], newest[seen]
        owners, newest_in_page = on_device(by_page, query.device)
        behind = newest_in_page[:, None] - torch.arange(length, device=query.device)
        page_mask = additive_mask((behind >= 0) & (behind < reach), query.dtype)[:, None, None]

        parts = np.full((len(self.rows), counts.max() + bool(self.trunks)), -1)
        parts[row_of[seen], rank[seen]] = pages[seen]
        first = self.pool.top
        for _, rows in self.trunks:
            numbers = first + np.arange(rows.stop - rows.start)
            parts[rows, -1] = np.where(own_lengths[rows] < reach, numbers, -1)
            first += len(numbers)
        places = np.stack([pages[ends - 1], (own_lengths - 1) % length])
        newest_page, newest_offset = on_device(places, query.device)
        trunk_masks = [self._trunk_mask(*each, reach, query) for each in self.trunks]
        for_heads = _for_each_head(on_device(parts, query.device), newest_page, query)
        return _Plan(owners, newest_page, newest_offset, page_mask, trunk_masks, *for_heads)

    def _trunk_mask(self, trunk: Trunk, rows: slice, reach: int, like: Tensor) -> Tensor | None:
        if self.depths[rows].max() < reach:
            return None
        oldest = np.minimum(self.depths[rows] - reach + 1, trunk.length - 1)
        positions = torch.arange(trunk.length, device=like.device)
        return additive_mask(positions >= on_device(oldest, like.device)[:, None], like.dtype)


def _for_each_head(parts: Tensor, own_page: Tensor, query: Tensor) -> tuple[Tensor, Tensor]:
    """Padding, which is -1, points to a page of the row's own, so another's NaN cannot reach it."""
    heads = query.shape[0] * query.shape[1]
    padding = parts < 0
    first = torch.where(padding, own_page[:, None], parts) * heads
    numbers = first[:, None] + torch.arange(heads, device=query.device)[:, None]
    unseen = torch.where(padding, -torch.inf, 0.0).repeat_interleave(heads, dim=0)
    return numbers.flatten(0, 1), unseen
