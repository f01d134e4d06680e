"""Aggregate functions. Each keeps a state that can be merged again, so a batch shrinks to its groups at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import polars as pl

from config.core.options import Options
from config.core.storage_types import Storage
from pipelines.engine.schema import SourceName
from pipelines.engine.sql.arithmetic import quotient
from pipelines.engine.sql.lists import as_json
from pipelines.engine.sql.ordering import sizes_among

Function = Literal[
    "count", "sum", "avg", "min", "max", "first", "last", "stddev", "variance", "median", "collect_list", "collect_set"
]
FUNCTIONS = {name: name for name in get_args(Function)} | {
    "mean": "avg",
    "count_if": "count",
    "first_value": "first",
    "any_value": "first",
    "last_value": "last",
    "array_agg": "collect_list",
    "stddev_samp": "stddev",
    "std": "stddev",
    "var_samp": "variance",
}
OF_NUMBERS = ("sum", "avg", "stddev", "variance", "median")

_OF_ALL_VALUES: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "count": lambda values: values.list.len().cast(pl.Int64),
    "sum": lambda values: pl.when(values.list.len() > 0).then(values.list.eval(pl.element().sum()).list.first()),
    "avg": lambda values: values.cast(pl.List(pl.Float64)).list.mean(),
    "stddev": lambda values: values.cast(pl.List(pl.Float64)).list.std(),
    "variance": lambda values: values.cast(pl.List(pl.Float64)).list.var(),
    "median": lambda values: values.cast(pl.List(pl.Float64)).list.median(),
}


class Aggregate(Options):
    name: SourceName
    function: Function
    column: SourceName | None = None
    """None counts the rows."""
    distinct: bool = False
    skips_nulls: bool = False
    """For first and last. The others always do."""

    def storage(self, of: Storage) -> Storage:
        if self.function in ("min", "max", "first", "last"):
            return of
        if self.function == "sum":
            return of if of is Storage.FLOAT else Storage.DECIMAL
        return (
            Storage.INTEGER
            if self.function == "count"
            else Storage.FLOAT
            if self.function in OF_NUMBERS
            else Storage.JSON
        )


@dataclass(frozen=True)
class Accumulator:
    aggregate: Aggregate
    state: str
    """The name of its column, which first holds the values and later their merged states."""

    @property
    def _keeps_values(self) -> bool:
        function = self.aggregate.function
        is_distinct = self.aggregate.distinct and function in _OF_ALL_VALUES
        return is_distinct or function in ("stddev", "variance", "median", "collect_list", "collect_set")

    def merged(self, rows: pl.DataFrame, *, is_first: bool) -> tuple[list[pl.Series], list[pl.Expr]]:
        """Columns to add to the rows, and the expressions that give a group's state."""
        function, state, count = self.aggregate.function, pl.col(self.state), pl.col(f"{self.state} count")
        if self._keeps_values:
            values = (state if is_first else state.explode()).drop_nulls()
            is_set = self.aggregate.distinct or function == "collect_set"
            return [], [values.unique(maintain_order=True) if is_set else values]
        if function in ("count", "sum", "avg"):
            counted = state.count().cast(pl.Int64).alias(f"{self.state} count") if is_first else count.sum()
            if function == "count":
                return [], [counted]
            return [], [counted, (state.cast(pl.Int128) if rows[self.state].dtype.is_integer() else state).sum()]
        if function in ("first", "last"):
            return [], [getattr(state.drop_nulls() if self.aggregate.skips_nulls else state, function)()]
        if rows[self.state].dtype != pl.String:
            return [], [getattr(state, function)()]
        number, name = pl.col(f"{self.state} number"), f"{self.state} number"
        by_size, words = getattr(state, f"{function}_by")(number), getattr(state.filter(number.is_null()), function)()
        best = pl.coalesce(by_size, words) if function == "min" else pl.coalesce(words, by_size)
        return [sizes_among(rows[self.state]).alias(name)], [best.alias(self.state)]

    def result(self, states: pl.DataFrame) -> pl.Series:
        function, state, count = self.aggregate.function, pl.col(self.state), pl.col(f"{self.state} count")
        if function.startswith("collect"):
            found = as_json(state)
        elif self._keeps_values:
            found = _OF_ALL_VALUES[function](state)
        elif function == "avg":
            return quotient(states[self.state], states[f"{self.state} count"].replace(0, None))
        elif function == "sum":
            found = pl.when(count > 0).then(state)
        else:
            found = count if function == "count" else state
        values = states.select(found).to_series()
        return values.cast(pl.Decimal(38, 0)) if function == "sum" and values.dtype.is_integer() else values
