"""An item's tools and its accepted calls, from the forms in which files hold them."""

import json
import re
from contextlib import suppress
from typing import Any, TypedDict

from nightbench.errors import MalformedError
from nightbench.inference.models.chat_messages import Function, FunctionCall, Tool

OPTIONAL = ""  # Among an argument's accepted values: it may be left out.
# BFCL's names for types, and JSON Schema's.
JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
TOOL_EXAMPLE = '[{"name": "f", "parameters": {"type": "object", "properties": {"x": {}}}}]'
CALL_EXAMPLE = '[{"name": "f", "arguments": {"x": 1}}], or BFCL\'s [{"f": {"x": [1, 2]}}]'


class AcceptedCall(TypedDict):
    name: str
    # The values that each argument may have. So it is within an object, for each of its keys.
    arguments: dict[str, list[Any]]


class CallFacts(TypedDict):
    """The `facts` of an item that provides calls."""

    tools: list[Function]
    calls: list[AcceptedCall]


def call_facts(tools: object, calls: object) -> CallFacts:
    functions = [_function(each) for each in _listed(tools, "tools", TOOL_EXAMPLE)]
    accepted = [
        call for each in _listed(calls, "accepted calls", CALL_EXAMPLE) for call in _accepted(each)
    ]
    if not functions:
        raise MalformedError(f"it has no tools. Write them as {TOOL_EXAMPLE}")
    for call in accepted:
        call["name"] = _tool_called(call["name"], [each["name"] for each in functions])
    return CallFacts(tools=functions, calls=accepted)


def example_calls(facts: CallFacts) -> list[FunctionCall]:
    """With the first accepted value of each argument."""
    calls = []
    for call in facts["calls"]:
        tool = next(each for each in facts["tools"] if each["name"] == call["name"])
        described = tool["parameters"].get("properties") or {}
        assert isinstance(described, dict)
        known = {name: each for name, each in call["arguments"].items() if name in described}
        calls.append(FunctionCall(name=call["name"], arguments=_first(known)))
    return calls


def api_name(name: str) -> str:
    """OpenAI's API takes no dot in a tool's name."""
    return re.sub(r"[^\w-]", "_", name)


def as_native(function: Function) -> Tool:
    parameters = _json_schema(function["parameters"])
    described = Function(
        name=api_name(function["name"]), description=function["description"], parameters=parameters
    )
    return Tool(type="function", function=described)


def _tool_called(name: str, tools: list[str]) -> str:
    """BFCL may name a tool without its module."""
    found = [name] if name in tools else [each for each in tools if each.endswith(f".{name}")]
    if len(found) != 1:
        raise MalformedError(f"it accepts a call of {name!r}. Add that to its tools")
    return found[0]


def _listed(cell: object, what: str, example: str) -> list[Any]:
    if isinstance(cell, dict):
        return [cell]
    if not isinstance(cell, list):
        raise MalformedError(f"its {what} are no list. Write them as {example}")
    return cell


def _function(given: Any) -> Function:
    if isinstance(given, dict) and isinstance(given.get("function"), dict):
        given = given["function"]
    if not (isinstance(given, dict) and isinstance(given.get("name"), str)):
        raise MalformedError(f"a tool has no `name`. Write them as {TOOL_EXAMPLE}")
    parameters = given.get("parameters") or {"type": "object", "properties": {}}
    if not _is_schema(parameters):
        raise MalformedError(
            f"the `parameters` of {given['name']} are no JSON Schema. Write them as {TOOL_EXAMPLE}"
        )
    description = str(given.get("description") or "")
    return Function(name=given["name"], description=description, parameters=parameters)


def _is_schema(schema: object) -> bool:
    if not isinstance(schema, dict):
        return False
    properties = schema.get("properties", {})
    return (
        isinstance(properties, dict)
        and all(map(_is_schema, properties.values()))
        and ("items" not in schema or _is_schema(schema["items"]))
        and isinstance(schema.get("required", []), list)
    )


def _accepted(given: Any) -> list[AcceptedCall]:
    fault = MalformedError(f"an accepted call cannot be read. Write them as {CALL_EXAMPLE}")
    if not isinstance(given, dict):
        raise fault
    if isinstance(given.get("function"), dict) and "name" in given["function"]:
        given = given["function"]
    if isinstance(given.get("name"), str):
        arguments: Any = given.get("arguments") or {}
        with suppress(TypeError, ValueError):
            arguments = json.loads(arguments)
        if not isinstance(arguments, dict):
            raise fault
        return [AcceptedCall(name=given["name"], arguments=_only(arguments))]
    for arguments in given.values():
        if not (isinstance(arguments, dict) and _lists_values(arguments)):
            raise fault
    return [AcceptedCall(name=name, arguments=arguments) for name, arguments in given.items()]


def _lists_values(accepted: dict[str, Any]) -> bool:
    return all(isinstance(values, list) and values for values in accepted.values())


def _only(value: Any) -> Any:
    """As the one value that is accepted."""
    if isinstance(value, dict):
        return {key: [_only(each)] for key, each in value.items()}
    return list(map(_only, value)) if isinstance(value, list) else value


def _first(accepted: Any) -> Any:
    if isinstance(accepted, list):
        return list(map(_first, accepted))
    if not (isinstance(accepted, dict) and _lists_values(accepted)):
        return accepted
    given = {key: [x for x in values if x != OPTIONAL] for key, values in accepted.items()}
    return {key: _first(values[0]) for key, values in given.items() if values}


def _json_schema(schema: Any) -> dict[str, Any]:
    converted = {key: value for key, value in schema.items() if key != "optional"}
    if isinstance(schema.get("type"), str):
        converted["type"] = JSON_TYPES.get(schema["type"], schema["type"])
    if schema.get("type") == "float":
        converted["format"] = "float"
    if "properties" in schema:
        converted["properties"] = {k: _json_schema(v) for k, v in schema["properties"].items()}
    if "items" in schema:
        converted["items"] = _json_schema(schema["items"])
    return converted
