"""The newest complete checkpoint under a folder or prefix, as of a date."""

import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from posixpath import basename, dirname

from nightbench.errors import ModelError
from nightbench.inference.models.checkpoints import PICKLED, VOCABULARY, WEIGHTS, weight_patterns
from nightbench.inference.models.files import matches, on_hub
from nightbench.messages import say
from nightbench.store import Stat, Store, UnavailableError, open_store
from nightbench.suite.models import ModelSpec

DATE = re.compile(r"(?<!\d)20\d\d(-?)\d\d\1\d\d(?!\d)")
NUMBERED = re.compile(r"(.+)-(\d+)-of-(\d+)\.(\w+)")
JSON_FILES = ("*config.json", "tokenizer.json", "vocab.json")
LONGEST_HEADER = 100_000_000  # As in the safetensors format.


def checkpoint_folders(spec: ModelSpec) -> tuple[Store, dict[str, dict[str, Stat]]]:
    """The store at `spec.id`, and the files of each folder that has a part of a checkpoint."""
    if on_hub(spec.id):
        key = "newest" if spec.newest else "checkpoints"
        raise ModelError(f"{spec.id} is not a folder or an S3 prefix. Correct `id`, or `{key}`.")
    store = open_store(spec.id)
    try:
        listed = store.listing(deep=True)
    except UnavailableError:
        raise
    except OSError as error:
        raise ModelError(f"{spec.id} cannot be read ({error}).") from None
    folders: dict[str, dict[str, Stat]] = defaultdict(dict)
    for path, stat in listed.items():
        folders[dirname(path)][basename(path)] = stat
    return store, {name: files for name, files in folders.items() if _holds_one(name, files)}


def newest_checkpoint(spec: ModelSpec, day: date) -> str:
    """Its path under `spec.id`."""
    store, folders = checkpoint_folders(spec)
    times = {name: _time(name, files) for name, files in folders.items()}
    earlier = [name for name in times if times[name].date() <= day]
    for name in sorted(earlier, key=lambda name: (times[name], _natural(name)), reverse=True):
        if not (flaw := flaw_of(store, name, folders[name], spec)):
            return name
        say(f"warning: passing over {spec.id}/{name}, since {flaw}")
    raise ModelError(
        f"{spec.id} has no complete checkpoint from {day} or before; {len(times) - len(earlier)} "
        "are later. Give the folder that holds the checkpoints' folders, or a later run date."
    )


def _holds_one(name: str, files: Mapping[str, Stat]) -> bool:
    """Whether a folder has a part of a checkpoint, and is neither the root nor hidden."""
    if not name or "/." in f"/{name}":
        return False
    return any(matches(each, ("config.json", *WEIGHTS, *PICKLED)) for each in files)


def _time(name: str, files: Mapping[str, Stat]) -> datetime:
    """A date in the name survives copying, which a file's time does not."""
    if found := DATE.search(basename(name)) or DATE.search(name):
        with suppress(ValueError):
            return datetime.fromisoformat(found[0]).replace(tzinfo=UTC)
    return max(stat.modified for stat in files.values())


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def flaw_of(store: Store, folder: str, files: Mapping[str, Stat], spec: ModelSpec) -> str | None:
    weights = [name for name in files if matches(name, weight_patterns(spec))]
    needed = ["config.json", "tokenizer_config.json"]
    if spec.marker:
        needed.append(spec.marker)
    for name in weights:
        needed += _companions(name)
    if absent := [name for name in needed if name not in files]:
        return f"it has no {absent[0]}"
    if all(name.endswith(".json") for name in weights):
        return "it has no weights"
    if not any(matches(name, VOCABULARY) for name in files):
        return "it has no tokenizer"
    if "vocab.json" in files and "merges.txt" not in files and "tokenizer.json" not in files:
        return "it has no merges.txt"
    if spec.chat and not _has_template(store, folder, files):
        return "it has no chat template"
    for name in [*weights, *(each for each in files if matches(each, JSON_FILES))]:
        if not _is_whole(store, f"{folder}/{name}", files[name].size):
            return f"{name} is cut short"
    return None


def _companions(name: str) -> list[str]:
    """For model-00001-of-00002.safetensors, both numbered files and their index."""
    found = NUMBERED.fullmatch(name)
    if not found:
        return []
    stem, number, count, extension = found.groups()
    parts = range(1, int(count) + 1)
    numbered = [f"{stem}-{at:0{len(number)}}-of-{count}.{extension}" for at in parts]
    return [*numbered, f"{stem}.{extension}.index.json"]


def _has_template(store: Store, folder: str, files: Mapping[str, Stat]) -> bool:
    apart = any(name.startswith("chat_template.") for name in files)
    return apart or b'"chat_template"' in store.read(f"{folder}/tokenizer_config.json")


def _is_whole(store: Store, path: str, size: int) -> bool:
    with suppress(ValueError, LookupError, TypeError, FileNotFoundError), store.open(path) as file:
        if path.endswith(".json"):
            return isinstance(json.load(file), dict)
        if path.endswith(".bin"):
            return zipfile.is_zipfile(file)
        length = int.from_bytes(file.read(8), "little")
        tensors = dict(json.loads(file.read(min(length, LONGEST_HEADER))))
        tensors.pop("__metadata__", None)
        return bool(size == 8 + length + max(each["data_offsets"][1] for each in tensors.values()))
    return False
