"""The settings that shape a scenario's requests, and the requests of one item."""

from collections.abc import Sequence
from dataclasses import dataclass

from nightbench.answers.forms import Form
from nightbench.inference.engine.requests import Request
from nightbench.prompts.layout import Layout
from nightbench.suite.vocabulary import MethodName, Sampling


@dataclass(frozen=True)
class Prompting:
    method: MethodName
    layout: Layout
    shots: int = 0
    trials: int = 1
    sampling: Sampling = "stable"
    seed: int = 0
    max_tokens: int = 0
    stop: tuple[str, ...] = ()
    temperature: float = 0.0
    top_p: float | None = None
    samples: int = 1
    token_cap: int = 0  # On what an item's samples write together, reasoning included.
    chat_stop: tuple[str, ...] | None = None  # In the place of `stop`, for a chat model.
    max_steps: int = 0  # Of an episode, each of up to `max_tokens`.
    whole_input: bool = False  # Whether an input that does not fit is left out, and never cut.
    # These are set only in conversation.
    form: Form | None = None  # That the answer is to take.
    least_tokens: int = 0  # If set, `max_tokens` is room, which the window may cut down to this.
    answer_tokens: int = 0  # If set, a limit within that room on what follows any reasoning.


@dataclass(frozen=True)
class Asked:
    """An item's requests: one for each sample, choice, passage or window."""

    prompt: str
    requests: Sequence[Request]
    calibration: Sequence[Request] = ()
    shots_used: int = 0
    truncated: bool = False
    error: str | None = None
