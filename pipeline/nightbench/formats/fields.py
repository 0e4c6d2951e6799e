"""A record's fields by name, in any letter case, and nested ones by a path with dots."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from nightbench.errors import InputError, suggest

ABSENT = object()
NAMES_SHOWN = 30


class Numeral(str):
    """A JSON number as it was typed, so that 1.50 stays 1.50 in a prompt."""


def typed(value: Any) -> Any:
    """With numbers as numbers."""
    if isinstance(value, dict):
        return {key: typed(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(typed, value))
    return json.loads(value) if isinstance(value, Numeral) else value


def value_at(node: Any, path: str, place: str) -> Any:
    """Or ABSENT. In a list, a number picks an element, and a name gives that field of each."""
    head, _, rest = path.partition(".")
    if isinstance(node, dict):
        if namesakes(path, node):
            return node[match(path, list(node), place)]
        if rest and namesakes(head, node):
            return value_at(node[match(head, list(node), place)], rest, place)
    elif isinstance(node, list):
        if not head.isdecimal():
            found = [value_at(each, path, place) for each in node]
            return ABSENT if ABSENT in found else found
        if int(head) < len(node):
            return value_at(node[int(head)], rest, place) if rest else node[int(head)]
    return ABSENT


def paths_in(record: dict[str, Any]) -> Iterator[str]:
    yield from record
    for key, value in record.items():
        inner = value[0] if isinstance(value, list) and value else value
        if isinstance(inner, dict):
            yield from (f"{key}.{path}" for path in paths_in(inner))


def namesakes(column: str, names: Collection[str]) -> list[str]:
    """The names as typed, else those that differ only in case or surrounding spaces."""
    if column in names:
        return [name for name in names if name == column]
    return [name for name in names if loose(name) == loose(column)]


def match(column: str, names: Sequence[str], place: str) -> str:
    found = namesakes(column, names)
    if not found:
        raise missing(column, names, place)
    if len(found) > 1:
        raise InputError(f"{place}: {len(found)} columns are named {column!r}. Rename all but one.")
    return found[0]


def missing(column: str, names: Sequence[str], place: str) -> InputError:
    shown = [name[:40] for name in names[:NAMES_SHOWN]]
    return InputError(f"{place}: no column {column!r}. {suggest(column, shown)}")


def loose(name: str) -> str:
    return name.strip().casefold()
