"""The suite that a command means: a file, a built-in one, or scenarios that it names."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from nightbench.errors import InputError, suggest
from nightbench.scenarios import catalogue
from nightbench.suite.reading import Server, built_in_suites, load_suite, suite_from
from nightbench.suite.scenarios import is_yaml
from nightbench.suite.suite import Suite

STDIN = "-"
HARNESS_TASK = "lm_eval:"
QUICK_CATEGORIES = ["accuracy", "calibration", "efficiency"]  # The others need a judge or variants.


def suite_named(names: Sequence[str], models: Sequence[str]) -> Suite:
    if list(names) == [STDIN]:
        return suite_of(_json_on_stdin())
    if len(names) == 1 and _is_a_suite(names[0]):
        return load_suite(names[0])
    scenarios = list(map(_entry, dict.fromkeys(names)))
    if not models:
        raise InputError(f"Say which model to run on {', '.join(names)}, with --model ID.")
    document = {
        "categories": QUICK_CATEGORIES,
        "models": [each or "?" for each in models[:1]],
        "scenarios": scenarios,
    }
    suite = suite_from(document, "+".join(dict.fromkeys(names)), "The command", Path.cwd())
    for spec in suite.scenarios:
        spec._place = "The command"
    return suite.model_copy(update={"models": []})  # `--model` fills them in.


def suite_of(document: dict[str, object]) -> Suite:
    """For one that is no file. Its paths start at the working folder."""
    return suite_from(document, "suite", "The suite", Path.cwd())


def server_at(
    base_url: str | None, api_key_env: str | None, models: Sequence[str]
) -> Server | None:
    if api_key_env and not base_url:
        raise InputError("--api-key-env is for a served model. Give its --base-url too.")
    if base_url and not models:
        raise InputError("--base-url needs the name that the server knows. Give it as --model.")
    return Server(base_url, api_key_env) if base_url else None


def _is_a_suite(name: str) -> bool:
    if name.startswith(HARNESS_TASK):
        return False
    return name in built_in_suites() or Path(name).is_file() or is_yaml(name) or "/" in name


def _entry(name: str) -> dict[str, str]:
    if name.startswith(HARNESS_TASK):
        return {"lm_eval": name.removeprefix(HARNESS_TASK)}
    if name in catalogue():
        return {"scenario": name}
    if _is_a_suite(name):
        raise InputError(
            f"{name} is a suite, and runs by itself. Give it alone, or only scenarios."
        )
    near = suggest(name, [*built_in_suites(), *catalogue()])
    remedy = (
        near
        if near.startswith("Did")
        else f"Give a YAML file, a built-in suite ({', '.join(built_in_suites())}), or names from "
        "`nightbench list scenarios`."
    )
    raise InputError(f"{name}: there is no such suite or scenario. {remedy}")


def _json_on_stdin() -> dict[str, object]:
    try:
        return dict(json.load(sys.stdin))
    except (TypeError, ValueError) as error:
        raise InputError(f"stdin is not a suite as JSON ({error}). Correct it.") from None
