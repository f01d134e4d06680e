from dataclasses import replace
from typing import Any

import polars as pl
from pydantic import ValidationInfo, field_validator

from config.core.options import Options
from pipelines.engine.schema import Schema, cells_of, edited_of, with_values
from pipelines.engine.steps.base import Step, steps
from tdm.checks import is_blank
from tdm.columns import TypeName
from tdm.types.base import Cells, column_types


class Conversion(Options):
    column: str
    type: TypeName
    type_options: dict[str, Any] = {}
    format: str | None = None
    default: str | None = None

    @field_validator("type_options", "format")
    @classmethod
    def _suits_the_type(cls, given: Any, info: ValidationInfo) -> Any:
        if given and "type" in info.data:
            column_type = column_types[info.data["type"]]
            (column_type.check_format if info.field_name == "format" else column_type.options_model.model_validate)(
                given
            )
        return given


class ConvertOptions(Options):
    conversions: list[Conversion]


@steps.register("convert")
class Convert(Step[ConvertOptions]):
    label = "Convert types"
    options_model = ConvertOptions

    def plan(self, schema: Schema) -> Schema:
        self.require(schema, [conversion.column for conversion in self.options.conversions])
        self._converters = {}
        for conversion in self.options.conversions:
            column, column_type = conversion.column, column_types[conversion.type]
            options = column_type.options_model.parse(conversion.type_options)
            self._converters[column] = self.attempt.spellings.converter(
                self.name, column, conversion.type, options, conversion.format
            )
            schema[column] = replace(schema[column], storage=column_type.storage)
        return schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        values = {}
        for conversion in self.options.conversions:
            column = conversion.column
            cells = _with_default(cells_of(batch, column), conversion.default)
            converted = self._converters[column].convert(cells, edited_of(batch, column))
            batch = self.attempt.flag(batch, column, self.schema[column], converted.problems)
            values[column] = converted.values
        return with_values(batch, values)


def _with_default(cells: Cells, default: str | None) -> Cells:
    if default is None:
        return cells
    blank = is_blank(cells.text)
    # A default is written canonically, so it counts as native and says nothing about the column's spelling.
    return Cells(cells.text.set(blank, default), blank if cells.native is None else blank | cells.native)
