from collections.abc import Iterator

import polars as pl

from config.core.errors import HeadraceError
from config.core.options import Options
from config.core.sources import ROW
from config.core.storage_types import Storage
from pipelines.engine.fates import Fate
from pipelines.engine.schema import (
    FILE,
    IDENTITY,
    REJECTED,
    WORKING_PREFIX,
    Field,
    Schema,
    SourceName,
    no_columns,
    no_rows,
    stacked,
)
from pipelines.engine.sql.aggregates import OF_NUMBERS, Accumulator, Aggregate
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.sql_step import SqlStep
from pipelines.engine.whole_sets import BATCH_ROWS, Buckets


class GroupOptions(Options):
    keys: list[SourceName] = []
    all_keys_but: list[SourceName] | None = None
    """Every column but these is a key too."""
    aggregates: list[Aggregate] = []


@steps.register("group")
class Group(SqlStep[GroupOptions]):
    """A group carries the number of its first row, and its other rows count as merged."""

    label = "Group"
    options_model = GroupOptions

    def plan(self, schema: Schema) -> Schema:
        self.require_whole_delivery()
        self._given, aggregates = schema, self.options.aggregates
        keys = self.found(schema, self.options.keys)
        if self.options.all_keys_but is None:
            self.orders_columns = True
        else:
            others = self.found(schema, self.options.all_keys_but)
            keys += [name for name in schema if name not in others and not name.startswith(WORKING_PREFIX)]
        self._keys = {f"key {place}": name for place, name in enumerate(keys)}
        self._columns = [self.found(schema, [each.column])[0] if each.column else ROW for each in aggregates]
        self._accumulators = [Accumulator(each, f"state {place}") for place, each in enumerate(aggregates)]
        self._buckets = Buckets(list(self._keys), self.attempt.environment.folder)
        self._pending: list[pl.DataFrame] = []
        output = {name: schema[name] for name in self._keys.values()}
        for each, column in zip(aggregates, self._columns, strict=True):
            if each.name in output:
                raise HeadraceError("column_clash", f'The step "{self.name}" gives two columns the name "{each.name}".')
            output[each.name] = Field(each.storage(schema[column].storage if each.column else Storage.INTEGER))
        if not output:
            raise no_columns(self.name)
        return output

    def push(self, batch: pl.DataFrame) -> None:
        self._pending.append(self._merged(self._states(batch), is_first=True))
        if sum(part.height for part in self._pending) > BATCH_ROWS:
            self._set_aside()

    def finish(self) -> Iterator[pl.DataFrame]:
        if not self._keys and not any(part[ROW].count() for part in self._pending):
            # SQL gives one row also for no rows at all. It goes by the number of some row that was read.
            file, row = self.attempt.fates.some_row() or (None, None)
            nothing = self._merged(self._states(no_rows(self._given)), is_first=True)
            identity = {FILE: pl.lit(file, pl.UInt16), ROW: pl.lit(row, pl.UInt32)}
            self._pending = [nothing.with_columns(**identity)] if row else []
        self._set_aside()
        for bucket in self._buckets:
            states = self._merged(bucket, is_first=False)
            columns = {name: states[key] for key, name in self._keys.items()}
            columns |= {each.aggregate.name: each.result(states) for each in self._accumulators}
            rows = pl.DataFrame(columns | {name: states[name] for name in IDENTITY})
            yield from rows.with_columns(pl.lit(False).alias(REJECTED)).iter_slices(BATCH_ROWS)

    def _states(self, batch: pl.DataFrame) -> pl.DataFrame:
        columns = {key: batch[name] for key, name in self._keys.items()}
        numbers: dict[str, pl.Series] = {}
        pairs = zip(self.options.aggregates, self._columns, strict=True)
        batch = self.orderable(batch, self._given, {name for each, name in pairs if each.function in ("min", "max")})
        for each, column in zip(self._accumulators, self._columns, strict=True):
            if each.aggregate.function in OF_NUMBERS and column not in numbers:
                batch, numbers[column] = self.numbers(batch, self._given, column)
            columns[each.state] = numbers[column] if each.aggregate.function in OF_NUMBERS else batch[column]
        rows = pl.DataFrame(columns | {name: batch[name] for name in IDENTITY})
        rows = rows.filter(~batch[REJECTED]) if batch[REJECTED].any() else rows
        self.attempt.fates.mark(rows, Fate.MERGED)
        return rows

    def _merged(self, rows: pl.DataFrame, *, is_first: bool) -> pl.DataFrame:
        parts = [each.merged(rows, is_first=is_first) for each in self._accumulators]
        rows = rows.with_columns(column for columns, _ in parts for column in columns)
        states = [pl.col(IDENTITY).first(), *(state for _, states in parts for state in states)]
        if self._keys:
            return rows.group_by(list(self._keys), maintain_order=True).agg(states)
        whole = rows if rows.height else rows.clear(1)
        return whole.group_by(pl.lit(0).alias("all")).agg(states).drop("all")

    def _set_aside(self) -> None:
        if self._pending:
            self._buckets.add(self._merged(stacked(self._pending), is_first=False))
        self._pending = []
