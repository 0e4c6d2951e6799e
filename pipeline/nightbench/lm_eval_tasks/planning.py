"""An `lm_eval` entry as one for each task or group that has a score, with its items frozen."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from nightbench.datasets.sources import keep
from nightbench.errors import SourceError, suggest
from nightbench.lm_eval_tasks.exporting import decoding_of, exported_items
from nightbench.lm_eval_tasks.identity import main_of, metric_name, task_protocol
from nightbench.lm_eval_tasks.library import Loaded, as_written, harness_at_work, load
from nightbench.store import Store
from nightbench.suite.harness import Averaging, HarnessMetric, HarnessTask
from nightbench.suite.scenarios import ScenarioSpec
from nightbench.suite.suite import Suite


def with_harness_tasks(store: Store, suite: Suite) -> Suite:
    specs: dict[str, ScenarioSpec] = {}
    for spec in suite.scenarios:
        entries = _entries(store, spec, spec.limit or suite.limit) if spec.lm_eval else [spec]
        for each in entries:
            if specs.setdefault(each.name, each) is not each:
                raise each.error(
                    f"two scenarios are named {each.name!r}. Give each its own `name`."
                )
    return suite.model_copy(update={"scenarios": list(specs.values())})


def fault_in_task(spec: ScenarioSpec) -> str | None:
    """For `check`, which must be quick, so it makes the requests of one document."""
    with harness_at_work(spec):
        for name, task in load(spec).tasks.items():
            list(exported_items(task, name, limit=1))
    return None


def _entries(store: Store, spec: ScenarioSpec, limit: int | None) -> list[ScenarioSpec]:
    try:
        with harness_at_work(spec):
            loaded = load(spec)
            found = [_exported(store, spec, each, limit) for each in _scored(loaded)]
    except SourceError as error:  # Ingest then counts it as lost, and the rest go on.
        lost = HarnessTask(
            name=spec.name,
            writes=bool(spec.max_tokens or spec.stop or spec.temperature),
            failure=str(error),
        )
        return [spec.model_copy(update={"harness": lost})]
    is_named = spec.name not in (spec.lm_eval, Path(str(spec.lm_eval)).stem)
    entries = []
    for task in found:
        name = task.name
        if is_named:
            name = spec.name if len(found) == 1 else f"{spec.name} ({task.name})"
        entries.append(spec.model_copy(update={"name": name, "harness": task}))
    return entries


def _scored(loaded: Loaded) -> Iterator[Any]:
    """The outermost groups that have a score of their own, and the tasks outside them."""
    members = {name for group in loaded.groups.values() for name in group.child_names}
    everything = loaded.groups | loaded.tasks
    waiting = [name for name in everything if name not in members]
    while waiting:
        name = waiting.pop(0)
        group = loaded.groups.get(name)
        if group is None or (group.aggregate_metric_list and _is_uniform(group)):
            yield everything[name]
        else:
            waiting[:0] = group.child_names


def _is_uniform(group: Any) -> bool:
    return len({_writes(task) for task in group.get_all_tasks()}) == 1


def _writes(task: Any) -> bool:
    return bool(task.OUTPUT_TYPE == "generate_until")


def _exported(store: Store, spec: ScenarioSpec, scored: Any, limit: int | None) -> HarnessTask:
    is_group = hasattr(scored, "aggregate_metric_list")
    tasks = _chosen(spec, scored.get_all_tasks() if is_group else [scored])
    totals = scored.aggregate_metric_list if is_group else []
    found = HarnessTask(
        name=scored.name if is_group else scored.task_name,
        tasks=[task.task_name for task in tasks],
        metrics=_metrics(tasks, [each.metric for each in totals]),
        by_size=all(each.weight_by_size for each in totals),
        writes=_writes(tasks[0]),
        shots=tasks[0].get_config("num_fewshot"),
        protocol=task_protocol((as_written(task.dump_config()) for task in tasks), seed=None),
    )
    if found.writes:
        decodings = [decoding_of(task.get_config("generation_kwargs") or {}) for task in tasks]
        found.max_tokens = max(each["max_tokens"] for each in decodings)
        found.temperature = decodings[0]["temperature"]
        found.samples = tasks[0].get_config("repeats") or 1
    items = (
        item
        for task in tasks
        for item in exported_items(task, found.subset_of(task.task_name), limit)
    )
    found.checksum = keep(store, "\n".join(map(json.dumps, items)).encode())
    return found


def _chosen(spec: ScenarioSpec, tasks: list[Any]) -> list[Any]:
    named = {task.task_name: task for task in tasks}
    for subset in spec.subsets or ():
        if len(tasks) == 1:
            raise spec.error(f"{tasks[0].task_name} has no subsets. Remove `subsets`.")
        if subset not in named:
            raise spec.error(f"{spec.lm_eval} has no task {subset!r}. {suggest(subset, named)}")
    return [named[name] for name in dict.fromkeys(spec.subsets or named)]


def _metrics(tasks: list[Any], totalled: list[str]) -> list[HarnessMetric]:
    """The main one first. `totalled` are those that their group sums up."""
    found: dict[str, HarnessMetric] = {}
    for task in tasks:
        for filter_ in [each.name for each in getattr(task, "_filters", ())] or ["none"]:
            for key, function in task.aggregation().items():
                metric = HarnessMetric(
                    name=metric_name(key, filter_),
                    key=key,
                    filter=filter_,
                    averaging=_averaging(function),
                    higher_is_better=task.higher_is_better().get(key) is not False,
                    tasks=[],
                )
                found.setdefault(metric.name, metric).tasks.append(task.task_name)
    main = main_of([name for name, each in found.items() if each.key in totalled] or list(found))
    return [found.pop(main), *found.values()]


def _averaging(function: Any) -> Averaging:
    from lm_eval.api import metrics

    known: tuple[Averaging, ...] = get_args(Averaging)
    return next((name for name in known if getattr(metrics, name, None) is function), "corpus")
