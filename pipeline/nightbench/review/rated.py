"""Reading the files that raters send back."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nightbench.datasets.sources import read_file
from nightbench.errors import InputError
from nightbench.formats.columns import TITLE_ROWS, Row, read_rows, read_table
from nightbench.formats.records import as_utf8, json_records
from nightbench.formats.workbooks import PlacedCells, sheets_of

COLUMNS = ("id", "rating")
OPTIONAL_COLUMNS = ("rater", "comment")
WORDS = {
    **dict.fromkeys(["yes", "y", "true", "1", "1.0"], 1.0),
    **dict.fromkeys(["no", "n", "false", "0", "0.0"], 0.0),
}


@dataclass(frozen=True)
class Rating:
    place: str
    id: str
    rating: float
    rater: str
    remark: str | None


@dataclass(frozen=True)
class SheetRow:
    """As the rater typed it, without the spaces around each cell."""

    place: str
    id: str
    rating: str
    rater: str
    comment: str


def read_ratings(file: Path, rater: str | None, encoding: str | None) -> list[Rating]:
    """Rows with no rating are passed over. A sheet that names only one rater is all theirs."""
    rows = _read_sheet_rows(file, encoding)
    default_rater = rater or _only_rater(rows, file)
    ratings = [_rating(row, default_rater) for row in rows if row.rating]
    if not ratings:
        raise InputError(f"{file}: no row has a rating. Write yes or no under `rating`, and save.")
    return ratings


def _read_sheet_rows(file: Path, encoding: str | None) -> list[SheetRow]:
    data = read_file(str(file.absolute()))
    name = str(file)
    if file.suffix.lower() == ".json":
        return list(_label_studio(as_utf8(data, name, encoding or "utf-8"), name))
    if file.suffix.lower() == ".xlsx":
        return list(_workbook(data, name))
    return [_sheet_row(row) for row in read_rows(data, name, COLUMNS, encoding, OPTIONAL_COLUMNS)]


def _only_rater(rows: list[SheetRow], file: Path) -> str | None:
    """The file's name stands in where no row names one. None if there are several."""
    raters = {row.rater for row in rows if row.rater}
    if len(raters) > 1:
        return None
    return raters.pop() if raters else file.stem


def _rating(row: SheetRow, default_rater: str | None) -> Rating:
    value = WORDS.get(row.rating.lower().rstrip("."))
    if value is None:
        raise InputError(
            f"{row.place}: the rating {row.rating!r} is neither yes nor no. Correct or clear it."
        )
    rater = row.rater or default_rater
    if not rater:
        raise InputError(
            f"{row.place}: the file has several raters, and this row none. Fill it in."
        )
    return Rating(row.place, row.id.lower(), value, rater, row.comment or None)


def _sheet_row(row: Row) -> SheetRow:
    if row.defect:
        raise InputError(f"{row.place}: {row.defect}.")

    def cell(column: str) -> str:
        return str(row.cells.get(column, "")).strip()

    return SheetRow(row.place, cell("id"), cell("rating"), cell("rater"), cell("comment"))


def _workbook(data: bytes, name: str) -> Iterator[SheetRow]:
    """The rows of every sheet that has ratings, so that neither a cover nor a copy hides any."""
    rated = {title: table for title, table in sheets_of(data, name).items() if _has_ratings(table)}
    if not rated:
        raise InputError(f"{name}: no sheet has a `rating` column. Keep the exported header.")
    for title, table in rated.items():
        for row in read_table(table, f"{name}, sheet {title!r}", COLUMNS, OPTIONAL_COLUMNS):
            yield _sheet_row(row)


def _has_ratings(table: list[PlacedCells]) -> bool:
    top = [cells for _, cells in table[:TITLE_ROWS]]
    return any(cell.strip().casefold() == "rating" for row in top for cell in row)


def _label_studio(data: bytes, name: str) -> Iterator[SheetRow]:
    for place, task in json_records(data, name):
        try:
            for annotation in task.get("annotations", ()):
                if not annotation.get("was_cancelled"):
                    yield _annotated_row(place, str(task["data"]["id"]), annotation)
        except (AttributeError, LookupError, TypeError):
            raise InputError(
                f"{place}: not a task of Label Studio's. Export them as JSON."
            ) from None


def _annotated_row(place: str, task_id: str, annotation: dict[str, Any]) -> SheetRow:
    given = {each["from_name"]: each["value"] for each in annotation["result"]}
    rater = annotation.get("completed_by") or ""
    if isinstance(rater, dict):
        rater = rater.get("email") or rater["id"]
    return SheetRow(
        place,
        task_id.strip(),
        rating=" ".join(given.get("rating", {}).get("choices", ())).strip(),
        rater=str(rater).strip(),
        comment=" ".join(given.get("comment", {}).get("text", ())).strip(),
    )
