"""Rows as a table for a terminal, or in Markdown. Every cell stays text."""

import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

UNWRAPPED = 10_000
CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_table(
    rows: Iterable[Mapping[str, object]], markdown: bool = False, width: int | None = None
) -> None:
    """A column that is empty in every row is left out."""
    cells = [{name: _cell(value) for name, value in row.items()} for row in rows]
    if not cells:
        return
    names = [name for name in cells[0] if any(row[name] for row in cells)]
    lines = [[row[name] for name in names] for row in cells]
    if markdown:
        _print_markdown_table(names, lines)
    else:
        _print_terminal_table(names, lines, width)


def _print_markdown_table(names: list[str], lines: list[list[str]]) -> None:
    rule = ["---"] * len(names)
    for line in [names, rule, *lines]:
        print(f"| {' | '.join(map(escaped, line))} |")


def _print_terminal_table(names: list[str], lines: list[list[str]], width: int | None) -> None:
    columns = (Column(name, overflow="fold") for name in names)
    table = Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for line in lines:
        table.add_row(*line)
    width = None if sys.stdout.isatty() else width or UNWRAPPED
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def print_line(text: str, markdown: bool = False) -> None:
    if markdown:
        print(f"\n{escaped(_cell(text))}\n")
    else:
        print(f"\n{_cell(text)}")


def print_indented(lines: Iterable[str]) -> None:
    for line in lines:
        print(f"  {_cell(line)}")


def print_block(label: str, text: str) -> None:
    """Text of several lines, beside its label."""
    for at, line in enumerate(text.split("\n")):
        shown = _cell(line.expandtabs(4))
        print(f"  {'' if at else _cell(label):<9} │ {shown}")


def escaped(text: str) -> str:
    """An underscore inside a word has no meaning in Markdown, so names stay readable."""
    return re.sub(r"[\\`*\[\]<>|&~!#$@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    text = f"{value:,}" if type(value) is int else str(value)
    return CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def formatted(value: float | None, form: str = ".3f") -> str:
    return "" if value is None else format(value, form)


def with_interval(row: Mapping[str, Any]) -> str:
    interval = "" if row["ci_low"] is None else f" ({row['ci_low']:.3f} to {row['ci_high']:.3f})"
    return formatted(row["value"]) + interval


def print_left_out(left_out: list[str], markdown: bool) -> None:
    for each in left_out:
        print_line(f"Left out: {each}", markdown)


def if_known(pattern: str, *values: object) -> str:
    return "" if None in values else pattern.format(*values)
