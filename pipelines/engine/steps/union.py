from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any, Literal

import polars as pl

from config.core.errors import ReviewNeeded
from config.core.frames import nulls
from config.core.options import Options
from config.core.sources import native_mask
from config.core.storage_types import dtype_of
from pipelines.engine.lining_up import lined_up
from pipelines.engine.schema import BOOKKEEPING, Field, Schema, SourceName, merged_origins, renamed
from pipelines.engine.sql.casts import cast, common_storage
from pipelines.engine.steps.base import Step, steps
from pipelines.engine.steps.map import find_column


class UnionOptions(Options):
    by: Literal["name", "position"] = "name"
    """By name, a column that an input lacks is empty in its rows."""
    untyped: list[list[SourceName]] = []
    """For each input, the columns that are a plain NULL. They take the type of the others."""


@steps.register("union")
class Union(Step[UnionOptions]):
    """The rows of all inputs. Where their types differ, a column gets one that holds both."""

    label = "Append"
    options_model = UnionOptions
    input_counts = range(2, 1000)

    def plan(self, schema: Schema) -> Schema:
        self.attempt.combines_rows = True  # A row may come through several inputs.
        self._sources: list[dict[str, str]] = []
        fields: dict[str, list[Field]] = {}
        for step, untyped in zip(self.inputs, chain(self.options.untyped, repeat([])), strict=False):
            is_by_name = self.options.by == "name"
            self._sources.append(_by_name(step, list(fields or schema)) if is_by_name else by_position(self, step))
            for target, source in self._sources[-1].items():
                fields.setdefault(target, []).extend([] if source in untyped else [step.schema[source]])
        return {name: _shared(alike) for name, alike in fields.items()}

    def take(self, place: int, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        sources, given = self._sources[place], self.inputs[place].schema
        columns = renamed(batch, sources)
        for name, field in self.schema.items():
            if name not in sources:
                columns[name] = nulls(dtype_of(field.storage), batch.height)
            elif given[sources[name]].storage is not field.storage:
                columns[name] = cast(columns[name], field.storage).values
                if columns[name].dtype == pl.String:
                    columns[native_mask(name)] = columns[name].is_not_null()
        yield self.push(
            pl.DataFrame({name: batch[name] for name in BOOKKEEPING} | dict.fromkeys(self.schema) | columns)
        )

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        return batch


def _shared(fields: list[Field]) -> Field:
    storage = common_storage((each.storage for each in fields), text_gives_way=False)
    return Field(storage, merged_origins(fields), may_nest=any(each.may_nest for each in fields))


def by_position(combining: Step[Any], other: Step[Any]) -> dict[str, str]:
    """For each column of the step's first input, that of another input."""
    first, fix = combining.inputs[0], "Select the columns of both, in the order that is meant."
    if len(other.schema) != len(first.schema):
        cause = f'"{combining.name}" takes columns by position, but "{first.name}" has {len(first.schema)}'
        raise ReviewNeeded("inputs_differ", f'{cause} and "{other.name}" has {len(other.schema)}.', fix)
    if first.orders_columns and other.orders_columns:
        return dict(zip(first.schema, other.schema, strict=True))
    may_reorder = not first.orders_columns and not other.orders_columns
    return lined_up(combining.name, list(first.schema), list(other.schema), fix, may_reorder=may_reorder)


def _by_name(step: Step[Any], names: list[str]) -> dict[str, str]:
    free = [name for name in names if name not in step.schema]
    placed: dict[str, str] = {}
    for name in step.schema:
        placed[find_column(name, [other for other in free if other not in placed]) or name] = name
    return placed
