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
    money: Amount | None = None
    seconds: Amount | None = None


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
    description: Text | None = None
    schedule: Annotated[Text, AfterValidator(checked_cron)] | None = None
    limit: Count | None = None
    trials: Count = 1
    seed: int = 0
    sampling: Sampling = "stable"
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    budget: Budget | None = None
    shard_tokens: Count | None = None
    perturbations: Perturbations = []
    categories: Categories = list(CATEGORIES)
    judges: Judges = Judges()
    sandbox: Sandbox = Sandbox()
    audits: Audits = []
    corpus: Corpus | None = None
    threats: list[Threat] = []
    trackers: Trackers = Trackers()
    baseline: Baseline | None = None
    alpha: Annotated[float, Field(gt=0, lt=1)] = ALPHA
    min_effect: Effect = MIN_EFFECT
    alarm_on: Annotated[list[Literal["subsets", "timings"]], ONE_OR_MORE] = []
    models: Annotated[list[ModelSpec], Field(min_length=1)]
    scenarios: Annotated[list[ScenarioSpec], Field(min_length=1)]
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
