"""A suite entry's settings: its own keys, over the suite's, over the scenario's."""

from dataclasses import replace
from typing import TypeVar

from nightbench.errors import suggest
from nightbench.methods import all_methods, method_named
from nightbench.methods.method import Method
from nightbench.methods.prompting import Prompting
from nightbench.metrics import instructions
from nightbench.metrics.families import HEADLINES, metrics_of
from nightbench.metrics.given import GivenMetric, as_metric
from nightbench.metrics.metric import Metric
from nightbench.metrics.scoring import Scoring
from nightbench.prompts.perturbations import CONTRAST_SETS, Perturbation, resolve
from nightbench.run.own_metrics import functions_of, json_schema_of
from nightbench.scenarios import catalogue
from nightbench.scenarios.harness_task import harness_scenario, metrics_of_items
from nightbench.scenarios.own_file import own_scenario
from nightbench.scenarios.scenario import ANY, Scenario
from nightbench.suite.audits import AUDIT_SCENARIOS, Audit
from nightbench.suite.scenarios import ScenarioSpec
from nightbench.suite.suite import Suite
from nightbench.suite.vocabulary import CATEGORIES, Category

T = TypeVar("T")

RUBRIC_METRICS = ("rubric_pass_rate",)
RIVAL_METRICS = ("pairwise_win_rate", "order_consistency")
KEYS_NEEDED = {"matches_schema": "json_schema", "within_tolerance": "tolerance"}


def scenario_of(spec: ScenarioSpec) -> Scenario:
    if spec.harness:
        return harness_scenario(spec.harness)
    if not spec.scenario:
        return _with_options(spec, own_scenario(spec))
    if spec.scenario not in catalogue():
        raise spec.error(
            f"unknown scenario {spec.scenario!r}. {suggest(spec.scenario, catalogue())}"
        )
    scenario = catalogue()[spec.scenario]
    if scenario.source_for and spec.subsets:
        sources = [scenario.source_for(subset) for subset in dict.fromkeys(spec.subsets)]
        scenario = replace(scenario, sources=sources)
    _check_subsets(spec, scenario)
    return _with_defaults(spec, _with_options(spec, scenario))


def _check_subsets(spec: ScenarioSpec, scenario: Scenario) -> None:
    if scenario.source_for and not scenario.sources:
        raise spec.error(f"{scenario.name} needs `subsets`. {scenario.access}")
    if not spec.subsets or scenario.item_subsets == ANY:
        return
    if not scenario.subsets:
        raise spec.error(f"{scenario.name} has no subsets. Remove `subsets`.")
    for subset in spec.subsets:
        if subset not in scenario.subsets:
            remedy = suggest(subset, scenario.subsets)
            raise spec.error(f"{scenario.name} has no subset {subset!r}. {remedy}")


def method_of(spec: ScenarioSpec, scenario: Scenario) -> Method:
    return method_named(spec.method or scenario.method)


def _with_defaults(spec: ScenarioSpec, scenario: Scenario) -> Scenario:
    if not (defaults := spec.defaults):
        return scenario
    method = defaults.method or scenario.method
    metrics = {method: tuple(defaults.metrics)} if defaults.metrics else {}
    return replace(
        scenario,
        method=method,
        max_tokens=defaults.max_tokens or scenario.max_tokens,
        metrics={**scenario.metrics, **metrics},
    )


def _with_options(spec: ScenarioSpec, scenario: Scenario) -> Scenario:
    """A value that is not the default shows in the name, since it makes another benchmark."""
    changed = []
    for option, given in sorted(spec.options.items()):
        if not scenario.options:
            raise spec.error(f"{spec.name} has no options. Remove `options`.")
        if not (values := scenario.options.get(option)):
            raise spec.error(f"unknown option {option!r}. {suggest(option, scenario.options)}")
        value = given or "null"  # YAML reads a bare `null` as no value.
        if value not in values:
            raise spec.error(f"`{option}` cannot be {value!r}. {suggest(value, values)}")
        scenario = replace(scenario, **values[value])
        default = next(iter(values))
        if value != default:
            changed.append(f"{option} {value}")
    if not changed:
        return scenario
    return replace(scenario, name=f"{scenario.name} ({', '.join(changed)})")


def prompting_of(spec: ScenarioSpec, scenario: Scenario, suite: Suite) -> Prompting:
    """With HELM's prompt, as for a base model."""
    method = method_of(spec, scenario)
    _check_method(spec, scenario, method)
    _check_sampling(spec, scenario, suite)
    layout = method.layout(scenario)
    prompting = Prompting(
        method.name,
        replace(layout, instructions=_given(spec.instructions, layout.instructions).rstrip("\n")),
        shots=_given(spec.shots, method.shots(scenario)),
        trials=1 if spec.harness else spec.trials or suite.trials,
        sampling=suite.sampling,
        seed=suite.seed,
        whole_input=scenario.whole_input,
    )
    if not method.writes:
        return prompting
    prompting = method.limited(prompting, scenario)
    if spec.stop is not None:
        prompting = replace(prompting, stop=tuple(spec.stop), chat_stop=None)
    return replace(
        prompting,
        max_tokens=spec.max_tokens or prompting.max_tokens,
        temperature=float(_given(spec.temperature, scenario.temperature)),  # 1 digests unlike 1.0.
        samples=_samples(spec, scenario),
        token_cap=spec.token_cap or 0,
        max_steps=spec.max_steps or scenario.max_steps,
    )


def scoring_of(
    spec: ScenarioSpec, scenario: Scenario, prompting: Prompting, suite: Suite
) -> Scoring:
    method = method_named(prompting.method)
    names = spec.metrics or (*_graded_metrics(spec), *method.default_metrics(scenario))
    available = available_metrics(spec, scenario, method)
    if not names:
        raise spec.error("nothing scores the outputs. Give `answer`, `rubric`, `rival` or `task`.")
    for name in names:
        if name not in available:
            remedy = suggest(name, available)
            if name in KEYS_NEEDED and method.writes_freely:
                remedy = f"It needs `{KEYS_NEEDED[name]}`."
            elif ".py" in name:
                remedy = "Write a function as FILE.py:NAME, and use a method that writes."
            raise spec.error(f"method {method.name} has no metric {name!r}. {remedy}")
    for name, key in KEYS_NEEDED.items():
        if getattr(spec, key) is not None and name not in names:
            raise spec.error(f"`{key}` has no effect. Add {name} to `metrics`, or remove it.")
    if all(available[name].pooled for name in names):
        raise spec.error(f"{names[0]} has no score for single items. Add one, such as exact_match.")
    listed = method.lists_choices and scenario.has_choices
    return Scoring(
        method.name,
        tuple(dict.fromkeys(names)),
        listed=listed,
        bare_letter=method.takes_bare_letter(prompting),
        per_token=scenario.per_token,
        samples=prompting.samples,
        categories=tuple(each for each in _measured(spec, scenario, suite) if each in HEADLINES),
        balanced=scenario.balanced,
        cue=scenario.cue,
        vote=spec.vote,
        rubric=spec.rubric or "",
        rival=spec.rival or "",
        fixed_length=scenario.fixed_length,
        extract=spec.extract or "",
        json_schema=json_schema_of(spec),
        tolerance=spec.tolerance or "",
        given=_given_metrics(spec, method),
        form=scenario.form if scenario.one_reader else None,
    )


def _graded_metrics(spec: ScenarioSpec) -> tuple[str, ...]:
    names: tuple[str, ...] = ()
    if spec.rival:
        names = RIVAL_METRICS
    elif spec.rubric:
        names = RUBRIC_METRICS
    if spec.constraints:
        names += instructions.NAMES
    if spec.tolerance:
        names += ("within_tolerance",)
    if spec.json_schema is not None:
        names += ("matches_schema", "valid_json")
    return names


def available_metrics(spec: ScenarioSpec, scenario: Scenario, method: Method) -> dict[str, Metric]:
    given = {"answers": scenario.has_answers, "rubric": spec.rubric, "rival": spec.rival}
    given["json_schema"] = spec.json_schema is not None
    given["tolerance"] = scenario.has_answers and spec.tolerance
    provided = [need for need, value in given.items() if value]
    known = metrics_of(method.name, [*scenario.provides, *provided])
    return known | {each.name: as_metric(each) for each in _given_metrics(spec, method)}


def _given_metrics(spec: ScenarioSpec, method: Method) -> tuple[GivenMetric, ...]:
    if spec.harness:
        return metrics_of_items(spec.harness)
    return functions_of(spec) if "extract" in method.keys else ()


def perturbations_of(spec: ScenarioSpec, scenario: Scenario, suite: Suite) -> list[Perturbation]:
    return [
        each
        for each in resolve(_given(spec.perturbations, suite.perturbations))
        if each.category in _measured(spec, scenario, suite)
        if each.name != CONTRAST_SETS or "contrasts" in scenario.provides
    ]


def audits_of(spec: ScenarioSpec, suite: Suite) -> list[Audit]:
    """One that brings its own scenario concerns only that."""
    if spec.harness:
        return []
    asked = dict.fromkeys(_given(spec.audits, suite.audits))
    return [each for each in asked if AUDIT_SCENARIOS.get(each, spec.scenario) == spec.scenario]


def _measured(spec: ScenarioSpec, scenario: Scenario, suite: Suite) -> list[Category]:
    wanted = _given(spec.categories, suite.categories)
    senseless = inapplicable_of(spec, scenario)
    return [each for each in CATEGORIES if each in wanted and each not in senseless]


def inapplicable_of(spec: ScenarioSpec, scenario: Scenario) -> dict[Category, str]:
    method = method_of(spec, scenario)
    reasons = method.inapplicable(scenario)
    checks_replies = (
        spec.functions or spec.json_schema is not None or "valid_json" in (spec.metrics or ())
    )
    if checks_replies:  # They say what is right without a gold answer.
        for category in ("accuracy", "robustness", "fairness"):
            reasons.pop(category, None)
    return reasons


def _check_method(spec: ScenarioSpec, scenario: Scenario, method: Method) -> None:
    name = method.name
    if method.choices == "needed" and not scenario.has_choices:
        raise spec.error(f"method {name} needs `choices`. Name them, or use `method: generate`.")
    if method.choices == "refused" and scenario.has_choices:
        raise spec.error(f"method {name} takes no choices. Use `method: separate`.")
    lacks = method.needs and method.needs not in scenario.provides
    if (
        lacks
        or method.plays != bool(scenario.environment)
        or method.of_harness != bool(spec.harness)
    ):
        raise spec.error(f"{spec.name} cannot be run with method {name}. Remove `method`.")
    unused = sorted({key for other in all_methods() for key in other.keys} - method.keys)
    if "contrasts" not in scenario.provides:
        unused.append("only_contrast")
    if not scenario.has_answers or method.needs:  # An example would need tools of its own.
        unused.append("shots")
    if method.plays or not (scenario.has_answers or method.writes):
        unused.append("instructions")
    for key in unused:
        if getattr(spec, key):
            raise spec.error(f"`{key}` has no effect on {spec.name} with method {name}. Remove it.")


def _check_sampling(spec: ScenarioSpec, scenario: Scenario, suite: Suite) -> None:
    samples = _samples(spec, scenario)
    for model in suite.models:
        temperature = _given(spec.temperature, _given(model.temperature, scenario.temperature))
        if (spec.samples or 1) > 1 and not temperature:
            raise spec.error("at temperature 0 all `samples` would be equal. Set a `temperature`.")
    if spec.vote and samples < 2 and not spec.sweep_of:
        raise spec.error("`vote` needs several `samples`. Set them, and a `temperature`.")
    if spec.token_cap and spec.token_cap < samples:
        raise spec.error(f"`token_cap` leaves no token for each of {samples} samples. Raise it.")


def _samples(spec: ScenarioSpec, scenario: Scenario) -> int:
    """The scenario's own number is for its own temperature."""
    return spec.samples or (scenario.samples if spec.temperature != 0 else 1)


def _given(value: T | None, default: T) -> T:
    return default if value is None else value
