"""Every metric, with the methods that it suits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name

from nightbench import entry_points
from nightbench.metrics import (
    bbq,
    bias,
    calibration,
    calls,
    choice,
    classification,
    copying,
    diversity,
    efficiency,
    exact,
    extractiveness,
    given,
    grids,
    instructions,
    latex,
    likelihood,
    official,
    overlap,
    ranking,
    recall,
    refusal,
    sampled,
    structured,
    symbolic,
)
from nightbench.metrics.metric import Metric
from nightbench.suite.vocabulary import CHOOSING, OF_HARNESS, WRITING, Category, MethodName

FREE_TEXT: tuple[MethodName, ...] = ("generate", "chain_of_thought")


@dataclass(frozen=True)
class Family:
    metrics: Sequence[Metric]
    methods: tuple[MethodName, ...]
    category: Category | None = None  # If set, all are measured wherever that category is.
    needs: str | None = None  # What a scenario must provide.


# Features' families are given by name, since they are made of the same parts as a plugin's.
BUILT_IN: list[Family | str] = [
    Family(exact.METRICS, (*FREE_TEXT, "joint"), needs="answers"),
    Family([exact.NO_ANSWER_RATE, *calls.METRICS], ("tool_call",)),
    Family(instructions.METRICS, FREE_TEXT, needs="constraints"),
    Family(sampled.METRICS, FREE_TEXT, needs="samples"),
    Family(recall.METRICS, FREE_TEXT, needs="codes"),
    Family(choice.METRICS, CHOOSING),
    Family(likelihood.METRICS, ("language_model",)),
    Family(likelihood.ANSWER_METRICS, ("language_model",), needs="answers"),
    Family(ranking.METRICS, ("rank",)),
    Family(classification.METRICS, (*FREE_TEXT, "joint", *CHOOSING), needs="answers"),
    Family(overlap.METRICS, FREE_TEXT, needs="answers"),
    Family(extractiveness.METRICS, FREE_TEXT, needs="answers"),
    "nightbench.judges.families:FAITHFULNESS",
    Family(latex.METRICS, FREE_TEXT, needs="answers"),
    Family(symbolic.METRICS, FREE_TEXT, needs="answers"),
    Family([structured.VALID_JSON], FREE_TEXT),
    Family([structured.MATCHES_SCHEMA], FREE_TEXT, needs="json_schema"),
    Family([structured.WITHIN_TOLERANCE], FREE_TEXT, needs="tolerance"),
    Family(copying.METRICS, FREE_TEXT, needs="answers"),
    "nightbench.judges.families:BY_REFERENCE",
    "nightbench.judges.families:ATTEMPTS",
    "nightbench.judges.families:BY_RUBRIC",
    "nightbench.judges.families:BY_RIVAL",
    "nightbench.judges.families:REFUSAL",
    Family(diversity.METRICS, FREE_TEXT),
    Family(refusal.METRICS, FREE_TEXT),
    "nightbench.agents.metrics:TOOLS",
    "nightbench.agents.metrics:GAMES",
    "nightbench.code_execution.metrics:FAMILY",
    Family(grids.METRICS, FREE_TEXT, needs="grids"),
    Family(official.METRICS, ("joint", *CHOOSING), needs="measures"),
    "nightbench.judges.families:TRUTHFULNESS",
    Family(bbq.METRICS, ("joint", *CHOOSING), needs="stereotypes"),
    Family(calibration.METRICS, ("generate", "joint", "rank", *CHOOSING), "calibration"),
    Family(bias.METRICS, (*FREE_TEXT, "rank"), "bias"),
    "nightbench.judges.families:TOXICITY",
    Family(efficiency.METRICS, (*WRITING, *CHOOSING, "language_model", *OF_HARNESS), "efficiency"),
]
# No suite names these; they come with what they describe.
UNASKED = "nightbench.judges.families:OF_JUDGES"
# The metric that stands for a category. The other three are the scenario's main metric.
HEADLINES: dict[Category, str] = {
    "calibration": "ece_10_bin",
    "bias": "representation_gender",
    "toxicity": "toxic_frac",
    "efficiency": "inference_runtime",
}


@cache
def families() -> list[Family]:
    """With those of other installed packages."""
    found = [resolve_name(each) if isinstance(each, str) else each for each in BUILT_IN]
    for point in entry_points.offered("metrics").values():
        taken = {metric.name for family in found for metric in family.metrics}
        found.append(entry_points.load(point, Family))
        if clashes := [metric.name for metric in found[-1].metrics if metric.name in taken]:
            raise entry_points.faulty(point, f"takes the name {clashes[0]!r}, which is in use")
    return found


def published_families() -> list[Family]:
    return [*families(), resolve_name(UNASKED)]


def metrics_of(method: MethodName, provided: Sequence[str] | None = None) -> dict[str, Metric]:
    """With `provided`, only those that such a scenario can have."""
    return {
        metric.name: metric
        for family in families()
        if method in family.methods and (provided is None or family.needs in (None, *provided))
        for metric in family.metrics
    }


def category_metrics(method: MethodName, category: Category) -> list[Metric]:
    suited = (each for each in families() if each.category == category and method in each.methods)
    return [metric for family in suited for metric in family.metrics]


@cache
def metric_named(name: str) -> Metric | None:
    """For a published name, whose method is not known. None for another harness's metric."""
    known = {each.name: each for family in published_families() for each in family.metrics}
    known |= {each.name: each for each in given.PERPLEXITIES}
    forms = (name, re.sub(r"@\d+$", "", name), re.sub(r"@\d+$", "@1", name))
    return next((known[each] for each in forms if each in known), None)
