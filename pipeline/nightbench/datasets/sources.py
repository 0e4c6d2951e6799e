"""Which files an entry needs, and their copies in the store, which are named by digest."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from nightbench import limits
from nightbench.datasets.downloads import CHUNK_BYTES, checksum_of, downloaded, opened
from nightbench.datasets.hub_files import HubFile, has_token
from nightbench.datasets.mirror import in_mirror
from nightbench.digests import digest, sha256
from nightbench.errors import InputError, SourceError
from nightbench.items import ALL
from nightbench.scenarios import Scenario, Source
from nightbench.store import Folder, Store, open_store
from nightbench.suite.scenarios import ScenarioSpec

# What a store notes of an address that has no checksum, each in a folder of `sources/`.
FIRST_SEEN = "first-seen"  # The checksum of the first copy that passed the quality gate.
UNCHECKED = "unchecked"  # That of a download which has not been through the gate yet.
COMMITS = "commits"  # The commit that its branch had when it was first planned.


def needed(spec: ScenarioSpec, scenario: Scenario, shots: int) -> list[Source]:
    sources = [source for source in scenario.sources if shots or source.split == "test"]
    if spec.scenario and spec.subsets:
        return [source for source in sources if source.subset in (ALL, *spec.subsets)]
    return sources


def within_reach(scenario: Scenario, sources: Sequence[Source]) -> bool:
    """False if it is plain, without trying, that a restricted set cannot be had."""

    def can_be_had(source: Source) -> bool:
        if in_mirror(source):
            return True
        if scenario.needs_path:
            return False
        return not source.url or bool(HubFile.at(source.url) and has_token())

    return not scenario.access or all(map(can_be_had, sources))


def local_copies(spec: ScenarioSpec, sources: Sequence[Source]) -> list[Source]:
    """Points a built-in scenario's sources at `path`: its one test file, or a folder of them."""
    path = (spec.path or "").rstrip("/")
    tests = [source for source in sources if source.split == "test" and not source.role]
    if not all(source.url for source in sources):
        raise spec.error(f"{spec.scenario} is generated and reads no file. Remove `path`.")
    files = open_store(path).listing(deep=True)
    if not files and not Path(path).is_dir():
        if len({source.url for source in tests}) > 1:
            raise spec.error(f"{path} must be a folder with files such as {tests[0].name}.")
        return [replace(each, url=path) if each.url == tests[0].url else each for each in sources]
    copies = []
    for source in sources:
        found = [f"{path}/{each}" for each in _named_like(source, list(files))]
        # A checksummed file that only accompanies the items can still come from its source.
        if not found and source.role and source.sha256:
            copies.append(source)
        elif len(found) == 1:
            copies.append(replace(source, url=found[0]))
        else:
            raise spec.error(f"{path} has {len(found)} files named {source.name}. It needs one.")
    return copies


def _named_like(source: Source, files: Sequence[str]) -> list[str]:
    """By the first of its names that any file has."""
    for name in (source.name, *source.copy_names):
        if found := [each for each in files if f"/{each}".endswith(f"/{name}")]:
            return found
    return []


def is_download(source: Source) -> bool:
    return source.url.startswith(("https://", "http://"))


def read_file(location: str) -> bytes:
    """A user's own, which must be within the limit."""
    with opened(location) as file:
        limits.check_size(file.seek(0, os.SEEK_END), location)
        file.seek(0)
        return file.read()


def keep(store: Store, data: bytes) -> str:
    """Stores the bytes under their digest, so that a resumed run reads the very same."""
    checksum = sha256(data)
    path = f"sources/{checksum}"
    if not store.exists(path) or store.read(path) != data:
        store.write(path, data)
    return checksum


def keep_file(store: Store, file: BinaryIO) -> str:
    """The same for a file of any size."""
    checksum = checksum_of(file)
    if not _is_intact(store, checksum):
        with store.writing(f"sources/{checksum}") as copy:
            shutil.copyfileobj(file, copy, CHUNK_BYTES)
    return checksum


def pinned(store: Store, source: Source) -> str | None:
    """The checksum of the copy that a run would read, if there has been one."""
    return _required(store, source) or _note(store, UNCHECKED, source)


def is_stored(store: Store, source: Source) -> bool:
    checksum = pinned(store, source)
    return bool(checksum) and store.exists(f"sources/{checksum}")


def fetch(store: Store, source: Source) -> str:
    """Brings it into the store, unless it is there, and returns its checksum."""
    if checksum := _intact_copy(store, source):
        return checksum
    if not is_download(source):
        with original(source, store) as file:
            return keep_file(store, file)
    # Entries that are ingested side by side may share a file.
    with store.lock(f"sources/locks/{digest(source.url)}", wait=True):
        if checksum := _intact_copy(store, source):
            return checksum
        required = _required(store, source)
        with original(replace(source, sha256=required), store) as file:
            checksum = keep_file(store, file)
        if not required:
            store.write(_note_path(UNCHECKED, source), checksum.encode())
    return checksum


def remember(store: Store, source: Source, checksum: str) -> None:
    """Pins an unverified source to the first copy that passed the quality gate."""
    if source.url and not source.sha256:
        store.write(_note_path(FIRST_SEEN, source), checksum.encode())


def reject(store: Store, source: Source) -> None:
    """Has an unverified source downloaded again, unless a copy has passed the gate before."""
    if source.url and not (source.sha256 or source.md5):
        store.delete(_note_path(UNCHECKED, source))


def at_one_commit(store: Store, source: Source) -> Source:
    """A file on a branch of the hub, at the commit that this store first found there.

    It stays as it is if the hub cannot be asked or need not be. Its first copy then pins it.
    """
    on_hub = HubFile.at(source.url)
    if not (on_hub and on_hub.follows_a_branch):
        return source
    commit = _note(store, COMMITS, source)
    if not commit:
        if is_stored(store, source) or in_mirror(source):
            return source
        try:
            commit = on_hub.commit()
        except SourceError:
            return source
        store.write(_note_path(COMMITS, source), commit.encode())
    return replace(source, url=on_hub.url_at(commit), sha256=_required(store, source))


def at_latest_commit(source: Source) -> Source:
    """For the user's own file on the hub, which each night reads as it then stands."""
    on_hub = HubFile.at(source.url)
    if not (on_hub and on_hub.follows_a_branch):
        return source
    try:
        return replace(source, url=on_hub.url_at(on_hub.commit()))
    except SourceError as error:
        raise SourceError(
            f"hf://datasets/{on_hub.dataset}/{on_hub.path}: {error}. Check the path, and for a "
            "private dataset set HF_TOKEN."
        ) from None


@contextmanager
def original(source: Source, store: Store) -> Iterator[BinaryIO]:
    """Its file, checked, from wherever it comes. `store` is where it is going."""
    if is_download(source):
        with downloaded(source, store) as file:
            yield file
        return
    with opened(source.url) as file:
        if source.sha256 and (found := checksum_of(file)) != source.sha256:
            raise InputError(
                f"{source.url}: its checksum is {found}, not {source.sha256}, so it is damaged or "
                "was changed. Replace it with the original, or use a new run id."
            )
        yield file


def obtain(source: Source) -> bytes:
    """For a program that has no store."""
    with TemporaryDirectory() as folder, original(source, Folder(folder)) as file:
        return file.read()


def _required(store: Store, source: Source) -> str | None:
    return source.sha256 or _note(store, FIRST_SEEN, source)


def _intact_copy(store: Store, source: Source) -> str | None:
    checksum = pinned(store, source)
    return checksum if checksum and _is_intact(store, checksum) else None


def _is_intact(store: Store, checksum: str) -> bool:
    try:
        with store.open(f"sources/{checksum}") as file:
            return checksum_of(file) == checksum
    except FileNotFoundError:
        return False


def _note(store: Store, kind: str, source: Source) -> str | None:
    try:
        return store.read(_note_path(kind, source)).decode()
    except FileNotFoundError:
        return None


def _note_path(kind: str, source: Source) -> str:
    return f"sources/{kind}/{digest(source.url)}"
