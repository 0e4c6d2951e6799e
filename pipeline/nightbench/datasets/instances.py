"""The instance table: items with ids that come from their content, never their position."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from nightbench.digests import digest
from nightbench.items import ROW, Item

ITEM = {
    "subset": pl.String(),
    "split": pl.String(),
    "instance_id": pl.String(),
    "input": pl.String(),
    "question": pl.String(),
    "choices": pl.List(pl.String),
    "correct": pl.List(pl.Int64),
    "answers": pl.List(pl.String),
    "cluster": pl.String(),
    "instructions": pl.String(),
    "groups": pl.List(pl.String),
    "facts": pl.String(),
    "contrasts": pl.List(pl.List(pl.String)),
    "pieces": pl.List(pl.String),
    "perturbation": pl.String(),
    "history": pl.String(),
}
LISTS = ("choices", "correct", "answers", "groups", "pieces")
INSTANCES = pl.Schema(
    ITEM
    | {
        "position": pl.Int64(),
        "gold_answers": pl.List(pl.String),
        "content_digest": pl.String(),
        "cluster_id": pl.String(),
    }
)

QUESTION = pl.coalesce("question", "input").alias("text")  # Without a template's wording.


def content_digest(item: Item) -> str:
    if item.content:
        return item.content
    facts = dict(item.facts)
    if item.gold_answers:  # So that adding a function to its metrics leaves it the same item.
        facts.pop(ROW, None)
    more = filter(None, [facts, item.history])
    return digest(item.bare_input, item.choices, item.correct, item.answers, *more)


def with_ids(items: Sequence[Item]) -> list[Item]:
    """An id leaves out the answer, so that an item is still itself after its label is corrected."""
    result = list(items)
    occurrences = Counter[tuple[str, str, str]]()
    for at in sorted(range(len(items)), key=lambda at: items[at].gold_answers):
        item = items[at]
        if item.instance_id is None:
            name = digest(item.bare_input, item.choices, *item.history)[:16]
            key = (item.subset, item.split, name)
            occurrences[key] += 1
            suffix = f"-{occurrences[key]}" if occurrences[key] > 1 else ""
            result[at] = replace(item, instance_id=name + suffix)
    return result


def as_frame(items: Iterable[Item]) -> pl.DataFrame:
    rows = []
    for position, item in enumerate(items):
        content = content_digest(item)
        lists = {name: list(getattr(item, name)) for name in LISTS}
        derived = {
            "facts": json.dumps(item.facts),
            "history": json.dumps(item.history),
            "contrasts": list(map(list, item.contrasts)),
            "position": position,
            "gold_answers": item.gold_answers,
            "content_digest": content,
            "cluster_id": item.cluster or content,
        }
        rows.append(vars(item) | lists | derived)
    return pl.DataFrame(rows, INSTANCES)


def as_items(frame: pl.DataFrame) -> list[Item]:
    rows = frame.sort("position").select(*ITEM).iter_rows(named=True)
    return [
        Item(**row | {key: json.loads(row[key]) for key in ("facts", "history")}) for row in rows
    ]
