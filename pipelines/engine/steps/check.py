import polars as pl

from config.core.errors import HeadraceError
from config.core.options import Options
from pipelines.engine.schema import Schema
from pipelines.engine.steps.base import Step, steps
from tdm.checks import Check


class ColumnCheck(Options):
    column: str
    check: Check


class CheckOptions(Options):
    checks: list[ColumnCheck]


@steps.register("check")
class CheckValues(Step[CheckOptions]):
    label = "Check values"
    options_model = CheckOptions

    def plan(self, schema: Schema) -> Schema:
        storages = {name: field.storage for name, field in schema.items()}
        for rule in self.options.checks:
            self.require(schema, [rule.column, *rule.check.other_columns])
            try:
                rule.check.verify(rule.column, storages)
            except ValueError as error:
                cause = f'The check on "{rule.column}" cannot be made. {error}'
                raise HeadraceError("unusable_check", cause, f'Correct the step "{self.name}".') from None
        return schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        for rule in self.options.checks:
            field = self.schema[rule.column]
            problems = rule.check.problems(batch, rule.column, field.storage)
            batch = self.attempt.flag(batch, rule.column, field, problems, rule.check.level)
        return batch
