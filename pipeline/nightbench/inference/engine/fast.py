"""The fast path: each distinct prefix is computed once."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from nightbench.inference.engine.attention import Step, forward, own_attention
from nightbench.inference.engine.batch import Batch
from nightbench.inference.engine.decoding import Draft, Vocabulary
from nightbench.inference.engine.requests import Answered, Request, scored
from nightbench.inference.engine.sampling import rate
from nightbench.inference.engine.sizes import Sizes
from nightbench.inference.engine.trie import Trie
from nightbench.inference.engine.walking import Walker


class TriePath:
    name = "trie"

    def __init__(self, model: Any, vocabulary: Vocabulary) -> None:
        self.model = model
        self.vocabulary = vocabulary
        self.tokens_computed = 0
        self.bytes_per_token = 1  # Learnt from the first pass.

    def score(self, requests: Sequence[Request], sizes: Sizes) -> Iterator[Answered]:
        # The last token is predicted but never read, so options that differ only there are free.
        trie = Trie.of([each.tokens[:-1] for each in requests], [each.scored for each in requests])
        nodes = np.concatenate(trie.tails)
        targets = np.concatenate([each.tokens[-each.scored :] for each in requests], dtype=np.int64)
        logprobs = np.empty(len(nodes))
        likeliest = np.empty(len(nodes), bool)
        walker = Walker(trie, sizes)
        with own_attention(self.model):
            for step in walker.steps(len(trie), nodes, rows={}):
                now = np.flatnonzero(np.isin(nodes, step.nodes))
                rows = step.nodes.searchsorted(nodes[now])
                logprobs[now], likeliest[now] = rate(self._forward(step), rows, targets[now])
        self.bytes_per_token = walker.bytes_per_token()
        cuts = np.cumsum([each.scored for each in requests])[:-1]
        parts = zip(requests, np.split(logprobs, cuts), np.split(likeliest, cuts), strict=True)
        for request, values, flags in parts:
            yield request, scored(values.tolist(), flags.tolist())

    def generate(self, requests: Sequence[Request], sizes: Sizes) -> Iterator[Answered]:
        drafts = [Draft(each, self.vocabulary) for each in requests]
        with own_attention(self.model):
            yield from Batch(self._forward, drafts, sizes, self.bytes_per_token).run()

    def _forward(self, step: Step) -> Tensor:
        self.tokens_computed += len(step.tokens)
        return forward(self.model, step)
