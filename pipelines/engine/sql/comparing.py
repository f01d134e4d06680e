"""Conditions, with SQL's nulls. Text is read as what it meets, and two texts that are numbers are ordered as such."""

import operator as python
import re
from collections.abc import Callable
from functools import reduce

import polars as pl
from sqlglot import exp

from config.core.storage_types import Storage
from pipelines.engine.sql.casts import cast, whole_numbers
from pipelines.engine.sql.ordering import sizes_among, unordered
from pipelines.engine.sql.scope import Scope, computed, operator
from pipelines.engine.sql.signatures import fixed_text, special
from tdm.types.base import Converted

Operand = tuple[exp.Expr, pl.Series]
Test = Callable[[pl.Series, pl.Series], pl.Series]

_TESTS: dict[type[exp.Expr], Test] = {
    exp.EQ: python.eq,
    exp.NEQ: python.ne,
    exp.LT: python.lt,
    exp.LTE: python.le,
    exp.GT: python.gt,
    exp.GTE: python.ge,
}
_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9:.]+Z?)?")


def operand(scope: Scope, node: exp.Expr) -> Operand:
    return node, scope.evaluate(node)


def compared(scope: Scope, test: Test, left: Operand, right: Operand) -> pl.Series:
    both, is_equality = [left, right], test in (python.eq, python.ne)
    kinds = {left[1].dtype, right[1].dtype}
    if kinds == {pl.String, pl.Int64}:
        whole = [values if values.dtype == pl.Int64 else whole_numbers(values) for _, values in both]
        if whole[0] is not None and whole[1] is not None:
            return test(whole[0], whole[1])
    if kinds != {pl.String}:
        return computed(test, *scope.alike(both, text_gives_way=True))  # type: ignore[arg-type]
    as_text = test(left[1], right[1])
    if any(node.is_string and _MOMENT.fullmatch(node.name) for node, _ in both):
        if is_equality:
            return test(*(cast(values, Storage.TIMESTAMP).values for _, values in both)).fill_null(as_text)
        return test(*(scope.read(node, Storage.TIMESTAMP, values) for node, values in both))
    if is_equality:
        return as_text
    for node, values in both:
        scope.checked(node, Converted(values, unordered(values)))
    return computed(test, sizes_among(left[1]), sizes_among(right[1])).fill_null(as_text)  # type: ignore[arg-type]


def truth(scope: Scope, node: exp.Expr) -> pl.Series:
    return scope.read(node, Storage.BOOLEAN)


def _negated(node: exp.Expr, result: pl.Series) -> pl.Series:
    return ~result if node.args.get("negate") else result


@operator(*_TESTS)
def _comparison(scope: Scope, node: exp.Binary) -> pl.Series:
    return compared(scope, _TESTS[type(node)], operand(scope, node.left), operand(scope, node.right))


@operator(exp.NullSafeEQ, exp.NullSafeNEQ, exp.Is)
def _sameness(scope: Scope, node: exp.Binary) -> pl.Series:
    left, right = operand(scope, node.left), operand(scope, node.right)
    same = left[1].is_null() & right[1].is_null()
    if right[1].dtype != pl.Null:
        same |= compared(scope, python.eq, left, right).fill_null(False)
    return ~same if isinstance(node, exp.NullSafeNEQ) else _negated(node, same)


@operator(exp.Between)
def _between(scope: Scope, node: exp.Between) -> pl.Series:
    value, low, high = (operand(scope, node.args[part]) for part in ("this", "low", "high"))
    return compared(scope, python.ge, value, low) & compared(scope, python.le, value, high)


@operator(exp.In)
def _among(scope: Scope, node: exp.In) -> pl.Series:
    if not node.expressions:
        raise ValueError("IN needs a list of values here. For the rows of another step, use a semi join.")
    value = operand(scope, node.this)
    return reduce(python.or_, (compared(scope, python.eq, value, operand(scope, each)) for each in node.expressions))


@operator(exp.Like, exp.ILike, exp.Escape)
def _like(scope: Scope, node: exp.Binary) -> pl.Series:
    escape = "\\"
    if isinstance(node, exp.Escape):
        node, escape = node.this, fixed_text(scope, node.right)
    parts = re.findall(f"(?s){re.escape(escape)}.|.", fixed_text(scope, node.right))
    body = "".join({"%": ".*", "_": "."}.get(part) or pl.escape_regex(part[-1]) for part in parts)
    flags = "si" if isinstance(node, exp.ILike) else "s"
    return _negated(node, scope.read(node.left, Storage.TEXT).str.contains(f"(?{flags})^{body}$"))


@operator(exp.And)
def _and(scope: Scope, node: exp.And) -> pl.Series:
    left = truth(scope, node.left)
    return left & truth(scope.where(left.fill_null(True)), node.right)


@operator(exp.Or)
def _or(scope: Scope, node: exp.Or) -> pl.Series:
    left = truth(scope, node.left)
    return left | truth(scope.where(~left.fill_null(False)), node.right)


def _first_that_applies(scope: Scope, branches: list[tuple[pl.Series, Operand]]) -> pl.Series:
    *values, result = scope.alike([each for _, each in branches], text_gives_way=False)
    for (rows, _), value in reversed(list(zip(branches, values, strict=False))):
        result = computed(lambda rows, value, rest: pl.when(rows).then(value).otherwise(rest), rows, value, result)
    return result


@operator(exp.Case, exp.If)
def _case(scope: Scope, node: exp.Expr) -> pl.Series:
    subject = operand(scope, node.this) if isinstance(node, exp.Case) and node.this else None
    branches, rest = [], scope
    for branch in node.args.get("ifs") or [node]:
        if not branch.this or not branch.args.get("true"):
            raise ValueError("Write it like this: CASE WHEN condition THEN result ELSE other END.")
        holds = compared(rest, python.eq, subject, operand(rest, branch.this)) if subject else truth(rest, branch.this)
        branches.append((holds, operand(rest.where(holds), branch.args["true"])))
        rest = rest.where(~holds.fill_null(False))
    otherwise = operand(rest, node.args.get("default") or node.args.get("false") or exp.Null())
    return _first_that_applies(scope, [*branches, (pl.Series([True]), otherwise)])


@special("if iff")
def _if(scope: Scope, condition: exp.Expr, then: exp.Expr, otherwise: exp.Expr) -> pl.Series:
    return _case(scope, exp.If(this=condition.copy(), true=then.copy(), false=otherwise.copy()))


@special("coalesce nvl ifnull")
def _coalesce(scope: Scope, value: exp.Expr, *others: exp.Expr) -> pl.Series:
    branches, rest = [], scope
    for node in (value, *others):
        found = operand(rest, node)
        branches.append((found[1].is_not_null(), found))
        rest = rest.where(found[1].is_null())
    return _first_that_applies(scope, branches)


@special("nullif")
def _null_if(scope: Scope, value: exp.Expr, other: exp.Expr) -> pl.Series:
    kept = operand(scope, value)
    differs = ~compared(scope, python.eq, kept, operand(scope, other)).fill_null(False)
    return _first_that_applies(scope, [(differs, kept), (~differs, operand(scope, exp.Null()))])


def _extreme(test: Test) -> Callable[..., pl.Series]:
    def evaluate(scope: Scope, value: exp.Expr, *others: exp.Expr) -> pl.Series:
        nodes = [value, *others]
        best, *rest = scope.alike([operand(scope, node) for node in nodes], text_gives_way=True)
        for node, rival in zip(others, rest, strict=True):
            wins = compared(scope, test, (node, rival), (value, best)) | best.is_null()
            best = _first_that_applies(scope, [(wins, (node, rival)), (~wins, (value, best))])
        return best

    return evaluate


@special("assert_true")
def _assert(scope: Scope, condition: exp.Expr, message: exp.Expr | None = None) -> pl.Series:
    broken = ~truth(scope, condition).fill_null(False)
    scope.fail(condition, broken, fixed_text(scope, message) if message else "This breaks a rule of the pipeline.")
    return pl.Series([None])


operator(exp.Not)(lambda scope, node: ~truth(scope, node.this))
special("greatest")(_extreme(python.gt))
special("least")(_extreme(python.lt))
special("isnull")(lambda scope, value: scope.evaluate(value).is_null())
special("isnotnull")(lambda scope, value: scope.evaluate(value).is_not_null())
special("nvl2")(lambda scope, value, then, otherwise: _if(scope, value.is_(exp.Null()), otherwise, then))
