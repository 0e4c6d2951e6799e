"""One HTTP call to a server, which never raises.

Not through the `openai` package: it resends on a timeout and on a spent quota, and its timeout
never fires on a server that sends blank lines while it works.
"""

import json
import threading
import time
from contextlib import suppress
from functools import cache
from typing import Any

import httpx

from nightbench.errors import LastingModelError, describe
from nightbench.inference.backends.credentials import api_key, keys_in_replies, resolved
from nightbench.inference.backends.outputs import clean
from nightbench.inference.backends.server.errors import Kind, ServerError, read_error
from nightbench.redaction import quoted
from nightbench.suite.models import ModelSpec

Body = dict[str, Any]

SECONDS_TO_CONNECT = 20
LARGEST_REPLY_BYTES, DEEPEST_JSON = 64 << 20, 20
# A gateway that gives up after this long has probably left the model writing, at our cost.
GATEWAY_TIMEOUT_SECONDS = 50

_ssl_context = cache(httpx.create_ssl_context)  # Loading the certificates is slow.


class Pacer:
    """Spaces the starts of calls."""

    def __init__(self, interval: float) -> None:
        self.interval = interval
        self.next_start = 0.0
        self.lock = threading.Lock()

    @property
    def backlog_seconds(self) -> float:
        return max(0.0, self.next_start - time.monotonic())

    def seconds_to_wait(self) -> float:
        """Takes the next turn."""
        with self.lock:
            now = time.monotonic()
            start = max(now, self.next_start)
            self.next_start = start + self.interval
        return start - now


class Client:
    def __init__(self, spec: ModelSpec) -> None:
        self.spec = spec
        self.filled = resolved(spec)
        self.key = api_key(spec)
        self.keys = keys_in_replies(spec)
        if spec.api_key_env and not self.key:
            raise LastingModelError(
                f"{spec.api_key_env} is not set on the workers. Set it to the key."
            )
        if not (self.key.isascii() and self.key.isprintable()):
            raise LastingModelError(
                f"{spec.api_key_env} holds characters that no key has. Correct it."
            )
        self.pacer = Pacer(60 / spec.requests_per_minute if spec.requests_per_minute else 0.0)
        self.stopping = threading.Event()
        self.http = httpx.Client(
            headers={"Authorization": f"Bearer {self.key or 'none'}", "User-Agent": "nightbench"},
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
            follow_redirects=True,
            verify=_ssl_context(),
        )

    def close(self) -> None:
        self.http.close()
        # The next bundle may go to another worker.
        self.stopping.wait(self.pacer.backlog_seconds)

    def post_in_turn(self, body: Body, timeout: float, delay: float) -> Body | ServerError | None:
        """None if it was not sent, because the model was stopped while it waited."""
        if delay and self.stopping.wait(delay):
            return None
        until_turn = self.pacer.seconds_to_wait()
        if until_turn and self.stopping.wait(until_turn):
            return None
        return self.post(body, timeout)

    def post(self, body: Body, timeout: float) -> Body | ServerError:
        started = time.monotonic()
        outcome = self._post(body, timeout)
        slow = time.monotonic() - started >= GATEWAY_TIMEOUT_SECONDS
        if slow and isinstance(outcome, ServerError) and outcome.kind is Kind.TRANSIENT:
            return ServerError(Kind.TIMEOUT, outcome.message)
        return outcome

    def _post(self, body: Body, timeout: float) -> Body | ServerError:
        try:
            response, content = self._exchange(body, timeout)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            return ServerError(Kind.UNREACHABLE, clean(describe(error)))
        except httpx.TimeoutException:
            return ServerError(Kind.TIMEOUT, f"the request timed out after {timeout:g} seconds")
        except httpx.TransportError as error:
            return ServerError(Kind.TRANSIENT, clean(describe(error)))
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            return ServerError.malformed(clean(describe(error)))
        text = content.decode("utf-8-sig", errors="replace")
        reply = self._parse(text)
        if not response.is_success or _is_error(reply):
            return read_error(response.status_code, reply, response.headers, body)
        if not isinstance(reply, dict):
            return ServerError.malformed(f"not a JSON object: {quoted(clean(text), 80)}")
        return reply

    def _exchange(self, body: Body, timeout: float) -> tuple[httpx.Response, bytearray]:
        endpoint = "chat/completions" if "messages" in body else "completions"
        url = f"{str(self.filled.base_url).rstrip('/')}/{endpoint}"
        timeouts = httpx.Timeout(timeout, connect=min(timeout, SECONDS_TO_CONNECT))
        deadline = time.monotonic() + timeout
        content = bytearray()
        with self.http.stream(
            "POST", url, json=self._filled_in(body), timeout=timeouts
        ) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > LARGEST_REPLY_BYTES:
                    raise ValueError(f"it is over {LARGEST_REPLY_BYTES >> 20} MiB")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("The reply is still arriving.")
        return response, content

    def _filled_in(self, body: Body) -> Body:
        """Only the keys from `extra_body`: a prompt that names a variable is just text."""
        stated = self.spec.extra_body
        own = [name for name in body if name in stated and body[name] == stated[name]]
        return body | {name: self.filled.extra_body[name] for name in own}

    def _parse(self, text: str) -> Any:
        """The JSON value with every text in it cleaned, or the text itself if it is not JSON."""
        with suppress(ValueError, RecursionError):
            return self._cleaned(json.loads(text, strict=False))
        return clean(text, self.keys)

    def _cleaned(self, value: Any, depth: int = 0) -> Any:
        if depth > DEEPEST_JSON:
            return None
        if isinstance(value, str):
            return clean(value, self.keys)
        if isinstance(value, list):
            return [self._cleaned(each, depth + 1) for each in value]
        if isinstance(value, dict):
            # Echoed tokens are never stored, and must go on spelling the prompt.
            return {
                name: each if name == "logprobs" else self._cleaned(each, depth + 1)
                for name, each in value.items()
            }
        return value


def _is_error(reply: Any) -> bool:
    """A server that sends its status before it has the reply says 200 whatever happens."""
    if isinstance(reply, list) and reply:
        reply = reply[0]  # As Gemini wraps its errors.
    return isinstance(reply, dict) and bool(reply.get("error") or reply.get("object") == "error")
