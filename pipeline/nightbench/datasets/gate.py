"""The quality gate that a scenario's items pass before any model loads."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from nightbench.datasets.expectations import Expect, Violation, between, holds, unique, violations
from nightbench.items import LETTERS, Item
from nightbench.metrics.exact import NUMERIC, normalized
from nightbench.metrics.extraction import final_number
from nightbench.run.checks import Check, warning
from nightbench.run.plan import LOCAL_COPY, Entry
from nightbench.scenarios import Scenario, Source


@dataclass(frozen=True)
class Rule:
    expect: Expect
    fault: str  # `{field}` stands for a field of the offending item.
    warning: bool = False


def inspect(
    items: Sequence[Item], frame: pl.DataFrame, entry: Entry, scenario: Scenario
) -> list[Check]:
    """`frame` is the items' table."""
    frame = frame.filter(pl.col("split") != "labelled")
    items = [item for item in items if item.split != "labelled"]
    rules = rules_of(entry, scenario)
    failed = violations(_facts(items, frame), {name: rule.expect for name, rule in rules.items()})
    # Nobody can mend a row of a public set, and its published numbers include it.
    public = (entry.spec.scenario or entry.spec.harness) and not entry.benchmark.endswith(
        LOCAL_COPY
    )
    return [
        Check(
            check_name=name,
            success=name not in failed,
            severity="warning" if rule.warning or public else "error",
            detail=_detail(items, rule, failed[name]) if name in failed else None,
        )
        for name, rule in rules.items()
    ]


def count_rows(read: Mapping[Source, Sequence[Item]], entry: Entry) -> list[Check]:
    """One check, of every source whose number of items is known."""
    counts = [
        (source, sum(item.split != "labelled" for item in items))
        for source, items in read.items()
        if source.rows
    ]
    if not counts:
        return []
    frame = pl.DataFrame({"whole": [found == source.rows for source, found in counts]})
    wrong = violations(frame, {"row_count": holds("whole")}).get("row_count")
    faults = []
    if wrong:
        for at in wrong.rows:
            source, found = counts[at]
            faults.append(
                f"{source.url}: {found} rows where {source.rows} are expected. "
                "Use the whole file, or run again if its download was cut short."
            )
    return [
        Check(
            check_name="row_count",
            success=not wrong,
            severity="warning" if entry.spec.scenario and entry.spec.path else "error",
            detail="\n".join(faults) or None,
        )
    ]


def count_skipped(items: Sequence[Item]) -> list[Check]:
    reasons = Counter(item.defect for item in items if item.split == "skipped")
    lines = [
        f"{count} of {len(items)} rows are skipped, as {why}." for why, count in reasons.items()
    ]
    return [warning("no_items_skipped", "\n".join(lines))] if lines else []


def rules_of(entry: Entry, scenario: Scenario) -> dict[str, Rule]:
    rules: dict[str, Rule] = {}

    def require(name: str, fault: str, expect: Expect | None = None) -> None:
        rules[name] = Rule(expect or holds(name), fault)

    def prefer(name: str, fault: str, expect: Expect | None = None) -> None:
        rules[name] = Rule(expect or holds(name), fault, warning=True)

    require("rows_well_formed", "{defect}.")
    require("ids_unique", "the id {instance_id!r} is used again. Give each its own.", unique("key"))
    require("input_present", "the input is empty. Fill it in, or remove the row.")
    if scenario.has_choices:
        most = len(LETTERS) if entry.scoring.listed else None
        limits = f"2 to {most}" if most else "at least 2"
        require("choice_count", f"give {limits} choices.", between("choice_count", 2, most))
        require("choices_present", "a choice is empty. Fill it in, or use one list column.")
        prefer("choices_distinct", "two choices are the same.")
        require(
            "answer_among_choices",
            "the answer {given_answer} is not among the choices {choices}. Give the text of a "
            "choice, its letter or its 0-based index, the same way on every row.",
        )
    elif scenario.has_answers and not entry.spec.harness:
        require("answer_present", "the answer is empty. Fill it in, or remove the row.")
    if NUMERIC.intersection(entry.scoring.names):
        require("answer_is_number", "the answer holds no number. Correct it, or the `metrics`.")
    if not entry.scoring.listed and any("quasi" in name for name in entry.scoring.names):
        fault = "the answer is only articles or punctuation, so quasi matches accept too much."
        prefer("answer_survives_normalising", fault)
    fault = "an identical row exists; the copies count as one in the standard error."
    prefer("rows_distinct", fault, unique("content"))
    elsewhere = "is spelled another way on other rows, and is scored apart."
    if entry.spec.subset:
        prefer("subsets_spelled_alike", f"the subset {{subset!r}} {elsewhere}")
    if entry.spec.groups:
        prefer("groups_spelled_alike", f"one of its groups {{groups}} {elsewhere}")
    if entry.prompting.shots and not entry.spec.harness:
        fault = "the question is also among the examples; that example is left out of its prompt."
        prefer("no_train_test_overlap", fault)
    return rules


def _facts(items: Sequence[Item], frame: pl.DataFrame) -> pl.DataFrame:
    """What the rules look at. Nulls pass, so an unreadable row fails one rule and not all."""
    choices = pl.col("choices")
    gold = pl.col("gold_answers")
    where = [pl.col("subset"), pl.col("split")]
    groups = pl.Series(
        "name", sorted({group for item in items for group in item.groups}), pl.String
    )
    doubtful = groups.to_frame().filter(~_spelled_alike(pl.col("name")))["name"].to_list()
    facts = frame.select(
        key=pl.concat_str(*where, "instance_id", separator="\0"),
        content=pl.concat_str(*where, "content_digest", separator="\0"),
        input_present=pl.coalesce("question", "input").str.contains(r"\S"),
        subsets_spelled_alike=_spelled_alike(pl.col("subset")),
        groups_spelled_alike=~pl.col("groups").list.eval(pl.element().is_in(doubtful)).list.any(),
        choice_count=choices.list.len(),
        choices_present=choices.list.eval(pl.element().str.contains(r"\S")).list.all(),
        choices_distinct=choices.list.n_unique() == choices.list.len(),
        answer_among_choices=pl.col("correct").list.len() > 0,
        answer_present=gold.list.len() > 0,
        answer_is_number=gold.list.eval(final_number(pl.element()).is_not_null()).list.all(),
        answer_survives_normalising=gold.list.eval(normalized(pl.element()) != "").list.all(),
        no_train_test_overlap=~pl.Series(_repeat_an_example(items), dtype=pl.Boolean),
    )
    well_formed = pl.Series([item.defect is None for item in items])
    return facts.select(pl.when(well_formed).then(pl.all()).name.keep()).with_columns(
        rows_well_formed=well_formed
    )


def _repeat_an_example(items: Sequence[Item]) -> list[bool]:
    examples = defaultdict(list)
    for item in items:
        if item.split == "train":
            examples[item.stem].append(item)
    if not examples:  # Which saves making every item's stem.
        return [False] * len(items)
    return [
        item.split != "train" and any(map(item.repeats, examples.get(item.stem, ())))
        for item in items
    ]


def _spelled_alike(name: pl.Expr) -> pl.Expr:
    spelling = name.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    return name.n_unique().over(spelling) == 1


def _detail(items: Sequence[Item], rule: Rule, violation: Violation) -> str:
    lines = []
    for item in (items[row] for row in violation.rows):
        fields = vars(item) | {"given_answer": item.given_answer or "''"}
        lines.append(f"{item.place or item.instance_id}: {rule.fault.format(**fields)}")
    more = violation.count - len(lines)
    return "\n".join(lines) + (f" ({more} more like it.)" if more > 0 else "")
