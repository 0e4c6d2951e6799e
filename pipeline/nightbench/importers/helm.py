"""HELM's output: a folder for each model and scenario, marked by its run_spec.json."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from nightbench.digests import digest
from nightbench.importers.harness_json import JsonObject, number, read_json, without
from nightbench.importers.result import ImportedItem, ImportedPrediction, ImportedResult, Stated
from nightbench.items import ORIGINAL, worst
from nightbench.metrics.families import metric_named

NAME = "helm"
MARKER = "run_spec.json"
KINDS = ("robustness", "fairness")
# HELM computes these for every run, but they mean something only for running text.
LIKELIHOODS = ("bits_per_byte", "perplexity")
MAINS = ("NDCG@10", "RR@10", "rouge_2", "f1_score", "math_equiv_chain_of_thought", "math_equiv")
MAINS_BY_METHOD = {"language_modeling": "bits_per_byte", "generation": "quasi_exact_match"}

Values = dict[tuple[str, str], float]  # By perturbation and metric.


@dataclass(frozen=True)
class StatFilter:
    """Which of HELM's stats are imported: our metrics, on the whole of one split."""

    split: str
    reads_running_text: bool

    def is_whole(self, name: JsonObject) -> bool:
        return name.get("split") == self.split and not name.get("sub_split")

    def values(self, stats: list[JsonObject]) -> Iterator[tuple[tuple[str, str], float]]:
        """Each with its perturbation and metric."""
        for stat in stats:
            name = stat["name"]
            value = number(stat.get("mean"))
            if value is None or not self._applies(name["name"]) or not self.is_whole(name):
                continue
            if label := _label(name.get("perturbation")):
                yield (label, name["name"]), value

    def _applies(self, metric: str) -> bool:
        if metric in LIKELIHOODS and not self.reads_running_text:
            return False
        return metric_named(metric) is not None


def read(file: Path) -> Iterator[ImportedResult]:
    spec = read_json(file)
    stats = read_json(file.with_name("stats.json"))
    adapter = spec["adapter_spec"]
    split = "test" if any(each["name"].get("split") == "test" for each in stats) else "valid"
    wanted = StatFilter(split, reads_running_text=adapter["method"] == "language_modeling")
    values = dict(wanted.values(stats))
    states = _request_states(file, split)
    categories = _categories(stats)
    items = list(_items(file, states, wanted))
    name, _, arguments = spec["name"].partition(":")
    yield ImportedResult(
        file,
        model={
            "model": adapter["model"],
            "model_id": adapter.get("model_deployment") or adapter["model"],
        },
        scenario=_scenario(name, arguments),
        benchmark=f"{name} (HELM)",
        protocol=digest(
            f"{name} (HELM)",
            (
                spec["scenario_spec"],
                without(adapter, "model", "model_deployment", "max_eval_instances"),
            ),
        ),
        main=_main_metric(values, adapter["method"]),
        made_at=_last_request_time(states),
        shots=adapter["max_train_instances"],
        stated=list(_stated(values, _item_counts(stats, wanted), categories)),
        items=[*items, *_worst_cases(items, categories)],
        predictions=list(_predictions(states)),
    )


def _scenario(name: str, arguments: str) -> str:
    """The run's name without its model."""
    kept = [each for each in arguments.split(",") if each and not each.startswith("model")]
    return f"{name}:{','.join(kept)}" if kept else name


def _main_metric(values: Values, method: str) -> str:
    metrics = [metric for label, metric in values if label == ORIGINAL]
    preferred = [*MAINS, MAINS_BY_METHOD.get(method, "exact_match"), "exact_match", *metrics]
    return next(each for each in preferred if each in metrics)


def _request_states(file: Path, split: str) -> list[JsonObject]:
    path = file.with_name("scenario_state.json")
    if not path.exists():
        return []
    states = read_json(path).get("request_states", ())
    return [each for each in states if each["instance"]["split"] == split]


def _last_request_time(states: list[JsonObject]) -> datetime | None:
    times = [each["result"].get("request_datetime") for each in states if "result" in each]
    last = max(filter(None, times), default=None)
    return datetime.fromtimestamp(last, UTC) if last else None


def _categories(stats: list[JsonObject]) -> dict[str, str]:
    """By the perturbation's label."""
    categories = {worst(kind): kind for kind in KINDS}
    for stat in stats:
        perturbation = stat["name"].get("perturbation")
        if not perturbation:
            continue
        for kind in KINDS:
            if perturbation[kind]:
                categories[str(_label(perturbation))] = kind
    return categories


def _item_counts(stats: list[JsonObject], wanted: StatFilter) -> dict[str | None, int]:
    """By the perturbation's label."""
    return {
        _label(each["name"].get("perturbation")): round(each["mean"])
        for each in stats
        if each["name"]["name"] == "num_instances" and wanted.is_whole(each["name"])
    }


def _stated(
    values: Values, counts: Mapping[str | None, int], categories: Mapping[str, str]
) -> Iterator[Stated]:
    for (label, metric), value in values.items():
        if label == ORIGINAL or _is_accuracy(metric):
            count = counts.get(label, counts[ORIGINAL])
            yield Stated(metric, value, count, perturbation=label, category=categories.get(label))


def _is_accuracy(name: str) -> bool:
    metric = metric_named(name)
    return metric is not None and metric.category == "accuracy"


def _label(perturbation: JsonObject | None) -> str | None:
    """None for the forms that have no counterpart here."""
    if not perturbation:
        return ORIGINAL
    name = perturbation["name"]
    computed_on = perturbation["computed_on"]
    if name in KINDS:
        return worst(name)
    if computed_on != "perturbed":
        return None
    options = without(perturbation, "name", "computed_on", "seed", *KINDS)
    shown = ",".join(f"{key}={value}" for key, value in options.items() if "path" not in key)
    return f"{name}({shown})" if shown else str(name)


def _items(file: Path, states: list[JsonObject], wanted: StatFilter) -> Iterator[ImportedItem]:
    path = file.with_name("per_instance_stats.json")
    if not path.exists():
        return
    originals = [each["instance"] for each in states if "perturbation" not in each["instance"]]
    contents = {item["id"]: digest(item["input"], item["references"]) for item in originals}
    for each in read_json(path):
        for (label, metric), value in wanted.values(each["stats"]):
            yield ImportedItem(
                instance_id=each["instance_id"],
                content_digest=contents.get(each["instance_id"], each["instance_id"]),
                trial=each["train_trial_index"],
                perturbation=label,
                metric=metric,
                value=value,
            )


def _worst_cases(
    items: list[ImportedItem], categories: Mapping[str, str]
) -> Iterator[ImportedItem]:
    """HELM keeps only their means."""
    forms = defaultdict(list)
    for item in items:
        for kind in KINDS:
            if item.perturbation == ORIGINAL or categories.get(item.perturbation) == kind:
                forms[kind, item.instance_id, item.trial, item.metric].append(item)
    for (kind, *_), own in forms.items():
        yield replace(min(own, key=lambda item: item.value), perturbation=worst(kind))


def _predictions(states: list[JsonObject]) -> Iterator[ImportedPrediction]:
    samples: dict[tuple[str, int, str | None], int] = defaultdict(int)
    for state in states:
        item = state["instance"]
        label = _label(item.get("perturbation"))
        attempt = (item["id"], state["train_trial_index"], label)
        texts = [each["output"]["text"] for each in item["references"]]
        golds = [each["output"]["text"] for each in item["references"] if "correct" in each["tags"]]
        for completion in state.get("result", {}).get("completions", ()):
            yield ImportedPrediction(
                instance_id=item["id"],
                trial=state["train_trial_index"],
                perturbation=label,
                sample=samples[attempt],
                prompt=state["request"]["prompt"],
                choices=texts if texts != golds else [],
                gold_answers=golds,
                output=completion["text"] if state["request"]["max_tokens"] else None,
                shots_used=state["num_train_instances"],
                truncated=state["prompt_truncated"],
            )
            samples[attempt] += 1
