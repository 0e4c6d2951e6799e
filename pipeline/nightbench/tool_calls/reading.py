"""The calls in a model's text, written as JSON or as Python. Nothing here is ever run."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from nightbench.inference.models.chat_messages import FunctionCall

TAGS = re.compile(r"</?tool_call>|```(?:json)?")
FENCED = re.compile(r"(?s)(?:```|~~~)\w*\s*(.*?)(?:```|~~~|\Z)")
# Qwen3-Coder's and its kin's own way.
TAGGED_CALL = re.compile(r"(?s)<function=([\w.-]{1,200})>(.*?)(?:</function>|\Z)")
TAGGED_ARGUMENT = re.compile(r"(?s)<parameter=([\w.-]{1,200})>\n?(.*?)\n?(?:</parameter>|\Z)")
MISTRAL_CALL = re.compile(r"(?:\[TOOL_CALLS\]|\A\s*)([\w.-]{1,200})(?:\[CALL_ID\]\w+)?\[ARGS\]")
GEMINI_PREFIX = "default_api."
ATTEMPT = re.compile(
    r"<tool_call>|<function=|\[TOOL_CALLS\]|\A\W*[\w.]{1,200}\(\w+ ?=|\"arguments\""
)
OPENING = re.compile(r"\[\s*[\w.]{1,200}\(|^[ `]*[\w.]{1,200}\(", re.MULTILINE)
CONSTANTS = {"true": True, "false": False, "null": None}
LONGEST_CALL, MOST_TRIES = 20_000, 50


def calls_in(reply: str) -> list[FunctionCall]:
    """Of several lists of calls in Python, the last counts."""
    return _tagged_calls(reply) or _mistral_calls(reply) or split(reply)[1] or _python_calls(reply)


def begins_call(reply: str) -> bool:
    """If `calls_in` then finds none, the call is garbled, which is not the same as making none."""
    return bool(ATTEMPT.search(reply))


def written(calls: Sequence[FunctionCall]) -> str:
    """As a Python list, which is how a model is asked to write them."""

    def one(call: FunctionCall) -> str:
        arguments = call["arguments"]
        if not isinstance(arguments, dict):
            return f"{call['name']}({arguments!r})"
        return f"{call['name']}({', '.join(f'{k}={v!r}' for k, v in arguments.items())})"

    return f"[{', '.join(map(one, calls))}]"


def split(reply: str) -> tuple[str, list[FunctionCall]]:
    """Its prose and its calls in JSON. Models wrap one in many ways, so any object may be one."""
    prose = ""
    calls = []
    position = 0
    for start, end, found in _objects(reply):
        arguments = found.get("arguments", found.get("parameters"))
        if isinstance(found.get("name"), str) and arguments is not None:
            with suppress(TypeError, ValueError):
                arguments = json.loads(arguments)
            calls.append(FunctionCall(name=found["name"], arguments=arguments))
            prose = prose + reply[position:start]
            position = end
    return TAGS.sub("", prose + reply[position:]).strip(), calls


def _objects(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    start = text.find("{")
    while start >= 0:
        try:
            found, end = json.JSONDecoder().raw_decode(text, start)
            yield start, end, found
        except (ValueError, RecursionError):
            end = start + 1
        start = text.find("{", end)


class Untyped(str):
    """An argument in a format that writes a number and a text alike."""


def _tagged_calls(reply: str) -> list[FunctionCall]:
    calls = []
    for name, body in TAGGED_CALL.findall(reply):
        arguments: Any = {key: Untyped(value) for key, value in TAGGED_ARGUMENT.findall(body)}
        with suppress(ValueError, RecursionError):  # Llama puts JSON between the same tags.
            arguments = json.loads(body)
        calls.append(FunctionCall(name=name, arguments=arguments))
    return calls


def _mistral_calls(reply: str) -> list[FunctionCall]:
    calls = []
    for found in MISTRAL_CALL.finditer(reply):
        with suppress(ValueError, RecursionError):
            arguments, _ = json.JSONDecoder().raw_decode(reply, found.end())
            calls.append(FunctionCall(name=found[1], arguments=arguments))
    return calls


def _python_calls(reply: str) -> list[FunctionCall]:
    for text in [reply, *reversed(FENCED.findall(reply))]:
        if calls := _parsed(text):
            return calls
    for opening in list(OPENING.finditer(reply))[::-1][:MOST_TRIES]:
        rest = reply[opening.start() :][:LONGEST_CALL].lstrip(" `")
        closings = list(re.finditer(r"\]" if rest.startswith("[") else r"\)", rest))
        for closing in closings[:MOST_TRIES]:
            if calls := _parsed(rest[: closing.end()]):
                return calls
    return []


def _parsed(text: str) -> list[FunctionCall]:
    """Empty unless it is calls and nothing else."""
    if len(text) > LONGEST_CALL:
        return []
    try:
        with warnings.catch_warnings(action="ignore"):  # Of escapes such as "\d".
            statements = ast.parse(text.strip()).body
        calls: list[FunctionCall] = []
        for statement in statements:
            if not isinstance(statement, ast.Expr):
                return []
            value = statement.value
            calls += map(_call, value.elts if isinstance(value, ast.List | ast.Tuple) else [value])
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return []
    return calls


def _call(node: ast.expr) -> FunctionCall:
    if not isinstance(node, ast.Call):
        raise ValueError("no call")
    name = ast.unparse(node.func)
    if name == "print" and len(node.args) == 1 and isinstance(node.args[0], ast.Call):
        return _call(node.args[0])
    # An argument without a name matches no parameter, and so makes the call wrong.
    arguments = {str(at): _value(each) for at, each in enumerate(node.args)}
    arguments |= {str(each.arg): _value(each.value) for each in node.keywords}
    return FunctionCall(name=name.removeprefix(GEMINI_PREFIX), arguments=arguments)


def _value(node: ast.expr) -> Any:
    """What is no literal, such as a variable, stays as its text."""
    if isinstance(node, ast.List | ast.Tuple):
        return list(map(_value, node.elts))
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {str(key and _value(key)): _value(value) for key, value in pairs}
    if isinstance(node, ast.Name):
        return CONSTANTS.get(node.id, node.id)
    with suppress(ValueError):
        return ast.literal_eval(node)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):  # Such as 1/6.
        with suppress(TypeError, ArithmeticError):
            return _value(node.left) / _value(node.right)
    return ast.unparse(node)
