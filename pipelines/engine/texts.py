"""Operations on text that transformations and formulas share."""

from collections.abc import Sequence

import polars as pl

from config.core.errors import HeadraceError
from config.core.frames import empty_as_null, only
from tdm.types.reading import stripped

# Of one column in one batch. Steps that each multiply the text would otherwise use up the machine's memory.
_MOST_BYTES = 256 * 2**20


def folded(text: pl.Series) -> pl.Series:
    """For comparing regardless of letter case and outer spaces."""
    return stripped(text).str.to_lowercase()


def refuse_long_join(parts: Sequence[pl.Series], separator: str) -> None:
    _refuse_beyond_limit(sum(_bytes(text) + len(separator) * text.count() for text in parts))


def joined(parts: Sequence[pl.Series], separator: str) -> pl.Series:
    """Empty parts are skipped, together with their separator."""
    refuse_long_join(parts, separator)
    filled = pl.DataFrame({str(place): empty_as_null(text) for place, text in enumerate(parts)})
    return filled.select(pl.concat_str(pl.all(), separator=separator, ignore_nulls=True)).to_series()


def replaced(text: pl.Series, old: str, new: str, *, literal: bool) -> pl.Series:
    matches = int(text.str.count_matches(old, literal=literal).cast(pl.Int64).sum())
    _refuse_beyond_limit(matches * len(new) + (0 if literal else new.count("$")) * _bytes(text))
    return text.str.replace_all(old, new, literal=literal)


def part(text: pl.Series, separator: str, place: int, *, with_rest: bool = False) -> pl.Series:
    """`place` counts from 1, or from -1 at the end. Null where there is no such part."""
    parts, index = text.str.split(separator), place - 1 if place > 0 else place
    chosen = parts.list.get(index, null_on_oob=True)
    return only(chosen.is_not_null(), parts.list.slice(index).list.join(separator)) if with_rest else chosen


def _bytes(text: pl.Series) -> int:
    return int(text.str.len_bytes().cast(pl.Int64).sum())


def _refuse_beyond_limit(size: int) -> None:
    if size > _MOST_BYTES:
        cause = "The transformations make far more text than the file holds."
        raise HeadraceError("text_too_large", cause, "Look for a replacement or a formula that multiplies its text.")
