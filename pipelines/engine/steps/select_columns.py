import re

import polars as pl

from config.core.errors import ReviewNeeded
from config.core.options import Options
from pipelines.engine.schema import WORKING_PREFIX, Schema, SourceName, no_columns, projected
from pipelines.engine.sql.expression import resolved
from pipelines.engine.sql.json_keys import with_clean_keys
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.sql_step import SqlStep

ALL = "*"


class Selected(Options):
    column: SourceName
    name: SourceName | None = None
    """For `ALL`, it is put before each name, with a dot."""


class SelectOptions(Options):
    include: list[Selected] = [Selected(column=ALL)]
    exclude: list[SourceName] = []
    rename: list[Selected] = []
    """In place."""
    missing_is_fine: bool = False
    clean_names: bool = False


@steps.register("select_columns")
class SelectColumns(SqlStep[SelectOptions]):
    label = "Select columns"
    options_model = SelectOptions

    def plan(self, schema: Schema) -> Schema:
        excluded = {column for name in self.options.exclude for column in self._columns(schema, name)}
        new_names = {
            column: f"{each.name}{column.removeprefix(each.column)}" if _parts(schema, each.column) else each.name
            for each in self.options.rename
            for column in self._columns(schema, each.column)
        }
        self._sources: dict[str, str] = {}
        taken: set[str] = set()
        for each in self.options.include:
            for column in (name for name in self._columns(schema, each.column) if name not in excluded):
                name = f"{each.name}.{column}" if each.name and each.column == ALL else each.name
                name = name or new_names.get(column) or _plain_name(each.column, column, taken)
                name = _cleaned(name, schema[column].may_nest) if self.options.clean_names else name
                if name.casefold() in taken:
                    cause = f'The step "{self.name}" would give two columns the name "{name}".'
                    raise ReviewNeeded("column_clash", cause, "Rename one of them, or leave it out.")
                taken.add(name.casefold())
                self._sources[name] = column
        if not self._sources:
            raise no_columns(self.name)
        self.orders_columns |= all(
            each.column != ALL and not _parts(schema, each.column) for each in self.options.include
        )
        return {name: schema[column] for name, column in self._sources.items()}

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        batch = projected(batch, self._sources, self.schema)
        fields = self.schema.items() if self.options.clean_names else ()
        return batch.with_columns(with_clean_keys(batch[name], field) for name, field in fields)

    def _columns(self, schema: Schema, name: str) -> list[str]:
        if name == ALL:
            return [column for column in schema if not column.startswith(WORKING_PREFIX)]
        if fields := _parts(schema, name):
            return fields
        is_skipped = self.options.missing_is_fine and not resolved(name.split("."), schema)
        return [] if is_skipped else self.found(schema, [name])


def _parts(schema: Schema, name: str) -> list[str]:
    """The columns that are the fields of a nested one, or those of a statement's `table.*`."""
    return [] if name in schema else [column for column in schema if column.startswith(f"{name}.")]


def _plain_name(asked: str, column: str, taken: set[str]) -> str:
    """`right.name` comes out as name, unless that is taken. So does the column of a statement's `table.*`."""
    if asked.startswith(WORKING_PREFIX):
        return column.removeprefix(f"{asked}.")
    bare = asked.removeprefix("right.")
    return bare if bare != asked != column and bare.casefold() not in taken else column


def _cleaned(name: str, is_nested: bool) -> str:
    return re.sub(r"^_(?=[^_])", "__", re.sub(r"[^\w.]" if is_nested else r"\W", "_", name))
