"""Batches as PostgreSQL's binary COPY format, a column at a time.

A row is a count of fields, and then each field's length (-1 for null) and bytes, all big-endian.
"""

from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
TRAILER = b"\xff\xff"

_DAYS_FROM_1970_TO_2000 = 10_957
_DIGITS_PER_GROUP = 4
_NEGATIVE = 0x4000


def _without_nulls(values: pl.Series) -> pl.Series:
    numbers = values.to_physical()
    return numbers.fill_null(False if numbers.dtype == pl.Boolean else 0) if numbers.has_nulls() else numbers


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

    # Only the places that a value needs are shown, whatever else shares its batch.
    places = sum(np.asarray(rest // power(place) * power(place) != rest, np.int16) for place in range(1, scale + 1))
    whole_groups = -(-len(str(largest // 10 ** (scale % _DIGITS_PER_GROUP))) // _DIGITS_PER_GROUP)
    groups = []
    for digits in filter(None, [scale % _DIGITS_PER_GROUP, *[_DIGITS_PER_GROUP] * whole_groups]):
        higher = rest // power(digits)
        group = (rest - higher * power(digits)) * power(_DIGITS_PER_GROUP - digits)
        groups.append(group if is_small else group.cast(pl.Int16).to_numpy())
        rest = higher
    words = np.empty((len(values), 4 + len(groups)), ">i2")
    words[:, 0] = len(groups)
    words[:, 1] = len(groups) - 1 + scale // -_DIGITS_PER_GROUP
    words[:, 2] = np.asarray(signed < 0) * _NEGATIVE
    words[:, 3] = places
    for position, group in enumerate(reversed(groups), 4):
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


def encode(batch: pl.DataFrame, types: Mapping[str, str]) -> memoryview:
    """The rows of a batch that is not empty. `types` names the columns in order, with their PostgreSQL types."""
    columns = batch.to_dict()
    pieces: list[pa.Array] = []
    # Joining costs by the piece, so neighbours of fixed width are packed into one first.
    run: list[NDArray[Any]] = [np.array(len(types), ">i2")]
    for name, type in types.items():
        values = columns[name]
        if type in _VARIABLE_WIDTH:
            content = _VARIABLE_WIDTH[type](values).cast(pl.Binary).to_arrow()
            offsets = np.frombuffer(content.buffers()[1], np.int64, batch.height + 1, 8 * content.offset)
            sizes = np.diff(offsets)
            if values.has_nulls():
                sizes[values.is_null().to_numpy()] = -1
            elif sizes[0] and (sizes == sizes[0]).all():  # Such as codes and uuids.
                fixed = np.frombuffer(content.buffers()[2], f"V{sizes[0]}", batch.height, offsets[0])
                run += [np.array(fixed.itemsize, ">i4"), fixed]
                continue
            pieces += [_packed([*run, sizes.astype(">i4")], batch.height), content]
        else:
            fixed = _FIXED_WIDTH[type](values)
            if not values.has_nulls():
                run += [np.array(fixed.itemsize, ">i4"), fixed]
                continue
            present = values.is_not_null().to_numpy()
            run.append(np.where(present, fixed.itemsize, -1).astype(">i4"))
            pieces += [
                _packed(run, batch.height),
                _binary(fixed, pa.py_buffer(np.packbits(present, bitorder="little"))),
            ]
        run = []
    if run:
        pieces.append(_packed(run, batch.height))
    rows = pc.binary_join_element_wise(*pieces, pa.scalar(b"", pa.large_binary()), null_handling="replace")
    _, ends, data = rows.buffers()
    return memoryview(data).cast("B")[: np.frombuffer(ends, np.int64)[batch.height]]


def _packed(run: list[NDArray[Any]], height: int) -> pa.Array:
    records = np.empty(height, [(str(position), part.dtype) for position, part in enumerate(run)])
    for position, part in enumerate(run):
        records[str(position)] = part
    return _binary(records)


def _binary(records: NDArray[Any], validity: pa.Buffer | None = None) -> pa.Array:
    offsets = np.arange(0, records.nbytes + 1, records.itemsize, dtype=np.int64)
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(records.view(np.uint8))]
    return pa.Array.from_buffers(pa.large_binary(), len(records), buffers)
