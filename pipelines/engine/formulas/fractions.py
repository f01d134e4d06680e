"""Exact arithmetic on whole columns. Polars' decimals round their products and quotients, so these are fractions."""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import polars as pl

from config.core.frames import only

_MOST_DIGITS = 37  # Two such numbers add up within 128 bits.

Fail = Callable[[pl.Series, str], None]


class Number(NamedTuple):
    """In lowest terms. Both parts are Int128, and the denominator is positive."""

    numerator: pl.Series
    denominator: pl.Series


def _whole(number: int) -> pl.Series:
    return pl.Series([number], dtype=pl.Int128)


def constant(number: Fraction, count: int) -> Number:
    if max(abs(number.numerator), number.denominator) >= 10**_MOST_DIGITS:
        raise ValueError(f"A number in a formula can have at most {_MOST_DIGITS} digits.")
    return Number(*(_whole(part).new_from_index(0, count) for part in number.as_integer_ratio()))


def from_numeric(values: pl.Series) -> Number:
    """Of integers or decimals."""
    unit = _whole(10 ** getattr(values.dtype, "scale", 0)).new_from_index(0, len(values))
    return _reduced(values.to_physical().cast(pl.Int128), unit)


def _greatest_divisor(first: pl.Series, second: pl.Series) -> pl.Series:
    first, second = first.abs().fill_null(1), second.abs().fill_null(1)
    small = [part.cast(pl.Int64, strict=False) for part in (first, second)]
    if not any(part.has_nulls() for part in small):
        return pl.Series(np.gcd(*(part.to_numpy() for part in small))).cast(pl.Int128)
    while (unfinished := second != 0).any():
        first, second = second.zip_with(unfinished, first), (first % second).fill_null(0)
    return first


def _reduced(numerator: pl.Series, denominator: pl.Series) -> Number:
    divisor = _greatest_divisor(numerator, denominator)
    return Number(only(denominator.is_not_null(), numerator // divisor), (denominator // divisor).fill_null(1))


def _product(first: pl.Series, second: pl.Series, fail: Fail) -> pl.Series:
    too_long = (first.cast(pl.Float64) * second.cast(pl.Float64)).abs() >= float(10**_MOST_DIGITS)
    fail(too_long, f"The formula's result needs more than {_MOST_DIGITS} digits.")
    return only(~too_long, first) * second


def add(left: Number, right: Number, fail: Fail) -> Number:
    shared = _greatest_divisor(left.denominator, right.denominator)
    widen_left, widen_right = right.denominator // shared, left.denominator // shared
    total = _product(left.numerator, widen_left, fail) + _product(right.numerator, widen_right, fail)
    return _reduced(total, _product(left.denominator, widen_left, fail))


def negated(number: Number) -> Number:
    return Number(number.numerator * _whole(-1), number.denominator)


def subtract(left: Number, right: Number, fail: Fail) -> Number:
    return add(left, negated(right), fail)


def multiply(left: Number, right: Number, fail: Fail) -> Number:
    return _reduced(
        _product(left.numerator, right.numerator, fail), _product(left.denominator, right.denominator, fail)
    )


def divide(left: Number, right: Number, fail: Fail) -> Number:
    fail((right.numerator == 0) & left.numerator.is_not_null(), "The formula divides by zero.")
    divisor = only(right.numerator != 0, right.numerator)
    return multiply(left, Number(right.denominator * divisor.sign(), divisor.abs()), fail)


def remainder(left: Number, right: Number, fail: Fail) -> Number:
    """With the sign of `left`, as in SQL."""
    return subtract(left, multiply(truncated(divide(left, right, fail)), right, fail), fail)


def floor(number: Number) -> Number:
    return from_numeric(number.numerator // number.denominator)


def truncated(number: Number) -> Number:
    return from_numeric(number.numerator.abs() // number.denominator * number.numerator.sign())


def rounded(number: Number, places: int, fail: Fail) -> Number:
    """Halves go away from zero, as in a spreadsheet."""
    unit = constant(Fraction(10) ** -places, len(number.numerator))
    units, denominator = divide(number, unit, fail)
    goes_up = (units.abs() % denominator * _whole(2) >= denominator).cast(pl.Int128)
    return multiply(from_numeric((units.abs() // denominator + goes_up) * units.sign()), unit, fail)


def spelt(number: Number, fail: Fail) -> pl.Series:
    """As canonical text."""
    unit, size = _whole(10**_MOST_DIGITS), number.numerator.abs()
    endless = (unit % number.denominator != 0) & size.is_not_null()
    fail(endless, "The formula's result has endless decimals. Say how many to keep, as in ROUND(…, 2).")
    decimals = (size % number.denominator * (unit // number.denominator)).cast(pl.String).str.zfill(_MOST_DIGITS)
    digits = (size // number.denominator).cast(pl.String) + "." + decimals.str.strip_chars_end("0")
    text = only(~endless, digits.str.strip_suffix("."))
    return ("-" + text).zip_with(number.numerator < 0, text)
