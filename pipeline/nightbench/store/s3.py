"""Calls to S3 that outlast an outage, and fail as a disk would."""

import errno
import os
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar

import boto3
import tenacity
from boto3.exceptions import RetriesExceededError
from botocore import exceptions
from botocore.config import Config

from nightbench.errors import describe
from nightbench.messages import say
from nightbench.store.base import UnavailableError

WAIT_VARIABLE = "NIGHTBENCH_S3_WAIT_SECONDS"
ARGUMENTS = {
    "AWS_ACCESS_KEY_ID": "aws_access_key_id",
    "AWS_SECRET_ACCESS_KEY": "aws_secret_access_key",
    "AWS_SESSION_TOKEN": "aws_session_token",
    "AWS_DEFAULT_REGION": "region_name",
    "AWS_ENDPOINT_URL": "endpoint_url",
}
BROKEN_OFF = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    exceptions.FlexibleChecksumError,
    RetriesExceededError,
)
TRANSIENT_STATUSES = (429, 500, 502, 503, 504)
TRANSIENT_CODES = ("RequestTimeout", "NoSuchUpload", "ConditionalRequestConflict")
Result = TypeVar("Result")
Credentials = tuple[tuple[str, str], ...]

# Shared by all calls, so that those made while a failed run winds up do not each wait again.
_away_since: dict[Any, float] = {}


class ConflictError(OSError):
    """The object is not as a conditional request expected."""


def call(url: str, credentials: Credentials, action: Callable[[Any], Result]) -> Result:
    """`action` takes a client. It may be repeated, so it must read any body itself.

    botocore's own retries would not do: they have no deadline, and end before a body is read.
    """
    settings = tuple(each for each in os.environ.items() if each[0].startswith("AWS_"))
    try:
        client = _client(credentials, settings)
        retrying = tenacity.Retrying(
            retry=partial(_keeps_waiting, url, client),
            wait=tenacity.wait_random_exponential(0.2, max=3),
        )
        return retrying(action, client)
    except (exceptions.BotoCoreError, exceptions.ClientError, *BROKEN_OFF, ValueError) as error:
        raise _as_os_error(url, error) from None


def _keeps_waiting(url: str, client: Any, attempt: tenacity.RetryCallState) -> bool:
    """Notes when an outage begins, and when an answer of any kind ends it."""
    assert attempt.outcome
    if not _is_transient(attempt.outcome.exception()):
        _away_since.pop(client, None)
        return False
    if client not in _away_since:
        say(f"{url} does not answer; waiting for it")
    since = _away_since.setdefault(client, time.monotonic())
    return time.monotonic() - since < float(os.environ.get(WAIT_VARIABLE, 120))


@cache
def _client(credentials: Credentials, _settings: Credentials) -> Any:
    config = Config(
        connect_timeout=10,
        read_timeout=30,
        max_pool_connections=32,
        retries={"mode": "standard", "total_max_attempts": 1},
    )
    given = {ARGUMENTS[name]: value for name, value in credentials}
    return boto3.Session().client("s3", config=config, **given)


def _status_and_code(error: BaseException | None) -> tuple[int, str]:
    response = error.response if isinstance(error, exceptions.ClientError) else {}
    status = response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    return status, response.get("Error", {}).get("Code", "")


def _is_transient(error: BaseException | None) -> bool:
    status, code = _status_and_code(error)
    return isinstance(error, BROKEN_OFF) or status in TRANSIENT_STATUSES or code in TRANSIENT_CODES


def _as_os_error(url: str, error: Exception) -> OSError:
    status, code = _status_and_code(error)
    cause = describe(error, 240)
    if _is_transient(error):
        return UnavailableError(f"{url} is out of reach ({cause}). Repeat this when it is back.")
    if status == 404 and code != "NoSuchBucket":
        return FileNotFoundError(errno.ENOENT, "No such object", url)
    if status == 412:
        return ConflictError(f"{url} was replaced meanwhile. Try again.")
    return OSError(f"{url}: {cause}. Check the bucket, and the AWS credentials and endpoint")
