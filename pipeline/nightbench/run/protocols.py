"""The digest that says which scores may be compared: those whose settings are equal.

Users have these in their tables, so each digests named keys, and never a whole object. A key that
is added later counts only where it is in use. tests/data/identities.json pins the values.
"""

from collections.abc import Sequence
from typing import Any

from nightbench.digests import digest, named, named_if_set
from nightbench.items import worst
from nightbench.methods.prompting import Prompting
from nightbench.metrics.families import metric_named
from nightbench.metrics.scoring import Scoring
from nightbench.prompts.layout import Layout
from nightbench.run.plan import Entry, Plan, PlannedJudge
from nightbench.suite.judges import Role
from nightbench.suite.models import STORED_FOR_ALL

# Raise this when a change to the wording of conversations, or to the reader, moves scores.
CONVERSATION_VERSION = 1
LAYOUT_KEYS = (
    *("instructions", "input_prefix", "input_suffix"),
    *("output_prefix", "output_suffix", "separator"),
)
JUDGE_KEYS = ("dtype", "chat", "system", "label", "prompt", "layer", "baseline")


def entry_protocol(entry: Entry) -> str:
    if task := entry.spec.harness:  # As an import of that task has it.
        sampling = entry.prompting.temperature, entry.prompting.top_p
        return (
            task.protocol
            if sampling == (task.temperature, None)
            else digest(task.protocol, sampling)
        )
    scoring = named(entry.scoring, "method", "listed", "bare_letter", "per_token", "samples")
    scoring |= named_if_set(entry.scoring, "balanced", "cue", "vote", "extract")
    scoring |= {"names": None, "aggregation": entry.aggregation}
    narrowed = named_if_set(entry.spec, "candidates", "only_contrast").values()
    return digest(
        entry.benchmark, entry.spec.prompt, _prompting(entry.prompting), scoring, *narrowed
    )


def score_protocol(
    plan: Plan, entry: Entry, metric: str, perturbation: str, judges: Sequence[Role]
) -> str:
    """The entry's, with the judges, the sandbox and the perturbations behind this one score."""
    scorers = [judge_identity(plan.judges[role]) for role in judges]
    scorers += _own_settings(entry.scoring, metric.partition("@")[0])
    if (known := metric_named(metric)) and known.runs_code:
        scorers.append(named(plan.suite.sandbox, "seconds", "memory_mb", "processes", "output_kb"))
    if "conformity" in judges or "preference" in judges:
        scorers.append(entry.scoring.rubric)
        for rival in plan.models:
            if rival.name == entry.scoring.rival:
                scorers.append(rival.weights_digest or (rival.spec.id, rival.revision))
    perturbations = sorted(
        (each.label, each.words or "")
        for each in entry.perturbations
        if perturbation in (each.label, worst(each.category))
    )
    if not (scorers or perturbations):
        return entry_protocol(entry)
    return digest(entry_protocol(entry), scorers, perturbations)


def _own_settings(scoring: Scoring, metric: str) -> list[str]:
    settings = {"matches_schema": scoring.json_schema, "within_tolerance": scoring.tolerance}
    settings |= {each.name: each.checksum for each in scoring.given}
    return [settings[metric]] if settings.get(metric) else []


def _prompting(prompting: Prompting) -> dict[str, Any]:
    """Leaves out settings that have no effect, so that they do not block a comparison."""
    keys = named(prompting, "method", "shots", "max_tokens", "stop", "temperature", "samples")
    keys |= named_if_set(prompting, "token_cap", "max_steps", "top_p", "answer_tokens")
    keys["layout"] = named(prompting.layout, *LAYOUT_KEYS)
    if prompting.layout.option != Layout.option:
        keys["layout"]["option"] = prompting.layout.option
    keys["layout"] |= named_if_set(prompting.layout, "transcript")
    if prompting.chat_stop is not None:
        keys["chat_stop"] = prompting.chat_stop
    if prompting.form:
        keys["form"] = named(prompting.form, "kind", "cue", "wanted", "request", "classes")
        keys["conversation"] = CONVERSATION_VERSION
    if prompting.least_tokens:  # The room depends on the model, as the window does.
        keys["max_tokens"] = None
    if prompting.shots:
        keys["sampling"] = prompting.sampling
    if prompting.shots or prompting.temperature:
        keys |= named(prompting, "seed", "trials")
    return keys


def judge_identity(judge: PlannedJudge) -> object:
    """What decides its verdicts, wherever it runs."""
    if not (judge.spec and judge.model):
        return None
    weights = judge.model.weights_digest or (judge.spec.id, judge.spec.revision)
    settings = named(judge.spec, *JUDGE_KEYS) | named_if_set(judge.spec, "temperature", "top_p")
    # As it was planned. A served judge has none, and counts as of the usual one.
    settings["dtype"] = judge.model.spec.dtype or STORED_FOR_ALL["dtype"]
    if judge.model.head.kind != "generator":
        settings |= named_if_set(judge.spec, "window")
    return weights, settings
