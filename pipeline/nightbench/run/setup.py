"""A plan's settings by name, as the table `settings` has them.

They outlive the plan, so that a later night can be compared again, and can say what changed.
"""

import json
from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from nightbench.digests import digest, named
from nightbench.inference.models.model import Model
from nightbench.items import ALL
from nightbench.run.plan import Entry, Plan
from nightbench.run.protocols import judge_identity
from nightbench.run.secrets import without_keys
from nightbench.tables import SETTINGS

DIGEST = "digest:"
DOWNLOADED = "downloaded"  # False, and the only setting, for a scenario that was lost.

Settings = dict[str, object]


def settings_frame(
    plan: Plan, plugins: Mapping[str, str] | None = None, lost: Iterable[str] = ()
) -> pl.DataFrame:
    """`plugins` has each installed one's version; None if they are not known."""
    of_run = _of_suite(plan)
    if plugins is not None:
        of_run["plugins"] = plugins
    places = [(ALL, ALL, of_run), *_of_models_and_entries(plan)]
    places += [(ALL, name, {DOWNLOADED: False}) for name in lost]
    rows = SETTINGS.frame(
        {
            "run_id": plan.run_id,
            "model": model,
            "scenario": scenario,
            "setting": name,
            "value": json.dumps(value, sort_keys=True, ensure_ascii=False),
        }
        for model, scenario, settings in places
        for name, value in settings.items()
    )
    # A model may be called `all`.
    return rows.unique(["model", "scenario", "setting"], keep="last", maintain_order=True)


def _of_models_and_entries(plan: Plan) -> Iterator[tuple[str, str, Settings]]:
    for model in plan.models:
        yield model.name, ALL, _of_model(model)
    for entry in plan.entries:
        common = _of_entry(entry)
        yield ALL, entry.name, common
        for model in plan.models:
            own = _of_entry(entry.for_model(model))
            yield model.name, entry.name, {key: own[key] for key in own if own[key] != common[key]}


def _of_suite(plan: Plan) -> Settings:
    suite = plan.suite
    settings: Settings = named(suite, "alpha", "min_effect", "alarm_on")
    settings["baseline"] = suite.baseline and suite.baseline.model_dump()
    settings["sandbox"] = named(suite.sandbox, "seconds", "memory_mb", "processes", "output_kb")
    for role, judge in plan.judges.items():
        settings[f"judges.{role}"] = _digested(judge_identity(judge))
    return settings


def _of_model(model: Model) -> Settings:
    spec = model.spec
    stored = without_keys(spec.model_dump())  # The same whether or not its keys are at hand.
    return {
        **named(spec, "formerly", "chat", "prompt_style", "reasoning_tokens", "tool_calls"),
        "window": model.window,
        "system": _digested(spec.system),
        "base_url": _digested(stored["base_url"]),
        "variables": _digested(model.variables_digest),
        "chat_options": _without_text(spec.chat_options),
        "extra_body": _without_text(stored["extra_body"]),
    }


def _of_entry(entry: Entry) -> Settings:
    prompting, spec = entry.prompting, entry.spec
    perturbations = {each.label: _digested(each.words) for each in entry.perturbations}
    return {
        **named(prompting, "method", "shots", "trials", "seed", "sampling", "max_tokens"),
        **named(prompting, "temperature", "top_p", "samples", "token_cap", "max_steps"),
        **named(spec, "subsets", "options", "candidates", "only_contrast", "rival", "vote"),
        **named(spec, "answer", "choices", "answer_format", "task", "rows"),
        **named(entry, "benchmark", "limit", "aggregation"),
        "scenario_min_effect": spec.min_effect,
        "metrics": entry.scoring.names,
        "categories": entry.scoring.categories,
        "perturbations": perturbations,
        "prompt": _digested(spec.prompt),
        "instructions": _digested(prompting.layout.instructions),
        "stop": _digested(prompting.stop),
        "rubric": _digested(spec.rubric),
        **named(spec, "messages", "tolerance"),
        "extract": _digested(spec.extract),
        "json_schema": _digested(entry.scoring.json_schema),
        "functions": _digested([each.checksum for each in entry.scoring.given if each.checksum]),
    }


def _digested(value: object) -> str | None:
    return DIGEST + digest(value)[:8] if value else None


def _without_text(value: object) -> object:
    """Keys and numbers stay. Any text might be a secret."""
    if isinstance(value, dict):
        return {key: _without_text(each) for key, each in value.items()}
    return _digested(value) if isinstance(value, str | list) else value
