from collections.abc import Iterator
from typing import Literal

import polars as pl
from pydantic import Field as Option

from config.core.options import Options
from config.core.sources import HIDDEN, ROW
from config.core.storage_types import Storage, dtype_of
from pipelines.engine.schema import Field, Schema, SourceName
from pipelines.engine.sql.arithmetic import quotient
from pipelines.engine.sql.ordering import SortKey, order_of
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.sql_step import SqlStep
from pipelines.engine.whole_sets import BATCH_ROWS, Buckets

_NUMBERS = f"{HIDDEN}numbers"
_RANKINGS = ("row_number", "rank", "dense_rank", "count")


class WindowOptions(Options):
    name: SourceName
    function: Literal["row_number", "rank", "dense_rank", "count", "sum", "avg", "min", "max", "first", "lag", "lead"]
    column: SourceName | None = None
    offset: int = Option(1, ge=-1_000_000, le=1_000_000)
    partition_by: list[SourceName] = []
    order_by: list[SortKey] = []
    with_ties: bool = True
    """A running total takes in the rows that tie with this one."""
    frame: tuple[int, int] | None = None
    """For count, sum and avg: their first and last row, counted from this one. By default all up to it."""


@steps.register("window")
class Window(SqlStep[WindowOptions]):
    """One window function. Each partition must fit into memory."""

    label = "Window function"
    options_model = WindowOptions

    def plan(self, schema: Schema) -> Schema:
        self.require_whole_delivery()
        options, self._given = self.options, schema
        self._column = self.found(schema, [options.column])[0] if options.column else ROW
        self._partition = list(dict.fromkeys(self.found(schema, options.partition_by)))
        self._order = [
            key.model_copy(update={"column": self.found(schema, [key.column])[0]}) for key in options.order_by
        ]
        self._buckets = Buckets(self._partition, self.attempt.environment.folder)
        storage = schema[self._column].storage if options.column else Storage.INTEGER
        if options.function in ("sum", "avg"):
            storage = Storage.FLOAT if options.function == "avg" or storage is Storage.FLOAT else Storage.DECIMAL
        return schema | {options.name: Field(Storage.INTEGER if options.function in _RANKINGS else storage)}

    def push(self, batch: pl.DataFrame) -> None:
        if self.options.function in ("sum", "avg"):
            batch, numbers = self.numbers(batch, self._given, self._column)
            exact = numbers.cast(dtype_of(Storage.DECIMAL)) if numbers.dtype.is_integer() else numbers
            batch = batch.with_columns(exact.alias(_NUMBERS))
        ordered = [key.column for key in self._order] + [self._column] * (self.options.function in ("min", "max"))
        self._buckets.add(self.attempt.good_rows(self.orderable(batch, self._given, dict.fromkeys(ordered))))

    def finish(self) -> Iterator[pl.DataFrame]:
        for bucket in self._buckets:
            rows = bucket[order_of(bucket, self._order)] if self._order else bucket
            parts = pl.DataFrame({"value": rows.get_column(_NUMBERS, default=rows[self._column])})
            partition, order = self._partition, [key.column for key in self._order]
            parts = parts.with_columns(partition=_as_key(rows, partition), ties=_as_key(rows, order))
            values = self._result(self._totalled(parts))
            values = values.cast(pl.Int64) if values.dtype.is_integer() else values
            yield from (
                rows.drop(_NUMBERS, strict=False).with_columns(values.alias(self.options.name)).iter_slices(BATCH_ROWS)
            )

    def _totalled(self, parts: pl.DataFrame) -> pl.DataFrame:
        totals = {"count": pl.col("value").is_not_null().cast(pl.Int64)}
        totals |= {"sum": pl.col("value").fill_null(0)} if self.options.function in ("sum", "avg") else {}
        parts = parts.with_columns(values.cum_sum().over("partition").alias(name) for name, values in totals.items())
        if frame := self.options.frame:
            framed = {name: _within(pl.col(name), *frame) for name in totals}
            if "sum" in totals and parts["sum"].dtype.is_float():
                # A large running total has rounded away what small values added to it.
                lost = totals["sum"] - (pl.col("sum") - pl.col("sum").shift(fill_value=0))
                framed["sum"] += _within(lost.cum_sum(), *frame)
            parts = parts.with_columns(values.over("partition").alias(name) for name, values in framed.items())
        if (name := self.options.function) in ("min", "max"):
            # By each value's place in their order, since text that is a number goes by its size.
            order = order_of(parts, [SortKey(column="value", descending=name == "max", nulls_last=True)])
            best = parts.select(pl.lit(order.arg_sort()).alias(name), "partition")
            places = best.select(pl.col(name).cum_min().over("partition")).to_series()
            parts, totals = parts.with_columns(parts["value"][order[places]].alias(name)), {name: pl.col(name)}
        return parts.with_columns(pl.col(*totals).last().over("partition", "ties")) if self.options.with_ties else parts

    def _result(self, parts: pl.DataFrame) -> pl.Series:
        if self.options.function == "avg":
            return quotient(parts["sum"], parts["count"].replace(0, None))
        return parts.select(self._function()).to_series()

    def _function(self) -> pl.Expr:
        value, count, options = pl.col("value"), pl.col("count"), self.options
        place = pl.int_range(1, pl.len() + 1)
        return {
            "row_number": place.over("partition"),
            "rank": place.over("partition") - place.over("partition", "ties") + 1,
            "dense_rank": pl.col("ties").is_first_distinct().cum_sum().over("partition"),
            "count": count,
            "sum": pl.when(count > 0).then("sum"),
            "min": pl.col("min"),
            "max": pl.col("max"),
            "first": value.first().over("partition"),
            "lag": value.shift(options.offset).over("partition"),
            "lead": value.shift(-options.offset).over("partition"),
        }[options.function]


def _within(running: pl.Expr, first: int, last: int) -> pl.Expr:
    def up_to(distance: int) -> pl.Expr:
        place = pl.int_range(pl.len()) + distance
        return pl.when(place >= 0).then(running.gather(place.clip(0, pl.len() - 1))).otherwise(0)

    return up_to(last) - up_to(first - 1)


def _as_key(rows: pl.DataFrame, names: list[str]) -> pl.Series:
    columns = {str(place): rows[name] for place, name in enumerate(names)}
    return pl.DataFrame(columns).to_struct() if names else pl.zeros(rows.height, pl.UInt8, eager=True)
