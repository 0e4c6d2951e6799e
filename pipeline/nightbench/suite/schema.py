"""A JSON Schema of suites, by which an editor completes and checks their keys."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from nightbench.suite.meanings import meanings
from nightbench.suite.suite import Suite

TEXT = {"type": "string"}


class WithShorthands(GenerateJsonSchema):
    """Admits what the validators admit before the declared types are checked."""

    def function_before_schema(self, schema: Any) -> dict[str, Any]:
        declared = super().function_before_schema(schema)
        if declared.get("type") == "array":
            return {"anyOf": [declared, declared["items"]]}
        return declared

    def model_schema(self, schema: Any) -> dict[str, Any]:
        declared = super().model_schema(schema)
        for key, meaning in meanings(schema["cls"]).items():
            if key in declared["properties"]:
                declared["properties"][key]["description"] = meaning
        validators = schema["cls"].__pydantic_decorators__.model_validators.values()
        if not any(each.info.mode == "before" for each in validators):
            return declared
        return {"anyOf": [declared, TEXT, {"type": "array", "items": TEXT}]}

    def str_schema(self, schema: Any) -> dict[str, Any]:
        return super().str_schema(schema) | {"type": ["string", "number"]}


def suite_schema() -> dict[str, Any]:
    schema = Suite.model_json_schema(schema_generator=WithShorthands)
    schema["required"].remove("name")  # It is the file's by default.
    return {"$schema": WithShorthands.schema_dialect, **schema}
