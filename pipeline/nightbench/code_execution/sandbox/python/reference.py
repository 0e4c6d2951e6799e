"""For tests that are only inputs: a solution must return what a reference solution does."""

from __future__ import annotations

import json
import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def check(solution: Any, source: str, name: str, inputs: str, tolerance: float) -> None:
    """`source` defines the reference under `name`. `inputs` is a JSON list of argument lists."""
    names: dict[str, Any] = {}
    exec(source, names)
    # Each gets a copy of its own, since either may change its arguments.
    for ours, theirs in zip(json.loads(inputs), json.loads(inputs)):  # noqa: B905 (an older Python)
        returned = solution(*ours)
        if name == "find_zero" and abs(names["poly"](*theirs, returned)) <= tolerance:
            continue  # A polynomial may have other roots than the reference finds.
        assert _agrees(returned, names[name](*theirs), tolerance)


def _agrees(returned: Any, expected: Any, tolerance: float) -> bool:
    if returned == expected:
        return True
    if isinstance(expected, float) and isinstance(returned, (int, float)):
        return math.isclose(returned, expected, rel_tol=1e-7, abs_tol=tolerance)
    if isinstance(expected, (list, tuple)) and type(returned) is type(expected):
        pairs = zip(returned, expected)  # noqa: B905
        return len(returned) == len(expected) and all(_agrees(*x, tolerance) for x in pairs)
    return False
