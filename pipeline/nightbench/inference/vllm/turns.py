"""vLLM writes and the trie scores. Each needs most of the memory, so they take turns in it."""

from collections.abc import Callable, Iterator, Sequence

from nightbench.errors import UnloadableError
from nightbench.inference.cluster import memory
from nightbench.inference.engine.requests import Answered, Request
from nightbench.inference.engine.runner import Engine
from nightbench.inference.models.loading import load_engine, load_vocabulary
from nightbench.inference.models.model import Model
from nightbench.inference.vllm.serving import Serving


class TakingTurns:
    def __init__(self, model: Model, check: Callable[..., None]) -> None:
        self.model = model
        self.check = check
        self.serving = Serving(model, load_vocabulary(model), check)
        self.engine: Engine | None = None
        self.without_trie: str | None = None  # Why vLLM scores too.
        self.tokens_of_past_engines = 0
        # Of the last request.
        self.name = "vllm"
        self.note: str | None = None

    @property
    def tokens_computed(self) -> int:
        own = self.engine.tokens_computed if self.engine else 0
        return self.tokens_of_past_engines + own + self.serving.tokens_computed

    def own(self) -> Engine:
        """Our engine, in vLLM's place."""
        if not self.engine:
            self.serving.stop()
            self.engine = load_engine(self.model, self.check)
            self.tokens_of_past_engines -= self.engine.tokens_computed  # Those of its own checks.
        return self.engine

    def prepare_to_score(self) -> None:
        if self.without_trie:
            return
        try:
            self.without_trie = self.own().note
        except UnloadableError as error:
            self.without_trie = str(error)

    def stream(self, requests: Sequence[Request]) -> Iterator[Answered]:
        if scoring := [each for each in requests if not each.max_tokens]:
            self.prepare_to_score()
            if self.without_trie:
                yield from self._by_vllm(scoring, f"vLLM scored the texts ({self.without_trie})")
            else:
                self.name, self.note = "trie", "The trie scored the texts"
                yield from self.own().stream(scoring)
        if writing := [each for each in requests if each.max_tokens]:
            yield from self._by_vllm(writing, "vLLM wrote the replies")

    def _by_vllm(self, requests: Sequence[Request], note: str) -> Iterator[Answered]:
        if self.engine:
            self.tokens_of_past_engines += self.engine.tokens_computed
            self.engine = None
        memory.release()
        self.name, self.note = "vllm", note
        return self.serving.stream(requests)
