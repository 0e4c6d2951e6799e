"""Judges that write nothing. A request's `prompt` and `continuation` are its one or two texts."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from nightbench.inference.engine.requests import NOT_FINITE, Answered, Request, Response
from nightbench.inference.engine.sizes import Sizes

CHARACTERS_PER_TOKEN = 4


class Classifier:
    """Gives each label's logit. Text past the window is cut off."""

    name = "plain"
    note = None

    def __init__(self, model: Any, tokenizer: Any, window: int) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.window = window
        self.tokens_computed = 0

    @torch.inference_mode()
    def stream(self, requests: Sequence[Request]) -> Iterator[Answered]:
        for batch in self._batches(requests):
            yield from zip(batch, map(_response, self._values(batch)), strict=True)

    def _values(self, batch: Sequence[Request]) -> Sequence[Tensor]:
        seconds = [each.continuation for each in batch] if batch[0].continuation else None
        inputs = self._inputs([each.prompt for each in batch], seconds)
        return list(self.model(**inputs).logits.float())

    def _inputs(self, texts: list[str], seconds: list[str] | None = None, **more: bool) -> Any:
        inputs = self.tokenizer(
            texts,
            seconds,
            padding=len(texts) > 1,
            truncation=True,
            max_length=self.window,
            split_special_tokens=True,  # An output that spells `</s>` stays text.
            return_tensors="pt",
            **more,
        )
        self.tokens_computed += inputs["input_ids"].numel()
        return inputs.to(self.model.device)

    def _batches(self, requests: Sequence[Request]) -> Iterator[list[Request]]:
        """Of like lengths, and of single texts or of pairs."""
        tokens = Sizes.for_devices([self.model.device]).chunk if self.tokenizer.pad_token else 0
        for paired in (False, True):
            alike = [each for each in requests if bool(each.continuation) == paired]
            alike.sort(key=_length, reverse=True)
            while alike:
                size = max(1, tokens // min(_length(alike[0]), self.window))
                yield alike[:size]
                del alike[:size]


class Matcher(Classifier):
    """BERTScore's precision, recall and F1 of the second text against the first."""

    def _values(self, batch: Sequence[Request]) -> Sequence[Tensor]:
        references = self._embed([each.prompt for each in batch])
        candidates = self._embed([each.continuation for each in batch])
        values = []
        for (theirs, their_words), (ours, our_words) in zip(references, candidates, strict=True):
            cosines = ours @ theirs.T
            precision = cosines.amax(1)[our_words].mean()
            recall = cosines.amax(0)[their_words].mean()
            f1 = 2 * precision * recall / (precision + recall)
            values.append(torch.stack([precision, recall, f1]))
        return values

    def _embed(self, texts: list[str]) -> Iterator[tuple[Tensor, Tensor]]:
        """Each text's unit vectors, and which are its own and not the tokenizer's marks."""
        inputs = self._inputs([text.strip() for text in texts], return_special_tokens_mask=True)
        special = inputs.pop("special_tokens_mask").bool()
        present = inputs["attention_mask"].bool()
        states = torch.nn.functional.normalize(
            self.model(**inputs).last_hidden_state.float(), dim=-1
        )
        for vectors, marks, kept in zip(states, special, present, strict=True):
            yield vectors[kept], ~marks[kept]


def _response(values: Tensor) -> Response:
    if not values.isfinite().all():
        return Response(error=NOT_FINITE)
    return Response(values=values.tolist())


def _length(request: Request) -> int:
    return len(request.prompt + request.continuation) // CHARACTERS_PER_TOKEN + 4
