"""The scenario for a task of lm-evaluation-harness, whose items `plan` has put in the store."""

from collections.abc import Iterator

from nightbench.answers.forms import Form
from nightbench.formats.records import json_records
from nightbench.items import Item
from nightbench.metrics.given import GivenMetric
from nightbench.prompts.layout import Layout
from nightbench.scenarios.scenario import ANY, Scenario, Source
from nightbench.stats.intervals import Scale
from nightbench.suite.harness import HARNESS, Averaging, HarnessTask
from nightbench.suite.vocabulary import Category, MethodName

ANSWERED = GivenMetric("answered", "share")  # For a task that scores no single item.
SCALES: dict[Averaging, Scale] = {
    "perplexity": "log",
    "weighted_perplexity": "log",
    "bits_per_byte": "positive",
}
NOT_OURS: tuple[Category, ...] = ("calibration", "robustness", "fairness", "bias", "toxicity")


def harness_scenario(task: HarnessTask) -> Scenario:
    method: MethodName = "lm_eval_generate" if task.writes else "lm_eval_likelihood"
    return Scenario(
        name=f"{task.name} ({HARNESS})",
        description=f"A task of {HARNESS}.",
        sources=[Source(f"lm_eval:{task.name}", task.checksum)],
        read=_read,
        method=method,
        layout=Layout(),
        shots=task.shots,
        max_tokens=task.max_tokens,
        temperature=task.temperature,
        samples=task.samples,
        metrics={method: tuple(each.name for each in metrics_of_items(task))},
        inapplicable=dict.fromkeys(NOT_OURS, f"{HARNESS} words and scores the task."),
        item_subsets=ANY,
        aggregation="items" if task.by_size else "subsets",
        form=Form("prose"),
        fixed_length=True,  # So its cap is on the answer, and not on any reasoning.
    )


def metrics_of_items(task: HarnessTask) -> tuple[GivenMetric, ...]:
    found = tuple(
        GivenMetric(
            metric.name,
            SCALES.get(metric.averaging),
            metric.higher_is_better,
            subsets=() if metric.tasks == task.tasks else tuple(metric.tasks),
        )
        for metric in task.metrics
        if metric.averaging != "corpus"
    )
    return found or (ANSWERED,)


def _read(data: bytes, source: Source) -> Iterator[Item]:
    return (Item(**fields, place=place) for place, fields in json_records(data, source.url))
