"""The sheets of an .xlsx file, with every cell as text."""

import io
from zipfile import BadZipFile, ZipFile

import polars as pl

from nightbench.errors import InputError, describe
from nightbench.limits import check_expansion

PlacedCells = tuple[str, list[str]]  # A row's place, for messages, and its cells.


def sheets_of(data: bytes, name: str) -> dict[str, list[PlacedCells]]:
    from fastexcel import FastExcelError

    try:
        parts = ZipFile(io.BytesIO(data)).infolist()
        check_expansion(sum(each.file_size for each in parts), data, name)
        sheets = pl.read_excel(
            data,
            sheet_id=0,
            has_header=False,
            infer_schema_length=0,
            drop_empty_rows=False,
            raise_if_empty=False,
            read_options={"skip_rows": 0},  # Empty ones at the top count in a row's number.
        )
    except (BadZipFile, FastExcelError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{name}: not a workbook ({describe(error, 200)}). Save it again."
        ) from None
    return {
        title: [
            (f"{name}, sheet {title!r}, line {number}", [cell or "" for cell in row])
            for number, row in enumerate(sheet.rows(), 1)
        ]
        for title, sheet in sheets.items()
    }
