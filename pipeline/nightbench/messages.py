"""Lines for people, on stderr."""

import threading
from collections.abc import Iterable, Iterator
from textwrap import shorten
from typing import TextIO

from rich.console import Console

from nightbench.redaction import withheld, without_secrets

PREFIX = "nightbench: "
ERROR = f"{PREFIX}error: "
CAUSE_CHARACTERS = 1500

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
private = threading.Event()  # Set once a run with a private scenario is open.
warnings_given: set[str] = set()


def say(message: str) -> None:
    if message.startswith("warning:"):
        if message in warnings_given:
            return
        warnings_given.add(message)
    message = without_secrets(message)
    for line in (withheld(message) if private.is_set() else message).splitlines():
        console.print(PREFIX + line)


def last_error(lines: Iterable[str]) -> str | None:
    """What a command said last after `error:`, on one line."""
    said: list[str] = []
    for line in lines:
        if line.startswith(ERROR):
            said = [line.removeprefix(ERROR)]
        elif said and line.startswith(PREFIX):
            said.append(line.removeprefix(PREFIX))
    return shorten(" ".join(said), CAUSE_CHARACTERS) or None


def echoed(lines: Iterable[str], file: TextIO) -> Iterator[str]:
    for line in lines:
        print(line, end="", file=file, flush=True)
        yield line
