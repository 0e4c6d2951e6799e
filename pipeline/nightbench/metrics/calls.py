"""Metrics of the calls that a model makes when it is offered tools."""

import json
from collections.abc import Callable, Sequence
from functools import partial

from nightbench.inference.models.chat_messages import FunctionCall
from nightbench.metrics.metric import Metric, per_row
from nightbench.tool_calls.matching import calls_match, names_match
from nightbench.tool_calls.reading import begins_call, calls_in
from nightbench.tool_calls.tools import CallFacts


def _holds(
    check: Callable[[Sequence[FunctionCall], CallFacts], bool], reply: str, facts: str
) -> bool:
    calls = calls_in(reply)
    # Where no call is right, saying nothing or garbling one is still no answer.
    if not reply.strip() or (not calls and begins_call(reply)):
        return False
    return check(calls, json.loads(facts))


METRICS = [
    Metric(
        "call_match",
        "The calls are the accepted ones, with accepted values for their arguments.",
        per_row(partial(_holds, calls_match), "judged", "facts"),
    ),
    Metric(
        "tool_match",
        "The right tools are called, whatever the arguments.",
        per_row(partial(_holds, names_match), "judged", "facts"),
    ),
]
