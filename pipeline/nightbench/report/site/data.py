"""The format of the site's data files. They are scripts, since a page on disk may not fetch."""

import base64
import gzip
import json
from collections.abc import Mapping

import polars as pl

from nightbench.digests import digest

# Raise this when the scripts can no longer read older data; every run's is then written again.
VERSION = 4

Tables = Mapping[str, pl.DataFrame]


def data_path(name: str) -> str:
    """Where in the store a page's `loadData(name)` looks."""
    return f"site/data/{name}.js"


def file_key(name: str) -> str:
    """Stands for a suite, scenario or model in a path, where users' names are not safe."""
    return digest(name)[:16]


def with_file_keys(frame: pl.DataFrame, name_column: str) -> pl.DataFrame:
    """Adds the column `key`, from which a page makes the paths of further files."""
    keys = [file_key(name) for name in frame[name_column]]
    return frame.with_columns(key=pl.Series(keys, dtype=pl.String))


def as_json(tables: Tables) -> bytes:
    """`{table: [{column: values}]}`."""
    members = []
    for name, frame in tables.items():
        columns = frame.select(pl.all().implode()).write_json()
        members.append(f"{json.dumps(name)}:{columns}")
    return ("{" + ",".join(members) + "}").encode()


def as_script(tables_json: bytes) -> bytes:
    """A call to `receive`, in assets/src/loading.js."""
    compressed = gzip.compress(tables_json, compresslevel=3, mtime=0)
    return b'receive("%s");\n' % base64.b64encode(compressed)
