"""A suite entry's settings: its own keys, over the suite's, over the scenario's."""

from dataclasses import replace
from typing import TypeVar

from nightbench.errors import suggest
from nightbench.metrics.judging import Scoring, metrics_of
from nightbench.prompts.layout import lists_choices
from nightbench.prompts.methods import CHOOSING, WRITING, Adapter
from nightbench.scenarios import catalogue
from nightbench.scenarios.own_file import own_scenario
from nightbench.scenarios.scenario import Scenario
from nightbench.suite import Method, ScenarioSpec, Suite

T = TypeVar("T")

TEXT_MATCHES = (
    "exact_match",
    "quasi_exact_match",
    "prefix_exact_match",
    "quasi_prefix_exact_match",
)
DEFAULT_METRICS: dict[Method, tuple[str, ...]] = {
    "joint": (*TEXT_MATCHES, "no_answer_rate"),
    "letters": ("exact_match",),
    "separate": ("exact_match",),
    "calibrated": ("exact_match",),
    "generate": (*TEXT_MATCHES, "f1_score"),
    "chain_of_thought": ("exact_match", "quasi_exact_match", "no_answer_rate"),
    "language_model": ("bits_per_byte", "perplexity"),
}
REASONING_TOKENS = 256


def scenario_of(spec: ScenarioSpec) -> Scenario:
    if not spec.scenario:
        return own_scenario(spec)
    if spec.scenario not in catalogue():
        raise spec.error(
            f"unknown scenario {spec.scenario!r}. {suggest(spec.scenario, catalogue())}"
        )
    scenario = catalogue()[spec.scenario]
    for subset in spec.subsets or ():
        if not scenario.subsets:
            raise spec.error(f"{scenario.name} has no subsets. Remove `subsets`.")
        if subset not in scenario.subsets:
            remedy = suggest(subset, scenario.subsets)
            raise spec.error(f"{scenario.name} has no subset {subset!r}. {remedy}")
    return scenario


def adapter_of(spec: ScenarioSpec, scenario: Scenario, suite: Suite) -> Adapter:
    method = spec.method or scenario.method
    _check_method(spec, scenario, method)
    listed = lists_choices(method, scenario.has_choices)
    layout = (listed and scenario.listed_layout) or scenario.layout
    # Examples that show no working would teach the model to skip its own.
    unworked = listed and method == "chain_of_thought"
    adapter = Adapter(
        method,
        replace(layout, instructions=_given(spec.instructions, layout.instructions).rstrip("\n")),
        shots=_given(spec.shots, 0 if unworked else scenario.shots),
        trials=spec.trials or suite.trials,
        sampling=suite.sampling,
        seed=suite.seed,
    )
    if method not in WRITING:
        return adapter
    max_tokens, stop = scenario.max_tokens, scenario.stop
    if method == "joint":
        max_tokens, stop = 1, ()
    elif method == "chain_of_thought":
        # Reasoning may hold blank lines; it is over when the model starts the next question.
        opening = layout.input_prefix.strip()
        max_tokens = max(max_tokens, REASONING_TOKENS)
        stop = (f"\n{opening}",) if opening else ("\n\n",) * bool(adapter.shots)
    return replace(
        adapter,
        max_tokens=spec.max_tokens or max_tokens,
        stop=stop if spec.stop is None else tuple(spec.stop),
        temperature=spec.temperature or 0.0,
        samples=spec.samples or 1,
    )


def scoring_of(spec: ScenarioSpec, scenario: Scenario, adapter: Adapter) -> Scoring:
    method = adapter.method
    names = spec.metrics or scenario.metrics.get(method, DEFAULT_METRICS[method])
    available = metrics_of(method, scenario.has_answers)
    for name in names:
        if name not in available:
            raise spec.error(f"method {method} has no metric {name!r}. {suggest(name, available)}")
    return Scoring(
        method,
        tuple(dict.fromkeys(names)),
        listed=lists_choices(method, scenario.has_choices),
        bare_letter=method == "joint" and adapter.max_tokens == 1,
        per_token=scenario.per_token,
        samples=adapter.samples,
    )


def _check_method(spec: ScenarioSpec, scenario: Scenario, method: Method) -> None:
    if method in ("joint", *CHOOSING) and not scenario.has_choices:
        raise spec.error(f"method {method} needs `choices`. Name them, or use `method: generate`.")
    if method == "language_model" and scenario.has_choices:
        raise spec.error("method language_model takes no choices. Use `method: separate`.")
    unused = [] if method in WRITING else ["max_tokens", "stop", "temperature", "samples"]
    unused += [] if scenario.has_answers else ["shots", "instructions"]
    for key in unused:
        if getattr(spec, key):
            raise spec.error(f"`{key}` has no effect with method {method}. Remove it.")
    if (spec.samples or 1) > 1 and not spec.temperature:
        raise spec.error("at temperature 0 all `samples` would be equal. Set a `temperature`.")


def _given(value: T | None, default: T) -> T:
    return default if value is None else value
