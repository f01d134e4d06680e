"""Numbers. Text is read as an exact decimal, and a result that does not fit is a bad cell."""

import operator as python
from collections.abc import Callable
from decimal import Decimal

import numpy as np
import polars as pl
from sqlglot import exp

from config.core.frames import only
from config.core.storage_types import Storage
from pipelines.engine.sql.casts import cast
from pipelines.engine.sql.moments import shifted
from pipelines.engine.sql.scope import Scope, computed, operator
from pipelines.engine.sql.signatures import FLOAT, fixed_count, function, special

MOST_DIGITS = 38
_TOO_LARGE = "The result is too large, or has too many digits."
_EXACT = {exp.Add: python.add, exp.Sub: python.sub, exp.Mul: python.mul}


def scale_of(values: pl.Series) -> int:
    return getattr(values.dtype, "scale", 0)


def number_literal(text: str) -> pl.Series:
    if "e" in text.lower():
        return pl.Series([float(text)])
    if len(text) > MOST_DIGITS - 1:
        raise ValueError(f"A number can have at most {MOST_DIGITS - 1} digits.")
    if "." not in text and int(text) < 2**63:
        return pl.Series([int(text)])
    return pl.Series([Decimal(text)], dtype=pl.Decimal(MOST_DIGITS, len(text.partition(".")[2])))


def _fitting(scope: Scope, node: exp.Expr, values: pl.Series, size: pl.Series, limit: float) -> pl.Series:
    too_large = size.abs() >= limit
    scope.fail(node, too_large, _TOO_LARGE)
    return only(~too_large, scope.whole(values)) if too_large.any() and scope.height else values


def _finite(scope: Scope, node: exp.Expr, values: pl.Series) -> pl.Series:
    return _fitting(scope, node, values, values, float("inf"))


def exactly(
    scope: Scope, node: exp.Expr, apply: Callable[..., pl.Series], left: pl.Series, right: pl.Series
) -> pl.Series:
    rough = apply(left.cast(pl.Float64), right.cast(pl.Float64))
    if left.dtype.is_float() or right.dtype.is_float():
        return _finite(scope, node, rough)
    if left.dtype.is_integer() and right.dtype.is_integer():
        return _fitting(scope, node, apply(left, right), rough, 2.0**63)
    # Polars would round a product to the larger of the two scales.
    scale = scale_of(left) + scale_of(right) if apply is python.mul else max(scale_of(left), scale_of(right))
    size = computed(pl.max_horizontal, *(each.cast(pl.Float64).abs() for each in (left, right, rough)))
    left, right = (_fitting(scope, node, each, size, 10.0 ** (MOST_DIGITS - 1 - scale)) for each in (left, right))
    dtype = pl.Decimal(MOST_DIGITS, min(scale, MOST_DIGITS - 1))
    return apply(left.cast(dtype), right.cast(dtype))


@operator(*_EXACT)
def _exact(scope: Scope, node: exp.Binary) -> pl.Series:
    is_sum = not isinstance(node, exp.Mul)
    if is_sum and isinstance(node.right, exp.Interval):
        return shifted(scope, node.left, node.right, -1 if isinstance(node, exp.Sub) else 1)
    left, right = scope.evaluate(node.left), scope.evaluate(node.right)
    if is_sum and pl.Date in (left.dtype, right.dtype):
        if any(isinstance(each.dtype, pl.Datetime) for each in (left, right)):
            raise ValueError("For the distance between times, use datediff or unix_timestamp.")
        if isinstance(node, exp.Sub) and not right.dtype.is_numeric():
            return scope.call("datediff", node.left, node.right)
        day, days = (node.left, node.right) if left.dtype == pl.Date else (node.right, node.left)
        return scope.call("date_sub" if isinstance(node, exp.Sub) else "date_add", day, days)
    return exactly(scope, node, _EXACT[type(node)], scope.number(node.left, left), scope.number(node.right, right))


@operator(exp.Neg)
def _negative(scope: Scope, node: exp.Neg) -> pl.Series:
    return exactly(scope, node, python.sub, pl.Series([0]), scope.number(node.this))


def _divided(scope: Scope, apply: Callable[..., pl.Series], number: exp.Expr, divisor: exp.Expr) -> pl.Series:
    left, right = scope.number(number), scope.number(divisor)
    message = "This is zero, and nothing can be divided by it. try_divide gives null instead."
    scope.fail(divisor, (right == 0) & (left.is_not_null() | (not divisor.find(exp.Column))), message)
    right = only(right != 0, right)
    if apply is quotient:
        return _finite(scope, number, quotient(left, right))
    return exactly(scope, number, apply, left, right)


@np.errstate(over="ignore")
def quotient(left: pl.Series, right: pl.Series) -> pl.Series:
    """Decimals are made whole first, which floats hold exactly. Otherwise 0.3 / 0.1 would be less than 3."""
    if left.dtype.is_float() or right.dtype.is_float():
        left, right = left.cast(pl.Float64), right.cast(pl.Float64)
    scale = max(scale_of(left), scale_of(right))
    above, below = (each.to_physical().cast(pl.Float64) * 10.0 ** (scale - scale_of(each)) for each in (left, right))
    # Polars would multiply by the reciprocal of a single divisor, so that 49 / 49 is less than 1.
    return pl.Series(np.divide(above.to_numpy(), below.to_numpy()), nan_to_null=True)


def _remainder(left: pl.Series, right: pl.Series) -> pl.Series:
    """With the sign of the left number, where Polars gives that of the right one."""
    if left.dtype.is_float():  # Polars rounds on the way.
        return pl.Series(np.fmod(left.to_numpy(), right.to_numpy()), nan_to_null=True)
    rest = computed(python.mod, left, right)
    return computed(
        lambda rest, a, b: pl.when((rest != 0) & ((a < 0) != (b < 0))).then(rest - b).otherwise(rest), rest, left, right
    )


def _positive_remainder(left: pl.Series, right: pl.Series) -> pl.Series:
    rest = _remainder(left, right)
    return computed(lambda rest, by: pl.when((rest < 0) & (by > 0)).then(rest + by).otherwise(rest), rest, right)


@special("mod")
def _mod(scope: Scope, number: exp.Expr, divisor: exp.Expr) -> pl.Series:
    return _divided(scope, _remainder, number, divisor)


@operator(exp.IntDiv)
def _whole_quotient(scope: Scope, node: exp.IntDiv) -> pl.Series:
    def divide(left: pl.Series, right: pl.Series) -> pl.Series:
        return (left - _remainder(left, right)) // right

    return scope.checked(node, cast(_divided(scope, divide, node.left, node.right), Storage.INTEGER))


operator(exp.Div)(lambda scope, node: _divided(scope, quotient, node.left, node.right))
special("pmod")(lambda scope, number, divisor: _divided(scope, _positive_remainder, number, divisor))
operator(exp.Mod)(lambda scope, node: _mod(scope, node.left, node.right))
special("try_divide")(
    lambda scope, number, divisor: quotient(scope.number(number), only((by := scope.number(divisor)) != 0, by))
)


def rounded(values: pl.Series, places: int, mode: str = "half_away_from_zero") -> pl.Series:
    if values.dtype.is_float():
        # By its shortest spelling, as Spark does: 1.005 is a little less than that, and still becomes 1.01.
        exact = values.cast(pl.String).cast(pl.Decimal(MOST_DIGITS, 20), strict=False)
        return rounded(exact, places, mode).cast(pl.String).cast(pl.Float64).fill_null(values)
    if places >= scale_of(values):
        return values
    unit = 10 ** -min(places, 0)
    shifted = values.cast(pl.Decimal(MOST_DIGITS, scale_of(values) - min(places, 0))) / unit
    result: pl.Series = shifted.round(max(places, 0), mode) * unit
    return result.cast(pl.Int64 if values.dtype.is_integer() else pl.Decimal(MOST_DIGITS, max(places, 0)))


def _rounding(mode: str) -> Callable[..., pl.Series]:
    def evaluate(scope: Scope, number: exp.Expr, places: exp.Expr | None = None) -> pl.Series:
        if abs(kept := fixed_count(scope, places) if places else 0) > 18:
            raise ValueError("A number can be rounded to at most 18 places.")
        return rounded(scope.number(number), kept, mode)

    return evaluate


def _real(names: str, apply: np.ufunc) -> None:
    """What has no real result, such as the root of a negative number, is null."""

    @special(names)
    @np.errstate(all="ignore")
    def evaluate(scope: Scope, number: exp.Expr) -> pl.Series:
        values = pl.Series(apply(scope.read(number, FLOAT).to_numpy()))
        return only(values.is_finite(), values)


@special("abs")
def _size(scope: Scope, number: exp.Expr) -> pl.Series:
    sizes = scope.number(number).abs()
    scope.fail(number, sizes < 0, _TOO_LARGE)  # That of -2^63 wraps around.
    return sizes


special("round")(_rounding("half_away_from_zero"))
special("bround")(_rounding("half_to_even"))
special("floor")(lambda scope, number: scope.read(number, Storage.INTEGER, scope.number(number).floor()))
special("ceil ceiling")(lambda scope, number: scope.read(number, Storage.INTEGER, scope.number(number).ceil()))
function("sign signum", FLOAT)(lambda number: number.sign())
special("pow power")(
    lambda scope, base, exponent: exactly(
        scope, base, lambda a, b: computed(python.pow, a, b), scope.read(base, FLOAT), scope.read(exponent, FLOAT)
    )
)
special("exp")(lambda scope, number: _finite(scope, number, scope.read(number, FLOAT).exp()))
_real("sqrt", np.sqrt)
_real("ln log", np.log)
_real("log10", np.log10)  # That of Polars gives less than 3 for 1000.
