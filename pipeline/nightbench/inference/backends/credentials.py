"""A served model's keys, as the worker that calls it finds them."""

import os
import re

from nightbench import redaction
from nightbench.digests import digest
from nightbench.errors import LastingModelError
from nightbench.suite.models import ModelSpec
from nightbench.suite.secrets import expanded, may_be_keys, texts_in, with_texts

# In a stored plan, in the place of what may be a key.
LEFT_OUT = re.compile(r"\[left-out-[0-9a-f]{16}\]")
NOT_RESTORED = (
    "Its `base_url` or `extra_body` may hold a key, which is never stored, and the suite's file no "
    "longer has that text. Put the file back, or start a new run. Write ${VARIABLE} for a key."
)
# Long, unbroken, and with a digit. Any other text may be part of a right answer.
LOOKS_LIKE_A_KEY = re.compile(r"(?=\S*\d)\S{16,}")
WORD = re.compile(r"[A-Z]?[a-z]{0,15}")  # Even in a variable, it may be part of a right answer.


def placeholder(secret: str) -> str:
    return f"[left-out-{digest(secret)[:16]}]"


def api_key(spec: ModelSpec) -> str:
    return os.environ.get(spec.api_key_env or "", "").strip()


def resolved(spec: ModelSpec) -> ModelSpec:
    """With its variables filled in. From here on, no message of this process shows its keys."""
    if any(map(LEFT_OUT.search, texts_in([spec.base_url, spec.extra_body]))):
        raise LastingModelError(NOT_RESTORED)
    for name in spec.variables:
        if not os.environ.get(name):
            raise LastingModelError(
                f"{name} is not set on the workers. Set it, or take out ${{{name}}}."
            )
    filled = with_texts({"base_url": spec.base_url, "extra_body": spec.extra_body}, expanded)
    redaction.keep_secret(secrets_of(spec))
    return spec.model_copy(update=filled)


def secrets_of(spec: ModelSpec) -> set[str]:
    """As far as this process knows them."""
    values = _values_of_variables(spec)
    in_address = may_be_keys(expanded(spec.base_url or ""), None)
    published = {spec.id, spec.name}  # An address often has the model's name in it.
    return {api_key(spec), *values, *in_address, *spec.written_secrets} - published


def keys_in_replies(spec: ModelSpec) -> list[str]:
    """What to take out of a reply that is no error. A list's texts are choices or stops."""
    listed = set(texts_in([each for each in spec.extra_body.values() if isinstance(each, list)]))
    secrets = secrets_of(spec)
    variables = [each for each in secrets & _values_of_variables(spec) if not WORD.fullmatch(each)]
    return [api_key(spec), *variables, *filter(LOOKS_LIKE_A_KEY.fullmatch, secrets - listed)]


def _values_of_variables(spec: ModelSpec) -> set[str]:
    return {os.environ.get(name, "").strip() for name in spec.variables}


def variables_digest(spec: ModelSpec) -> str:
    """Their values can change a response, so they are part of a model's fingerprint."""
    filled = resolved(spec)
    return digest(filled.base_url, filled.extra_body)
