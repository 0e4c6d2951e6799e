"""lm-evaluation-harness's output: results_TIME.json, and any samples_TASK_TIME.jsonl."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from nightbench.digests import digest
from nightbench.importers.harness_json import JsonObject, number, read_json
from nightbench.importers.result import (
    ImportedItem,
    ImportedModel,
    ImportedPrediction,
    ImportedResult,
    Stated,
)
from nightbench.items import ALL
from nightbench.lm_eval_tasks.identity import (
    RENAMED,
    ItemNames,
    main_of,
    metric_name,
    task_protocol,
)
from nightbench.suite.harness import HARNESS

NAME = HARNESS
MARKER = "results*.json"

Groups = dict[str, list[str]]  # Each group's members, which are tasks or groups.


def is_results(file: Path) -> bool:
    """Before May 2024, such a file had whatever name it was given."""
    with file.open("rb") as opened:
        return bool(re.match(rb'\s*\{\s*"results"\s*:\s*\{', opened.read(100)))


def read(file: Path) -> Iterator[ImportedResult]:
    """A group is one scenario, with its tasks as subsets."""
    found = read_json(file)
    if "configs" not in found:
        found |= _as_of_version_4(found)
    groups = {name: tasks for name, tasks in found.get("group_subtasks", {}).items() if tasks}
    nested = {member for members in groups.values() for member in members}
    tops = [name for name in dict.fromkeys([*found["results"], *groups]) if name not in nested]
    scenarios = [name for top in tops for name in _scenarios_in(top, groups, found["results"])]
    for scenario in dict.fromkeys(scenarios):
        yield _result(file, found, scenario, _tasks_in(scenario, groups))


def _as_of_version_4(found: JsonObject) -> JsonObject:
    """Before 0.4 there were no filters, and a task was known by its version."""
    shots = found["config"]["num_fewshot"]
    return {
        "results": {
            task: {f"{key},none": value for key, value in scores.items()}
            for task, scores in found["results"].items()
        },
        "configs": {
            task: {"description": f"version {version}", "num_fewshot": shots}
            for task, version in found["versions"].items()
        },
    }


def _scenarios_in(name: str, groups: Groups, results: JsonObject) -> list[str]:
    """Itself if it has a score, and else those among its members."""
    if any("," in key for key in results.get(name, ())):
        return [name]
    members = groups.get(name, ())
    return [each for member in members for each in _scenarios_in(member, groups, results)]


def _tasks_in(name: str, groups: Groups) -> list[str]:
    if name not in groups:
        return [name]
    return [task for member in groups[name] for task in _tasks_in(member, groups)]


def _result(file: Path, found: JsonObject, scenario: str, tasks: list[str]) -> ImportedResult:
    stated = _all_stated(found, scenario, tasks)
    metrics = [each.metric for each in stated if each.subset == ALL]
    configs = [found["configs"][task] for task in tasks]
    result = ImportedResult(
        file,
        _model(found),
        scenario=scenario,
        benchmark=f"{scenario} ({NAME})",
        protocol=task_protocol(configs, found["config"].get("fewshot_seed")),
        main=main_of(metrics),
        made_at=datetime.fromtimestamp(found["date"], UTC) if "date" in found else None,
        shots=configs[0].get("num_fewshot"),
        stated=stated,
    )
    for task in tasks:
        samples = file.with_name(f"samples_{task}{file.stem.removeprefix('results')}.jsonl")
        if samples.exists():
            _add_samples(result, read_json(samples), ALL if task == scenario else task)
    return result


def _all_stated(found: JsonObject, scenario: str, tasks: list[str]) -> list[Stated]:
    """The whole scenario's scores, and then each subset's."""
    subsets = {ALL: scenario} | {task: task for task in tasks if task != scenario}
    sizes = {task: _size(found, task) for task in tasks}
    return [
        each
        for subset, task in subsets.items()
        for each in _stated(found, task, subset, {task: sizes[task]} if task in sizes else sizes)
    ]


def _size(found: JsonObject, task: str) -> int:
    """Older files do not say, but a share and its error give it away. 0 if nothing does."""
    if task in found.get("n-samples", ()):
        return int(found["n-samples"][task]["effective"])
    results = found["results"][task]
    for key, given in results.items():
        share, error = number(given), number(results.get(key.replace(",", "_stderr,", 1)))
        if share and error and "," in key and "_stderr" not in key:
            size = share * (1 - share) / error**2 + 1
            if size > 1 and all(abs(each - round(each)) < 1e-4 for each in (size, size * share)):
                return round(size)
    return 0


def _stated(found: JsonObject, task: str, subset: str, sizes: dict[str, int]) -> Iterator[Stated]:
    """A score's key is `METRIC,FILTER`. A group's counts only the tasks that have it."""
    results = found["results"][task]
    for key, given in results.items():
        metric, _, filter_ = key.partition(",")
        value = number(given)
        if value is None or not filter_ or metric.endswith("_stderr"):
            continue
        stderr = number(results.get(f"{metric}_stderr,{filter_}"))
        rising = found.get("higher_is_better", {}).get(task, {}).get(metric)
        size = sum(count for name, count in sizes.items() if key in found["results"][name])
        yield Stated(
            metric_name(metric, filter_), value, size, stderr, subset, higher_is_better=rising
        )


def _model(found: JsonObject) -> ImportedModel:
    config = found["config"]
    given = config.get("model_args") or ""
    arguments = given if isinstance(given, dict) else dict(re.findall(r"(\w+)=([^,]*)", given))
    named = (arguments.get(key) for key in ("peft", "pretrained", "model", "path", "engine"))
    name = found.get("model_name") or next(filter(None, named), config["model"])
    commit = config.get("model_sha") or None
    return ImportedModel(
        model=name,
        model_id=name,
        revision=commit or arguments.get("revision"),
        weights_digest=digest(commit) if commit else None,
        dtype=config.get("model_dtype", "").removeprefix("torch.") or None,
        libraries=f"lm-eval {found.get('lm_eval_version')}, "
        f"transformers {found.get('transformers_version')}",
        prompt_format=digest(found.get("chat_template_sha"), found.get("system_instruction_sha")),
        context_window=found.get("max_length"),
    )


def _add_samples(result: ImportedResult, samples: list[JsonObject], subset: str) -> None:
    """There is a sample for each item and filter."""
    names = defaultdict[str, ItemNames](ItemNames)
    for sample in samples:
        filter_ = _filter_of(sample)
        instance_id, content = names[filter_](sample["doc"])
        result.items += [
            ImportedItem(
                subset=subset,
                instance_id=instance_id,
                content_digest=content,
                metric=metric_name(metric, filter_),
                value=value,
            )
            for metric, value in _values(sample)
        ]
        if filter_ == _filter_of(samples[0]):
            result.predictions.append(_prediction(sample, subset, instance_id, result.shots or 0))


def _filter_of(sample: JsonObject) -> str:
    return str(sample.get("filter", "none"))


def _values(sample: JsonObject) -> Iterator[tuple[str, float]]:
    for metric in sample.get("metrics") or sample.keys() - {"doc_id", "target"}:
        value = number(sample[metric])
        if value is not None:
            yield metric, math.exp(-value) if metric in RENAMED else value


def _prediction(
    sample: JsonObject, subset: str, instance_id: str, shots: int
) -> ImportedPrediction:
    requests = list(sample["arguments"].values())
    gold = str(sample["target"])
    asked = ImportedPrediction(
        subset=subset,
        instance_id=instance_id,
        prompt=requests[0]["arg_0"],
        gold_answers=[gold],
        shots_used=shots,
    )
    if isinstance(requests[0].get("arg_1"), dict):  # Settings for generation.
        output = sample["resps"][0][0]
        return replace(asked, output=output, extracted=str(sample["filtered_resps"][0]))
    if len(requests) == 1:
        return asked
    choices = [each["arg_1"].strip() for each in requests]
    sums = [float(each[0]) for each in sample["filtered_resps"]]
    numbered = {str(at): choice for at, choice in enumerate(choices)}
    return replace(
        asked,
        choices=choices,
        choice_logprobs=sums,
        output=choices[sums.index(max(sums))],
        gold_answers=[numbered.get(gold, gold)],
    )
