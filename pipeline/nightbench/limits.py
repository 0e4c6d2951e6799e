"""How large an input may be. docs/guides/operations.md lists these."""

import gzip
import io
import zlib
from collections.abc import Iterator

import polars as pl

from nightbench.errors import InputError

FILE_BYTES = 2 << 30
ROW_CHARACTERS = 4_000_000
EXPANSION, EXPANDED_BYTES_FREE = 100, 256 << 20
SMALLEST_CELL_BYTES = 8


def check_size(size: int, name: str) -> None:
    if size > FILE_BYTES:
        raise InputError(f"{name}: the file is over the limit of 2 GiB. Split it, or sample it.")


def room_for(packed: bytes) -> int:
    return max(EXPANDED_BYTES_FREE, EXPANSION * len(packed))


def check_expansion(size: float, packed: bytes, name: str) -> None:
    if size > room_for(packed):
        raise InputError(
            f"{name}: it expands to over 256 MiB and over {EXPANSION} times its size, which is "
            "the limit. Check that it is the right file, or save it uncompressed."
        )


def gzip_lines(data: bytes, name: str) -> Iterator[bytes]:
    file = gzip.GzipFile(fileobj=io.BytesIO(data))
    while line := file.readline(room_for(data) + 1):
        check_expansion(file.tell(), data, name)
        yield line


def gunzipped(data: bytes, name: str) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(min(room_for(data), FILE_BYTES) + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"{name}: not a whole gzip file ({error}). Compress it again, or drop its .gz."
        ) from None
    check_expansion(len(unpacked), data, name)
    check_size(len(unpacked), name)
    return unpacked


def zstd_lines(data: bytes, name: str) -> Iterator[bytes]:
    import pyarrow as pa

    size, file = 0, io.BufferedReader(pa.CompressedInputStream(pa.BufferReader(data), "zstd"))
    while line := file.readline(room_for(data) + 1):
        check_expansion(size := size + len(line), data, name)
        yield line


def parquet_frame(data: bytes, name: str, columns: list[str] | None = None) -> pl.DataFrame:
    import pyarrow.parquet as pq

    stated = pq.read_metadata(io.BytesIO(data))
    groups = [stated.row_group(at) for at in range(stated.num_row_groups)]
    cells = sum(each.column(at).num_values for each in groups for at in range(each.num_columns))
    unpacked = sum(each.total_byte_size for each in groups)
    check_expansion(max(unpacked, cells * SMALLEST_CELL_BYTES), data, name)
    frame = pl.read_parquet(data, columns=columns)
    check_expansion(frame.estimated_size(), data, name)  # A repeated text is stored only once.
    return frame
