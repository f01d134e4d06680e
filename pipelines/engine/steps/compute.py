from dataclasses import replace

import polars as pl

from config.core.errors import HeadraceError
from config.core.options import Options
from pipelines.engine.schema import Schema, SourceName, renamed, with_values
from pipelines.engine.sql.expression import Expression, Sql
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.map import find_column
from pipelines.engine.steps.sql_step import SqlStep


class Computed(Options):
    name: SourceName
    expression: Sql


class ComputeOptions(Options):
    columns: list[Computed]
    skip_missing: bool = False
    """Only overwrites, and adds no column."""
    aliases: list[SourceName] = []
    """By these a statement means its own results, so no column may have such a name."""


@steps.register("compute")
class Compute(SqlStep[ComputeOptions]):
    """Adds or overwrites columns one after another, so that later expressions see earlier results."""

    label = "Compute columns"
    options_model = ComputeOptions

    def plan(self, schema: Schema) -> Schema:
        taken = {name.casefold() for name in schema}
        if alias := next((name for name in self.options.aliases if name.casefold() in taken), None):
            cause = f'In the step "{self.name}", "{alias}" could mean the column or what the SELECT calls so.'
            raise HeadraceError("column_clash", cause, "Choose another name after AS.")
        self._plans = []
        for column in self.options.columns:
            if self.options.skip_missing and not find_column(column.name, schema):
                continue
            expression = Expression(column.expression, schema, self.name, self.attempt.environment.now)
            name = next((own for own in schema if own.casefold() == column.name.casefold()), column.name)
            self._plans.append((name, expression, schema))
            is_nested_field = "." in name and name in schema and schema[name].may_nest
            schema = schema | {name: replace(expression.field, may_nest=True) if is_nested_field else expression.field}
        return schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        for name, expression, schema in self._plans:
            values, failures = expression.evaluate(batch)
            copied = renamed(batch, {name: expression.bare_column}) if expression.bare_column else {}
            batch = with_values(self.blame(batch, schema, failures, name), {name: values} | copied)
        return batch
