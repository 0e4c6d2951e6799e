"""Where the answer lies in generated text: after any reasoning, before the earliest stop."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from nightbench.inference.engine.requests import Request

# A reply that opens with one of these is reasoning, whatever its `reasoning_tags` are.
OTHER_TAGS = [
    *((f"<{name}>", f"</{name}>") for name in ("thinking", "thought", "reasoning", "seed:think")),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
]


@dataclass(frozen=True)
class Answer:
    start: int
    end: int
    stopped: bool
    reasoning: str | None


def find_answer(text: str, request: Request) -> Answer:
    start, reasoning = _after_reasoning(text, request)
    stops = [at for stop in request.stop if (at := text.find(stop, start)) >= 0]
    return Answer(start, min(stops, default=len(text)), bool(stops), reasoning)


def all_tags(request: Request) -> list[str]:
    """Any that could open or close its reasoning."""
    return list(chain(request.reasoning_tags, *OTHER_TAGS)) if request.reasoning_tags else []


def closing_tag(text: str, request: Request) -> str:
    return _tags_of(text, request)[1]


def _tags_of(text: str, request: Request) -> Sequence[str]:
    opening = text.lstrip()
    others = (tags for tags in OTHER_TAGS if opening.startswith(tags[0]))
    return next(others, request.reasoning_tags)


def _after_reasoning(text: str, request: Request) -> tuple[int, str | None]:
    if not request.reasoning_tags:
        return 0, None
    opening, closing = _tags_of(text, request)
    if not text.strip():
        return len(text), None  # White space may yet be followed by the opening tag.
    # The template may have opened the block; a server's template does so unseen.
    opened = request.prompt.rstrip().endswith(opening) or closing in text
    if not (opened or text.lstrip().startswith(opening)):
        return 0, None
    reasoning, _, answer = text.partition(closing)
    return len(text) - len(answer.lstrip()), reasoning.strip().removeprefix(opening).strip()
