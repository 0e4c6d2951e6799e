"""Failures that a user can act on. Each message names the place, the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches

from nightbench.redaction import quoted, without_secrets


class NightbenchError(Exception):
    exit_status = 1
    lasting = False  # Whether trying again is pointless.


class IncompleteError(NightbenchError):
    """A run's outcome, and not a fault of the command that reports it."""

    lasting = True


class InputError(NightbenchError):
    """A suite, a data file or an option must be corrected."""

    exit_status = 2
    lasting = True


class RegressionError(NightbenchError):
    exit_status = 3
    lasting = True


class SourceError(NightbenchError):
    """One scenario's files cannot be had; the others in the run go on."""


class ModelError(NightbenchError):
    """One model cannot be evaluated; the others in the run go on."""


class LastingModelError(ModelError):
    """Nor can it be until someone acts, as after a bad key or a spent budget."""

    lasting = True


class UnloadableError(ModelError):
    """transformers cannot load it here, though another engine might."""


class MalformedError(ValueError):
    """Its text is the defect of one row of a file."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The remedy for a name that is not among `known`."""
    names = {name.casefold(): name for name in known}
    if nearest := get_close_matches(word.casefold(), names, n=1):
        return f"Did you mean {names[nearest[0]]!r}?"
    return f"Use one of: {', '.join(names.values())}."


def describe(error: BaseException, most: int = 400) -> str:
    """One line about any exception, fit for a table cell. `most` cuts another library's words."""
    if isinstance(error, NightbenchError):
        return " ".join(without_secrets(str(error)).split())
    return f"{type(error).__name__}: {quoted(str(error), most)}"
