"""A bounded loop of a model and an environment. A shard's episodes take their steps together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from nightbench.agents import calls
from nightbench.agents.episode_result import EpisodeResult
from nightbench.agents.episode_settings import EpisodeSettings
from nightbench.errors import NightbenchError, describe
from nightbench.inference.cluster.sharding import Complete
from nightbench.inference.engine.requests import FinishReason, Request, Response
from nightbench.inference.models.chat_messages import Tool
from nightbench.items import Item
from nightbench.methods import method_named
from nightbench.methods.prompting import Prompting
from nightbench.prompts.encoding import NO_TOOLS, Encoder
from nightbench.prompts.layout import Layout

DIALOGUE = Layout.labelled("User", "Assistant")
NO_ROOM = "The episode's first message does not fit the model's window. Lower `max_tokens`."


class UnplayableError(NightbenchError):
    """The environment is not installed, so trying again would not help."""


class Environment(Protocol):
    tools: Sequence[Tool]
    remembers: bool  # Whether the model is shown the earlier turns.

    def begin(self) -> str: ...

    def step(self, reply: str) -> str | None:
        """The next message, or None at the end."""

    def outcome(self) -> Mapping[str, float | None]: ...


# Takes an item's input and facts, and the most steps that the episode may take.
MakeEnvironment = Callable[[str, Mapping[str, Any], int], Environment]


@dataclass
class Episode:
    environment: Environment
    settings: EpisodeSettings
    turns: list[str] = field(default_factory=list)  # The environment's and the model's, in turn.
    read: int = 0
    written: int = 0
    truncated: bool = False  # Whether a message lost its middle to fit the window.
    cacheable: bool = True
    ended: Response | None = None

    @classmethod
    def begin(cls, make: MakeEnvironment, settings: EpisodeSettings) -> "Episode":
        environment = make(settings.task, settings.facts, settings.max_steps)
        return cls(environment, settings, turns=[environment.begin()])

    def request(self, encoder: Encoder) -> Request | None:
        """None if the turns so far no longer fit the window."""
        turns = self.turns if self.environment.remembers else self.turns[-1:]
        if self.environment.tools and encoder.chat and encoder.chat.native_tools:
            request = self._with_native_tools(encoder, turns)
        else:
            request = self._as_dialogue(encoder, turns)
        if request is None:
            return None
        decoding = self.settings.decoding
        seed = (decoding.seed + len(self.turns)) % 2**31 if decoding.temperature else 0
        return replace(request, temperature=decoding.temperature, seed=seed)

    def _with_native_tools(self, encoder: Encoder, turns: Sequence[str]) -> Request | None:
        prompt = encoder.render_messages(calls.as_messages(turns), self.environment.tools)
        if calls.DESCRIPTION not in prompt:
            raise UnplayableError(NO_TOOLS)
        request = encoder.generation(prompt, self.settings.decoding)
        if self.settings.least_tokens:
            request = encoder.within_window(request, self.settings.least_tokens)
        return request if encoder.fits(request) else None

    def _as_dialogue(self, encoder: Encoder, turns: Sequence[str]) -> Request | None:
        """The earlier turns are shown as examples are, and any tools in the instructions."""
        decoding = self.settings.decoding
        if encoder.chat:
            layout = Layout(output_prefix="")
            stop = tuple(decoding.stop)
        else:
            layout = DIALOGUE
            stop = (*decoding.stop, "\nUser:")
        prompting = Prompting(
            "generate",
            replace(layout, instructions=calls.protocol(self.environment.tools)),
            max_tokens=decoding.max_tokens,
            stop=stop,
            top_p=decoding.top_p,
            least_tokens=self.settings.least_tokens,
        )
        past = [Item(asked, [said]) for asked, said in zip(turns[::2], turns[1::2], strict=False)]
        asked = method_named("generate").ask(prompting, encoder, past, Item(turns[-1]))
        if asked.error or asked.shots_used < len(past):
            return None
        self.truncated |= asked.truncated
        return asked.requests[0]

    def take(self, request: Request, response: Response) -> None:
        self.read += response.read or len(request.tokens)
        self.written += response.written or response.length or 0
        self.truncated |= response.truncated
        self.cacheable &= response.cacheable
        if response.error:
            self.ended = response
            return
        self.turns.append((response.text or "").strip())
        if response.finish_reason == "content_filter":
            self.end("content_filter")
        elif response.finish_reason == "length" and not response.text:  # While it reasoned.
            self.end("length")
        elif (message := self.environment.step(self.turns[-1])) is None:
            self.end("stop")
        elif len(self.turns) >= 2 * self.settings.max_steps:
            self.end("length")
        else:
            self.turns.append(message)

    def end(self, reason: FinishReason) -> None:
        self.ended = Response(
            length=self.written,
            text=EpisodeResult(self.turns, self.environment.outcome()).as_text(),
            truncated=self.truncated,
            cacheable=self.cacheable,
            finish_reason=reason,
            read=self.read,
            written=self.written,
        )

    def end_for_lack_of_room(self) -> None:
        if len(self.turns) == 1:
            self.ended = Response(error=NO_ROOM)
        else:
            self.end("length")


def play(
    make: MakeEnvironment,
    encoder: Encoder,
    complete: Complete,
    settings: Sequence[EpisodeSettings],
) -> list[Response]:
    """A response for each episode, whose text is an `EpisodeResult`."""
    try:
        episodes = [Episode.begin(make, each) for each in settings]
        while live := [each for each in episodes if not each.ended]:
            _step_together(live, encoder, complete)
    except UnplayableError as error:
        return [Response(error=describe(error), unsupported=True)] * len(settings)
    return [each.ended for each in episodes if each.ended]


def _step_together(episodes: Sequence[Episode], encoder: Encoder, complete: Complete) -> None:
    asking = []
    for episode in episodes:
        if request := episode.request(encoder):
            asking.append((episode, request))
        else:
            episode.end_for_lack_of_room()
    if not asking:
        return
    responses = complete([request for _, request in asking])
    for (episode, request), response in zip(asking, responses, strict=True):
        episode.take(request, response)
