"""Chooses the path that is right for a model, and keeps going when memory runs out."""

import gc
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import torch

from nightbench.inference.engine.decoding import Vocabulary
from nightbench.inference.engine.fast import TriePath
from nightbench.inference.engine.plain import PlainPath
from nightbench.inference.engine.probe import disagreement, obstacle, positions_depend_on_length
from nightbench.inference.engine.requests import Answered, Request, Response, in_order
from nightbench.inference.engine.sizes import Sizes

Path = TriePath | PlainPath

SMALLEST_CHUNK = 16
MOST_TOO_LARGE = 3  # In a row. Then it is the model that does not fit.
TOO_LARGE = (
    "This request does not fit in the device's memory, even alone. "
    "Lower the model's `window` or the scenario's `max_tokens`, or use a narrower `dtype`."
)


class Engine:
    parameters: int | None = None

    def __init__(self, model: Any, vocabulary: Vocabulary, allow_trie: bool = True) -> None:
        self.sizes = Sizes.for_devices({parameter.device for parameter in model.parameters()})
        config = model.config.get_text_config()
        self.plain = PlainPath(model, vocabulary, batched=not positions_depend_on_length(config))
        self.trie = TriePath(model, vocabulary)
        # Why the plain path is used; None when the trie is.
        self.note: str | None = "the suite asks for it"
        if allow_trie:
            self.note = obstacle(model, config) or disagreement(self.trie, self.plain, self.sizes)
        self.path: Path = self.plain if self.note else self.trie

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def tokens_computed(self) -> int:
        return self.trie.tokens_computed + self.plain.tokens_computed

    def complete(self, requests: Sequence[Request]) -> list[Response]:
        return in_order(requests, self.stream(requests))

    def stream(self, requests: Sequence[Request]) -> Iterator[Answered]:
        """Each request with its response, as soon as it has one."""
        overflowed = []
        for request, response in self._within_memory(self.path, requests):
            if response.error in (None, TOO_LARGE):
                yield request, response
            else:
                overflowed.append(request)
        # An overflow also spoils the requests beside it, so each of them gets a pass alone.
        for request in overflowed:
            yield from self._within_memory(self.plain, [request])

    def _within_memory(self, path: Path, requests: Sequence[Request]) -> Iterator[Answered]:
        """Where small passes do not help, the longest request goes alone."""
        too_large = 0
        while left := (yield from self._in_ever_smaller_passes(path, requests)):
            too_large = too_large if len(left) == len(requests) else 0
            longest = max(left, key=lambda each: len(each.tokens) + each.max_tokens)
            if (yield from self._in_ever_smaller_passes(path, [longest])):
                too_large += 1
                if too_large > MOST_TOO_LARGE:
                    raise MemoryError("the device has too little memory for this model's requests")
                yield longest, Response(error=TOO_LARGE)
            else:
                too_large = 0
            requests = [each for each in left if each is not longest]

    def _in_ever_smaller_passes(
        self, path: Path, requests: Sequence[Request]
    ) -> Generator[Answered, None, list[Request]]:
        """Returns the requests that are left when the smallest have run out of memory too."""
        left = dict.fromkeys(requests)
        sizes = self.sizes
        while left:
            try:
                for request, response in stream(path, list(left), sizes):
                    del left[request]
                    yield request, response
            except RuntimeError as error:
                if not _is_out_of_memory(error):
                    raise
            if not left or sizes.chunk <= SMALLEST_CHUNK:
                break
            sizes = sizes.halved()
            gc.collect()
        return list(left)


@torch.inference_mode()
def stream(path: Path, requests: Sequence[Request], sizes: Sizes) -> Iterator[Answered]:
    if scoring := [each for each in requests if not each.max_tokens]:
        yield from path.score(scoring, sizes)
    if writing := [each for each in requests if each.max_tokens]:
        yield from path.generate(writing, sizes)


def run(path: Path, requests: Sequence[Request], sizes: Sizes) -> list[Response]:
    """Requests of both kinds on one path, answered in order."""
    return in_order(requests, stream(path, requests, sizes))


def _is_out_of_memory(error: RuntimeError) -> bool:
    # Only CUDA raises a class of its own.
    return any(words in str(error) for words in ("out of memory", "can't allocate memory"))
