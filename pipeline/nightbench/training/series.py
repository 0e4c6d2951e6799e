"""Each checkpoint is evaluated in a run of its own, so what holds for nights holds for steps."""

from collections.abc import Iterator
from contextlib import contextmanager

from nightbench.errors import ModelError
from nightbench.inference.models.steps import Series
from nightbench.results import history
from nightbench.run.paths import plan_path
from nightbench.run.state import Run
from nightbench.store import Store
from nightbench.suite.models import ModelSpec
from nightbench.suite.suite import Suite


def step_runs(store: Store, suite: Suite, run_id: str, official: bool) -> list[tuple[Suite, str]]:
    """The suite at each step that is due, with that run's id. The last one's is `run_id`."""
    steps = sorted(_due(store, suite, official))
    named = _planned_step(store, run_id)
    if named is None:
        named = steps[-1]
    return [
        (at_step(suite, step), run_id if step == named else f"{run_id}-step-{step}")
        for step in sorted({*steps, named})
    ]


def at_next_step(store: Store, suite: Suite, run_id: str, official: bool) -> Suite:
    """For one run: the step that it was planned with, or else the first that is due."""
    wanted = suite.series and suite.series.checkpoints
    if not wanted or (wanted != "all" and len(wanted) == 1):
        return suite
    step = _planned_step(store, run_id)
    if step is None:
        due = _due(store, suite, official)
        step = due[0] if official else due[-1]
    return at_step(suite, step)


def has_untried_steps(store: Store, suite: Suite) -> bool:
    if not suite.series:
        return False
    with series_of(suite.series) as series:
        untried = sorted(set(series.steps) - _statuses(store, suite).keys())
        return any(series.complete(untried))


def at_step(suite: Suite, step: int, name: str | None = None) -> Suite:
    """`name` is that of the model, if it has no `checkpoints` yet."""
    changes = {"checkpoints": [step], "newest": False}
    models = [
        each.model_copy(update=changes) if each.checkpoints or each.name == name else each
        for each in suite.models
    ]
    return suite.model_copy(update={"models": models})


@contextmanager
def series_of(spec: ModelSpec) -> Iterator[Series]:
    """What is wrong with its folder is wrong with the suite."""
    try:
        yield Series(spec)
    except ModelError as error:
        raise spec.error(str(error)) from None


def _due(store: Store, suite: Suite, official: bool) -> list[int]:
    """The untried ones, and then those that failed. If there are none, the last one again."""
    assert suite.series
    statuses = _statuses(store, suite) if official else {}
    with series_of(suite.series) as series:
        unseen = [step for step in series.steps if "complete" not in statuses.get(step, ())]
        steps = [step for step, _ in series.complete(unseen)] or [series.last()[0]]
    return sorted(steps, key=lambda step: len(statuses.get(step, ())))


def _statuses(store: Store, suite: Suite) -> dict[int, list[str]]:
    """Of each step's runs."""
    runs = history.runs(store).filter("official", suite=suite.name).drop_nulls("step")
    return dict(runs.group_by("step").agg("status").rows())


def _planned_step(store: Store, run_id: str) -> int | None:
    return Run.open(store, run_id).plan.step if store.exists(plan_path(run_id)) else None
