"""A source's file as items, with errors that name the row."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from tarfile import TarError
from typing import BinaryIO
from zipfile import BadZipFile

from polars.exceptions import PolarsError

from nightbench.datasets.sources import is_download
from nightbench.errors import InputError, SourceError, describe
from nightbench.items import ALL, Item
from nightbench.limits import ROW_CHARACTERS
from nightbench.scenarios import Scenario, Source
from nightbench.scenarios.own_file import OWN_FILE
from nightbench.store import Store, UnavailableError

UNREADABLE = (
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    EOFError,
    OSError,
    TarError,
    BadZipFile,
    RuntimeError,
    PolarsError,
    zlib.error,
)


def read_items(
    store: Store, scenario: Scenario, source: Source, checksums: Mapping[Source, str]
) -> Iterator[Item]:
    """`checksums` name the entry's files in the store.

    A built-in download that cannot be read raises SourceError, since it is not the user's to mend.
    """
    beside = {
        other.role: other
        for other in sorted(checksums, key=lambda other: other.split == "train")
        if other.role
        and other.subset in (ALL, source.subset)
        and other.split in ("test", source.split)
    }
    kind = SourceError if is_download(source) and scenario.name != OWN_FILE else InputError
    item = None
    with ExitStack() as stack:

        def content(each: Source) -> bytes | BinaryIO:
            if not each.url:
                return b""
            path = f"sources/{checksums[each]}"
            return stack.enter_context(store.open(path)) if scenario.streamed else store.read(path)

        data = content(source)
        others = {role: content(other) for role, other in beside.items()}
        try:
            for item in scenario.read(data, source, **others):
                yield _placed(_within_limit(item, scenario), source)
        except UnavailableError:
            raise
        except UNREADABLE as error:
            where = f"the row after {item.place}" if item else f"the first row of {source.url}"
            roles = f", or one of its {', '.join(beside)}," if beside else ""
            raise kind(
                f"{where}{roles} is not in {scenario.name}'s format ({describe(error, 300)}). "
                "Use the file as it is published."
            ) from None
        except InputError as error:
            if source.sha256:  # The file is the right one, so the suite's settings are at fault.
                raise
            raise kind(str(error)) from None
    if item is None:
        raise kind(f"{source.url}: the file has no rows. Use the file as it is published.")


def _placed(item: Item, source: Source) -> Item:
    return replace(
        item,
        subset=source.subset if item.subset == ALL else item.subset,
        split=source.split if item.split == "test" else item.split,
    )


def _within_limit(item: Item, scenario: Scenario) -> Item:
    length = sum(map(len, [item.input, *item.choices, *item.answers]))
    length += sum(len(each["content"]) for each in item.history)
    if length <= ROW_CHARACTERS:
        return item
    if scenario.name != OWN_FILE:  # Nobody can split a row of a public set.
        return Item.skipped(item.place, f"they are over {ROW_CHARACTERS:,} characters long")
    raise InputError(
        f"{item.place}: the row has {length:,} characters, and the limit is "
        f"{ROW_CHARACTERS:,}. Split it, or look for a quote that is not closed."
    )
