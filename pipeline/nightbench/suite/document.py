"""A suite's YAML, and errors in it that name the line."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent

from nightbench.errors import InputError, suggest
from nightbench.suite.audits import Corpus
from nightbench.suite.judges import Judges, JudgeSpec
from nightbench.suite.models import Facts, ModelSpec, Prices
from nightbench.suite.sandbox import Sandbox
from nightbench.suite.scenarios import Defaults, PerturbationSpec, ScenarioSpec, Sweep
from nightbench.suite.section import Section
from nightbench.suite.suite import Baseline, Budget, Suite
from nightbench.suite.threats import Bound, Threat
from nightbench.suite.trackers import MLflow, Trackers, WandB

MOST_BYTES, MOST_DEPTH, MOST_VALUES = 1_000_000, 20, 100_000
SECTIONS: dict[str, type[Section]] = {
    "models": ModelSpec,
    "scenarios": ScenarioSpec,
    "budget": Budget,
    "baseline": Baseline,
    "sweep": Sweep,
    "defaults": Defaults,
    "prices": Prices,
    "facts": Facts,
    "perturbations": PerturbationSpec,
    "judges": Judges,
    "sandbox": Sandbox,
    "corpus": Corpus,
    "threats": Threat,
    "bounds": Bound,
    "trackers": Trackers,
    "mlflow": MLflow,
    "wandb": WandB,
    **dict.fromkeys(Judges.model_fields, JudgeSpec),
}


def read_yaml(file: Path, built_in: Iterable[str]) -> dict[str, Any]:
    try:
        if file.stat().st_size > MOST_BYTES:
            raise InputError(f"{file}: over the limit of 1 MB for a suite. Is it a data file?")
        text = file.read_bytes()
        _check_shape(text, file)
        document = YAML().load(text)
    except OSError as error:
        raise InputError(
            f"{file}: cannot read the suite ({error.strerror}). "
            f"Give a YAML file or a built-in suite: {', '.join(built_in)}."
        ) from None
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{file}, line {mark.line + 1}" if mark else str(file)
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError(
            f"{place}: not valid YAML ({cause}). Save it as UTF-8, use plain spaces only, "
            "and put text that holds : or { in quotes."
        ) from None
    if not isinstance(document, dict):
        raise InputError(f"{file}: no settings found. A suite needs `models:` and `scenarios:`.")
    return document


def _check_shape(text: bytes, file: Path) -> None:
    """Aliases count as what they stand for, since a few lines of them can stand for billions."""
    opened: list[tuple[str | None, float]] = []
    sizes: dict[str | None, float] = {}
    values = 0.0
    for event in YAML().parse(text):
        if isinstance(event, CollectionStartEvent):
            opened.append((event.anchor, values))
            sizes[event.anchor] = math.inf  # For an alias inside its own anchor.
        elif isinstance(event, CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        values += sizes.get(event.anchor, 1) if isinstance(event, AliasEvent) else 1
        if len(opened) > MOST_DEPTH or values > MOST_VALUES:
            raise InputError(
                f"{file}, line {event.start_mark.line + 1}: past the limit of {MOST_DEPTH} levels "
                f"or {MOST_VALUES:,} values, with aliases written out. Make the suite simpler."
            )


def place_of(source: str, document: Any, keys: Sequence[str | int]) -> str:
    """By its line, or by its keys in a suite that was not typed."""
    if keys and not hasattr(document, "lc"):
        return f"{source}, at {''.join(f'[{key!r}]' for key in keys)}"
    place = source
    node = document
    for key in keys:
        lines = getattr(getattr(node, "lc", None), "data", None) or {}
        if key not in lines:
            break
        place = f"{source}, line {lines[key][0] + 1}"
        node = node[key]
    return place


def explain(problem: ErrorDetails) -> str:
    keys = [key for key in problem["loc"] if isinstance(key, str)]
    key = keys[-1] if keys else ""
    match problem["type"]:
        case "extra_forbidden":
            section = SECTIONS[keys[-2]] if len(keys) > 1 else Suite
            return f"unknown key {key!r}. {suggest(key, section.model_fields)}"
        case "missing":
            return f"`{key}` is missing. Add it."
        case "value_error":
            return f"{problem['ctx']['error']}."
        case _ if problem["input"] is None:
            return f"`{key}` has no value. Give it one, or remove it."
        case "string_type":
            return f"`{key}` must be text, not {problem['input']!r}. Put it in quotes."
        case "model_type":
            return f"each of `{key}` must be a name or keys with values, not {problem['input']!r}."
    return f"`{key}` cannot be {problem['input']!r}. {problem['msg']}."
