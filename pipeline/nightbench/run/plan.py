"""What a run freezes: every setting, model fingerprint and file digest."""

from datetime import date, datetime

from pydantic import BaseModel

from nightbench.inference.cluster.connection import Cluster
from nightbench.inference.models.model import Model
from nightbench.methods import method_named
from nightbench.methods.method import Method
from nightbench.methods.prompting import Prompting
from nightbench.metrics.scoring import Scoring
from nightbench.prompts.perturbations import Perturbation
from nightbench.run.asking import Asking
from nightbench.scenarios import Source
from nightbench.suite.audits import Audit
from nightbench.suite.judges import JudgeSpec, Role
from nightbench.suite.scenarios import ScenarioSpec
from nightbench.suite.suite import Suite
from nightbench.suite.vocabulary import Aggregation, Category
from nightbench.tables import FORMAT_VERSION

LOCAL_COPY = "(local copy)"


class Entry(BaseModel):
    """A scenario of the suite, with every setting resolved."""

    spec: ScenarioSpec
    benchmark: str
    sources: list[Source]
    limit: int | None
    prompting: Prompting
    scoring: Scoring
    aggregation: Aggregation
    perturbations: list[Perturbation] = []
    demographics: list[str] = []
    inapplicable: dict[Category, str] = {}
    private: bool = False
    harmful: bool = False
    whole_clusters: bool = False
    audits: list[Audit] = []
    askings: dict[str, Asking] = {}  # By model, where `prompting` and `scoring` do not hold.

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def method(self) -> Method:
        return method_named(self.prompting.method)

    def for_model(self, model: Model) -> "Entry":
        """With the settings by which that model is asked and scored."""
        if not (asking := self.askings.get(model.name)):
            return self
        return self.model_copy(update={"prompting": asking.prompting, "scoring": asking.scoring})


class PlannedJudge(BaseModel):
    spec: JudgeSpec | None = None
    model: Model | None = None
    error: str | None = None  # Why there is no model.


class Plan(BaseModel):
    format_version: int = FORMAT_VERSION
    run_id: str
    run_date: date
    started_at: datetime
    official: bool
    suite: Suite
    suite_file: str | None = None
    models: list[Model]
    entries: list[Entry]
    cluster: Cluster
    judges: dict[Role, PlannedJudge] = {}

    @property
    def private(self) -> list[str]:
        """The names of the scenarios that are."""
        return [entry.name for entry in self.entries if entry.private]

    @property
    def step(self) -> int | None:
        return next((model.step for model in self.models if model.step is not None), None)

    def entry(self, name: str) -> Entry:
        return next(each for each in self.entries if each.name == name)

    def entries_of(self, model: Model) -> list[Entry]:
        return [entry.for_model(model) for entry in self.entries]

    def pairs(self) -> list[tuple[Model, Entry]]:
        return [(model, entry) for model in self.models for entry in self.entries_of(model)]
