"""Calls the user's function: python child.py FILE NAME. Each line in gets one line out.

It imports nothing of nightbench, so that it starts at once.
"""

import inspect
import json
import math
import os
import runpy
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any


def load(file: str, name: str) -> Callable[..., Any]:
    sys.path.insert(0, str(Path(file).parent))
    function = runpy.run_path(file, run_name=Path(file).stem).get(name)
    if not callable(function):
        raise NameError(f"it has no function {name}")
    try:
        inspect.signature(function).bind("item", "reply")
    except TypeError:
        raise TypeError(f"{name} must take two arguments, the item and the reply") from None
    return function  # type: ignore[no-any-return]


def as_number(value: Any) -> float:
    if not hasattr(value, "__float__") or not math.isfinite(value):
        raise TypeError(f"it returned {value!r}, and not a number, True or False")
    return float(value)


def fault(error: BaseException, file: str) -> dict[str, object]:
    lines = [
        each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == file
    ]
    return {"error": f"{type(error).__name__}: {error}", "line": lines[-1] if lines else None}


def main(file: str, name: str) -> None:
    questions, answers = open(os.dup(0)), open(os.dup(1), "w")  # noqa: PTH123, SIM115
    # What it prints may be a private item, and must not pass for an answer.
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)

    def answer(found: dict[str, object]) -> None:
        print(json.dumps(found), file=answers, flush=True)

    try:
        function = load(file, name)
    except BaseException as error:
        return answer(fault(error, file))
    answer({})
    for line in questions:
        try:
            answer({"value": as_number(function(*json.loads(line)))})
        except BaseException as error:
            answer(fault(error, file))


if __name__ == "__main__":
    main(*sys.argv[1:])
