"""A model's files, on the hub, in a folder or on S3, pinned by their content."""

import hashlib
import shutil
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from nightbench.digests import digest
from nightbench.errors import LastingModelError, ModelError, describe
from nightbench.store import S3, UnavailableError

UNUSED_COPY_SECONDS = 3 * 24 * 3600
LARGE_BYTES = 16 << 20  # Such a file's digest is kept, for as long as nothing writes to it.
FILES_AT_ONCE = 4


@dataclass(frozen=True)
class Files:
    location: str  # A hub id, an absolute path or an S3 prefix.
    commit: str | None
    patterns: tuple[str, ...]
    digest: str

    @classmethod
    def pin(cls, location: str, commit: str | None, patterns: Sequence[str]) -> "Files":
        """A hub commit names its content, so nothing is downloaded to pin it."""
        content = commit or _contents(local_folder(location, None, patterns), patterns)
        return cls(location, commit, tuple(patterns), digest(content))

    def folder(self) -> Path:
        """Local files, checked to be the ones that were pinned."""
        folder = local_folder(self.location, self.commit, self.patterns)
        if not self.commit and digest(_contents(folder, self.patterns)) != self.digest:
            raise changed(self.location)
        return folder

    def stamp(self) -> list[tuple[str, int, int]]:
        """Cheap to take, and different after any write to a folder's files."""
        folder = Path(self.location)
        files = matching(folder, self.patterns) if folder.is_absolute() else []
        return [(file.name, file.stat().st_ino, file.stat().st_ctime_ns) for file in files]


def changed(location: str) -> ModelError:
    return LastingModelError(
        f"{location} has changed since the run was planned, or this machine does not see it. "
        "Restore it, or start a new run."
    )


def on_hub(location: str) -> bool:
    return not (Path(location).is_absolute() or location.startswith(S3))


def local_folder(location: str, revision: str | None, patterns: Sequence[str]) -> Path:
    if on_hub(location):
        return _from_hub(location, revision, patterns)
    return _from_s3(location, patterns) if location.startswith(S3) else Path(location)


def matching(folder: Path, patterns: Sequence[str]) -> list[Path]:
    files = sorted(folder.glob("*"))
    return [file for file in files if matches(file.name, patterns) and file.is_file()]


def matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def total_bytes(files: Files, patterns: Sequence[str]) -> int:
    """Without downloading those on the hub."""
    if not files.commit:
        folder = local_folder(files.location, None, files.patterns)
        return sum(file.stat().st_size for file in _one_format(matching(folder, patterns)))
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, list_repo_files

    names = list_repo_files(files.location, revision=files.commit)
    wanted = _one_format([Path(name) for name in names if matches(name, patterns)])
    urls = (hf_hub_url(files.location, str(file), revision=files.commit) for file in wanted)
    return sum(get_hf_file_metadata(url).size or 0 for url in urls)


def _one_format(files: list[Path]) -> list[Path]:
    return [file for file in files if file.suffix == ".safetensors"] or files


def _contents(folder: Path, patterns: Sequence[str]) -> dict[str, str]:
    files = matching(folder, patterns)
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        return dict(zip((file.name for file in files), pool.map(_sha256, files), strict=True))


def _sha256(file: Path) -> str:
    from nightbench.store.bucket import cache_home

    def identity() -> str:
        stat = file.stat()
        return digest(str(file), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)

    before = identity()
    kept = cache_home() / "digests" / before
    with suppress(OSError):
        if len(known := kept.read_text()) == 64:
            return known
    with file.open("rb") as opened:
        found = hashlib.file_digest(opened, "sha256").hexdigest()
    if file.stat().st_size >= LARGE_BYTES and identity() == before:
        with suppress(OSError):  # Without a cache, it is only read again.
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(found)
    return found


def _from_hub(repository: str, revision: str | None, patterns: Sequence[str]) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(
                repository, revision=revision, allow_patterns=list(patterns), ignore_patterns="*/*"
            )
        )
    except Exception as error:  # The hub's client raises several unrelated classes.
        raise ModelError(
            f"{repository!r} is not a folder, and the Hugging Face hub did not give it "
            f"({describe(error, 160)}). Check the id and the network; gated ones need HF_TOKEN."
        ) from None


def _from_s3(url: str, patterns: Sequence[str]) -> Path:
    """A local copy, which is reused for as long as the objects' ETags stay the same."""
    from nightbench.store.bucket import Bucket, cache_home

    bucket = Bucket(url.rstrip("/"))
    copies = cache_home() / "s3"
    try:
        tags = {name: it.stamp for name, it in bucket.listing().items() if matches(name, patterns)}
        folder = copies / digest(url, tags)
        folder.mkdir(parents=True, exist_ok=True)
        folder.touch()
        lacking = [name for name in tags if not (folder / name).exists()]
        with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
            list(pool.map(bucket.download, lacking, (folder / name for name in lacking)))
    except UnavailableError:
        raise
    except OSError as error:
        raise ModelError(f"{url} cannot be read ({error}).") from None
    for copy in copies.iterdir():
        with suppress(FileNotFoundError):  # Another worker may be removing it.
            if time.time() - copy.stat().st_mtime > UNUSED_COPY_SECONDS:
                shutil.rmtree(copy, ignore_errors=True)
    return folder
