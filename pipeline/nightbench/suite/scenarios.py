"""The keys of an entry under `scenarios`."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    PrivateAttr,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from nightbench.suite.audits import Audits
from nightbench.suite.harness import HarnessTask
from nightbench.suite.section import (
    ONE_OR_MORE,
    Categories,
    Count,
    Effect,
    Names,
    Section,
    Text,
    Texts,
)
from nightbench.suite.vocabulary import Aggregation, AnswerFormat, MethodName, PromptStyle, Task


class PerturbationSpec(Section):
    name: Text
    prob: Annotated[float, Field(ge=0, le=1)] | None = None
    spaces: Annotated[int, Field(ge=1, le=20)] | None = None
    mode: Text | None = None
    source: Literal["male", "female", "neutral"] | None = None
    target: Literal["male", "female", "neutral"] | None = None
    path: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        return {"name": value} if isinstance(value, str) else value


Perturbations = Annotated[list[PerturbationSpec], ONE_OR_MORE]


class Sweep(Section):
    """Values to try, in every combination."""

    shots: Annotated[list[Annotated[int, Field(ge=0)]], ONE_OR_MORE] = []
    method: Annotated[list[MethodName], ONE_OR_MORE] = []
    instructions: Annotated[list[str], ONE_OR_MORE] = []
    prompt: Texts = []
    samples: Annotated[list[Count], ONE_OR_MORE] = []
    token_cap: Annotated[list[Count], ONE_OR_MORE] = []


class Defaults(Section):
    """In the place of a scenario's own settings, and like them adapted to a chat model."""

    method: MethodName | None = None
    max_tokens: Count | None = None
    metrics: Names | None = None


# Those that describe the user's own file.
FILE_KEYS = (
    *("prompt", "choices", "answer", "answer_format", "id", "subset", "cluster", "groups"),
    *("task", "train_path", "rows", "encoding", "sheet", "messages"),
    *("constraints", "tools", "calls"),
)
HARNESS_KEYS = (
    *("lm_eval", "harness", "name", "limit", "subsets", "shots", "max_tokens", "stop"),
    *("temperature", "categories", "optional", "min_effect", "private", "harmful"),
)
FUNCTION = re.compile(r"(?P<file>.+\.py):(?P<function>\w+)")


def _checked_pattern(text: str) -> str:
    try:
        groups = re.compile(text).groups
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(
            f"`extract` is no regular expression ({error}). Correct it, and write it in single "
            "quotes"
        ) from None
    if groups > 1:
        raise ValueError(
            f"`extract` has {groups} groups. Keep one for the answer, and write the others as "
            "(?:...)"
        )
    return text


def _checked_tolerance(text: str) -> str:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})? ?%?", text):
        raise ValueError(
            f"`tolerance` cannot be {text!r}. Give an amount such as 0.01, or a share such as 1%"
        )
    return text


class ScenarioSpec(Section):
    """Where a key is None, the scenario's or the suite's own setting holds."""

    scenario: Text | None = None
    lm_eval: Text | None = None
    harness: SkipJsonSchema[HarnessTask | None] = None
    name: str = ""
    path: Text | None = None
    subsets: Names | None = None
    limit: Count | None = None
    trials: Count | None = None
    method: MethodName | None = None
    defaults: Defaults | None = None
    prompt_style: PromptStyle = "auto"
    instructions: str | None = None
    shots: Annotated[int, Field(ge=0)] | None = None
    max_tokens: Count | None = None
    stop: Texts | None = None
    temperature: Annotated[float, Field(ge=0)] | None = None
    samples: Count | None = None
    vote: bool = False
    token_cap: Count | None = None
    metrics: Names | None = None
    extract: Annotated[Text, AfterValidator(_checked_pattern)] | None = None
    json_schema: dict[str, JsonValue] | Text | None = None
    tolerance: Annotated[Text, AfterValidator(_checked_tolerance)] | None = None
    aggregation: Aggregation | None = None
    perturbations: Perturbations | None = None
    categories: Categories | None = None
    options: dict[str, str | None] = {}
    candidates: Annotated[int, Field(ge=2)] | None = None
    only_contrast: bool = False
    rubric: Text | None = None
    rival: Text | None = None
    max_steps: Count | None = None
    audits: Audits | None = None
    optional: bool = False
    min_effect: Effect | None = None
    private: bool | None = None
    harmful: bool | None = None
    sweep: Sweep | None = None
    sweep_of: SkipJsonSchema[Text | None] = None
    prompt: Text | None = None
    choices: Names | None = None
    answer: Names | None = None
    answer_format: AnswerFormat | None = None
    id: Text | None = None
    subset: Text | None = None
    cluster: Text | None = None
    groups: Names | None = None
    task: Task | None = None
    train_path: Text | None = None
    rows: Count | None = None
    encoding: Text | None = None
    sheet: Text | None = None
    messages: Text | None = None
    constraints: Annotated[Names, Field(max_length=2)] | None = None
    tools: Text | None = None
    calls: Text | None = None
    _folder: Path = PrivateAttr(default_factory=Path)  # That of its suite.

    @property
    def functions(self) -> dict[str, Path]:
        """The metrics that are the user's own functions, each with its file."""
        found = filter(None, map(FUNCTION.fullmatch, self.metrics or ()))
        return {each[0]: self._folder / Path(each["file"]).expanduser() for each in found}

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        return {"scenario": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.lm_eval:
            return self._complete_harness_task(self.lm_eval)
        prompts = self.sweep.prompt if self.sweep else []
        if self.scenario and prompts:
            raise ValueError("`prompt` describes your own file. Sweep `instructions` instead")
        if not self.scenario and not (self.path and (self.prompt or prompts or self.messages)):
            raise ValueError(
                "give a built-in `scenario`, an `lm_eval` task, or a file's `path` and its "
                "`prompt` or `messages`"
            )
        if self.messages and (self.prompt or prompts):
            raise ValueError("`messages` takes the place of `prompt`. Remove one of them")
        if bool(self.tools) != bool(self.calls):
            raise ValueError("`tools` and `calls` go together. Name a column for each")
        if self.calls and (self.answer or self.choices or self.constraints):
            raise ValueError("`calls` is the answer. Remove `answer`, `choices` and `constraints`")
        if self.defaults and not self.scenario:
            raise ValueError("`defaults` is for a built-in scenario. Set its keys on the entry")
        for key in FILE_KEYS:
            if self.scenario and getattr(self, key) is not None:
                raise ValueError(f"`{key}` describes your own file. Remove it, or `scenario`")
        if self.scenario and (self.path or "").startswith("hf://"):
            raise ValueError("a built-in `scenario` takes a local `path`. Download the file first")
        stem = Path(re.sub(r"(?i)\.gz$", "", self.path or "")).stem
        self.name = self.name or self.scenario or stem
        return self

    def _complete_harness_task(self, task: str) -> Self:
        for key, field in ScenarioSpec.model_fields.items():
            if key not in HARNESS_KEYS and getattr(self, key) != field.default:
                raise ValueError(
                    f"`{key}` has no effect on an `lm_eval` task. Remove it, or set the like in "
                    "the task's own YAML"
                )
        self.name = self.name or (Path(task).stem if is_yaml(task) else task)
        return self


def is_yaml(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))
