"""How one model is asked on one suite entry, where that is not as a base model is."""

from dataclasses import dataclass, replace
from typing import Literal

from nightbench.inference.models.model import Model
from nightbench.methods import method_named
from nightbench.methods.prompting import Prompting
from nightbench.metrics.exact import STRICT
from nightbench.metrics.scoring import Scoring
from nightbench.run.settings import available_metrics, method_of, prompting_of, scoring_of
from nightbench.scenarios.scenario import Scenario
from nightbench.suite.scenarios import ScenarioSpec
from nightbench.suite.suite import Suite

AskedAs = Literal["text", "conversation", "helm"]

ROOM, ROOM_TO_REASON = 2048, 32768
LEAST_ROOM = 256  # The middle of an input is cut to leave this much, or the scenario's own cap.
ROOM_FOR_A_CUE = 64  # With a lower `max_tokens`, the answer is asked for alone.
# Main metrics that judge a reply's exact wording, and give way to `answer_match`.
LITERAL = STRICT | {"stated_answer_match", "symbolic_equiv"}


@dataclass(frozen=True)
class Asking:
    prompting: Prompting
    scoring: Scoring


def asking_of(spec: ScenarioSpec, scenario: Scenario, suite: Suite, model: Model) -> Asking:
    prompting = prompting_of(spec, scenario, suite)
    asking = Asking(prompting, scoring_of(spec, scenario, prompting, suite))
    chosen_metrics = bool(spec.metrics or spec.harness)
    if _must_write(spec, scenario, model):
        asking = _in_writing(asking, spec, scenario, suite)
        chosen_metrics = False
    if method_named(asking.prompting.method).writes:
        asking = _with_sampling(asking, spec, model)
    if asked_as(spec, asking.prompting, model) == "conversation":
        asking = _in_conversation(asking, spec, scenario, model, chosen_metrics)
    return asking


def asked_as(spec: ScenarioSpec, prompting: Prompting, model: Model) -> AskedAs:
    if not (model.spec.chat and method_named(prompting.method).converses):
        return "text"
    return "helm" if "helm" in (spec.prompt_style, model.spec.prompt_style) else "conversation"


def with_room(prompting: Prompting, model: Model) -> Prompting:
    """Room to finish, in the place of a cap that was chosen for base models."""
    # The user's `reasoning_tokens` are added to each request.
    may_reason = (model.reasons or model.served) and not model.spec.reasoning_tokens
    room = max(prompting.max_tokens, ROOM_TO_REASON if may_reason else ROOM)
    return replace(prompting, max_tokens=room, least_tokens=max(prompting.max_tokens, LEAST_ROOM))


def _must_write(spec: ScenarioSpec, scenario: Scenario, model: Model) -> bool:
    method = method_of(spec, scenario)
    if not method.in_writing(scenario):
        return False
    if not model.gives_logprobs:
        return True
    in_conversation = (
        asked_as(spec, Prompting(method.name, scenario.layout), model) == "conversation"
    )
    return model.reasons and in_conversation and not spec.method


def _in_writing(asking: Asking, spec: ScenarioSpec, scenario: Scenario, suite: Suite) -> Asking:
    """The same items and examples, by the method that takes the place of one by likelihood."""
    name = method_of(spec, scenario).in_writing(scenario)
    assert name
    available = available_metrics(spec, scenario, method_named(name))
    named = spec.metrics or []
    changes = {
        "method": name,
        "shots": asking.prompting.shots,
        "metrics": [each for each in named if each in available] or None,
    }
    written = spec.model_copy(update=changes)
    prompting = prompting_of(written, scenario, suite)
    scoring = replace(
        scoring_of(written, scenario, prompting, suite),
        categories=asking.scoring.categories,
        unavailable=tuple(each for each in named if each not in available),
    )
    return Asking(_with_options_apart(prompting, scoring), scoring)


def _with_sampling(asking: Asking, spec: ScenarioSpec, model: Model) -> Asking:
    """The model's own temperature holds, unless the entry has one."""
    prompting = asking.prompting
    if spec.temperature is None and model.spec.temperature is not None:
        prompting = replace(prompting, temperature=float(model.spec.temperature))
    if prompting.temperature:
        prompting = replace(prompting, top_p=model.spec.top_p)
    else:
        prompting = replace(prompting, samples=1)
    return Asking(prompting, replace(asking.scoring, samples=prompting.samples))


def _in_conversation(
    asking: Asking, spec: ScenarioSpec, scenario: Scenario, model: Model, chosen_metrics: bool
) -> Asking:
    method = method_named(asking.prompting.method)
    scoring = asking.scoring
    if not (form := method.form(scenario, scoring.names)):
        return asking
    prompting = _with_options_apart(replace(asking.prompting, form=form), scoring)
    if not method.writes:
        return Asking(prompting, scoring)
    prompting = replace(prompting, stop=tuple(spec.stop or ()), chat_stop=None)
    if scenario.fixed_length:
        if model.reasons or model.served:
            prompting = replace(with_room(prompting, model), answer_tokens=prompting.max_tokens)
    elif not spec.max_tokens:
        prompting = with_room(prompting, model)
    if prompting.max_tokens < ROOM_FOR_A_CUE or any(stop.isspace() for stop in prompting.stop):
        prompting = replace(prompting, form=replace(form, cue=""))
    names = scoring.names
    if names[0] in LITERAL and not chosen_metrics:
        names = ("answer_match", *(each for each in names if each != "stated_answer_match"))
    return Asking(prompting, replace(scoring, names=tuple(dict.fromkeys(names)), bare_letter=False))


def _with_options_apart(prompting: Prompting, scoring: Scoring) -> Prompting:
    """A layout that was made for likelihoods may not end the question's line."""
    if not scoring.listed or prompting.layout.input_suffix.endswith("\n"):
        return prompting
    suffix = f"{prompting.layout.input_suffix}\n"
    return replace(prompting, layout=replace(prompting.layout, input_suffix=suffix))
