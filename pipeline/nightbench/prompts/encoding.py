"""A prompt as one model must receive it: chat template, start token and tokens."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from jinja2 import TemplateError

from nightbench.inference.engine.requests import NO_TOKENS, Request, Tokens, shared_length
from nightbench.inference.models.chat_messages import Message, Tool
from nightbench.inference.models.templates import end_of_turn, render
from nightbench.prompts.layout import Prompt

NO_TOOLS = "The model's chat template does not show tools. Set its `tool_calls` to `text`."


@dataclass(frozen=True)
class Chat:
    system: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # Variables of the template.
    reasoning_tags: tuple[str, ...] = ()
    reasoning_tokens: int = 0
    native_tools: bool = False


@dataclass(frozen=True, kw_only=True)
class Encoder:
    """Text as it is, for a server that applies its own template and tokenizer."""

    chat: Chat | None = None

    def render(self, prompt: Prompt) -> tuple[str, str]:
        """The text, and what joins an answer to it."""
        if not self.chat:
            return prompt.as_text(), prompt.last.gap
        return self.render_messages(prompt.as_messages()), ""

    def render_messages(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> str:
        """The model's system prompt goes before that of the messages."""
        systems = [self.chat.system if self.chat else None]
        first, *rest = messages
        if first["role"] == "system":
            systems.append(first["content"])
            first, *rest = rest
        system = "\n\n".join(filter(None, systems))
        if not system:
            return self._apply_template([first, *rest], tools)
        if self._shows_system:
            opening = [Message(role="system", content=system), first]
        else:
            opening = [first | {"content": f"{system}\n\n{first['content']}"}]
        return self._apply_template([*opening, *rest], tools)

    def render_begun(self, messages: Sequence[Message], opening: str) -> str:
        """With the first words of the reply. A chat server can only be shown them."""
        *earlier, last = messages
        return self.render_messages([*earlier, last | {"content": f"{last['content']}\n{opening}"}])

    def generation(self, prompt: str, settings: Request) -> Request:
        chat = self.chat or Chat()
        return replace(
            settings,
            tokens=self._encode([prompt])[0],
            prompt=prompt,
            max_tokens=settings.max_tokens + chat.reasoning_tokens,
            stop=(*settings.stop, *self._turn_stops),
            reasoning_tags=chat.reasoning_tags,
        )

    def within_window(self, request: Request, least: int, spare: bool = False) -> Request:
        """With the room that is left after its prompt. With less than `least`, it will not fit.

        `spare` says that the prompt has examples, which are worth less than room to answer.
        """
        return request

    def scoring(self, prompt: str, continuations: Sequence[str]) -> list[Request]:
        return [Request(NO_TOKENS, prompt=prompt, continuation=each) for each in continuations]

    def windows(self, text: str) -> Iterator[Request]:
        return iter(self.scoring("", [text]))

    def fits(self, request: Request) -> bool:
        return True

    def without_start(self, request: Request) -> Request:
        """Without as many of its first tokens as it takes to fit, if that can be done."""
        return request

    def _encode(self, texts: list[str]) -> list[Tokens]:
        return [NO_TOKENS] * len(texts)

    @cached_property
    def _turn_stops(self) -> tuple[str, ...]:
        return ()

    @cached_property
    def _shows_system(self) -> bool:
        """Some templates refuse a system message, and some drop it."""
        mark = "a system message"
        messages = [Message(role="system", content=mark), Message(role="user", content="?")]
        try:
            return mark in self._apply_template(messages)
        except TemplateError:
            return False

    def _apply_template(self, messages: list[Message], tools: Sequence[Tool] = ()) -> str:
        body = {"messages": messages, "tools": tools} if tools else messages
        return json.dumps(body, ensure_ascii=False)


@dataclass(frozen=True)
class CausalEncoder(Encoder):
    tokenizer: Any
    window: int

    def render_begun(self, messages: Sequence[Message], opening: str) -> str:
        return self.render_messages(messages) + opening

    def scoring(self, prompt: str, continuations: Sequence[str]) -> list[Request]:
        """Scores from the first token at which prompt + continuation departs from the prompt.

        So a token that spans the join is scored. Spaces that end the prompt count as the
        continuation's, since that is where tokenizers put them.
        """
        tags = self.chat.reasoning_tags if self.chat else ()
        if tags and prompt.rstrip().endswith(tags[0]):
            prompt += f"\n{tags[1]}\n\n"  # Or the choices would be scored as reasoning.
        alone, *joined = self._encode([prompt.rstrip(" "), *(prompt + c for c in continuations)])
        requests = []
        for tokens, continuation in zip(joined, continuations, strict=True):
            context = min(shared_length(alone, tokens), len(tokens) - 1)
            if context == 0:
                tokens = np.array([self._start, *tokens])
                context = 1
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

    def within_window(self, request: Request, least: int, spare: bool = False) -> Request:
        needed = self.window // 2 if spare else min(least, self.window // 4)
        left = self.window + 1 - len(request.tokens)
        return replace(request, max_tokens=min(request.max_tokens, max(left, needed, 1)))

    def fits(self, request: Request) -> bool:
        # The last token is predicted but never read, so it needs no position.
        return len(request.tokens) + request.max_tokens <= self.window + 1

    def without_start(self, request: Request) -> Request:
        room = self.window - request.max_tokens if request.max_tokens else self.window + 1
        return replace(request, tokens=request.tokens[-room:]) if room > request.scored else request

    def _encode(self, texts: list[str]) -> list[Tokens]:
        return [np.array(self._started(tokens), np.int32) for tokens in self._tokenize(texts)]

    def _tokenize(self, texts: list[str], special: bool = False) -> list[list[int]]:
        return list(self.tokenizer(texts, add_special_tokens=special, verbose=False)["input_ids"])

    def _started(self, tokens: list[int]) -> list[int]:
        wanted = not tokens or (self._adds_start and tokens[0] != self._start)
        return [self._start, *tokens] if wanted else tokens

    @cached_property
    def _start(self) -> int:
        start = self.tokenizer.bos_token_id
        return int(self.tokenizer.eos_token_id if start is None else start)

    @cached_property
    def _adds_start(self) -> bool:
        return self._tokenize(["a"], special=True)[0][0] == self._start

    def _apply_template(self, messages: list[Message], tools: Sequence[Tool] = ()) -> str:
        options = {"tools": list(tools)} if tools else {}
        return render(self.tokenizer, messages, {**options, **(self.chat or Chat()).options})

    @cached_property
    def _turn_stops(self) -> tuple[str, ...]:
        """The template's end of turn, which the configuration files may not list."""
        if not self.chat:
            return ()
        end = end_of_turn(self.tokenizer, self.chat.options)
        return (end,) if end and end != self.tokenizer.eos_token else ()


class Seq2SeqEncoder(CausalEncoder):
    """For an encoder-decoder: the prompt and the answer are tokenized apart, each in a window."""

    def scoring(self, prompt: str, continuations: Sequence[str]) -> list[Request]:
        (context,) = self._encode([prompt])
        spelled = self._tokenize([each.lstrip(" ") for each in continuations])
        answers = [tokens or [self.tokenizer.eos_token_id] for tokens in spelled]
        return [
            Request(np.array([*context, *answer]), len(answer), prompt=prompt, continuation=text)
            for answer, text in zip(answers, continuations, strict=True)
        ]

    def windows(self, text: str) -> Iterator[Request]:
        return iter(())

    def within_window(self, request: Request, least: int, spare: bool = False) -> Request:
        return replace(request, max_tokens=min(request.max_tokens, self.window))

    def without_start(self, request: Request) -> Request:
        return replace(request, tokens=request.tokens[-(self.window + request.scored) :])

    def fits(self, request: Request) -> bool:
        return max(len(request.tokens) - request.scored, request.scored) <= self.window

    def _encode(self, texts: list[str]) -> list[Tokens]:
        return [np.array(tokens, np.int32) for tokens in self._tokenize(texts, special=True)]
