"""A store under a prefix on S3."""

import io
import os
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, cast

from fsspec.spec import AbstractBufferedFile

from nightbench.digests import digest
from nightbench.errors import InputError
from nightbench.store import lease, s3
from nightbench.store.base import Stat, Store
from nightbench.store.s3 import ConflictError, Result

WHOLE_BYTES = 8 << 20  # A larger object is read in ranges, and written in parts.
RANGES_AT_ONCE = 8
READ_AHEAD_BYTES = 1 << 20
NO_TAG = f'"{"0" * 32}"'  # The ETag of no object.


def cache_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nightbench")


@dataclass(frozen=True)
class Bucket(Store):
    credentials: s3.Credentials = field(default=(), repr=False)

    def open(self, path: str) -> BinaryIO:
        def get(client: Any) -> BinaryIO:
            found = client.get_object(**self._at(path))
            with found["Body"]:
                if found["ContentLength"] <= WHOLE_BYTES:
                    return io.BytesIO(found["Body"].read())
            large = LargeObject(self, path, found["ETag"], found["ContentLength"])
            return io.BufferedReader(large)  # fsspec's own `readline` takes no limit.

        return self._call(path, get)

    @contextmanager
    def writing(self, path: str) -> Iterator[BinaryIO]:
        def put(client: Any) -> None:
            size = draft.seek(0, os.SEEK_END)
            draft.seek(0)
            if size <= WHOLE_BYTES:
                client.put_object(**self._at(path), Body=draft.read())
            else:  # boto3 closes the file that it is given, and a retry needs it.
                with open(draft.fileno(), "rb", closefd=False) as file:
                    file.seek(0)
                    client.upload_fileobj(file, **self._at(path))

        with tempfile.SpooledTemporaryFile(WHOLE_BYTES) as draft:
            yield cast(BinaryIO, draft)
            lease.confirm_all()
            self._call(path, put)

    def exists(self, path: str) -> bool:
        try:
            self._call(path, lambda client: client.head_object(**self._at(path)))
        except FileNotFoundError:
            return False
        return True

    def listing(self, folder: str = "", deep: bool = False) -> dict[str, Stat]:
        one_level = {} if deep else {"Delimiter": "/"}
        return {
            path: Stat(each["Size"], each["LastModified"], each["ETag"])
            for path, each in self._pages("list_objects_v2", "Contents", folder, **one_level)
            if path and not path.endswith("/")
        }

    def delete(self, path: str) -> None:
        lease.confirm_all()
        self._call(path, lambda client: client.delete_object(**self._at(path)))

    def lock(self, path: str, wait: bool = False) -> AbstractContextManager[None]:
        def read() -> tuple[bytes, str]:
            def get(client: Any) -> tuple[bytes, str]:
                found = client.get_object(**self._at(path))
                return found["Body"].read(), found["ETag"]

            return self._call(path, get)

        def swap(tag: str | None, body: bytes) -> str:
            condition = {"IfMatch": tag} if tag else {"IfNoneMatch": "*"}
            request = self._at(path) | condition
            written = self._call(path, lambda client: client.put_object(**request, Body=body))
            return str(written["ETag"])

        return lease.Lease(f"{self.url}/{path}", read, swap).held(wait)

    def check_writable(self) -> None:
        """A server that ignores the conditions of a write would give one lock to two holders."""
        super().check_writable()
        path = f"tmp/{uuid.uuid4().hex}.write-test"
        self.write(path, b"first")
        try:
            enforced = self._refuses(path, IfNoneMatch="*") and self._refuses(path, IfMatch=NO_TAG)
        finally:
            self.delete(path)
        if not enforced:
            raise InputError(
                f"{self.url}: the server ignores conditional writes, so two commands could hold "
                "one lock. Use a folder, or a server that enforces If-Match and If-None-Match."
            )

    def _refuses(self, path: str, **condition: str) -> bool:
        try:
            self._call(path, lambda client: client.put_object(**self._at(path), **condition))
        except ConflictError:
            return True
        return False

    def is_locked(self, path: str) -> bool:
        return self.exists(path) and self.read(path) != lease.FREE and super().is_locked(path)

    def on_disk(self, folder: str, deep: bool = False) -> Path:
        root = cache_home() / "stores" / digest(self.url)
        wanted = {
            root / path: (path, stat)
            for path, stat in self.listing(folder, deep).items()
            if ".." not in path.split("/")
        }
        for file in (root / folder).glob("**/*" if deep else "*"):
            if file not in wanted and file.is_file():
                file.unlink(missing_ok=True)

        def fetch(file: Path, path: str, stat: Stat) -> None:
            # The copy's time stands for the object's stamp.
            mark = int(digest(stat.stamp)[:7], 16)
            if not (file.exists() and file.stat().st_mtime == mark):
                self.download(path, file)
                os.utime(file, (mark, mark))

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda file: fetch(file, *wanted[file]), wanted))
        return root / folder

    def download(self, path: str, file: Path) -> None:
        """In several ranges at once, of one version. The file gets its name when it is whole."""
        found = self._call(path, lambda client: client.head_object(**self._at(path)))
        size = found["ContentLength"]

        def fetch(start: int) -> None:
            part = self.read_range(path, found["ETag"], start, min(start + WHOLE_BYTES, size))
            with draft.open("r+b") as opened:
                opened.seek(start)
                opened.write(part)

        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch()
            with ThreadPoolExecutor(RANGES_AT_ONCE) as pool:
                list(pool.map(fetch, range(0, size, WHOLE_BYTES)))
            draft.replace(file)

    def read_range(self, path: str, tag: str, start: int, stop: int) -> bytes:
        """Raises ConflictError if the object no longer has that ETag."""
        request = self._at(path) | {"Range": f"bytes={start}-{stop - 1}", "IfMatch": tag}
        return bytes(self._call(path, lambda client: client.get_object(**request)["Body"].read()))

    def unfinished_uploads(self) -> Iterator[tuple[str, datetime | None]]:
        for path, each in self._pages("list_multipart_uploads", "Uploads", ""):
            yield f"{path} {each['UploadId']}", each.get("Initiated")

    def abort_uploads(self, names: Iterable[str]) -> None:
        def abort(path: str, upload: str, client: Any) -> None:
            client.abort_multipart_upload(**self._at(path), UploadId=upload)

        for name in names:
            path, _, upload = name.rpartition(" ")
            self._call(path, partial(abort, path, upload))

    def _at(self, path: str) -> dict[str, str]:
        bucket, _, key = f"{self.url}/{path}".removeprefix("s3://").partition("/")
        return {"Bucket": bucket, "Key": key}

    def _call(self, path: str, action: Callable[[Any], Result]) -> Result:
        return s3.call(f"{self.url}/{path}", self.credentials, action)

    def _pages(self, kind: str, key: str, folder: str, **more: str) -> list[tuple[str, Any]]:
        place = self._at(f"{folder}/" if folder else "")

        def every(client: Any) -> list[Any]:
            paginator = client.get_paginator(kind)
            pages = paginator.paginate(Bucket=place["Bucket"], Prefix=place["Key"], **more)
            return [each for page in pages for each in page.get(key, ())]

        root = self._at("")["Key"]
        return [(each["Key"].removeprefix(root), each) for each in self._call(folder, every)]


class LargeObject(AbstractBufferedFile):  # type: ignore[misc]
    """One version of an object, read in ranges so that a Parquet reader fetches what it needs."""

    def __init__(self, bucket: Bucket, path: str, tag: str, size: int) -> None:
        super().__init__(fs=None, path=path, block_size=READ_AHEAD_BYTES, size=size)
        self.bucket = bucket
        self.tag = tag

    def _fetch_range(self, start: int, end: int) -> bytes:
        return self.bucket.read_range(self.path, self.tag, start, end)
