"""The JSON Schema of a YAML file, for editors."""

from functools import cache
from typing import Any

from pydantic.json_schema import models_json_schema

from config.core.options import Options
from pipelines.dialects.yaml.actions.base import actions
from pipelines.dialects.yaml.outline import Outline, StepOutline
from pipelines.engine.steps.base import steps

DRAFT = "https://json-schema.org/draft/2020-12/schema"


@cache
def yaml_schema() -> dict[str, Any]:
    models: dict[str, type[Options]] = {
        name: steps[action.step_type].options_model if hasattr(action, "step_type") else action
        for name, action in actions.items()
    }
    wanted: list[type[Options]] = [Outline, StepOutline, *dict.fromkeys(models.values())]
    references, found = models_json_schema([(model, "validation") for model in wanted])
    definitions = _lenient(found["$defs"])

    def schema_of(model: type[Options]) -> dict[str, Any]:
        schema: dict[str, Any] = definitions[references[model, "validation"]["$ref"].rpartition("/")[2]]
        return schema

    def options_of(name: str) -> dict[str, Any]:
        own = schema_of(models[name])
        more = {} if models[name] is actions[name] else {"other_inputs": {"type": "array", "items": {"type": "string"}}}
        options = own | {"properties": own.get("properties", {}) | more}
        return {"properties": {"options": options}, "required": ["options"] if own.get("required") else []}

    step, reference = schema_of(StepOutline), references[StepOutline, "validation"]
    step["properties"]["action"] = {"enum": list(actions)}
    step["allOf"] = [{"if": {"properties": {"action": {"const": name}}}, "then": options_of(name)} for name in actions]
    by_name = {"type": "object", "additionalProperties": reference}
    whole = schema_of(Outline)
    whole["properties"]["steps"] = {"anyOf": [by_name, {"type": "array", "items": {"anyOf": [reference, by_name]}}]}
    return {"$schema": DRAFT, **whole, "title": "Headrace pipeline", "$defs": definitions}


def _lenient(schema: Any) -> Any:
    """Text needs no quotes where it looks like a number, and a placeholder can stand for a number or a switch."""
    if isinstance(schema, list):
        return list(map(_lenient, schema))
    if not isinstance(schema, dict):
        return schema
    if schema.get("type") in ("string", "integer", "number", "boolean") and "enum" not in schema:
        return schema | {"type": ["string", "number", "boolean"]}
    return {key: _lenient(value) for key, value in schema.items()}
