"""One object for each way of asking a model. No other code branches on a method's name."""

from functools import cache
from pkgutil import resolve_name

from nightbench.methods.method import Method
from nightbench.suite.vocabulary import MethodName

# By name, since a feature's own method may build on the others.
CLASSES: dict[MethodName, str] = {
    "joint": "nightbench.methods.writing:Joint",
    "letters": "nightbench.methods.choosing:Letters",
    "separate": "nightbench.methods.choosing:Separate",
    "calibrated": "nightbench.methods.choosing:Calibrated",
    "blank": "nightbench.methods.choosing:Blank",
    "generate": "nightbench.methods.writing:Generate",
    "chain_of_thought": "nightbench.methods.writing:ChainOfThought",
    "language_model": "nightbench.methods.language_model:LanguageModel",
    "rank": "nightbench.methods.rank:Rank",
    "tool_call": "nightbench.methods.tool_call:ToolCall",
    "agent": "nightbench.agents.method:Agent",
    "lm_eval_generate": "nightbench.lm_eval_tasks.methods:Generate",
    "lm_eval_likelihood": "nightbench.lm_eval_tasks.methods:Score",
}


@cache
def method_named(name: MethodName) -> Method:
    method: Method = resolve_name(CLASSES[name])()
    return method


def all_methods() -> list[Method]:
    return [method_named(name) for name in CLASSES]
