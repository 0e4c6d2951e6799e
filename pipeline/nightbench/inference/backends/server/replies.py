"""A server's JSON as a `Reply`, whatever its shape."""

import json
import re
from dataclasses import dataclass
from typing import Any

from nightbench.inference.backends.outputs import token_count
from nightbench.inference.backends.server.client import Body
from nightbench.inference.backends.server.errors import Kind, ServerError, read_error
from nightbench.inference.engine.requests import FinishReason
from nightbench.redaction import quoted

FILTER_REASONS = re.compile(
    r"content_?filter|safety|recitation|blocklist|prohibited|spii|refusal|sensitive|guardrail"
)
LENGTH_REASONS = re.compile(r"length|max_tokens|context_window")
FAULT_REASONS = re.compile(r"error|abort|insufficient_system_resource")
REASONING_PARTS = ("thinking", "reasoning", "reasoning_content", "redacted_thinking")


class MalformedError(ValueError):
    pass


@dataclass(frozen=True)
class Counts:
    """Tokens, where the server gave a number that can be believed."""

    read: int | None = None
    written: int | None = None  # Reasoning included.
    reasoning: int = 0


@dataclass(frozen=True)
class Reply:
    text: str = ""
    reasoning: str | None = None
    finish_reason: FinishReason = "stop"
    counts: Counts = Counts()
    logprobs: Any = None
    from_ollama: bool = False
    batched: bool = False  # By vLLM or SGLang, which work on hundreds of calls at once.


def read_reply(reply: Body, sent: Body) -> Reply | ServerError:
    try:
        return _read(reply, sent)
    except MalformedError as error:
        return ServerError.malformed(quoted(str(error)))


def read_counts(reply: Body) -> Counts:
    usage = _object(reply.get("usage"))
    read, written, total = (
        token_count(usage.get(f"{name}_tokens")) for name in ("prompt", "completion", "total")
    )
    details = _object(usage.get("completion_tokens_details"))
    reasoning = token_count(details.get("reasoning_tokens") or usage.get("reasoning_tokens")) or 0
    # Gemini and xAI count thinking only in the total.
    if read and total and total > read + (written or 0):
        if written is not None:
            reasoning = max(reasoning, total - read - written)
        written = total - read
    return Counts(read or None, written, reasoning)


def _read(reply: Body, sent: Body) -> Reply | ServerError:
    counts = read_counts(reply)
    blocked = Reply(finish_reason="content_filter", counts=counts)
    feedback = _object(reply.get("promptFeedback") or reply.get("prompt_feedback"))
    if feedback.get("blockReason") or feedback.get("block_reason"):
        return blocked
    choice = _first_choice(reply)
    if choice.get("error"):
        return read_error(200, {"error": choice["error"]}, {}, sent)
    reason = _finish_reasons(choice)
    if refusal := _refusal(choice.get("message")):
        return Reply(refusal, finish_reason="content_filter", counts=counts)
    if FILTER_REASONS.search(reason):
        return blocked
    if FAULT_REASONS.search(reason):
        return ServerError(Kind.TRANSIENT, f"the server ended the reply with {quoted(str(reason))}")
    field = "message" if "messages" in sent else "text"
    if choice.get(field) is None and not reason and not choice.get("logprobs"):
        raise MalformedError(f"it has no {field}")
    if field == "message":
        text, reasoning = _message(choice.get(field))
    else:
        text, reasoning = _content(choice.get(field))
    return Reply(
        text,
        reasoning or None,
        "length" if LENGTH_REASONS.search(reason) else "stop",
        counts,
        choice.get("logprobs"),
        from_ollama=reply.get("system_fingerprint") == "fp_ollama",
        batched="stop_reason" in choice or "matched_stop" in choice,
    )


def _first_choice(reply: Body) -> Body:
    choices = reply.get("choices")
    if not (isinstance(choices, list) and choices and isinstance(choices[0], dict)):
        raise MalformedError("it has no choices")
    return choices[0]


def _finish_reasons(choice: Body) -> str:
    """OpenRouter keeps the provider's own reason apart."""
    reasons = [choice.get(name) for name in ("finish_reason", "native_finish_reason")]
    return " ".join(each for each in reasons if isinstance(each, str)).lower()


def _refusal(message: Any) -> str:
    """The words of a refusal that the server marks as one."""
    parts = [message]
    content = _object(message).get("content")
    if isinstance(content, list):
        parts += content
    for part in parts:
        words = _object(part).get("refusal")
        if isinstance(words, str) and words.strip():
            return words
    return ""


def _message(message: Any) -> tuple[str, str]:
    """The text, with any tool calls written into it, and the reasoning."""
    if message is None:
        return "", ""
    if not isinstance(message, dict):
        raise MalformedError("its message is not an object")
    text, reasoning = _content(message.get("content"))
    for name in ("reasoning_content", "reasoning", "reasoning_details"):
        reasoning = reasoning or _all_text(message.get(name))
    calls = message.get("tool_calls") or []
    if not isinstance(calls, list):
        raise MalformedError("its tool calls are not a list")
    for call in calls:
        function = _object(_object(call).get("function"))
        if not isinstance(function.get("name"), str):
            raise MalformedError("a tool call has no name")
        written = json.dumps({"name": function["name"], "arguments": function.get("arguments")})
        text += f"<tool_call>{written}</tool_call>"
    return text, reasoning


def _content(content: Any) -> tuple[str, str]:
    """The text and the reasoning, from a string or a list of parts."""
    if content is None:
        return "", ""
    text = reasoning = ""
    parts = content if isinstance(content, list) else [content]
    for part in parts:
        if isinstance(part, str):
            text += part
        elif not isinstance(part, dict):
            raise MalformedError("its content is not text")
        elif part.get("type") in REASONING_PARTS or part.get("thought"):
            reasoning += _all_text(part)
        elif isinstance(part.get("text"), str):
            text += part["text"]
        elif part.get("type") in ("text", None):
            raise MalformedError("a part of its content has no text")
    return text, reasoning


def _all_text(value: Any) -> str:
    """Reasoning comes as a string, or in parts that may hold further parts."""
    if isinstance(value, list):
        return "".join(_all_text(each) for each in value)
    if isinstance(value, dict):
        return _all_text([value.get(name) for name in ("text", "thinking", "reasoning", "summary")])
    return value if isinstance(value, str) else ""


def _object(value: Any) -> Body:
    return value if isinstance(value, dict) else {}
