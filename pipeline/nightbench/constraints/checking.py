"""An item's constraints, checked as they are read, and whether a reply follows each."""

from collections.abc import Callable
from functools import cache
from inspect import signature
from typing import Any

from pydantic import ValidationError, validate_call

from nightbench.constraints.kinds import KINDS
from nightbench.errors import MalformedError, suggest

Constraint = dict[str, Any]  # Its kind under `id`, beside that kind's arguments.
EXAMPLE = '[{"id": "keywords:existence", "keywords": ["tea"]}]'


def constraints_in(listed: object, arguments: object = None) -> list[Constraint]:
    """From a list of constraints, or from IFEval's two lists: of ids and of their arguments."""
    if not isinstance(listed, list) or not listed:
        raise MalformedError(f"it has no list of constraints. Write one such as {EXAMPLE}")
    if arguments is None:
        return [_checked({"id": each} if isinstance(each, str) else each) for each in listed]
    if not isinstance(arguments, list) or len(arguments) != len(listed):
        raise MalformedError("its ids and arguments differ in number. Give an object for each id")
    return [
        _checked(given | {"id": name} if isinstance(given, dict) else given)
        for name, given in zip(listed, arguments, strict=True)
    ]


def follows(reply: str, constraint: Constraint) -> bool:
    arguments = {name: value for name, value in constraint.items() if name != "id"}
    return bool(reply.strip()) and _validating(constraint["id"])(reply, **arguments)


def follows_loosely(reply: str, constraint: Constraint) -> bool:
    """It may do without its first line, its last line and its asterisks."""
    lines = reply.split("\n")
    forms = [reply, *("\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1]))]
    forms += [form.replace("*", "") for form in forms]
    return any(follows(form, constraint) for form in dict.fromkeys(forms))


def _checked(given: object) -> Constraint:
    if not isinstance(given, dict) or not isinstance(given.get("id"), str):
        raise MalformedError(f"a constraint has no `id`. Write them as {EXAMPLE}")
    name = given["id"].strip().lower()
    if name not in KINDS:
        raise MalformedError(f"no constraint is called {name!r}. {suggest(name, KINDS)[:-1]}")
    # A table gives every constraint every argument, with null for those that it does not take.
    constraint = {key: value for key, value in given.items() if value is not None} | {"id": name}
    try:
        follows("A reply.", constraint)
    except ValidationError as error:
        fault = error.errors()[0]
        takes = ", ".join(list(signature(KINDS[name]).parameters)[1:]) or "no arguments"
        raise MalformedError(
            f"in {name}, `{fault['loc'][0]}` is at fault ({fault['msg']}). It takes {takes}"
        ) from None
    return constraint


@cache
def _validating(name: str) -> Callable[..., bool]:
    return validate_call(KINDS[name])
