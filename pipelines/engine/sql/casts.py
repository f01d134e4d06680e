"""From one storage to another, in Spark SQL's spellings. What does not convert exactly is a problem, never a null."""

from collections.abc import Callable, Iterable

import polars as pl

from config.core.frames import nulls, only
from config.core.storage_types import Storage, as_text, dtype_of, storage_of
from tdm.types.base import Cells, Converted, Problem, Spelling, column_types
from tdm.types.number_grammar import POINT

NUMBERS = (Storage.INTEGER, Storage.DECIMAL, Storage.FLOAT)
"""Each holds what those before it hold."""
MOMENTS = (Storage.DATE, Storage.TIMESTAMP)
NUMBER = r"^\s*[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?\s*$"

_CLOCK = r"([0-9]{1,2}:[0-9]{1,2})(?:(:[0-5]?[0-9])(?:(\.[0-9]{1,6})([0-9]{0,3}))?)?"
_ZONE = "(Z|UTC|[-+][0-9]{2}(?::?[0-9]{2})?)"
_MOMENT = rf"^\s*([0-9]{{4}}-[0-9]{{1,2}}-[0-9]{{1,2}})(?:[T ]{_CLOCK} ?{_ZONE}?)?\s*$"
_TRUTHS = dict.fromkeys(["t", "true", "y", "yes", "1"], True) | dict.fromkeys(["f", "false", "n", "no", "0"], False)
_FAILURES = {
    Storage.BOOLEAN: "This is neither true nor false.",
    Storage.DATE: "This is not a date such as 2031-12-31.",
    Storage.TIMESTAMP: "This is not a time such as 2031-12-31 23:59:00.",
}


def common_storage(storages: Iterable[Storage], *, text_gives_way: bool) -> Storage:
    """Where values are compared, text is read as what it meets. Where they share a column, all become text."""
    kinds = set(storages)
    if text_gives_way and Storage.TEXT in kinds and len(kinds) > 1:
        kinds.remove(Storage.TEXT)
        kinds |= {Storage.DECIMAL} if Storage.INTEGER in kinds else set()
    for family in (NUMBERS, MOMENTS):
        if kinds and kinds.issubset(family):
            return max(kinds, key=family.index)
    return kinds.pop() if len(kinds) == 1 else Storage.TEXT


def cast(values: pl.Series, target: Storage) -> Converted:
    source = storage_of(values.dtype)
    if values.dtype == pl.Null:
        return Converted(nulls(dtype_of(target), len(values)))
    if source is target:
        return Converted(values)
    if target is Storage.TEXT:
        return Converted(as_text(values))
    if source is Storage.INTEGER and target in NUMBERS:
        return Converted(values.cast(dtype_of(target)))
    if target is Storage.FLOAT and source is Storage.DECIMAL:
        return Converted(values.cast(pl.Float64))
    if source is Storage.BOOLEAN and target in NUMBERS:
        return Converted(values.cast(pl.Int64).cast(dtype_of(target)))
    if source in NUMBERS and target is Storage.BOOLEAN:
        return Converted(values != 0)
    if source in MOMENTS and target in MOMENTS:
        return Converted(values.cast(dtype_of(target)))
    return _from_text(as_text(values), target)


def spelt_out(values: pl.Series, has_fixed_scale: bool) -> pl.Series:
    """As Spark writes them. Only a scale that the SQL gives is the same in every batch, and so can show."""
    if isinstance(values.dtype, pl.Datetime):
        return values.dt.to_string("%Y-%m-%d %H:%M:%S%.6f").str.strip_chars_end("0").str.strip_suffix(".")
    return values.cast(pl.String) if has_fixed_scale else as_text(values)


def _from_text(text: pl.Series, target: Storage) -> Converted:
    if target in NUMBERS:
        return _number(text, target)
    if target not in _FAILURES:
        return _by_column_type(text, target)
    values = _READERS[target](text)
    return Converted(values, _unread(text, values, _FAILURES[target]))


def _unread(text: pl.Series, values: pl.Series, message: str) -> list[Problem]:
    if values.null_count() == text.null_count():
        return []
    return [Problem(values.is_null() & (text.str.strip_chars() != ""), message)]


def _by_column_type(text: pl.Series, target: Storage, spelling: Spelling | None = None) -> Converted:
    column_type = column_types[target.value]
    return column_type(column_type.options_model(), spelling).convert(Cells(text))


def _number(text: pl.Series, target: Storage) -> Converted:
    if (whole := whole_numbers(text)) is not None:
        return Converted(whole.cast(dtype_of(target)))
    column_type = column_types[target.value]
    plain, _ = column_type(column_type.options_model()).first_try(text)  # type: ignore[attr-defined]
    if plain.null_count() == text.null_count():
        return Converted(plain)
    # The column types would also take 1,234 and $5, which is a guess that SQL does not make.
    numbers = only(text.str.contains(NUMBER), text)
    read = _by_column_type(numbers, target, Spelling(given=POINT))
    return Converted(read.values, [*_unread(text, numbers, "This is not a number such as 1234.5."), *read.problems])


def whole_numbers(text: pl.Series) -> pl.Series | None:
    """None unless all are. The first few cells spare most other columns a cast."""
    for part in (text.head(50), text):
        if (values := part.cast(pl.Int64, strict=False)).null_count() > part.null_count():
            return None
    return values


def _timestamps(text: pl.Series) -> pl.Series:
    day, minute, second, fraction, nanoseconds, zone = text.str.extract_groups(_MOMENT).struct.unnest()
    offset = zone.replace(["Z", "UTC"], "+00:00").fill_null("+00:00")
    spelt = day + " " + minute.fill_null("00:00") + second.fill_null(":00") + fraction.fill_null("") + offset
    spelt = only(~nanoseconds.fill_null("").str.contains("[1-9]"), spelt)  # No column can hold them.
    return spelt.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us", time_zone="UTC", strict=False)


def _dates(text: pl.Series) -> pl.Series:
    return text.str.extract(_MOMENT).str.to_date("%Y-%m-%d", strict=False)


def _truths(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean)


_READERS: dict[Storage, Callable[[pl.Series], pl.Series]] = {
    Storage.BOOLEAN: _truths,
    Storage.DATE: _dates,
    Storage.TIMESTAMP: _timestamps,
}
