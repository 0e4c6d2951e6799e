"""The one way by which words from outside get into a message or an error.

A server, a plugin or a library may repeat anything that it was given. So `quoted` takes the keys
out of its words and puts them in quotation marks. Wherever a run with a private scenario is
published or logged, all that is so marked is withheld.
"""

import json
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from html import escape

QUOTATION = "“[^”]*”?"  # A message may have been cut short inside one.
WITHHELD = "[withheld as private; `nightbench errors` shows it]"
SHORTEST_SECRET = 8  # A shorter one would be found in any text.
SECRET_VARIABLES = (
    *("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    *("HF_TOKEN", "NIGHTBENCH_WEBHOOK_URL"),
)

_secrets: set[str] = set()


def keep_secret(values: Iterable[str]) -> None:
    """From now on, in this process."""
    _secrets.update(values)


def forget_secrets() -> None:
    _secrets.clear()


def without_secrets(text: str) -> str:
    known = {*_secrets, *(os.environ.get(name, "") for name in SECRET_VARIABLES)}
    return without(text, known)


def without(text: str, secrets: Iterable[str]) -> str:
    long_enough = frozenset(each for each in secrets if len(each) >= SHORTEST_SECRET)
    return _spellings(long_enough).sub("[key]", text) if long_enough else text


@lru_cache(64)
def _spellings(secrets: frozenset[str]) -> re.Pattern[str]:
    """In any letter case, and with each character as it is or escaped."""
    longest_first = sorted(secrets, key=len, reverse=True)
    patterns = ("".join(map(_escapes, secret)) for secret in longest_first)
    return re.compile("|".join(patterns), re.IGNORECASE)


def _escapes(character: str) -> str:
    """As JSON, Python, an address or HTML would write it, once or several times over."""
    if character.isascii() and character.isalnum():
        return character
    code, encoded = ord(character), character.encode(errors="replace")
    plain = [character, escape(character), f"&#{code};", f"&#x{code:x};"]
    if character == " ":
        plain.append("+")
    slashed = [json.dumps(character)[1:-1], f"\\u{code:04x}", f"\\x{code:02x}", "\\" + character]
    slashed.append("".join(f"\\x{byte:02x}" for byte in encoded))
    forms = [re.escape(each).replace(r"\\", r"\\{1,8}") for each in dict.fromkeys(slashed)]
    forms.append("".join(f"%(?:25)?{byte:02x}" for byte in encoded))
    return f"(?:{'|'.join(dict.fromkeys([*forms, *map(re.escape, reversed(plain))]))})"


def quoted(text: str, most: int = 400) -> str:
    """On one line, and cut to `most` characters."""
    line = " ".join(re.sub("[“”]", '"', without_secrets(text)).split())
    return f"“{line[:most]}…”" if len(line) > most else f"“{line}”"


def quoted_after_place(message: str) -> str:
    """For our own message about a private file, which may show its rows."""
    place, colon, rest = message.partition(": ")
    return f"{place}: {quoted(rest, len(rest))}" if colon else quoted(message, len(message))


def withheld(text: str) -> str:
    return re.sub(QUOTATION, WITHHELD, text)
