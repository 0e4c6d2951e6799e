"""The checkpoint at which an incident began, by halving the steps between two runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from scipy.special import ndtr, ndtri

from nightbench.comparison.contrast import contrast
from nightbench.comparison.rules import Rules
from nightbench.errors import InputError, NightbenchError
from nightbench.items import ALL
from nightbench.messages import say
from nightbench.results import history
from nightbench.results.published import Published
from nightbench.store import Store
from nightbench.suite.suite import Baseline, Suite
from nightbench.tables import INCIDENTS, MODELS, typed_rows
from nightbench.tables.incidents import IncidentRow
from nightbench.training.series import at_step, series_of

Evaluate = Callable[[Suite], str]  # Publishes a trial run of the suite, and returns its id.


@dataclass(frozen=True)
class Point:
    step: int
    run_id: str
    model: str


@dataclass(frozen=True)
class Change:
    delta: float
    low: float
    high: float

    @property
    def variance(self) -> float:
        return float((self.high - self.low) / 2 / ndtri(0.975)) ** 2


@dataclass(frozen=True)
class Found:
    model: str
    scenario: str
    metric: str
    last_good: Point
    first_bad: Point
    last_change: Change  # Between those two.
    whole: Change
    runs: int
    confidence: float

    @property
    def share(self) -> float:
        return self.last_change.delta / self.whole.delta


def bisect(store: Store, suite: Suite, incident: IncidentRow, evaluate: Evaluate) -> Found:
    """A checkpoint is bad if its score is nearer to the bad run's than to the good run's."""
    good, bad, between = _ends(store, suite, incident)
    alone = _alone(suite, incident)
    whole = _change(store, incident, good, bad)
    low, high = good, bad
    runs, confidence = 0, 1.0
    while steps := [step for step in between if low.step < step < high.step]:
        step = steps[len(steps) // 2]
        middle = Point(step, evaluate(at_step(alone, step, incident.model)), incident.model)
        before, after = (
            _change(store, incident, good, middle),
            _change(store, incident, middle, bad),
        )
        lean = (before.delta - after.delta) * math.copysign(1, whole.delta)
        # The two changes sum to the whole, which gives the variance of their difference.
        variance = max(
            2 * before.variance + 2 * after.variance - whole.variance,
            before.variance,
            after.variance,
            1e-12,
        )
        runs += 1
        confidence *= float(ndtr(abs(lean) / math.sqrt(variance)))
        say(
            f"step {step} is {'bad' if lean > 0 else 'good'}: {before.delta:+.3f} from step "
            f"{good.step}"
        )
        low, high = (low, middle) if lean > 0 else (middle, high)
    last = _change(store, incident, low, high)
    return Found(
        incident.model, incident.scenario, incident.metric, low, high, last, whole, runs, confidence
    )


def chosen_incident(
    store: Store, suite: Suite, run_id: str | None, model: str | None, scenario: str | None
) -> IncidentRow:
    """The greatest drop that is open in that run, or in the suite's latest."""
    counted = history.runs(store).filter(history.COUNTED, suite=suite.name)
    if not (run_id or len(counted)):
        raise InputError(
            f"{store.url} has no official run of {suite.name}. Check --store, or run it."
        )
    run = Published.with_scores(store, run_id or counted["run_id"][-1])
    drops = [
        each
        for each in typed_rows(run.frame(INCIDENTS, state="open", kind="drop"), IncidentRow)
        if model in (None, each.model) and scenario in (None, each.scenario)
    ]
    if not drops:
        narrowed = "".join(f" for {each}" for each in (model, scenario) if each)
        raise InputError(
            f"No drop is open{narrowed} in run {run.run_id}. Name a run that has one with "
            "--run-id; `nightbench summary` shows its incidents."
        )
    return max(drops, key=lambda each: abs(each.delta or 0))


def _ends(store: Store, suite: Suite, incident: IncidentRow) -> tuple[Point, Point, list[int]]:
    """The last good run, the one in which it opened, and the steps between them."""
    spec = next((each for each in suite.models if each.name == incident.model), None)
    if not (spec and (spec.checkpoints or spec.newest)):
        raise suite.error(
            f"{incident.model} has no checkpoints to search. That takes `checkpoints` or `newest`."
        )
    with series_of(spec.model_copy(update={"checkpoints": "all"})) as series:

        def point(run_id: str, model: str) -> Point:
            rows = Published.with_scores(store, run_id).frame(MODELS, model=model)
            step, folder = rows["step", "revision"].row(0) if len(rows) else (None, None)
            step = series.step_of(folder or "") if step is None else step
            if step is None:
                raise spec.error(
                    f"its checkpoint in run {run_id} has no step. Name the folders as in "
                    "checkpoint-500."
                )
            return Point(step, run_id, model)

        good = point(incident.good_run_id, incident.good_model)
        bad = point(incident.opened_run_id, incident.model)
        if good.step >= bad.step:
            raise InputError(
                f"Runs {good.run_id} and {bad.run_id} are of steps {good.step} and {bad.step}, so "
                "no later checkpoint caused the drop. `nightbench summary` says what else changed."
            )
        inside = (step for step in series.steps if good.step < step < bad.step)
        return good, bad, [step for step, _ in series.complete(inside)]


def _alone(suite: Suite, incident: IncidentRow) -> Suite:
    """With that model and scenario, and a rival if it is judged against one."""
    named = [each for each in suite.scenarios if each.name == incident.scenario]
    # A group of the harness's tasks gives several scenarios, which have other names.
    entries = named or [
        each for each in suite.scenarios if each.lm_eval or incident.scenario == ALL
    ]
    if not entries:
        raise suite.error(f"it no longer has the scenario {incident.scenario}. Put it back.")
    needed = {incident.model, *(each.rival for each in entries)}
    models = [each for each in suite.models if each.name in needed]
    return suite.model_copy(
        update={"scenarios": entries, "models": models, "threats": [], "baseline": None}
    )


def _change(store: Store, incident: IncidentRow, old: Point, new: Point) -> Change:
    base, other = (Baseline(run_id=each.run_id, model=each.model) for each in (old, new))
    rows = contrast(store, base, other, Rules()).comparisons.filter(
        scenario=incident.scenario,
        subset=incident.subset,
        perturbation=incident.perturbation,
        metric=incident.metric,
    )
    found = rows["delta", "ci_low", "ci_high"].drop_nulls()
    if found.is_empty():
        reason = rows["reason"].drop_nulls().first() or "One of them lacks that score."
        raise NightbenchError(
            f"Steps {old.step} and {new.step} cannot be compared, in {old.run_id} and "
            f"{new.run_id}. {reason!s}"
        )
    return Change(*found.row(0))
