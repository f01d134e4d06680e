"""Batches as PostgreSQL's binary COPY format, a column at a time.

A row is a count of fields, and then each field's length (-1 for null) and bytes, all big-endian.
"""

from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from config.core.frames import has_value
from connectors.kinds.postgresql.joining import CellViews, RowJoiner

HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
TRAILER = b"\xff\xff"

_DAYS_FROM_1970_TO_2000 = 10_957
_DIGITS_PER_GROUP = 4
_NEGATIVE = 0x4000
_PLACES_NEEDED = np.sum([np.arange(10_000) % unit > 0 for unit in (10, 100, 1000, 10_000)], axis=0, dtype=np.int16)
"""By each group of digits after the point."""


def _without_nulls(values: pl.Series) -> pl.Series:
    numbers = values.to_physical() if values.dtype.is_temporal() or values.dtype.is_decimal() else values
    return numbers.zip_with(has_value(numbers), pl.Series([0]).cast(numbers.dtype)) if numbers.has_nulls() else numbers


def _numbers(dtype: str, offset: int = 0, unit: int = 1) -> Callable[[pl.Series], NDArray[Any]]:
    def encode(values: pl.Series) -> NDArray[Any]:
        numbers = _without_nulls(values).to_numpy()
        return ((numbers - offset) // unit if offset or unit > 1 else numbers).astype(dtype)

    return encode


def _numeric(values: pl.Series) -> NDArray[Any]:
    """Four header words, then base-10,000 digits. All get the same number of digits: the server strips the zeros."""
    scale: int = values.dtype.scale  # type: ignore[attr-defined]
    units = _without_nulls(values)
    largest = max(cast(int, units.max()), -cast(int, units.min()))
    # NumPy is the quicker, but has no 128 bits.
    is_small = largest < 2**63 and scale <= 18
    signed: Any = units.cast(pl.Int64).to_numpy() if is_small else units
    rest = abs(signed)

    def power(exponent: int) -> Any:
        return 10**exponent if is_small else pl.Series([10**exponent], dtype=pl.Int128)

    def short(group: Any) -> NDArray[Any]:
        return np.asarray(group if is_small else group.cast(pl.Int16))

    whole_groups = -(-len(str(largest // 10 ** (scale % _DIGITS_PER_GROUP))) // _DIGITS_PER_GROUP)
    groups: list[NDArray[Any]] = []
    for digits in filter(None, [scale % _DIGITS_PER_GROUP, *[_DIGITS_PER_GROUP] * (whole_groups - 1)]):
        higher = rest // power(digits)
        group = rest - higher * power(digits)
        groups.insert(0, short(group * power(_DIGITS_PER_GROUP - digits) if digits < _DIGITS_PER_GROUP else group))
        rest = higher
    groups.insert(0, short(rest))
    fraction_groups = -(-scale // _DIGITS_PER_GROUP)
    # Only the places that a value needs are shown, whatever else shares its batch.
    places: Any = 0
    for position, group in enumerate(groups, fraction_groups - len(groups)):
        if position >= 0:
            places = np.where(group, _PLACES_NEEDED.take(group) + _DIGITS_PER_GROUP * position, places)
    words = np.empty((len(values), 4 + len(groups)), ">i2")
    words[:, 0] = len(groups)
    words[:, 1] = len(groups) - 1 - fraction_groups
    words[:, 2] = np.asarray(signed < 0) * _NEGATIVE
    words[:, 3] = places
    for position, group in enumerate(groups, 4):
        words[:, position] = group
    return words.view(f"V{words.shape[1] * 2}").ravel()


_timestamps = _numbers(">i8", offset=_DAYS_FROM_1970_TO_2000 * 86_400 * 10**6)
_FIXED_WIDTH: dict[str, Callable[[pl.Series], NDArray[Any]]] = {
    "bool": _numbers("u1"),
    "int2": _numbers(">i2"),
    "int4": _numbers(">i4"),
    "int8": _numbers(">i8"),
    "float4": _numbers(">f4"),
    "float8": _numbers(">f8"),
    "numeric": _numeric,
    "date": _numbers(">i4", offset=_DAYS_FROM_1970_TO_2000),
    "timestamp": _timestamps,
    "timestamptz": _timestamps,
    "time": _numbers(">i8", unit=1000),
}
_VARIABLE_WIDTH: dict[str, Callable[[pl.Series], pl.Series]] = {
    **dict.fromkeys(("text", "varchar", "bpchar", "json"), lambda values: values),
    "jsonb": lambda values: "\x01" + values,
    "uuid": lambda values: values.str.replace_all("-", "", literal=True).str.decode("hex"),
}
ENCODED_TYPES = {*_FIXED_WIDTH, *_VARIABLE_WIDTH}


def encode(batch: pl.DataFrame, types: Mapping[str, str]) -> list[memoryview]:
    """The rows of a batch that is not empty. `types` names the columns in order, with their PostgreSQL types."""
    columns, rows = batch.to_dict(), RowJoiner(batch.height)
    rows.add_fixed(np.array(len(types), ">i2"))
    for name, type in types.items():
        values = columns[name]
        present = has_value(values).to_numpy() if values.has_nulls() else None
        if type in _VARIABLE_WIDTH:
            cells = CellViews(_VARIABLE_WIDTH[type](values))
            rows.add_fixed(_lengths(cells.sizes, present))
            rows.add_cells(cells, present)
        else:
            fixed = _FIXED_WIDTH[type](values)
            rows.add_fixed(_lengths(fixed.itemsize, present))
            rows.add_fixed(fixed, present)
    return rows.joined()


def _lengths(sizes: NDArray[np.int32] | int, present: NDArray[np.bool_] | None) -> NDArray[Any]:
    return np.array(sizes if present is None else np.where(present, sizes, np.int32(-1)), ">i4")
