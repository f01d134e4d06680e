import polars as pl

from config.core.errors import HeadraceError
from config.core.options import Options
from config.core.storage_types import as_text, storage_of
from pipelines.engine.schema import Schema, SourceName, with_values
from pipelines.engine.sql.casts import cast
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.sql_step import SqlStep


class Replaced(Options):
    column: SourceName
    old: str
    new: str | None = None


class ReplaceValuesOptions(Options):
    replacements: list[Replaced]


@steps.register("replace_values")
class ReplaceValues(SqlStep[ReplaceValuesOptions]):
    """Replaces whole values, exactly as they are written, and keeps each column's type."""

    label = "Replace values"
    options_model = ReplaceValuesOptions

    def plan(self, schema: Schema) -> Schema:
        self._by_column: dict[str, dict[str | None, str | None]] = {}
        for each in self.options.replacements:
            (column,) = self.found(schema, [each.column])
            pair = cast(pl.Series([each.old, each.new], dtype=pl.String), schema[column].storage)
            if any(problem.rows.any() for problem in pair.problems):
                cause = f'The step "{self.name}" has a value that the column "{column}" cannot hold.'
                raise HeadraceError("bad_replacement", cause, "Change the column's type to string first.")
            old, new = as_text(pair.values)
            self._by_column.setdefault(column, {})[old] = new
        return schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        changed = {name: as_text(batch[name]).replace(values) for name, values in self._by_column.items()}
        return with_values(
            batch, {name: cast(text, storage_of(batch[name].dtype)).values for name, text in changed.items()}
        )
