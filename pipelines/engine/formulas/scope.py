"""Evaluating a formula's tree on one batch. Operators and functions register themselves here."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import polars as pl
from sqlglot import exp

from config.core.frames import constant, nulls, only
from config.core.registry import unknown_name
from pipelines.engine.formulas import fractions
from pipelines.engine.formulas.fractions import Number
from pipelines.engine.formulas.syntax import columns_in
from pipelines.engine.formulas.values import Day, Text, Truth, Value, either, plain
from tdm.types.base import Cells, Converted, Problem

Evaluator = Callable[..., Value]
OPERATORS: dict[type[exp.Expr], Evaluator] = {}
"""Each takes the scope and its node."""
FUNCTIONS: dict[str, Evaluator] = {}
"""Each takes the scope and the nodes of its arguments."""

Read = Callable[[exp.Expr, str, str | None, Cells], Converted]
"""Converts the text of a part of the formula to a column type, in a format if one is given."""

_KIND_NAMES = {Number: "a number", Truth: "true or false", Day: "a date"}
_LITERAL_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")


@dataclass(frozen=True)
class Failure:
    problem: Problem
    columns: list[str | None]
    """Those that the failing part reads. None stands for `value`."""


@dataclass(frozen=True)
class Scope:
    cells: Mapping[str | None, Cells]
    read: Read
    rows: pl.Series
    """Those whose result depends on the part at hand. A branch that is not taken cannot fail."""
    failures: list[Failure] = field(default_factory=list)

    def where(self, rows: pl.Series) -> "Scope":
        return replace(self, rows=self.rows & rows.fill_null(False))

    def failing(self, node: exp.Expr) -> fractions.Fail:
        def fail(rows: pl.Series, message: str) -> None:
            if (rows := rows.fill_null(False) & self.rows).any():
                self.failures.append(Failure(Problem(rows, message), columns_in(node)))

        return fail

    def evaluate(self, node: exp.Expr) -> Value:
        if type(node) not in OPERATORS:
            raise ValueError(f"A formula cannot use {node.sql()[:60]}.")
        return OPERATORS[type(node)](self, node)

    def call(self, name: str, arguments: list[exp.Expr]) -> Value:
        if name not in FUNCTIONS:
            raise ValueError(unknown_name("function", name, sorted(FUNCTIONS)))
        return FUNCTIONS[name](self, *arguments)

    def text(self, node: exp.Expr) -> pl.Series:
        """An empty cell counts as text of no length."""
        return self.as_kind(Text, self.evaluate(node), node).text.fill_null("")  # type: ignore[no-any-return]

    def number(self, node: exp.Expr, format: str | None = None) -> Number:
        return self.as_kind(Number, self.evaluate(node), node, format)  # type: ignore[no-any-return]

    def day(self, node: exp.Expr, format: str | None = None) -> pl.Series:
        return self.as_kind(Day, self.evaluate(node), node, format).values  # type: ignore[no-any-return]

    def truth(self, node: exp.Expr) -> pl.Series:
        return self.as_kind(Truth, self.evaluate(node), node).values  # type: ignore[no-any-return]

    def as_kind(self, kind: type[Value], value: Value, node: exp.Expr, format: str | None = None) -> Any:
        """`value` is what `node` evaluated to."""
        if type(value) is kind:
            return value
        if kind is Text:
            text = fractions.spelt(value, self.failing(node)) if isinstance(value, Number) else value[0].cast(pl.String)
            return Text(text, text.is_not_null())
        if not isinstance(value, Text):
            raise ValueError(f"{node.sql()[:60]} is {_KIND_NAMES[type(value)]}, where {_KIND_NAMES[kind]} is needed.")
        column_type = {Number: "decimal", Truth: "boolean", Day: "date"}[kind]
        converted = self.read(node, column_type, format, Cells(only(self.rows, value.text), value.native))
        for problem in converted.problems:
            self.failing(node)(problem.rows, problem.message)
        return fractions.from_numeric(converted.values) if kind is Number else kind(converted.values)  # type: ignore[call-arg]

    def first_that_applies(self, branches: list[tuple[pl.Series, exp.Expr, Value]]) -> Value:
        """Each branch has the rows that take it, its node and its value. Unlike kinds meet as text."""
        kinds = {type(value) for _, node, value in branches if not isinstance(node, exp.Null)}
        kind = kinds.pop() if len(kinds) == 1 else Text
        result: Value = self.as_kind(kind, self.nothing(), exp.Null())
        for rows, node, value in branches:
            result = either(rows, self.where(rows).as_kind(kind, value, node), result)
        return result

    def nothing(self) -> Text:
        return plain(nulls(pl.String, len(self.rows)))

    def literal(self, node: exp.Literal) -> Value:
        if node.is_string:
            return plain(constant(node.name, len(self.rows)))
        if not _LITERAL_NUMBER.fullmatch(node.name):
            raise ValueError(f"{node.name} is not a number that a formula can use.")
        return fractions.constant(Fraction(node.name), len(self.rows))
