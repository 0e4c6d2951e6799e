"""Named columns of a user's file, read the way spreadsheets save them. Cells stay text."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import polars as pl

from nightbench.errors import InputError, suggest
from nightbench.formats.fields import (
    ABSENT,
    Numeral,
    loose,
    match,
    missing,
    namesakes,
    paths_in,
    typed,
    value_at,
)
from nightbench.formats.records import as_utf8, csv_rows, is_blank, json_records
from nightbench.formats.workbooks import PlacedCells, sheets_of
from nightbench.limits import gunzipped, parquet_frame

DELIMITERS = ",;\t|"
TITLE_ROWS = 20  # How far down the header may be.

Cell = str | list[str]


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, Cell] = field(default_factory=dict)
    defect: str | None = None
    record: dict[str, Any] = field(default_factory=dict)  # All of it, as it was read.

    def structured(self, column: str) -> Any:
        """A cell that holds a list or an object, as such or as JSON text. None if it does not."""
        value = typed(value_at(self.record, column, self.place))
        if isinstance(value, str):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        return value if isinstance(value, list | dict) else None


class HeaderMerit(NamedTuple):
    """Of the rows at the top of a file, the one with the greatest is its header."""

    wanted_columns: int
    looks_like_a_table: bool
    tie_break: int


def read_rows(
    data: bytes,
    name: str,
    columns: Sequence[str],
    encoding: str | None,
    optional: Sequence[str] = (),
    sheet: str | None = None,
) -> list[Row]:
    """The rows also hold those of the `optional` columns that the file has."""
    return list(_file_rows(data, name, columns, encoding, optional, sheet))


def read_table(
    table: Iterable[PlacedCells], name: str, columns: Sequence[str], optional: Sequence[str] = ()
) -> list[Row]:
    """The same for cells that are already apart, as a workbook's are."""
    filled = [(place, cells) for place, cells in table if not is_blank(cells)]
    if not filled:
        raise _no_rows(name)
    top = enumerate(filled[:TITLE_ROWS])
    merits = [_header_merit(cells, above, [*columns, *optional]) for above, (_, cells) in top]
    header_at = merits.index(max(merits))
    rows = _below_header(iter(filled[header_at:]), columns, optional)
    return list(_at_least_one(rows, name))


def check_header(
    data: bytes, name: str, columns: Sequence[str], encoding: str | None, sheet: str | None
) -> None:
    """Raises if the file is empty or lacks a column, having read about one row."""
    next(_file_rows(data, name, columns, encoding, (), sheet))


def _file_rows(
    data: bytes,
    name: str,
    columns: Sequence[str],
    encoding: str | None,
    optional: Sequence[str],
    sheet: str | None,
) -> Iterator[Row]:
    suffix = PurePosixPath(name.lower().removesuffix(".gz")).suffix
    if name.lower().endswith(".gz"):
        data = gunzipped(data, name)
    if suffix == ".xlsx":
        table = _chosen_sheet(sheets_of(data, name), name, columns, sheet)
        return iter(read_table(table, name, columns, optional))
    if sheet:
        raise InputError(f"{name}: only an .xlsx file has sheets. Remove `sheet`.")
    if suffix == ".parquet":
        rows = _from_records(_parquet_records(data, name), name, columns, optional)
    elif suffix in (".json", ".jsonl", ".ndjson"):
        as_typed = {"parse_int": Numeral, "parse_float": Numeral, "parse_constant": lambda _: None}
        text = as_utf8(data, name, encoding or "utf-8")
        records = json_records(text, name, object_pairs_hook=_without_repeats, **as_typed)
        rows = _from_records(records, name, columns, optional)
    elif suffix in (".csv", ".tsv", ".tab", ".txt"):
        rows = _from_csv(as_utf8(data, name, encoding or "utf-8"), name, columns, optional)
    else:
        raise InputError(
            f"{name}: unknown format. Save it as CSV, TSV, JSON, JSONL, Parquet or XLSX."
        )
    return _at_least_one(rows, name)


def _chosen_sheet(
    sheets: dict[str, list[PlacedCells]], name: str, columns: Sequence[str], title: str | None
) -> list[PlacedCells]:
    """The one that is named, or else the one that has the columns."""
    if title:
        if not (found := namesakes(title, sheets)):
            raise InputError(f"{name}: no sheet {title!r}. {suggest(title, sheets)}")
        return sheets[found[0]]
    shown = {each: _columns_shown(table, columns) for each, table in sheets.items()}
    whole = [each for each in sheets if shown[each] == len(set(map(loose, columns)))]
    if len(whole) > 1:
        raise InputError(
            f"{name}: the sheets {', '.join(whole)} all have the columns. Set `sheet` to one of "
            "them."
        )
    return sheets[max(sheets, key=lambda each: (shown[each], bool(sheets[each])))]


def _columns_shown(table: list[PlacedCells], columns: Sequence[str]) -> int:
    top = islice((cells for _, cells in table if not is_blank(cells)), TITLE_ROWS)
    return max((_header_merit(cells, 0, columns).wanted_columns for cells in top), default=0)


def _at_least_one(rows: Iterator[Row], name: str) -> Iterator[Row]:
    first = next(rows, None)
    if first is None:
        raise _no_rows(name)
    return chain([first], rows)


def _no_rows(name: str) -> InputError:
    return InputError(f"{name}: the file has no rows. Add some, or correct its path.")


def _from_csv(
    text: bytes, name: str, columns: Sequence[str], optional: Sequence[str]
) -> Iterator[Row]:
    if not text.strip():
        raise _no_rows(name)
    delimiter, above = _find_csv_header(text, name, [*columns, *optional])
    _, header = next(islice(csv_rows(text, name, delimiter), above, None))
    # A header typed as `a, b, c` shows that the space belongs to the separator.
    padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    table = islice(csv_rows(text, name, delimiter, padded), above, None)
    return _below_header(table, columns, optional, delimiter)


def _find_csv_header(text: bytes, name: str, columns: Sequence[str]) -> tuple[str, int]:
    """The separator, and the number of rows above the header."""
    merits: dict[tuple[str, int], HeaderMerit] = {}
    for delimiter in DELIMITERS:
        # Under a wrong separator, quotes look misplaced.
        with suppress(InputError):
            for above, (_, cells) in enumerate(islice(csv_rows(text, name, delimiter), TITLE_ROWS)):
                merits[delimiter, above] = _header_merit(cells, above, columns)
    if not merits:
        next(csv_rows(text, name), None)  # Raises what is wrong with the quotes.
        raise InputError(
            f"{name}: the file has no header. Put the columns' names on its first line."
        )
    return max(merits, key=lambda candidate: merits[candidate])


def _header_merit(cells: Sequence[str], above: int, columns: Sequence[str]) -> HeaderMerit:
    """The header shows most of the wanted columns, and of equal rows it is the earliest."""
    wanted = set(map(loose, columns))
    shown = len(wanted.intersection(map(loose, cells)))
    if len(wanted) == 1 and shown and above == 0:  # A one-column file's cells may hold commas.
        return HeaderMerit(shown, looks_like_a_table=True, tie_break=len(cells))
    return HeaderMerit(shown, looks_like_a_table=len(cells) > 1, tie_break=-above)


def _below_header(
    table: Iterator[PlacedCells],
    columns: Sequence[str],
    optional: Sequence[str],
    delimiter: str = ",",
) -> Iterator[Row]:
    """The table begins with its header."""
    place, header = next(table)
    present = [column for column in optional if len(namesakes(column, header)) == 1]
    positions = {
        column: header.index(match(column, header, place)) for column in [*columns, *present]
    }
    for place, cells in table:
        if len(cells) != len(header):
            yield Row(
                place,
                defect=f"{len(cells)} fields where the header has {len(header)}. Give every row "
                f"one field for each column, and put a cell that holds {delimiter!r} in quotes",
            )
        elif len(header) > 1 and cells == header:
            yield Row(place, defect="the header appears again. Remove the line")
        else:
            wanted: dict[str, Cell] = {column: cells[at] for column, at in positions.items()}
            yield Row(place, wanted, record=dict(zip(header, cells, strict=True)))


def _from_records(
    records: Iterator[tuple[str, Any]], name: str, columns: Sequence[str], optional: Sequence[str]
) -> Iterator[Row]:
    """A column that no record has is a fault of the file, and not of each row."""
    read = []
    unseen = [*columns, *optional]
    keys: dict[str, None] = {}
    for place, record in records:
        read.append((place, record))
        if isinstance(record, dict):
            keys |= dict.fromkeys(paths_in(record))
            unseen = [column for column in unseen if value_at(record, column, place) is ABSENT]
        if not unseen:
            break
    lacking = [column for column in columns if column in unseen]
    if lacking and any(isinstance(record, dict) for _, record in read):
        raise missing(lacking[0], list(keys), name)
    present = [column for column in optional if column not in unseen]
    for place, record in chain(read, records):
        yield _from_record(place, record, [*columns, *present])


def _from_record(place: str, record: Any, columns: Sequence[str]) -> Row:
    if not isinstance(record, dict):
        return Row(place, defect='not an object. Write each row as {"column": value}')
    values = {column: value_at(record, column, place) for column in columns}
    if absent := [column for column in columns if values[column] is ABSENT]:
        return Row(place, defect=f"{absent[0]!r} is missing. Add it")
    cells = {column: _cell(value) for column, value in values.items()}
    try:
        json.dumps(cells, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        return Row(place, defect="half of a \\uD800 surrogate pair. Complete or remove the escape")
    return Row(place, cells, record=record)


def _parquet_records(data: bytes, name: str) -> Iterator[tuple[str, Any]]:
    try:
        frame = parquet_frame(data, name)
    except (pl.exceptions.PolarsError, ValueError, OSError) as error:
        raise InputError(
            f"{name}: not a readable Parquet file ({error}). Export it again."
        ) from None
    rows = frame.fill_nan(None).iter_rows(named=True)
    return ((f"{name}, row {at}", row) for at, row in enumerate(rows, 1))


def _cell(value: object) -> Cell:
    return [_text(each) for each in value] if isinstance(value, list) else _text(value)


def _text(value: object) -> str:
    if isinstance(value, bool | dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def _without_repeats(pairs: Sequence[tuple[str, object]]) -> dict[str, object]:
    record = dict(pairs)
    if len(record) < len(pairs):
        repeated, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f"the key {repeated!r} appears twice in one object")
    return record
