"""The sheets of an .xlsx file, with every cell as the text that was typed."""

import io
import re
import warnings
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any
from zipfile import ZipFile

from nightbench.errors import InputError, describe
from nightbench.limits import check_expansion

PlacedCells = tuple[str, list[str]]  # A row's place, for messages, and its cells.


def sheets_of(data: bytes, name: str) -> dict[str, list[PlacedCells]]:
    try:
        parts = ZipFile(io.BytesIO(data)).infolist()
        check_expansion(sum(each.file_size for each in parts), data, name)
        sheets = _texts(data)
    except InputError:
        raise
    except Exception as error:  # A damaged file fails in any of the parsers that it passes.
        raise InputError(
            f"{name}: not a workbook ({describe(error, 200)}). Save it again."
        ) from None
    return {
        title: [
            (f"{name}, sheet {title!r}, line {number}", cells)
            for number, cells in enumerate(rows, 1)
        ]
        for title, rows in sheets.items()
    }


def _texts(data: bytes) -> dict[str, list[list[str]]]:
    from openpyxl import load_workbook

    sheets = {}
    with warnings.catch_warnings(action="ignore"):  # Of features that hold no cells.
        for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some programs write a wrong size.
            rows = [[_typed(cell.value, cell.number_format) for cell in row] for row in sheet.rows]
            sheets[sheet.title] = _as_wide_as_their_text(rows)
    return sheets


def _as_wide_as_their_text(rows: list[list[str]]) -> list[list[str]]:
    width = max((at + 1 for row in rows for at, cell in enumerate(row) if cell), default=0)
    return [row[:width] + [""] * (width - len(row)) if any(row) else [] for row in rows]


def _typed(value: Any, number_format: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case datetime() | time():
            return str(value).removesuffix(":00")
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
        case int() | float():
            return _number(Decimal(f"{value:.15g}"), number_format)  # Excel keeps 15 digits.
    return str(value)


def _number(value: Decimal, number_format: str) -> str:
    """With the zeros and the percent sign that Excel moved into the format. Nothing is rounded."""
    pattern = re.sub(r'"[^"]*"|\[[^]]*\]|\\.', "", number_format).partition(";")[0]
    sign = "%" if "%" in pattern else ""
    whole, _, decimals = f"{(value * 100 if sign else value).normalize():f}".partition(".")
    if re.fullmatch("0+", pattern):
        whole = whole.zfill(len(pattern))
    if places := re.search(r"\.(0+)(?![0E])", pattern):
        decimals = decimals.ljust(len(places[1]), "0")
    return f"{whole}.{decimals}{sign}" if decimals else f"{whole}{sign}"
