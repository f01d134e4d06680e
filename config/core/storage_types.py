"""The few ways in which a value is held between a column type and a destination."""

from enum import StrEnum

import polars as pl


class Storage(StrEnum):
    TEXT = "text"
    INTEGER = "integer"  # Int64
    DECIMAL = "decimal"  # Decimal(38, scale), where the scale may differ from batch to batch
    FLOAT = "float"  # Float64
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"  # Datetime("us", "UTC")
    TIME = "time"
    UUID = "uuid"  # String, canonical
    JSON = "json"  # String, valid JSON


_DTYPES: dict[Storage, pl.DataType] = {
    Storage.INTEGER: pl.Int64(),
    Storage.DECIMAL: pl.Decimal(38, 0),
    Storage.FLOAT: pl.Float64(),
    Storage.BOOLEAN: pl.Boolean(),
    Storage.DATE: pl.Date(),
    Storage.TIMESTAMP: pl.Datetime("us", "UTC"),
    Storage.TIME: pl.Time(),
}


def dtype_of(storage: Storage) -> pl.DataType:
    return _DTYPES.get(storage, pl.String())


def storage_of(dtype: pl.DataType) -> Storage:
    return next((storage for storage, known in _DTYPES.items() if type(known) is type(dtype)), Storage.TEXT)


def as_text(values: pl.Series) -> pl.Series:
    """The one canonical spelling of stored values, whatever the batch's decimal scale."""
    if isinstance(values.dtype, pl.Decimal) and values.dtype.scale:
        return values.cast(pl.String).str.strip_chars_end("0").str.strip_suffix(".")
    if isinstance(values.dtype, pl.Datetime):
        return values.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    if isinstance(values.dtype, pl.Time):
        return values.dt.to_string("%H:%M:%S%.f")
    return values.cast(pl.String)
