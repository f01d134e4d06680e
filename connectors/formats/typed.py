"""Tables whose source has types, and the way back from their canonical text. Nothing here rounds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import cast

import polars as pl
import pyarrow as pa

from config.core.sources import empty_mask
from config.core.storage_types import Storage
from connectors.formats.base import FileTable

DECIMAL_DIGITS = 38
_DAY = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])-[0-9]{2}-[0-9]{2}"
_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,6}0*)?"
_OFFSET = "[-+][0-9]{2}:[0-9]{2}"


@dataclass
class TypedTable(FileTable):
    storages: Mapping[str, Storage] = field(default_factory=dict)


def without_empty_texts(text: pl.Series) -> list[pl.Series]:
    """The column as a batch holds it, and its empty mask if it needs one."""
    empty = text.eq_missing("")
    return [_where(~empty, text), empty.alias(empty_mask(text.name))] if empty.any() else [text]


def from_text(text: pl.Series, storage: Storage) -> pl.Series:
    """Null where the storage cannot hold the value as it is."""
    match storage:
        case Storage.INTEGER:
            return text.cast(pl.Int64, strict=False)
        case Storage.DECIMAL:
            numbers, _, places = measured_decimals(text)
            return numbers.cast(pl.Decimal(DECIMAL_DIGITS, places), strict=False)
        case Storage.FLOAT:
            values = text.cast(pl.Float64, strict=False)
            return _where(values.is_finite(), values)
        case Storage.BOOLEAN:
            return _where(text.is_in(["true", "false"]), text == "true")
        case Storage.DATE:
            return _matching(text, _DAY).str.to_date("%Y-%m-%d", strict=False, cache=False)
        case Storage.TIME:
            return _matching(text, _CLOCK).str.to_time("%H:%M:%S%.f", strict=False, cache=False)
        case Storage.TIMESTAMP:
            return _instants(text)
        case Storage.UUID:
            return _matching(text, "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
    return text


def measured_decimals(text: pl.Series) -> tuple[pl.Series, int, int]:
    """Those cells that are plain numbers, and the most digits that one needs before and after its point."""
    numbers = _matching(text, rf"-?[0-9]+(?:\.[0-9]{{1,{DECIMAL_DIGITS}}}0*)?")
    if (numbers.str.len_bytes() > DECIMAL_DIGITS // 2).any():  # Padding must not crowd out digits.
        numbers = numbers.str.replace(r"\.0*$|(\.[0-9]*[1-9])0+$", "$1")
    lengths = numbers.str.len_bytes().cast(pl.Int64)
    point = numbers.str.find(".", literal=True).cast(pl.Int64)
    whole = point.zip_with(point.is_not_null(), lengths) - numbers.str.starts_with("-").cast(pl.Int64)
    return numbers, cast(int, whole.max() or 0), cast(int, (lengths - point - 1).max() or 0)


def _instants(text: pl.Series) -> pl.Series:
    """A column without a zone is taken to be in UTC."""
    has_zone = text.drop_nulls().head(1).str.contains(f"{_OFFSET}$").any()
    pattern, layout = (_OFFSET, "%:z") if has_zone else ("", "")
    stamps = _matching(text, f"{_DAY}T{_CLOCK}{pattern}")
    try:  # Arrow is several times as fast, but gives up at the first value that it cannot read.
        values = pl.Series(stamps.to_arrow().cast(pa.timestamp("us", "UTC" if has_zone else None)))
    except pa.ArrowInvalid:
        values = stamps.str.to_datetime(f"%Y-%m-%dT%H:%M:%S%.f{layout}", time_unit="us", strict=False, cache=False)
    return values.cast(pl.Datetime("us", "UTC"))


def _matching(text: pl.Series, pattern: str) -> pl.Series:
    return _where(text.str.contains(f"^{pattern}$"), text)


def _where(keep: pl.Series, values: pl.Series) -> pl.Series:
    return values if keep.all() else values.set(~keep.fill_null(False), None)
