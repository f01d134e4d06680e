"""The transformations that a mapping can have: the engine's steps that rewrite one column's text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, WithJsonSchema

from config.core.registry import unknown_name
from pipelines.engine.formulas.formula import file_columns_in, verified
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.map import find_column
from pipelines.engine.steps.transformation import Settings, Transformation


@dataclass(frozen=True)
class TransformationType:
    label: str
    options_model: type[Settings]
    needs_source: bool


TRANSFORMATIONS: Mapping[str, TransformationType] = {
    name: TransformationType(step.label, step.settings_model, step.needs_source)
    for name, step in steps.items()
    if issubclass(step, Transformation)
}

FORMULA_HELP = [
    ('"Qty" * "Price"', "Arithmetic is exact. Names of columns go in double quotes."),
    ('ROUND("Price" / 3, 2)', "Rounds to two decimal places. Nothing else rounds."),
    ('"First name" || \' \' || "Last name"', "Joins text. Text goes in single quotes."),
    ("UPPER(LEFT(value, 3))", "The first three letters of this column's own text, in capitals."),
    ('COALESCE("Mobile", "Phone")', "The first that is not empty."),
    ("NULLIF(value, 'n/a')", "Empty in place of n/a."),
    ("CASE WHEN \"Qty\" >= 10 THEN 'bulk' ELSE 'single' END", "Chooses by a condition."),
    ("\"Country\" IN ('DE', 'AT')", "True or false."),
    ("SPLIT_PART(\"Email\", '@', 2)", "What follows the @."),
    ("NUMBER(\"Weight\", '1.234,56') * 1000", "Says that a column has decimal commas."),
    ('DATE("Ordered") + 30', "The date 30 days later."),
]


def check_formula(expression: str, columns: list[str]) -> None:
    """Raise ValueError unless the formula works on a file with these columns."""
    for name in file_columns_in(verified(expression)):
        if find_column(name, columns) is None:
            raise ValueError(f"{unknown_name('column', name, columns)} Text goes in single quotes.")


def settings_of(transformation: dict[str, Any]) -> Settings:
    name = transformation.get("type")
    if not isinstance(name, str) or name not in TRANSFORMATIONS:
        raise ValueError(unknown_name("transformation type", str(name or ""), list(TRANSFORMATIONS)))
    options = {key: value for key, value in transformation.items() if key != "type"}
    return TRANSFORMATIONS[name].options_model.model_validate(options)


def _as_written(transformation: dict[str, Any]) -> dict[str, Any]:
    options = settings_of(transformation).model_dump(mode="json", exclude_unset=True)
    return {"type": transformation["type"], **options}


def _json_schema(name: str, transformation: TransformationType) -> dict[str, Any]:
    schema = transformation.options_model.model_json_schema()
    return schema | {
        "title": transformation.label,
        "description": transformation.label,
        "properties": {"type": {"type": "string", "enum": [name]}, **schema["properties"]},
        "required": ["type", *schema.get("required", ())],
    }


TransformationSpec = Annotated[
    dict[str, Any],
    AfterValidator(_as_written),
    WithJsonSchema({"oneOf": [_json_schema(*entry) for entry in TRANSFORMATIONS.items()]}),
]
"""Its `type`, and beside it that type's options."""
