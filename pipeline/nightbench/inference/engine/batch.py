"""Keeping a batch of sequences full: one that ends makes room for one that waits."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from torch import Tensor

from nightbench.inference.engine.advancing import Advance
from nightbench.inference.engine.attention import Step
from nightbench.inference.engine.decoding import Draft
from nightbench.inference.engine.pages import Pool, Row, Trunk
from nightbench.inference.engine.requests import Answered, pack, shared_length
from nightbench.inference.engine.sampling import extend
from nightbench.inference.engine.shared_clock import SharedClock
from nightbench.inference.engine.sizes import Sizes
from nightbench.inference.engine.trie import Trie
from nightbench.inference.engine.walking import Walker

# A trunk costs a call of its own in every layer, so it must be a page long, with this many rows.
SHARE_FOR_A_TRUNK = 1 / 4
SHARE_TO_ADMIT = 1 / 8  # Waiting for this many free rows keeps the prompts' passes large.
LARGEST_GROUP = 1024
MOST_PAGES = 65_535  # In one call of a CUDA kernel.


class Group:
    """Drafts whose prompts are read as one trie."""

    def __init__(self, drafts: Sequence[Draft], sizes: Sizes, has_trunk: bool) -> None:
        trie = Trie.of([draft.sequence() for draft in drafts], [1] * len(drafts), own_tip=True)
        self.walker = Walker(trie, sizes)
        self.trunk = Trunk(self.walker.paths, trie.trunk) if has_trunk and trie.trunk else None
        self.waiting = deque((int(trie.tails[index][0]), drafts[index]) for index in trie.order)


class Batch:
    def __init__(
        self,
        forward: Callable[[Step], Tensor],
        drafts: Sequence[Draft],
        sizes: Sizes,
        bytes_per_token: int,
    ) -> None:
        self.forward = forward
        self.sizes = sizes
        self.pool = Pool(_capacity(drafts, sizes, bytes_per_token), sizes.page)
        self.later = _groups(drafts, sizes)
        self.groups: deque[Group] = deque()
        self.rows: list[Row] = []
        self.clock = SharedClock()
        self.crowded = False  # Whether a row has been put back since one last ended.

    def run(self) -> Iterator[Answered]:
        """Each reply as it ends."""
        while self._next_group() or self.rows:
            if joining := self._joining():
                self._admit(self.groups[0], joining)
            else:
                self._advance()
            ended = [row for row in self.rows if row.draft.response]
            if ended:
                self.rows = [row for row in self.rows if not row.draft.response]
                self.crowded = False
            for row in ended:
                self.pool.release(row)
                request, response = row.draft.answered()
                yield request, replace(response, seconds=self.clock.stop(row.draft))

    def _next_group(self) -> Group | None:
        while self.groups and not self.groups[0].waiting:
            self.groups.popleft()
        if not self.groups and (group := next(self.later, None)):
            self.groups.append(group)
        return self.groups[0] if self.groups else None

    def _joining(self) -> dict[int, Row]:
        """New rows, by the node at which each prompt ends."""
        free = self.sizes.rows - len(self.rows)
        if not self.groups or free < SHARE_TO_ADMIT * self.sizes.rows:
            return {}
        if self.crowded and self.rows:
            return {}
        group = self.groups[0]
        joining: dict[int, Row] = {}
        spare = self.pool.spare - len(self.rows)  # Each row may soon need another page.
        while group.waiting and len(joining) < free:
            node, draft = group.waiting[0]
            row = Row(draft, self.pool, group.trunk)
            if draft.room > 1:
                spare -= row.pages_lacking + 1
            if spare < 0 and (self.rows or joining):
                break
            joining[node] = row
            group.waiting.popleft()
        return joining

    def _admit(self, group: Group, joining: dict[int, Row]) -> None:
        """Reads the prompts, and writes a first token for each."""
        for row in joining.values():
            self.clock.start(row.draft)
        going_on = {node: row for node, row in joining.items() if row.draft.room > 1}
        self.pool.grow(list(going_on.values()))
        for step in group.walker.steps(max(joining) + 1, np.array(list(joining)), going_on):
            extend([joining[node].draft for node in step.nodes.tolist()], self.forward(step))
        self.rows += joining.values()

    def _advance(self) -> None:
        while sum(row.pages_lacking for row in self.rows) > self.pool.spare:
            self._put_back(min(self.rows, key=lambda row: row.draft.depth))
        self.pool.grow(self.rows)
        self.pool.close_gaps(self.rows)
        extend([row.draft for row in self.rows], self.forward(Advance(self.pool, self.rows)))

    def _put_back(self, row: Row) -> None:
        """What it has written is kept, and read again as a prompt when there is room."""
        self.rows.remove(row)
        self.pool.release(row)
        self.groups.appendleft(Group([row.draft], self.sizes, has_trunk=False))
        self.crowded = True


def _capacity(drafts: Sequence[Draft], sizes: Sizes, bytes_per_token: int) -> int:
    """In pages: what may be spent, if that much could be used, and enough for any one row."""
    needs = [(draft.depth + draft.room) // sizes.page + 2 for draft in drafts if draft.room > 1]
    needs = sorted(needs, reverse=True)[: sizes.rows]
    allowed = min(sizes.row_bytes // (sizes.page * bytes_per_token), MOST_PAGES)
    return max([min(allowed, sum(needs)), *needs[:1]])


def _groups(drafts: Sequence[Draft], sizes: Sizes) -> Iterator[Group]:
    """Prompts with a long common prefix form groups of their own. Each is made when it is due."""
    ordered = sorted(drafts, key=lambda draft: pack(draft.request.tokens))
    shared = [shared_length(a.request.tokens, b.request.tokens) for a, b in pairwise(ordered)]
    cuts = [at for at, length in enumerate(shared, 1) if length < sizes.page]
    fewest = max(2, SHARE_FOR_A_TRUNK * min(len(ordered), sizes.rows))
    others: list[Draft] = []
    for start, stop in pairwise([0, *cuts, len(ordered)]):
        if stop - start >= fewest:
            yield from _in_groups(ordered[start:stop], sizes, has_trunk=True)
        else:
            others += ordered[start:stop]
    yield from _in_groups(others, sizes, has_trunk=False)


def _in_groups(drafts: Sequence[Draft], sizes: Sizes, has_trunk: bool) -> Iterator[Group]:
    for start in range(0, len(drafts), LARGEST_GROUP):
        yield Group(drafts[start : start + LARGEST_GROUP], sizes, has_trunk)
