"""A prompt as one model must receive it: chat template, start token and tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from jinja2 import TemplateError

from nightbench.inference.engine.requests import Request, Tokens, shared_length
from nightbench.prompts.layout import Prompt


@dataclass(frozen=True)
class Encoder:
    tokenizer: Any
    window: int
    chat: bool = False
    system: str | None = None

    def render(self, prompt: Prompt) -> tuple[str, str]:
        """The text, and what joins an answer to it."""
        if not self.chat:
            return prompt.as_text(), prompt.last.gap
        messages = prompt.as_messages()
        if self.system and self._shows_system:
            messages.insert(0, {"role": "system", "content": self.system})
        elif self.system:
            messages[0]["content"] = f"{self.system}\n\n{messages[0]['content']}"
        return self._apply_template(messages), ""

    def generation(self, prompt: str, settings: Request) -> Request:
        return replace(settings, tokens=self._encode([prompt])[0], prompt=prompt)

    def scoring(self, prompt: str, continuations: Sequence[str]) -> list[Request]:
        """Scores from the first token at which prompt + continuation departs from the prompt.

        So a token that spans the join is scored. Spaces that end the prompt count as the
        continuation's, since that is where tokenizers put them.
        """
        alone, *joined = self._encode([prompt.rstrip(" "), *(prompt + c for c in continuations)])
        requests = []
        for tokens, continuation in zip(joined, continuations, strict=True):
            context = min(shared_length(alone, tokens), len(tokens) - 1)
            if context == 0:
                tokens, context = np.array([self._start, *tokens]), 1
            scored = len(tokens) - context
            requests.append(Request(tokens, scored, prompt=prompt, continuation=continuation))
        return requests

    def windows(self, text: str) -> Iterator[Request]:
        """Every token is scored once; the last window is filled on the left with earlier ones."""
        (tokens,) = self._encode([text])
        if tokens[0] != self._start:
            tokens = np.array([self._start, *tokens])
        for start in range(1, len(tokens), self.window):
            stop = min(start + self.window, len(tokens))
            yield Request(tokens[max(0, stop - self.window - 1) : stop], stop - start)

    def fits(self, request: Request) -> bool:
        # The last token is predicted but never read, so it needs no position.
        return len(request.tokens) + request.max_tokens <= self.window + 1

    def _encode(self, texts: list[str]) -> list[Tokens]:
        encoded = self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        return [np.array(self._started(tokens), np.int32) for tokens in encoded]

    def _started(self, tokens: list[int]) -> list[int]:
        wanted = not tokens or (self._adds_start and tokens[0] != self._start)
        return [self._start, *tokens] if wanted else tokens

    @cached_property
    def _start(self) -> int:
        start = self.tokenizer.bos_token_id
        return int(self.tokenizer.eos_token_id if start is None else start)

    @cached_property
    def _adds_start(self) -> bool:
        return bool(self.tokenizer("a")["input_ids"][0] == self._start)

    @cached_property
    def _shows_system(self) -> bool:
        """Some templates refuse a system message, and some drop it."""
        mark = "a system message"
        messages = [{"role": "system", "content": mark}, {"role": "user", "content": "?"}]
        try:
            return mark in self._apply_template(messages)
        except TemplateError:
            return False

    def _apply_template(self, messages: list[dict[str, str]]) -> str:
        return str(
            self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        )
