"""The reference path: length-sorted padded batches, with the model's own attention and cache."""

import inspect
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig

from nightbench.inference.engine.decoding import Draft, Vocabulary
from nightbench.inference.engine.requests import (
    Answered,
    Request,
    Response,
    Tokens,
    pack,
    scored,
    unpack,
)
from nightbench.inference.engine.sampling import extend, rate
from nightbench.inference.engine.sizes import Sizes

# Generation keeps no logits for its prompts, so its batches can hold more tokens.
CHUNKS_TO_SCORE, CHUNKS_TO_GENERATE = 2, 8


class PlainPath:
    name = "plain"

    def __init__(self, model: Any, vocabulary: Vocabulary, batched: bool = True) -> None:
        self.model = model
        self.vocabulary = vocabulary
        self.batched = batched
        self.tokens_computed = 0
        self.causal = not model.config.is_encoder_decoder
        self.selective = "logits_to_keep" in inspect.signature(model.forward).parameters
        # A checkpoint may ask for penalties or beams; decoding is only what the request says.
        start = model.generation_config.decoder_start_token_id
        model.generation_config = GenerationConfig(pad_token_id=0, decoder_start_token_id=start)

    def score(self, requests: Sequence[Request], sizes: Sizes) -> Iterator[Answered]:
        return self._in_batches(self._score, requests, sizes.chunk * CHUNKS_TO_SCORE, sizes.rows)

    def generate(self, requests: Sequence[Request], sizes: Sizes) -> Iterator[Answered]:
        budget = sizes.chunk * CHUNKS_TO_GENERATE
        return self._in_batches(self._generate, requests, budget, sizes.rows)

    def _in_batches(
        self,
        run: Callable[[list[Request]], list[Response]],
        requests: Sequence[Request],
        budget: int,
        rows: int,
    ) -> Iterator[Answered]:
        for batch in _batches(requests, budget, rows if self.batched else 1):
            started = time.perf_counter()
            responses = run(batch)
            seconds = (time.perf_counter() - started) / len(batch)
            for request, response in zip(batch, responses, strict=True):
                yield request, replace(response, seconds=seconds)

    def _score(self, batch: list[Request]) -> list[Response]:
        targets = [each.tokens[-each.scored :] for each in batch]
        read = self._read_causal(batch) if self.causal else self._read_encoded(batch, targets)
        return [
            scored(*rate(logits, np.arange(len(target)), target))
            for logits, target in zip(read, targets, strict=True)
        ]

    def _read_causal(self, batch: list[Request]) -> list[Tensor]:
        # Padding on the right needs no mask: no real token looks that way.
        tokens, _ = self._padded([each.tokens[:-1] for each in batch], "right")
        width = tokens.shape[1]
        first = min(len(each.tokens) - 1 - each.scored for each in batch)
        options = {"logits_to_keep": width - first} if self.selective else {}
        logits = self.model(input_ids=tokens, use_cache=False, **options).logits
        skipped = width - logits.shape[1]
        return [
            row[: len(each.tokens) - 1 - skipped][-each.scored :]
            for row, each in zip(logits, batch, strict=True)
        ]

    def _read_encoded(self, batch: list[Request], targets: list[Tokens]) -> list[Tensor]:
        contexts = [pack(each.tokens[: -each.scored]) for each in batch]
        distinct = list(dict.fromkeys(contexts))  # An item's choices share theirs.
        tokens, mask = self._padded(list(map(unpack, distinct)), "right")
        encoded = self.model.get_encoder()(input_ids=tokens, attention_mask=mask)[0]
        rows = list(map(distinct.index, contexts))
        labels, _ = self._padded(targets, "right")
        shifted = labels.roll(1, dims=1)
        shifted[:, 0] = self.model.generation_config.decoder_start_token_id
        logits = self.model(
            encoder_outputs=(encoded[rows],),
            attention_mask=mask[rows],
            decoder_input_ids=shifted,
            use_cache=False,
        ).logits
        return [row[: each.scored] for row, each in zip(logits, batch, strict=True)]

    def _generate(self, batch: list[Request]) -> list[Response]:
        drafts = [Draft(each, self.vocabulary, continues=self.causal) for each in batch]
        side = "left" if self.causal else "right"
        tokens, mask = self._padded([each.tokens for each in batch], side)

        def choose(_: Tensor, logits: Tensor) -> Tensor:
            live = [row for row, draft in enumerate(drafts) if not draft.response]
            extend([drafts[row] for row in live], logits[live])
            forced = torch.zeros_like(logits)
            forced[range(len(drafts)), [draft.tokens[-1] for draft in drafts]] = 1
            return forced

        def finished(*_: Tensor, **__: object) -> Tensor:
            return tokens.new_tensor([bool(draft.response) for draft in drafts], dtype=torch.bool)

        self.model.generate(
            input_ids=tokens,
            attention_mask=mask,
            max_new_tokens=batch[0].max_tokens,
            logits_processor=[choose],
            stopping_criteria=[finished],
        )
        self.tokens_computed += sum(len(draft.tokens) - 1 for draft in drafts)
        return [draft.answered()[1] for draft in drafts]

    def _padded(self, sequences: Sequence[Tokens], side: str) -> tuple[Tensor, Tensor]:
        self.tokens_computed += sum(map(len, sequences))
        rows = [torch.tensor(sequence.tolist()) for sequence in sequences]
        tokens = pad_sequence(rows, batch_first=True, padding_value=-1, padding_side=side)
        tokens = tokens.to(self.model.device)
        return tokens.clamp(min=0), (tokens >= 0).long()


def _batches(requests: Sequence[Request], budget: int, rows: int) -> Iterator[list[Request]]:
    """Longest first. A batch has one `max_tokens`, so that no row is run past the window."""
    batch: list[Request] = []
    for each in sorted(
        requests, key=lambda each: (each.max_tokens, -len(each.tokens), pack(each.tokens))
    ):
        if batch and (
            len(batch) == rows
            or each.max_tokens != batch[0].max_tokens
            or (len(batch) + 1) * (len(batch[0].tokens) + each.max_tokens) > budget
        ):
            yield batch
            batch = []
        batch.append(each)
    yield batch
