"""What the parts of a formula evaluate to: a column of one of four kinds, whose first series is null where empty."""

from typing import NamedTuple, TypeVar

import polars as pl

from config.core.frames import constant
from pipelines.engine.formulas.fractions import Number


class Text(NamedTuple):
    text: pl.Series
    native: pl.Series
    """True where it is the canonical spelling of a number, date or boolean."""


class Truth(NamedTuple):
    values: pl.Series


class Day(NamedTuple):
    values: pl.Series


Value = Text | Number | Truth | Day
ValueT = TypeVar("ValueT", bound=Value)


def plain(text: pl.Series) -> Text:
    return Text(text, constant(False, len(text)))


def is_empty(value: Value) -> pl.Series:
    return value.text.fill_null("") == "" if isinstance(value, Text) else value[0].is_null()


def either(takes_first: pl.Series, first: ValueT, second: ValueT) -> ValueT:
    parts = (ours.zip_with(takes_first, theirs) for ours, theirs in zip(first, second, strict=True))
    return type(first)(*parts)
