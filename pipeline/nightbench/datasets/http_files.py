"""One file from one address over HTTP: streamed to disk, resumed, and patient with a busy host."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from nightbench.errors import SourceError, describe
from nightbench.messages import say

if TYPE_CHECKING:
    import httpx

TRIES = 3  # That get no further than the one before.
TRIES_IF_THROTTLED = 8
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 600
TIMEOUT_SECONDS = 60
PROBE_SECONDS = 5
OPENING_BYTES = 1024
PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<(!doctype html|html|head|body|meta|script|title)\b", re.I
)
IS_A_PAGE = "it is an HTML page, and not the data"


class PassingError(SourceError):
    """Asking again in a moment may help."""


class ThrottledError(PassingError):
    def __init__(self, cause: str, seconds: float | None) -> None:
        super().__init__(cause)
        self.seconds = seconds


def is_page(opening: bytes, name: str) -> bool:
    """By its content, since hosts label their data and their error pages alike."""
    return not name.endswith((".html", ".htm")) and bool(PAGE.match(opening))


def status_text(code: int) -> str:
    """Not the host's own words, which would be published."""
    with suppress(ValueError):
        return f"HTTP {code} {HTTPStatus(code).phrase}"
    return f"HTTP {code}"


def download(url: str, file: Path, has_checksum: bool) -> None:
    """Goes on from what `file` holds. If it fails, the file keeps what has arrived."""
    failures = throttles = 0
    furthest = _size(file)
    while True:
        try:
            _transfer(url, file, has_checksum)
        except ThrottledError as error:
            throttles += 1
            wait = max(error.seconds or 0, FIRST_WAIT_SECONDS * 2 ** (throttles - 1))
            if throttles == TRIES_IF_THROTTLED or wait > LONGEST_WAIT_SECONDS:
                raise SourceError(f"{error}, with {wait:,.0f} s more to wait") from None
            say(f"{url}: {error}; waiting {wait:,.1f} s")
        except PassingError as error:
            failures = 1 if _size(file) > furthest else failures + 1
            furthest = max(furthest, _size(file))
            if failures == TRIES:
                raise SourceError(str(error)) from None
            wait = FIRST_WAIT_SECONDS * 2 ** (failures - 1)
        else:
            _version_file(file).unlink(missing_ok=True)
            return
        time.sleep(wait)


def probe(url: str, name: str) -> None:
    """Asks once for the file's opening, and raises SourceError if a download would fail."""
    import httpx

    headers = {"Range": f"bytes=0-{OPENING_BYTES - 1}", "Accept-Encoding": "identity"}
    try:
        with httpx.stream(
            "GET", url, headers=headers, follow_redirects=True, timeout=PROBE_SECONDS
        ) as response:
            if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
                return  # A download waits its turn.
            _check_status(response)
            if is_page(next(response.iter_bytes(OPENING_BYTES), b""), name):
                raise SourceError(IS_A_PAGE)
    except httpx.HTTPError as error:
        raise SourceError(describe(error, 160)) from None


def _transfer(url: str, file: Path, has_checksum: bool) -> None:
    import httpx

    headers = {"Accept-Encoding": "identity"}  # Ranges count the bytes as they are sent.
    headers |= _resuming(file, has_checksum)
    try:
        with httpx.stream(
            "GET", url, headers=headers, follow_redirects=True, timeout=TIMEOUT_SECONDS
        ) as response:
            goes_on = _goes_on(response, file)
            _check_status(response)
            if not goes_on:
                file.unlink(missing_ok=True)
                _note_version(response, file)
            with file.open("ab") as draft:
                for chunk in response.iter_bytes():
                    draft.write(chunk)
    except httpx.DecodingError as error:
        file.unlink(missing_ok=True)
        raise PassingError(describe(error, 160)) from None
    except httpx.HTTPError as error:
        raise PassingError(describe(error, 160)) from None


def _resuming(file: Path, has_checksum: bool) -> dict[str, str]:
    """Only if a checksum or the host can tell that the two parts are of one file."""
    if not _size(file):
        return {}
    rest = {"Range": f"bytes={_size(file)}-"}
    if _version_file(file).exists():
        return rest | {"If-Range": _version_file(file).read_text()}
    return rest if has_checksum else {}


def _goes_on(response: "httpx.Response", file: Path) -> bool:
    """Whether the answer holds the rest of the file. A host may send all of it instead."""
    ranged = (HTTPStatus.PARTIAL_CONTENT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)
    if response.status_code not in ranged:
        return False
    if response.headers.get("Content-Range", "").startswith(f"bytes {_size(file)}-"):
        return True
    file.unlink(missing_ok=True)
    raise PassingError("the host did not send the rest of the file")


def _note_version(response: "httpx.Response", file: Path) -> None:
    tag = response.headers.get("ETag", "")
    version = tag if tag.startswith('"') else response.headers.get("Last-Modified")
    _version_file(file).unlink(missing_ok=True)
    if version and version.isascii() and "Content-Encoding" not in response.headers:
        _version_file(file).write_text(version)


def _check_status(response: "httpx.Response") -> None:
    if response.is_success:
        return
    cause = status_text(response.status_code)
    seconds = _retry_after(response.headers.get("Retry-After", ""))
    if response.status_code == HTTPStatus.TOO_MANY_REQUESTS or seconds is not None:
        raise ThrottledError(cause, seconds)
    if response.is_server_error or response.status_code == HTTPStatus.REQUEST_TIMEOUT:
        raise PassingError(cause)
    raise SourceError(cause)


def _retry_after(header: str) -> float | None:
    """It holds seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return None


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


def _version_file(file: Path) -> Path:
    return file.with_suffix(".version")
