import polars as pl

from config.core.errors import HeadraceError
from config.core.options import Options
from config.core.storage_types import Storage, as_text, storage_of
from pipelines.engine.schema import Schema, SourceName, with_values
from pipelines.engine.sql.casts import cast
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.sql_step import SqlStep


class Replaced(Options):
    column: SourceName
    old: str
    new: str | None = None
    any_spelling: bool = False
    """Where `old` is a number or a truth, text that spells it otherwise counts too: 2.50 for 2.5, TRUE for true."""


class ReplaceValuesOptions(Options):
    replacements: list[Replaced]


@steps.register("replace_values")
class ReplaceValues(SqlStep[ReplaceValuesOptions]):
    """Replaces whole values, and keeps each column's type."""

    label = "Replace values"
    options_model = ReplaceValuesOptions

    def plan(self, schema: Schema) -> Schema:
        self._by_column: dict[str, dict[str | None, str | None]] = {}
        self._by_spelling: dict[str, dict[str | None, str | None]] = {}
        for each in self.options.replacements:
            (column,) = self.found(schema, [each.column])
            pair = cast(pl.Series([each.old, each.new], dtype=pl.String), schema[column].storage)
            if any(problem.rows.any() for problem in pair.problems):
                cause = f'The step "{self.name}" has a value that the column "{column}" cannot hold.'
                raise HeadraceError("bad_replacement", cause, "Change the column's type to string first.")
            old, new = as_text(pair.values)
            self._by_column.setdefault(column, {})[old] = new
            if each.any_spelling and schema[column].storage is Storage.TEXT:
                self._by_spelling.setdefault(column, {})[_shortest(pair.values)[0]] = new
        return schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        changed = {name: self._replaced(name, as_text(batch[name])) for name in self._by_column}
        return with_values(
            batch, {name: cast(text, storage_of(batch[name].dtype)).values for name, text in changed.items()}
        )

    def _replaced(self, column: str, text: pl.Series) -> pl.Series:
        others = self._by_spelling.get(column)
        rest = _shortest(text).replace_strict(others, default=text, return_dtype=pl.String) if others else text
        return text.replace_strict(self._by_column[column], default=rest, return_dtype=pl.String)


def _shortest(text: pl.Series) -> pl.Series:
    """Leading zeros stay, since 007 is a code and no number."""
    text = text.str.replace(r"^(-?[0-9]+)(?:\.0+|(\.[0-9]*[1-9])0+)$", "${1}${2}")
    return text.str.replace("(?i)^true$", "true").str.replace("(?i)^false$", "false")
