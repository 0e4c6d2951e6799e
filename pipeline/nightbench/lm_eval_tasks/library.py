"""Loading tasks through the harness, as its own command does."""

import io
import json
import logging
import os
import random
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from nightbench.errors import NightbenchError, SourceError, describe, suggest
from nightbench.lm_eval_tasks.identity import FEWSHOT_SEED
from nightbench.suite.scenarios import ScenarioSpec, is_yaml

# `datasets` would report each load to its makers.
SETTINGS = {"HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_DATASETS_DISABLE_PROGRESS_BARS": "1"}


@dataclass(frozen=True)
class Loaded:
    tasks: dict[str, Any]
    groups: dict[str, Any]


@contextmanager
def harness_at_work(spec: ScenarioSpec) -> Iterator[None]:
    """Keeps it quiet, since it logs whole documents, and words its errors."""
    logging.getLogger("lm_eval").setLevel(logging.CRITICAL)
    try:
        with redirect_stderr(io.StringIO()):
            yield
    except NightbenchError:
        raise
    except Exception as error:  # A task may run any code.
        cause = f"lm-evaluation-harness cannot run {spec.lm_eval} ({describe(error)})."
        if _is_of_a_download(error):
            raise SourceError(
                f"{cause} Check the network and HF_TOKEN, and use a new run id."
            ) from None
        raise spec.error(f"{cause} Correct the task, or install what it needs.") from None


def load(spec: ScenarioSpec) -> Loaded:
    """With its data, and the entry's settings. Call it within `harness_at_work`."""
    name = str(spec.lm_eval)
    if not find_spec("lm_eval"):
        raise spec.error("`lm_eval` needs that library. Install nightbench's extra `lm-eval`.")
    os.environ.update(SETTINGS)
    manager = _manager_for(spec, name)
    random.seed(0)  # Some tasks shuffle their choices.
    np.random.seed(FEWSHOT_SEED)
    found = manager.load([_name_in(manager, name)])
    for task in found["tasks"].values():
        _check(spec, task)
        _configure(spec, task)
    return Loaded(found["tasks"], found["groups"])


def as_written(value: object) -> Any:
    """As it comes back from the harness's JSON files."""
    from lm_eval.utils import handle_non_serializable

    return json.loads(json.dumps(value, default=handle_non_serializable))


def _manager_for(spec: ScenarioSpec, name: str) -> Any:
    from lm_eval.tasks import TaskManager

    if not is_yaml(name):
        if name not in _built_in().all_tasks:
            near = suggest(name, _built_in().all_tasks)
            remedy = near if near.startswith("Did") else "`lm-eval ls tasks` lists them."
            raise spec.error(f"lm-evaluation-harness has no task {name!r}. {remedy}")
        return _built_in()
    file = Path(name)
    if not file.is_file():
        raise spec.error(f"there is no file {file}. Correct `lm_eval`.")
    # Only a group refers to other tasks, and finding the thousands that are built in takes long.
    if any(line.startswith(("group", '"group"')) for line in file.read_text().splitlines()):
        return TaskManager(include_path=file.parent)
    return TaskManager(include_defaults=False)


def _name_in(manager: Any, name: str) -> str:
    """The harness cannot load a group by its path, only by the name that the file gives it."""
    files = {manager.task_index[group].yaml_path: group for group in manager.all_groups}
    return str(files.get(Path(name), name))


@cache
def _built_in() -> Any:
    from lm_eval.tasks import TaskManager

    return TaskManager()


def _check(spec: ScenarioSpec, task: Any) -> None:
    if getattr(task, "UNSAFE_CODE", False):
        raise spec.error(
            f"{task.task_name} would run what a model writes, outside our sandbox. "
            "Use a built-in scenario, such as humaneval or mbpp."
        )
    if getattr(task, "MULTIMODAL", False):
        raise spec.error(
            f"{task.task_name} has images or sound, and models get only text. Remove it."
        )


def _configure(spec: ScenarioSpec, task: Any) -> None:
    own_shots = task.get_config("num_fewshot")
    if spec.shots and own_shots == 0:
        raise spec.error(f"{task.task_name} takes no examples. Remove `shots`.")
    task.set_config("num_fewshot", (own_shots or 0) if spec.shots is None else spec.shots)
    if task.get_config("output_type") != "generate_until":
        return
    changes: dict[str, object] = {"max_gen_toks": spec.max_tokens, "until": spec.stop}
    if spec.temperature is not None:
        changes |= {"temperature": spec.temperature, "do_sample": spec.temperature > 0}
    stated = {key: value for key, value in changes.items() if value is not None}
    task.set_config("generation_kwargs", stated, update=True)


def _is_of_a_download(error: Exception) -> bool:
    origin = type(error).__module__.partition(".")[0]
    of_clients = origin.startswith(("httpx", "huggingface_hub", "requests", "aiohttp"))
    return (
        of_clients
        or isinstance(error, ConnectionError | TimeoutError)
        or "the Hub" in str(error)
        or "Hugging Face Hub" in str(error)
    )
