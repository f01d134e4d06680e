"""What a file says, before its actions are looked at."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from config.core.options import Name, Options
from connectors.formats.base import ReadOptions
from pipelines.dialects.base import Guards
from pipelines.dialects.repairs import Formats, RenamedColumns
from pipelines.schedules import Schedule
from pipelines.variables import Variables

MOST_STEPS = 2000
REFERENCE = re.compile(r"\(\( *step *: *(.*?) *\)\)")

Text = Annotated[str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)]
"""YAML takes `true` and `12` for other things than text, unless they are in quotes."""


class YamlOptions(Options):
    """In snake_case."""

    model_config = ConfigDict(alias_generator=None, coerce_numbers_to_str=True)


def _without_brackets(name: str) -> str:
    if re.search(r"[\[\](){}]", name):
        raise ValueError("A step's name cannot hold brackets or braces.")
    return name


class StepOutline(YamlOptions):
    name: Annotated[Name, AfterValidator(_without_brackets)] | None = Field(None, description="In a list of steps.")
    action: str
    is_successor: bool = Field(True, description="Its input is the result of the step above it.")
    context: str | None = Field(None, description="The step whose result is its input.")
    table_metadata: str | None = Field(None, description="The step whose table definition it takes.")
    options: dict[str, Any] | None = None
    env: dict[str, Text] | None = None


class Outline(YamlOptions):
    name: Name
    env: dict[str, Text] | None = Field(None, description="Values for {{env:NAME}}.")
    error_threshold: float = Field(0, ge=0, le=100, description="While fewer cells are bad, in %, the good rows load.")
    guards: Guards | None = None
    schedule: Schedule | None = None
    variables: Variables = Field([], description="For {{name}} in what is asked of inputs and told to outputs.")
    pinned_formats: dict[str, str] = Field({}, description="By column, how a new pipeline reads dates and numbers.")
    file_options: ReadOptions | None = None
    renamed_columns: RenamedColumns = {}
    formats: Formats = {}
    steps: Any
