"""Canonical text for cells that have a type of their own."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec
import polars as pl

from config.core.frames import nulls
from config.core.sources import native_mask
from connectors.formats.limits import MAX_ROW_BYTES
from connectors.formats.refusals import row_too_long

_EXCEL_DIGITS = 15
_LARGEST_EXPONENT = 400


class Digits(str):
    """A whole number with digits that a float would lose: leading zeros, or more than fifteen."""


def number_text(number: Decimal) -> str:
    """Every digit, without an exponent or a fraction of only zeros."""
    if not number.is_finite() or abs(number.adjusted()) > _LARGEST_EXPONENT:
        return str(number)
    whole, _, fraction = f"{number:f}".partition(".")
    return f"{whole}.{fraction}" if fraction.strip("0") else whole


def duration_text(duration: timedelta) -> str:
    """As `[hh]:mm:ss` shows it: hours go past 24."""
    hours, rest = divmod(abs(duration), timedelta(hours=1))
    return f"{'-' if duration < timedelta() else ''}{hours:02}{(datetime.min + rest).time().isoformat()[2:]}"


def floats_as_text(values: pl.Series, spell: Callable[[str], str] = str, plain_length: int = 40) -> pl.Series:
    """`spell` may shorten the few numbers whose text is longer than `plain_length`."""
    text = values.cast(pl.String).str.strip_suffix(".0")
    odd = text.filter(text.str.contains("e", literal=True) | (text.str.len_bytes() > plain_length)).unique()
    return text.replace({"-0": "0"} | {number: number_text(Decimal(spell(number))) for number in odd})


def datetimes_as_text(values: pl.Series) -> pl.Series:
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        return values.dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z")
    return values.dt.to_string("%Y-%m-%dT%H:%M:%S%.f")


def _as_excel_shows(number: str) -> str:
    # Digits past the fifteenth are noise in a fraction (0.1 + 0.2), but may be part of an id.
    value = float(number)
    return number if value.is_integer() else f"{value:.{_EXCEL_DIGITS}g}"


def _without(text: pl.Series, blank: str) -> pl.Series:
    return text.set(is_blank, None) if (is_blank := text == blank).any() else text


def _as_json(cells: Sequence[Any]) -> pl.Series:
    """One call writes them all, which is many times faster than spelling each."""
    lines = pl.Series([msgspec.json.Encoder().encode_lines(cells)[:-1].decode()])
    return _without(lines.str.split("\n")[0], "null")


def _json_numbers(cells: Sequence[Any]) -> pl.Series:
    """Whole numbers, and fractions as the `msgspec.Raw` text that they were written in."""
    text = _as_json(cells).str.replace(r"\.0+$", "")
    with_exponent = text.filter(text.str.contains("[eE]")).unique()
    return text.replace({number: _without_exponent(number) for number in with_exponent}) if len(with_exponent) else text


def _without_exponent(number: str) -> str:
    try:
        return number_text(Decimal(number))
    except InvalidOperation:
        return number


_SPELLINGS: dict[type, Callable[[Sequence[Any]], pl.Series]] = {
    str: lambda cells: _without(pl.Series(cells, dtype=pl.String), ""),
    float: lambda cells: floats_as_text(pl.Series(cells, dtype=pl.Float64), _as_excel_shows, _EXCEL_DIGITS + 1),
    int: _as_json,
    msgspec.Raw: _json_numbers,
    Digits: lambda cells: pl.Series(cells, dtype=pl.String),
    bool: lambda cells: pl.Series(cells, dtype=pl.Boolean).cast(pl.String),
    date: lambda cells: pl.Series(cells, dtype=pl.Date).cast(pl.String),
    datetime: lambda cells: datetimes_as_text(pl.Series(cells, dtype=pl.Datetime)).str.strip_suffix("T00:00:00"),
    time: lambda cells: pl.Series(cells, dtype=pl.Time).dt.to_string("%H:%M:%S%.f"),
    timedelta: lambda cells: pl.Series([None if cell is None else duration_text(cell) for cell in cells]),
    Decimal: lambda cells: pl.Series([None if cell is None else number_text(cell) for cell in cells]),
}


def text_column(name: str, cells: Sequence[object]) -> list[pl.Series]:
    """The cells as text, and their native mask if any is not text. A cell of another kind is an error cell."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {int, msgspec.Raw}:
        kinds = {msgspec.Raw}
    text = nulls(pl.String, 0 if len(kinds) == 1 else len(cells))
    native = None
    for kind in kinds:
        own = cells if len(kinds) == 1 else [cell if type(cell) is kind else None for cell in cells]
        spelt = _SPELLINGS.get(kind, _errors_as_text)(own)
        text = spelt if len(kinds) == 1 else spelt.zip_with(spelt.is_not_null(), text)
        if kind is not str and kind in _SPELLINGS:
            native = spelt.is_not_null() if native is None else native | spelt.is_not_null()
    check_cell_sizes(text)
    return [text.alias(name)] if native is None else [text.alias(name), native.alias(native_mask(name))]


def check_cell_sizes(text: pl.Series) -> None:
    if (text.str.len_bytes() > MAX_ROW_BYTES).any():
        raise row_too_long()


def _errors_as_text(cells: Sequence[Any]) -> pl.Series:
    return pl.Series([None if cell is None else cell.value for cell in cells], dtype=pl.String)
