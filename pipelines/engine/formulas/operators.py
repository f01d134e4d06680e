"""SQL's operators, with two departures that keep rows from vanishing: empty equals empty and nothing else, and
text is put in order as the number or date that it spells."""

import operator
import re
from collections.abc import Callable
from functools import reduce

import polars as pl
from sqlglot import exp

from config.core.frames import constant, only
from pipelines.engine.formulas import fractions
from pipelines.engine.formulas.fractions import Number
from pipelines.engine.formulas.scope import OPERATORS, Evaluator, Scope
from pipelines.engine.formulas.syntax import is_own_value
from pipelines.engine.formulas.values import Day, Text, Truth, Value, is_empty, plain

Operand = tuple[exp.Expr, Value]
"""Evaluated once, however often it is compared."""

_ARITHMETIC = {
    exp.Add: fractions.add,
    exp.Sub: fractions.subtract,
    exp.Mul: fractions.multiply,
    exp.Div: fractions.divide,
    exp.Mod: fractions.remainder,
}
_ORDERINGS = {exp.LT: operator.lt, exp.LTE: operator.le, exp.GT: operator.gt, exp.GTE: operator.ge}
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # The years 1 and 9999, in days from 1970.


def _operator(*nodes: type[exp.Expr]) -> Callable[[Evaluator], Evaluator]:
    def register(evaluator: Evaluator) -> Evaluator:
        OPERATORS.update(dict.fromkeys(nodes, evaluator))
        return evaluator

    return register


OPERATORS.update(
    {
        exp.Literal: Scope.literal,
        exp.Null: lambda scope, node: scope.nothing(),
        exp.Boolean: lambda scope, node: Truth(constant(node.this, len(scope.rows))),
        exp.Paren: lambda scope, node: scope.evaluate(node.this),
        exp.Neg: lambda scope, node: fractions.negated(scope.number(node.this)),
        exp.Not: lambda scope, node: Truth(~scope.truth(node.this)),
        exp.DPipe: lambda scope, node: scope.call("CONCAT", list(node.flatten(unnest=False))),
        exp.Anonymous: lambda scope, node: scope.call(node.name.upper(), node.expressions),
    }
)


@_operator(exp.Column)
def _column(scope: Scope, node: exp.Column) -> Value:
    if node.table:
        raise ValueError(f'Put the whole name in double quotes: "{".".join(part.name for part in node.parts)}".')
    cells = scope.cells[None if is_own_value(node) else node.name]
    return plain(cells.text) if cells.native is None else Text(cells.text, cells.native.fill_null(False))


@_operator(*_ARITHMETIC)
def _arithmetic(scope: Scope, node: exp.Binary) -> Value:
    left, right = scope.evaluate(node.left), scope.evaluate(node.right)
    if isinstance(left, Day) and isinstance(node, exp.Add | exp.Sub):
        return _day_arithmetic(scope, node, left, right)
    numbers = scope.as_kind(Number, left, node.left), scope.as_kind(Number, right, node.right)
    return _ARITHMETIC[type(node)](*numbers, scope.failing(node.right if isinstance(node, exp.Div) else node))


def _day_arithmetic(scope: Scope, node: exp.Binary, left: Day, right: Value) -> Value:
    start = left.values.to_physical()
    if isinstance(right, Day) and isinstance(node, exp.Sub):
        return fractions.from_numeric(start - right.values.to_physical())
    days = scope.as_kind(Number, right, node.right)
    end = start.cast(pl.Int128) + (days if isinstance(node, exp.Add) else fractions.negated(days)).numerator
    usable = (days.denominator == 1) & (end >= _FIRST_DAY) & (end <= _LAST_DAY)
    scope.failing(node.right)(~usable, "This must be a whole number of days, which leads to a year up to 9999.")
    return Day(only(usable, end).cast(pl.Int32).cast(pl.Date))


def operand(scope: Scope, node: exp.Expr) -> Operand:
    return node, scope.evaluate(node)


def _alike(scope: Scope, operands: tuple[Operand, Operand], texts_as: type[Value]) -> list[Value]:
    kind = next((type(value) for _, value in operands if not isinstance(value, Text)), texts_as)
    return [scope.as_kind(kind, value, node) for node, value in operands]


def equal(scope: Scope, left: Operand, right: Operand) -> pl.Series:
    first, second = _alike(scope, (left, right), Text)
    same = first[0] == second[0]
    if isinstance(first, Number) and isinstance(second, Number):
        same &= first.denominator == second.denominator
    return same.fill_null(False) | (is_empty(first) & is_empty(second))


def _in_order(scope: Scope, holds: Callable[..., pl.Series], left: Operand, right: Operand) -> pl.Series:
    is_day = any(node.is_string and re.fullmatch(r"\d{4}-\d\d-\d\d", node.name) for node, _ in (left, right))
    first, second = _alike(scope, (left, right), Day if is_day else Number)
    if isinstance(first, Number) and isinstance(second, Number):
        return holds(fractions.subtract(first, second, scope.failing(left[0])).numerator, 0)
    return holds(first[0], second[0])


@_operator(*_ORDERINGS)
def _ordering(scope: Scope, node: exp.Binary) -> Value:
    return Truth(_in_order(scope, _ORDERINGS[type(node)], operand(scope, node.left), operand(scope, node.right)))


@_operator(exp.Between)
def _between(scope: Scope, node: exp.Between) -> Value:
    if node.args.get("symmetric"):
        raise ValueError("A formula cannot use SYMMETRIC. Put the lower limit first.")
    value, low, high = (operand(scope, node.args[part]) for part in ("this", "low", "high"))
    return Truth(_in_order(scope, operator.ge, value, low) & _in_order(scope, operator.le, value, high))


@_operator(exp.In)
def _among(scope: Scope, node: exp.In) -> Value:
    if not node.expressions:
        raise ValueError("IN needs a list, such as IN ('a', 'b').")
    value = operand(scope, node.this)
    return Truth(reduce(operator.or_, (equal(scope, value, operand(scope, option)) for option in node.expressions)))


@_operator(exp.EQ, exp.NEQ, exp.Is)
def _equality(scope: Scope, node: exp.Binary) -> Value:
    same = equal(scope, operand(scope, node.left), operand(scope, node.right))
    return Truth(~same if isinstance(node, exp.NEQ) or node.args.get("negate") else same)


@_operator(exp.Like, exp.ILike)
def _like(scope: Scope, node: exp.Binary) -> Value:
    if not node.right.is_string:
        raise ValueError("LIKE needs a pattern in single quotes, such as 'A%'.")
    body = "".join({"%": ".*", "_": "."}.get(letter) or pl.escape_regex(letter) for letter in node.right.name)
    flags = "si" if isinstance(node, exp.ILike) else "s"
    return Truth(scope.text(node.left).str.contains(f"(?{flags})^{body}$") ^ bool(node.args.get("negate")))


@_operator(exp.And)
def _and(scope: Scope, node: exp.And) -> Value:
    left = scope.truth(node.left)
    return Truth(left & scope.where(left.fill_null(True)).truth(node.right))


@_operator(exp.Or)
def _or(scope: Scope, node: exp.Or) -> Value:
    left = scope.truth(node.left)
    return Truth(left | scope.where(~left.fill_null(False)).truth(node.right))


@_operator(exp.Case, exp.If)
def _case(scope: Scope, node: exp.Expr) -> Value:
    subject = operand(scope, node.this) if isinstance(node, exp.Case) and node.this else None
    branches, rest = [], scope
    for branch in node.args.get("ifs") or [node]:
        if not branch.this or not branch.args.get("true"):
            raise ValueError("Write it like this: CASE WHEN condition THEN result ELSE other END.")
        taken = rest.where(equal(rest, subject, operand(rest, branch.this)) if subject else rest.truth(branch.this))
        branches.append((taken.rows, branch.args["true"], taken.evaluate(branch.args["true"])))
        rest = rest.where(~taken.rows)
    otherwise = node.args.get("default") or node.args.get("false") or exp.Null()
    return scope.first_that_applies([*branches, (rest.rows, otherwise, rest.evaluate(otherwise))])


@_operator(exp.Cast)
def _cast(scope: Scope, node: exp.Cast) -> Value:
    raise ValueError("A formula needs no CAST. Use NUMBER(…), DATE(…) or ROUND(…).")
