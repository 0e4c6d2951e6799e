"""Whether a reply's calls are the accepted ones, by BFCL's rules (Patil et al. 2025)."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from nightbench.inference.models.chat_messages import FunctionCall
from nightbench.tool_calls.reading import Untyped
from nightbench.tool_calls.tools import OPTIONAL, AcceptedCall, CallFacts, api_name

Schema = Mapping[str, Any]


def names_match(calls: Sequence[FunctionCall], facts: CallFacts) -> bool:
    made = sorted(api_name(call["name"]) for call in calls)
    return made == sorted(api_name(call["name"]) for call in facts["calls"])


def calls_match(calls: Sequence[FunctionCall], facts: CallFacts) -> bool:
    """One for each accepted call, in any order."""
    from scipy.optimize import linear_sum_assignment

    if not names_match(calls, facts):
        return False
    if not calls:
        return True
    schemas = {tool["name"]: tool["parameters"] for tool in facts["tools"]}
    fits = np.array(
        [[_fits(call, each, schemas[each["name"]]) for each in facts["calls"]] for call in calls]
    )
    return bool(fits[linear_sum_assignment(fits, maximize=True)].all())


def _fits(call: FunctionCall, accepted: AcceptedCall, schema: Schema) -> bool:
    arguments = call["arguments"]
    if api_name(call["name"]) != api_name(accepted["name"]) or not isinstance(arguments, dict):
        return False
    has_required = all(name in arguments for name in schema.get("required", ()))
    return has_required and _object_fits(arguments, accepted["arguments"], schema)


def _object_fits(given: Mapping[str, Any], accepted: Mapping[str, Any], schema: Schema) -> bool:
    if not given.keys() <= accepted.keys():
        return False
    for name, values in accepted.items():
        if not isinstance(values, list):
            values = [values]
        if name not in given:
            if OPTIONAL not in values:
                return False
            continue
        own = schema.get("properties", {}).get(name, {})
        if not any(_equal(_typed(given[name], own), value, own) for value in values):
            return False
    return True


def _typed(value: Any, schema: Schema) -> Any:
    if isinstance(value, Untyped) and schema.get("type") != "string":
        with suppress(ValueError, RecursionError):
            return json.loads({"True": "true", "False": "false"}.get(value, value))
    return value


def _equal(given: Any, accepted: Any, schema: Schema, in_list: bool = False) -> bool:
    if isinstance(accepted, dict):
        return isinstance(given, dict) and _object_fits(given, accepted, schema)
    if isinstance(accepted, list):
        return (
            isinstance(given, list)
            and len(given) == len(accepted)
            and all(
                _equal(ours, theirs, schema.get("items", {}), in_list=True)
                for ours, theirs in zip(given, accepted, strict=True)
            )
        )
    if isinstance(accepted, str):
        if accepted == OPTIONAL and given == []:
            return True
        return isinstance(given, str) and _plain(given) == _plain(accepted)
    if isinstance(given, bool) or isinstance(accepted, bool) or type(given) is type(accepted):
        return type(given) is type(accepted) and given == accepted
    # 5 will do for 5.0, but not within a list of BFCL's `float`. 5.0 is no `integer`.
    kind = schema.get("type")
    if (kind == "integer" and isinstance(given, float)) or (
        kind == "float" and in_list and isinstance(given, int)
    ):
        return False
    return bool(given == accepted)


def _plain(text: str) -> str:
    """Without case, spaces and the punctuation that parts words. A number keeps its sign."""
    if re.fullmatch(r"-?\d+(?:\.\d+)?", text.strip()):
        return text.strip()
    return re.sub(r"[\s,./_*^-]", "", text.lower()).replace("'", '"')
