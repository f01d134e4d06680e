"""Evaluating a tree on one batch. A value is a series, which has one row where it is the same for all."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace

import polars as pl
from sqlglot import exp

from config.core.frames import only
from config.core.registry import unknown_name
from config.core.storage_types import Storage, storage_of
from pipelines.engine.sql.casts import cast, common_storage, spelt_out
from pipelines.engine.sql.syntax import written
from tdm.types.base import Converted, Problem

Evaluator = Callable[..., pl.Series]
OPERATORS: dict[type[exp.Expr], Evaluator] = {}
"""Each takes the scope and its node."""
FUNCTIONS: dict[str, Evaluator] = {}
"""Each takes the scope and the nodes of its arguments."""


@dataclass(frozen=True)
class Scope:
    height: int
    column: Callable[[exp.Column], pl.Series]
    now: pl.Series
    json_columns: Container[exp.Expr]
    """Those in which a cell may hold a list."""
    rows: pl.Series | None = None
    """Those whose result depends on the part at hand, if not all. A branch that is not taken cannot fail."""
    failures: list[tuple[Problem, exp.Expr]] = field(default_factory=list)

    def where(self, rows: pl.Series) -> "Scope":
        rows = rows.fill_null(False)
        return replace(self, rows=rows if self.rows is None else self.rows & rows)

    def trying(self, evaluate: Callable[["Scope"], pl.Series]) -> pl.Series:
        """Null in the rows that fail."""
        values = evaluate(trial := replace(self.where(pl.Series([True])), failures=[]))
        for problem, _ in trial.failures:
            values = only(~problem.rows, self.whole(values))
        return values

    def fail(self, node: exp.Expr, rows: pl.Series, message: str) -> None:
        rows = rows if self.rows is None else rows & self.rows
        if rows.any():
            if not node.find(exp.Column) and self.rows is None:
                raise ValueError(f"{written(node)[:60]} fails in every row. {message}")
            self.failures.append((Problem(self.whole(rows.fill_null(False)), message), node))

    def checked(self, node: exp.Expr, converted: Converted) -> pl.Series:
        for problem in converted.problems:
            self.fail(node, problem.rows, problem.message)
        return converted.values

    def whole(self, values: pl.Series) -> pl.Series:
        return values if len(values) == self.height else values.new_from_index(0, self.height)

    def evaluate(self, node: exp.Expr) -> pl.Series:
        if type(node) not in OPERATORS:
            raise ValueError(f"{written(node)[:60]} cannot be used here.")
        return OPERATORS[type(node)](self, node)

    def call(self, name: str, *arguments: exp.Expr | None) -> pl.Series:
        if name not in FUNCTIONS:
            raise ValueError(unknown_name("function", name, sorted(FUNCTIONS)))
        return FUNCTIONS[name](self, *filter(None, arguments))

    def read(self, node: exp.Expr, storage: Storage, values: pl.Series | None = None) -> pl.Series:
        """`values` is what the node evaluated to, where that is at hand."""
        values = self.evaluate(node) if values is None else values
        if storage is Storage.TEXT:
            return spelt_out(values, isinstance(node.unnest(), exp.Cast | exp.Literal))
        return self.checked(node, cast(values, storage))

    def number(self, node: exp.Expr, values: pl.Series | None = None) -> pl.Series:
        values = self.evaluate(node) if values is None else values
        return values if values.dtype.is_numeric() else self.read(node, Storage.DECIMAL, values)

    def alike(self, operands: list[tuple[exp.Expr, pl.Series]], *, text_gives_way: bool) -> list[pl.Series]:
        typed = [(node.is_string and each.dtype == pl.String, each) for node, each in operands if each.dtype != pl.Null]
        # Text in quotes takes the others' type where it can, as in coalesce(day, '1900-01-01').
        storage = common_storage((storage_of(each.dtype) for quoted, each in typed if not quoted), text_gives_way=False)
        if text_gives_way or any(quoted and cast(each, storage).values.has_nulls() for quoted, each in typed):
            storage = common_storage((storage_of(each.dtype) for _, each in typed), text_gives_way=text_gives_way)
        return [self.read(node, storage, values) for node, values in operands]


def computed(function: Callable[..., pl.Expr], *arguments: object) -> pl.Series:
    """Applies a function of expressions to series."""
    return pl.select(function(*map(_expression, arguments))).to_series()


def _expression(argument: object) -> object:
    if not isinstance(argument, pl.Series):
        return argument
    return pl.lit(argument).first() if len(argument) == 1 else pl.lit(argument)


def operator(*nodes: type[exp.Expr]) -> Callable[[Evaluator], Evaluator]:
    def register(evaluator: Evaluator) -> Evaluator:
        OPERATORS.update(dict.fromkeys(nodes, evaluator))
        return evaluator

    return register
