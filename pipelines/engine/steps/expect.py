import polars as pl

from config.core.errors import HeadraceError
from config.core.options import Options
from pipelines.engine.schema import Schema
from pipelines.engine.steps.base import Step, steps
from pipelines.engine.steps.load import Load


class ExpectOptions(Options):
    rows: bool = False
    existing_table: bool = False


@steps.register("expect")
class Expect(Step[ExpectOptions]):
    """After a load: fails the execution if that got no rows, or had to create its table."""

    label = "Expect"
    options_model = ExpectOptions
    follows_a_load = True

    def plan(self, schema: Schema) -> Schema:
        load, self._has_rows = self.inputs[0], False
        if self.options.existing_table and isinstance(load, Load) and load.writer and not load.writer.existing:
            cause = f'The table "{load.options.table_name}" does not exist.'
            raise HeadraceError("table_missing", cause, "Create it, or set create_if_not_exists.")
        return schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        self._has_rows = True
        return batch

    def publish(self) -> None:
        if self.options.rows and not self._has_rows and self.attempt.environment.only_rows is None:
            cause = f'Nothing was loaded, because no row reached the step "{self.inputs[0].name}".'
            raise HeadraceError("no_rows", cause, "Set ignore_empty_df if that is fine.")
