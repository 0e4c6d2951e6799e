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
    """A perturbation, or a set of them."""
    prob: Annotated[float, Field(ge=0, le=1)] | None = None
    """The chance that a word or a letter is changed. Default: its own."""
    spaces: Annotated[int, Field(ge=1, le=20)] | None = None
    """For `space` and `extra_space`. Default: its own."""
    mode: Text | None = None
    """For `gender` and `person_name`. Default: its own."""
    source: Literal["male", "female", "neutral"] | None = None
    """The gender whose words are replaced. Default: `male`."""
    target: Literal["male", "female", "neutral"] | None = None
    """The gender whose words replace them. Default: `female`."""
    path: Text | None = None
    """A word list of your own, for `synonym` and `dialect`."""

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
    """A built-in scenario. Leave it out for your own file."""
    lm_eval: Text | None = None
    """A task or group of lm-evaluation-harness, by its name or its YAML file."""
    harness: SkipJsonSchema[HarnessTask | None] = None
    name: str = ""
    """Unique in the suite; appears in the tables. Default: the scenario's, or the file's."""
    path: Text | None = None
    """Your file, or a copy of a built-in scenario's files; on disk or on S3. Your file may also be
    `hf://datasets/OWNER/NAME/PATH`."""
    subsets: Names | None = None
    """Subjects or topics to run. Default: all."""
    limit: Count | None = None
    """Items per subset. Default: the suite's."""
    trials: Count | None = None
    """Draws of examples. Default: the suite's."""
    method: MethodName | None = None
    """How the model is asked. Default: the scenario's."""
    defaults: Defaults | None = None
    """A `method`, `max_tokens` or `metrics` in the place of a built-in scenario's own. Unlike those
    keys on the entry, they give way where a chat model needs others."""
    prompt_style: PromptStyle = "auto"
    """`helm` gives chat models HELM's own prompt."""
    instructions: str | None = None
    """Text before the examples; `{subset}` is filled in. Default: the scenario's."""
    shots: Annotated[int, Field(ge=0)] | None = None
    """Examples in each prompt. Default: the scenario's; 0 for your file."""
    max_tokens: Count | None = None
    """The longest reply. Unless you set it, a chat model gets room to finish. Default: the
    scenario's; for your file 64, 256 where the whole reply is scored, and 1,280 with
    `constraints`."""
    stop: Texts | None = None
    """The output ends before the earliest of these. Unless you set it, a chat model gets none.
    Default: the scenario's; for your file, a blank line if it has shots."""
    temperature: Annotated[float, Field(ge=0)] | None = None
    """Goes before a model's own. Default: the scenario's; 0 for your file."""
    samples: Count | None = None
    """Replies to each item. Default: the scenario's; 1 for your file."""
    vote: bool = False
    """Score the commonest answer among the samples."""
    token_cap: Count | None = None
    """The most tokens that an item's samples may write together."""
    metrics: Names | None = None
    """The first is the main one. `FILE.py:NAME` is a function of your own. Default: the
    method's."""
    extract: Annotated[Text, AfterValidator(_checked_pattern)] | None = None
    """A regular expression that finds the answer in a reply."""
    json_schema: dict[str, JsonValue] | Text | None = None
    """A JSON Schema, or its file, for `matches_schema`."""
    tolerance: Annotated[Text, AfterValidator(_checked_tolerance)] | None = None
    """An amount such as `0.01`, or a share such as `1%`, for `within_tolerance`."""
    aggregation: Aggregation | None = None
    """What the `all` row averages. Default: the scenario's, else `items`; `subsets` with `sampling:
    helm`."""
    perturbations: Perturbations | None = None
    """Rewordings to test. Default: the suite's."""
    categories: Categories | None = None
    """What to measure beside accuracy. Default: the suite's."""
    options: dict[str, str | None] = {}
    """A scenario's own, such as TruthfulQA's `{revision: 2025}`."""
    candidates: Annotated[int, Field(ge=2)] | None = None
    """Passages to rank for each query, for a quick trial. Default: all."""
    only_contrast: bool = False
    """Keep only the items that have a contrast set."""
    rubric: Text | None = None
    """What the grader judges each reply by."""
    rival: Text | None = None
    """A model of the suite, with whose replies the grader compares."""
    max_steps: Count | None = None
    """Replies in an episode. Default: the scenario's."""
    audits: Audits | None = None
    """The audits to run. Default: the suite's."""
    optional: bool = False
    """Leave it out, with only a warning, if its files cannot be had."""
    min_effect: Effect | None = None
    """The smallest change that matters. Default: the suite's."""
    private: bool | None = None
    """Keeps its text out of the tables, the site and the logs. Default: `true` for gated sets."""
    harmful: bool | None = None
    """The site folds its text until asked. Default: the scenario's."""
    sweep: Sweep | None = None
    """Lists of `shots`, `method`, `instructions`, `prompt`, `samples` or `token_cap`, run in every
    combination, up to 100."""
    sweep_of: SkipJsonSchema[Text | None] = None
    """Counts the entry as one setting of the named sweep; `sweep` fills it in."""
    prompt: Text | None = None
    """Text with `{column}` placeholders; `{{` and `}}` are braces. Nothing is evaluated."""
    choices: Names | None = None
    """Columns, or one column that holds a list (in a CSV, a JSON list)."""
    answer: Names | None = None
    """The column with the right answer. For several: a list of columns, or a list column."""
    answer_format: AnswerFormat | None = None
    """How `answer` names a choice; an index counts from 0. Default: as the file shows."""
    id: Text | None = None
    """A column of ids. Default: a digest of the question and choices."""
    subset: Text | None = None
    """A column to break scores down by; the value `all` is reserved."""
    cluster: Text | None = None
    """A column that marks related items, such as questions on one passage, for the error bars."""
    groups: Names | None = None
    """Columns such as a region. Each value gets its own scores, and each column a `group_gap`."""
    task: Task | None = None
    """Chooses that task's metrics."""
    train_path: Text | None = None
    """A file of examples with the same columns. Default: the other rows."""
    rows: Count | None = None
    """The number of rows to expect."""
    encoding: Text | None = None
    """Such as `cp1252` or `utf-16`. Default: UTF-8."""
    sheet: Text | None = None
    """The sheet of a workbook. Default: the one that has the columns."""
    messages: Text | None = None
    """A column of conversations in OpenAI's format, in the place of `prompt`."""
    constraints: Annotated[Names, Field(max_length=2)] | None = None
    """A column of IFEval's constraints; or two, of their ids and their arguments."""
    tools: Text | None = None
    """A column of the tools that the model is offered."""
    calls: Text | None = None
    """A column of the calls that are accepted."""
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
