"""The scenario that a suite describes for the user's own file."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from nightbench.answers.forms import Form
from nightbench.constraints.checking import constraints_in
from nightbench.errors import MalformedError
from nightbench.formats.columns import Cell, Row, check_header, read_rows
from nightbench.formats.fields import typed
from nightbench.items import ALL, ROW, Item
from nightbench.limits import check_size
from nightbench.metrics import instructions
from nightbench.metrics.families import metrics_of
from nightbench.metrics.structured import JSON_METRICS
from nightbench.prompts.layout import Layout
from nightbench.scenarios.answer_keys import with_correct
from nightbench.scenarios.conversations import conversation_in
from nightbench.scenarios.parts.calling import CALLING, with_calls
from nightbench.scenarios.parts.tasks import CONSTRAINED, CONSTRAINED_TOKENS
from nightbench.scenarios.parts.templates import filled, placeholders
from nightbench.scenarios.scenario import UNPINNED, Scenario, Source, hub
from nightbench.suite.scenarios import ScenarioSpec
from nightbench.suite.vocabulary import MethodName

OWN_FILE = "file"
OPEN_ENDED_TOKENS = 256
ON_THE_HUB = re.compile(r"hf://datasets/([^/@]+/[^/@]+)(?:@([^/%]+))?/([^?%*]+)")
AS_WRITTEN = Form(cue="", request="")  # No sentence is added to ask for the answer.


def own_scenario(spec: ScenarioSpec) -> Scenario:
    assert spec.path
    open_ended = _is_open_ended(spec)
    method = spec.method or _default_method(spec, open_ended)
    template = spec.prompt or ""
    if not (spec.messages or placeholders(template)):
        raise spec.error("`prompt` names no column. Put a column's name in braces: {question}.")
    has_answers = bool(spec.answer or spec.calls or (spec.messages and not open_ended))
    if not has_answers and (spec.choices or not (open_ended or method == "language_model")):
        raise spec.error("`answer` is missing. Name the column that holds the right answer.")
    if method != "generate":
        template = template.rstrip(" ")  # One space joins the answer, whether or not it was typed.
    sources = [Source(_address(spec, spec.path), rows=spec.rows)]
    if spec.train_path:
        sources.append(Source(_address(spec, spec.train_path), split="train"))
    transcript = bool(spec.messages)
    return Scenario(
        name=OWN_FILE,
        description="The user's own file.",
        sources=sources,
        read=partial(_read, spec, template, has_answers),
        method=method,
        layout=replace(_layout(spec, template), transcript=transcript),
        listed_layout=replace(Layout.labelled("", "Answer"), transcript=transcript),
        has_choices=bool(spec.choices),
        has_answers=has_answers,
        task=spec.task or "",
        language="",
        harmful=spec.task == "refusal",
        max_tokens=_max_tokens(spec, open_ended),
        provides=tuple(key for key in ("constraints", "calls") if getattr(spec, key)),
        inapplicable=CONSTRAINED if spec.constraints else {},
        demographics=tuple(spec.groups or ()),
        stop=_stop(spec),
        form=_form(spec) if has_answers else None,
    )


def _layout(spec: ScenarioSpec, template: str) -> Layout:
    if spec.calls:
        return CALLING
    return Layout(output_prefix="" if template.endswith(" ") else " ")


def _max_tokens(spec: ScenarioSpec, open_ended: bool) -> int:
    if spec.constraints:
        return CONSTRAINED_TOKENS
    if open_ended or spec.messages or spec.calls or _judges_whole_replies(spec):
        return OPEN_ENDED_TOKENS
    return Scenario.max_tokens


def _address(spec: ScenarioSpec, path: str) -> str:
    if not path.startswith("hf://"):
        return path
    if not (found := ON_THE_HUB.fullmatch(path)):
        raise spec.error(
            f"{path} names no file. Write hf://datasets/OWNER/NAME/PATH, or NAME@REVISION."
        )
    dataset, revision, file = found.groups()
    return hub(dataset, file, revision or UNPINNED)


def _is_open_ended(spec: ScenarioSpec) -> bool:
    """Whether it is scored without a gold answer."""
    if spec.rubric or spec.rival or spec.task == "refusal":
        return True
    if spec.answer or spec.calls:
        return False
    without_gold = {*metrics_of("generate", ["json_schema", "constraints"]), *spec.functions}
    return set(spec.metrics) <= without_gold if spec.metrics else _judges_whole_replies(spec)


def _judges_whole_replies(spec: ScenarioSpec) -> bool:
    """Whether its main metric looks for no final answer."""
    if not spec.metrics:
        return spec.json_schema is not None or bool(spec.constraints)
    whole = [each.name for each in (*JSON_METRICS, *instructions.METRICS)]
    return spec.metrics[0] in (*spec.functions, *whole)


def _form(spec: ScenarioSpec) -> Form | None:
    """Where the user has said how to reply, a request of ours could contradict it."""
    return AS_WRITTEN if spec.messages or spec.extract or _judges_whole_replies(spec) else None


def _stop(spec: ScenarioSpec) -> tuple[str, ...]:
    if spec.messages:
        return "\nUser:", "\nSystem:"
    return ("\n\n",) if spec.shots or spec.calls else ()  # What follows each example.


def _default_method(spec: ScenarioSpec, open_ended: bool) -> MethodName:
    if spec.choices:
        return "separate"
    if spec.calls:
        return "tool_call"
    return "generate" if spec.answer or spec.messages or open_ended else "language_model"


def check_columns(spec: ScenarioSpec, data: bytes, source: Source) -> None:
    """Reads no more of the file than it must, to tell early of a column that is missing."""
    check_header(data, source.url, _columns(spec), spec.encoding, spec.sheet)


def _columns(spec: ScenarioSpec) -> list[str]:
    single = [spec.messages, spec.id, spec.subset, spec.cluster, spec.tools, spec.calls]
    single += [*(spec.groups or ()), *(spec.constraints or ())]
    columns = [*placeholders(spec.prompt or ""), *(spec.choices or ()), *(spec.answer or ())]
    return list(dict.fromkeys([*columns, *filter(None, single)]))


def _read(
    spec: ScenarioSpec, template: str, has_answers: bool, data: bytes, source: Source
) -> Iterator[Item]:
    check_size(len(data), source.url)
    rows = read_rows(data, source.url, _columns(spec), spec.encoding, sheet=spec.sheet)
    items = [_item(spec, template, row) for row in rows]
    items = [
        _with_structured_cells(item, row, spec, has_answers)
        for item, row in zip(items, rows, strict=True)
    ]
    return with_correct(items, spec.answer_format, source.url) if spec.choices else iter(items)


def _item(spec: ScenarioSpec, template: str, row: Row) -> Item:
    if row.defect:
        return Item("", place=row.place, defect=row.defect)

    def text(column: str) -> str:
        cell = row.cells[column]
        return cell if isinstance(cell, str) else ", ".join(cell)

    def label(column: str | None) -> str | None:
        return text(column).strip() if column else None

    def values(columns: Sequence[str] | None) -> list[str]:
        return [value for column in columns or () for value in _as_list(row.cells[column])]

    asked = [name for name in placeholders(template) if name not in (spec.choices or ())]
    question = "\n".join(map(text, asked or placeholders(template)))
    choices = values(spec.choices)
    defect = None
    if spec.choices and len(spec.choices) == 1 and isinstance(row.cells[spec.choices[0]], str):
        choices, defect = _json_list(choices[0], spec.choices[0])
    for column in (spec.id, spec.subset):
        if label(column) == "":
            defect = f"{column!r} is empty. Fill it in"
    if label(spec.subset) == ALL:
        defect = f"the subset {ALL!r} is reserved for the whole scenario. Rename it"
    if asked and template.strip() == f"{{{asked[0]}}}" and _holds_turns(row.structured(asked[0])):
        defect = f"it is a conversation. Write `messages: {asked[0]}` in the place of `prompt`"
    pieces = filled(template, text)
    return Item(
        "".join(pieces),
        pieces=pieces,
        groups=[
            f"{column}={value}"
            for column in spec.groups or ()
            for value in dict.fromkeys(each.strip() for each in values([column]))
            if value
        ],
        answers=[answer for answer in values(spec.answer) if answer.strip()],
        choices=choices,
        instance_id=label(spec.id),
        subset=label(spec.subset) or ALL,
        cluster=label(spec.cluster) or None,
        question=question,
        facts={ROW: json.dumps(typed(row.record), default=str)} if spec.functions else {},
        place=row.place,
        defect=defect,
    )


def _with_structured_cells(item: Item, row: Row, spec: ScenarioSpec, has_answers: bool) -> Item:
    if item.defect:
        return item
    try:
        if spec.constraints:
            listed = constraints_in(*map(row.structured, spec.constraints))
            item = replace(item, facts={**item.facts, "constraints": listed})
        if spec.messages:
            item = _with_conversation(item, row, spec, has_answers and not spec.calls)
        if spec.tools and spec.calls:
            item = with_calls(item, row.structured(spec.tools), row.structured(spec.calls))
    except MalformedError as error:
        return replace(item, defect=str(error))
    return item


def _with_conversation(item: Item, row: Row, spec: ScenarioSpec, has_answers: bool) -> Item:
    assert spec.messages
    found = conversation_in(row.structured(spec.messages), spec.messages)
    if not spec.answer and found.reply:
        item = replace(item, answers=[found.reply])
    elif not spec.answer and has_answers:
        lack = "it does not end with the assistant's answer. Add one, or name a column as `answer`"
        return replace(item, defect=lack)
    return replace(item, input=found.question, question=None, pieces=(), history=found.history)


def _holds_turns(cell: object) -> bool:
    return isinstance(cell, list) and any(
        isinstance(each, dict) and {"role", "content"} <= each.keys() for each in cell
    )


def _as_list(cell: Cell) -> list[str]:
    return [cell] if isinstance(cell, str) else cell


def _json_list(cell: str, column: str) -> tuple[list[str], str | None]:
    try:
        choices = json.loads(cell, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        choices = None
    if isinstance(choices, list) and all(isinstance(choice, str) for choice in choices):
        return choices, None
    return [], f'{column!r} is not a list. Write ["one", "two"], or name a column for each choice'
