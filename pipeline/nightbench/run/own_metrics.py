"""The files that an entry's metrics name, read and checked when it is planned."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nightbench.digests import sha256
from nightbench.metrics.given import GivenMetric
from nightbench.suite.scenarios import ScenarioSpec


def functions_of(spec: ScenarioSpec) -> tuple[GivenMetric, ...]:
    return tuple(
        GivenMetric(name, file=str(file), checksum=sha256(_read(spec, file)))
        for name, file in spec.functions.items()
    )


def json_schema_of(spec: ScenarioSpec) -> str:
    """As JSON; empty if the entry has none."""
    schema: Any = spec.json_schema
    if schema is None:
        return ""
    from jsonschema import SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if isinstance(schema, str):
        try:
            schema = json.loads(_read(spec, Path(schema)))
        except ValueError as error:
            raise spec.error(f"{spec.json_schema} is not JSON ({error}). Correct it.") from None
    if not isinstance(schema, dict):
        raise spec.error('`json_schema` must be an object, such as {"type": "object"}.')
    try:
        validator_for(schema).check_schema(schema)
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
        for reference in _references(schema):
            resolver.lookup(reference)
    except SchemaError as error:
        raise spec.error(
            f"`json_schema`, at {error.json_path}: {error.message}. Correct it."
        ) from None
    except Unresolvable as error:
        raise spec.error(
            f"`json_schema` does not hold {error.ref}. Put it under `$defs`."
        ) from None
    return json.dumps(schema, sort_keys=True)


def _references(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        if isinstance(node.get("$ref"), str):
            yield node["$ref"]
        node = list(node.values())
    if isinstance(node, list):
        for each in node:
            yield from _references(each)


def _read(spec: ScenarioSpec, file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise spec.error(
            f"cannot read {file} ({error.strerror}). Put it beside the suite."
        ) from None
