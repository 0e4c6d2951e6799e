"""The judges that a run's metrics need, frozen as its models are."""

from collections.abc import Callable, Sequence
from datetime import date

from nightbench.errors import InputError, NightbenchError, suggest
from nightbench.inference.models.model import Model
from nightbench.run.checks import Check, warning
from nightbench.run.plan import Entry, Plan, PlannedJudge
from nightbench.suite.judges import JudgeSpec, Role, judge_for
from nightbench.suite.models import CHAT_KEYS, ModelSpec
from nightbench.suite.suite import Suite

Freeze = Callable[[ModelSpec, date], Model]


def plan_judges(plan: Plan, freeze: Freeze) -> None:
    """A resumed run tries again those that did not load."""
    roles = dict.fromkeys(role for entry in plan.entries for role in entry.scoring.judges)
    for role in roles:
        if role not in plan.judges or plan.judges[role].error:
            plan.judges[role] = _planned(plan, role, freeze)


def _planned(plan: Plan, role: Role, freeze: Freeze) -> PlannedJudge:
    spec = None
    try:
        spec = judge_spec(plan.suite, judge_for(role))
        model = freeze(spec, plan.run_date)
    except NightbenchError as error:
        return PlannedJudge(spec=spec, error=str(error))
    return PlannedJudge(spec=spec.model_copy(update={"chat": model.spec.chat}), model=model)


def missing_judges(plan: Plan) -> list[Check]:
    """Said before any model is paid to write what nobody can judge."""
    return [
        warning("judge_available", plan.judges[role].error, entry.name)
        for entry in plan.entries
        for role in entry.scoring.judges
        if role in entry.scoring.metrics[0].judges
    ]


def judge_spec(suite: Suite, key: str) -> JudgeSpec:
    stated: JudgeSpec | None = getattr(suite.judges, key)
    if not stated:
        raise InputError(f"The suite names no `{key}` judge. Add one under `judges`.")
    spec = stated.model_copy()
    if key != "grader" and spec.chat is None:  # Its verdict is a probability, and no reply.
        spec.chat = any(map(spec.states, CHAT_KEYS))
    spec._place = f"The `{key}` judge did not load"
    return spec


def check_rivals(suite: Suite, entries: Sequence[Entry]) -> None:
    models = [model.name for model in suite.models]
    for entry in entries:
        rival = entry.scoring.rival
        if rival and rival not in models:
            remedy = suggest(rival, models)
            raise entry.spec.error(f"the `rival` {rival!r} is no model here. {remedy}")
