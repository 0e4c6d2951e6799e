"""A cell that holds a conversation in OpenAI's format."""

import json
from dataclasses import dataclass
from typing import Any

from nightbench.errors import MalformedError
from nightbench.inference.models.chat_messages import Message, ToolCall

ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
}
EXAMPLE = '[{"role": "user", "content": "Hello"}]'


@dataclass(frozen=True)
class Conversation:
    history: list[Message]
    question: str
    reply: str | None  # The assistant's closing turn, which is not sent.


def conversation_in(cell: object, column: str) -> Conversation:
    if not (isinstance(cell, list) and cell):
        raise MalformedError(f"{column!r} is not a list of turns. Write JSON such as {EXAMPLE}")
    turns = [_message(each, f"turn {at} of {column!r}") for at, each in enumerate(cell, 1)]
    reply = turns.pop()["content"] if turns[-1]["role"] == "assistant" else None
    if not turns or turns[-1]["role"] != "user":
        raise MalformedError(
            f"{column!r} must end with a user's turn, or with that and one reply. Remove the rest"
        )
    return Conversation(turns[:-1], turns[-1]["content"], reply)


def _message(turn: object, place: str) -> Message:
    if not (isinstance(turn, dict) and "role" in turn):
        raise MalformedError(f"{place} has no `role`. Write turns as in {EXAMPLE}")
    role: Any = ROLES.get(str(turn["role"]).strip().casefold())
    if not role:
        raise MalformedError(
            f"{place} has the role {turn['role']!r}. Use one of {', '.join(ROLES)}"
        )
    calls = turn.get("tool_calls")
    if turn.get("content") is None and not calls:
        raise MalformedError(f"{place} has no `content`. Add it")
    message = Message(role=role, content=_text(turn.get("content"), place))
    if calls:
        message["tool_calls"] = _calls(calls, place)
    if turn.get("tool_call_id"):
        message["tool_call_id"] = str(turn["tool_call_id"])
    return message


def _text(content: object, place: str) -> str:
    match content:
        case None:
            return ""
        case list():
            return "".join(_text(part, place) for part in content)
        case {"text": str(text)}:
            return text
        case dict():
            raise MalformedError(f"{place} holds something other than text. Remove that part")
    return str(content)


def _calls(calls: Any, place: str) -> list[ToolCall]:
    """With their arguments as an object, as chat templates take them."""
    try:
        return [
            ToolCall(
                id=str(call.get("id") or f"call_{at}"),
                type="function",
                function={
                    "name": call["function"]["name"],
                    "arguments": _parsed(call["function"]["arguments"]),
                },
            )
            for at, call in enumerate(calls)
        ]
    except (AttributeError, LookupError, TypeError, ValueError):
        raise MalformedError(
            f"{place} has unreadable `tool_calls`. Give each a `function` with its `name`, and "
            "its `arguments` as JSON"
        ) from None


def _parsed(arguments: object) -> object:
    return json.loads(arguments) if isinstance(arguments, str) else arguments
