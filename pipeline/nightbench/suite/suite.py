"""A suite's own keys."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PrivateAttr,
    model_validator,
)

from nightbench.errors import suggest
from nightbench.suite.audits import Audits, Corpus
from nightbench.suite.judges import Judges
from nightbench.suite.models import ModelSpec
from nightbench.suite.sandbox import Sandbox
from nightbench.suite.scenarios import Perturbations, ScenarioSpec
from nightbench.suite.section import ONE_OR_MORE, Amount, Categories, Count, Effect, Section, Text
from nightbench.suite.threats import Threat
from nightbench.suite.trackers import Trackers
from nightbench.suite.vocabulary import CATEGORIES, Sampling

ALPHA, MIN_EFFECT = 0.05, 0.01


class Budget(Section):
    tokens: Amount | None = None
    """Read and written."""
    money: Amount | None = None
    """At the models' prices."""
    seconds: Amount | None = None
    """Of inference."""


class Baseline(Section):
    run_id: Text
    model: Text | None = None  # None: each model's namesake.

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        """A run id holds no colon, so `RUN:MODEL` has one reading."""
        if isinstance(value, dict | Baseline):
            return value
        run_id, _, model = str(value).partition(":")
        return {"run_id": run_id, "model": model or None}


def checked_cron(text: str) -> str:
    from croniter import croniter

    if not (croniter.is_valid(text, strict=True) and len(text.split()) in (1, 5)):
        raise ValueError(f"{text!r} is no `schedule`. Write a cron line such as '0 2 * * *'")
    return text


class Suite(Section):
    name: Text
    """Its history goes by this. Default: the file's name."""
    description: Text | None = None
    """What it is for, in a line."""
    schedule: Annotated[Text, AfterValidator(checked_cron)] | None = None
    """A cron line in UTC, such as `"0 2 * * *"`, on which Airflow runs it."""
    limit: Count | None = None
    """Items per subset. Default: all."""
    trials: Count = 1
    """Draws of in-context examples; an item's score is their mean."""
    seed: int = 0
    """Seeds examples, sampled decoding and generated items, but not the choice of items."""
    sampling: Sampling = "stable"
    """How items and examples are drawn; `helm` draws HELM's."""
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    """`auto` asks the workers."""
    budget: Budget | None = None
    """Where inference stops."""
    shard_tokens: Count | None = None
    """The work in a shard. A dying worker loses one shard of scoring, or the replies in progress
    and those of the last 30 seconds. Default: 4,096; 16,384 on `mps`; 131,072 on `cuda`."""
    perturbations: Perturbations = []
    """Rewordings to test, such as `[robustness, fairness]`."""
    categories: Categories = list(CATEGORIES)
    """What to measure beside accuracy; `[accuracy]` is quickest. Default: all seven."""
    judges: Judges = Judges()
    """The models that score outputs."""
    sandbox: Sandbox = Sandbox()
    """Limits on programs that models write."""
    audits: Audits = []
    """The audits to run, or `all`."""
    corpus: Corpus | None = None
    """Training text, for the `overlap` audit."""
    threats: list[Threat] = []
    """Harms, with bounds on the scores that bear on them."""
    trackers: Trackers = Trackers()
    """`mlflow`, `wandb` or both, by name or with their keys."""
    baseline: Baseline | None = None
    """`RUN_ID` or `RUN_ID:MODEL`, to compare every run with."""
    alpha: Annotated[float, Field(gt=0, lt=1)] = ALPHA
    """The chance of any false alarm in a run."""
    min_effect: Effect = MIN_EFFECT
    """The smallest change that matters."""
    alarm_on: Annotated[list[Literal["subsets", "timings"]], ONE_OR_MORE] = []
    """`subsets` and `timings` raise alarms only if they are listed here."""
    models: Annotated[list[ModelSpec], Field(min_length=1)]
    """Each is an id, or a model's keys."""
    scenarios: Annotated[list[ScenarioSpec], Field(min_length=1)]
    """Each is a built-in scenario's name, or an entry's keys."""
    _file: str | None = PrivateAttr(None)

    @property
    def file(self) -> str | None:
        """Where it was read from."""
        return self._file

    @property
    def series(self) -> ModelSpec | None:
        """The model whose checkpoints are evaluated, each in a run of its own."""
        return next((model for model in self.models if model.checkpoints), None)

    def only(self, scenario: str | None) -> Self:
        """With that entry alone, if one is named."""
        if scenario is None:
            return self
        entries = {each.name: each for each in self.scenarios}
        if scenario not in entries:
            raise self.error(f"it has no scenario {scenario!r}. {suggest(scenario, entries)}")
        return self.model_copy(update={"scenarios": [entries[scenario]], "threats": []})

    @model_validator(mode="after")
    def _one_series(self) -> Self:
        if sum(bool(model.checkpoints) for model in self.models) > 1:
            raise ValueError("a suite follows one model's `checkpoints`. Give each its own suite")
        return self

    @model_validator(mode="after")
    def _one_heir_for_each_history(self) -> Self:
        taken = [model.name for model in self.models]
        for model in self.models:
            if model.formerly in taken:
                raise ValueError(
                    f"{model.name} cannot be `formerly` {model.formerly}, since a model of this "
                    "suite has that name or its history. Remove the key"
                )
            if model.formerly:
                taken.append(model.formerly)
        return self
