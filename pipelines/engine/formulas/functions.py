"""The functions of a formula. Each takes the nodes of its arguments, so that it decides how they are read."""

import inspect
from collections.abc import Callable

import polars as pl
from sqlglot import exp

from pipelines.engine import texts
from pipelines.engine.formulas import fractions
from pipelines.engine.formulas.fractions import Number
from pipelines.engine.formulas.operators import equal, operand
from pipelines.engine.formulas.scope import FUNCTIONS, Evaluator, Scope
from pipelines.engine.formulas.values import Day, Truth, Value, is_empty, plain
from tdm.checks import for_polars, usable_pattern
from tdm.types.base import column_types
from tdm.types.reading import stripped

Node = exp.Expr


def _function(*usages: str) -> Callable[[Evaluator], Evaluator]:
    def register(evaluator: Evaluator) -> Evaluator:
        signature = inspect.signature(evaluator)

        def call(scope: Scope, *arguments: Node) -> Value:
            try:
                signature.bind(scope, *arguments)
            except TypeError:
                raise ValueError(f"Write it like this: {usages[0]}.") from None
            return evaluator(scope, *arguments)

        FUNCTIONS.update({usage.partition("(")[0]: call for usage in usages})
        return evaluator

    return register


def _fixed_text(node: Node) -> str:
    if not node.is_string:
        raise ValueError(f"In place of {node.sql()[:60]}, the formula needs text in single quotes.")
    return node.name


def _fixed_count(node: Node, least: int, most: int = 1_000_000) -> int:
    if not node.is_int or not least <= (count := int(node.sql())) <= most:
        raise ValueError(f"In place of {node.sql()[:60]}, the formula needs a whole number from {least} to {most:,}.")
    return count


def _format(node: Node | None, column_type: str) -> str | None:
    if node is None:
        return None
    column_types[column_type].check_format(_fixed_text(node))
    return node.name


_function("UPPER(text)")(lambda scope, text: plain(scope.text(text).str.to_uppercase()))
_function("LOWER(text)")(lambda scope, text: plain(scope.text(text).str.to_lowercase()))
_function("INITCAP(text)")(lambda scope, text: plain(scope.text(text).str.to_titlecase()))
_function("TRIM(text)")(lambda scope, text: plain(stripped(scope.text(text))))
_function("LENGTH(text)")(lambda scope, text: fractions.from_numeric(scope.text(text).str.len_chars()))
_function("LEFT(text, 3)")(lambda scope, text, count: plain(scope.text(text).str.head(_fixed_count(count, 1))))
_function("RIGHT(text, 3)")(lambda scope, text, count: plain(scope.text(text).str.tail(_fixed_count(count, 1))))
_function("FLOOR(number)")(lambda scope, number: fractions.floor(scope.number(number)))
_function("YEAR(date)")(lambda scope, day: fractions.from_numeric(scope.day(day).dt.year()))
_function("MONTH(date)")(lambda scope, day: fractions.from_numeric(scope.day(day).dt.month()))
_function("DAY(date)")(lambda scope, day: fractions.from_numeric(scope.day(day).dt.day()))


@_function("SUBSTRING(text, 2, 3)", "SUBSTR")
def _substring(scope: Scope, text: Node, start: Node, count: Node | None = None) -> Value:
    return plain(scope.text(text).str.slice(_fixed_count(start, 1) - 1, _fixed_count(count, 1) if count else None))


@_function("CONCAT(text, text)")
def _concat(scope: Scope, first: Node, *others: Node) -> Value:
    return plain(texts.joined([scope.text(node) for node in (first, *others)], ""))


@_function("CONCAT_WS(', ', text, text)")
def _concat_with(scope: Scope, separator: Node, first: Node, *others: Node) -> Value:
    return plain(texts.joined([scope.text(node) for node in (first, *others)], _fixed_text(separator)))


@_function("REPLACE(text, 'old', 'new')")
def _replace(scope: Scope, text: Node, old: Node, new: Node) -> Value:
    if not _fixed_text(old):
        raise ValueError("REPLACE needs some text to look for.")
    return plain(texts.replaced(scope.text(text), old.name, _fixed_text(new), literal=True))


@_function("SPLIT_PART(text, '-', 2)")
def _split_part(scope: Scope, text: Node, separator: Node, part: Node) -> Value:
    if not _fixed_text(separator) or not (place := _fixed_count(part, -1000, 1000)):
        raise ValueError("SPLIT_PART needs a separator, and a part such as 1 (the first) or -1 (the last).")
    return plain(texts.part(scope.text(text), separator.name, place))


@_function("REGEXP_LIKE(text, '^[A-Z]+$')")
def _matches(scope: Scope, text: Node, pattern: Node) -> Value:
    return Truth(scope.text(text).str.contains(for_polars(usable_pattern(_fixed_text(pattern)))))


@_function("ROUND(number, 2)")
def _round(scope: Scope, number: Node, places: Node | None = None) -> Value:
    kept = _fixed_count(places, -18, 18) if places else 0
    return fractions.rounded(scope.number(number), kept, scope.failing(number))


@_function("CEIL(number)", "CEILING")
def _ceiling(scope: Scope, number: Node) -> Value:
    return fractions.negated(fractions.floor(fractions.negated(scope.number(number))))


@_function("ABS(number)")
def _absolute(scope: Scope, number: Node) -> Value:
    numerator, denominator = scope.number(number)
    return Number(numerator.abs(), denominator)


@_function("NUMBER(text, '1.234,56')")
def _number(scope: Scope, text: Node, format: Node | None = None) -> Value:
    return scope.number(text, _format(format, "decimal"))


@_function("DATE(text, '%d/%m/%Y')")
def _date(scope: Scope, text: Node, format: Node | None = None) -> Value:
    return Day(scope.day(text, _format(format, "date")))


@_function("COALESCE(value, other)", "IFNULL")
def _coalesce(scope: Scope, first: Node, *others: Node) -> Value:
    branches: list[tuple[pl.Series, Node, Value]] = []
    rest = scope
    for node in (first, *others):
        empty = is_empty(value := rest.evaluate(node))
        branches.append((rest.rows & ~empty, node, value))
        rest = rest.where(empty)
    return scope.first_that_applies(branches)


@_function("NULLIF(value, 'n/a')")
def _empty_if(scope: Scope, value: Node, other: Node) -> Value:
    kept = operand(scope, value)
    return scope.first_that_applies([(~equal(scope, kept, operand(scope, other)), *kept)])
