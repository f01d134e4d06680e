"""Columns of bytes joined row by row, without a copy of the text on the way.

Arrow holds a cell as a view of four words: its size, and then either up to twelve bytes themselves, or their first
four, a buffer's number and a place in it. A table of views that is cast to plain binary is its rows, one after another.
"""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

_SIZE, _START, _BUFFER, _PLACE = range(4)
_INLINE_BYTES = 12
_CACHED_VIEWS = 2**15


class CellViews:
    """Those of a column as bytes. A null's view may still hold what was there before."""

    def __init__(self, values: pl.Series) -> None:
        array = values.cast(pl.Binary).to_arrow(compat_level=pl.CompatLevel.newest())
        _, views, *self.buffers = array.buffers()
        self.views = np.frombuffer(views, np.int32, 4 * len(array), 16 * array.offset).reshape(-1, 4)

    @property
    def sizes(self) -> NDArray[np.int32]:
        return self.views[:, _SIZE]


class RowJoiner:
    """Each call adds to the end of every row."""

    def __init__(self, height: int) -> None:
        self._height = height
        self._columns: list[NDArray[np.int32]] = []
        self._buffers: list[pa.Buffer] = []
        # Joining costs by the column, so neighbours of fixed width are packed into one first.
        self._unpacked: list[NDArray[Any]] = []

    def add_fixed(self, values: NDArray[Any], present: NDArray[np.bool_] | None = None) -> None:
        """One value for each row, or one for all. Rows that are not `present` get nothing."""
        if present is None:
            self._unpacked.append(values)
            return
        self._pack()
        self._unpacked.append(values)
        self._pack()
        self._columns[-1][:, _SIZE] *= present

    def add_cells(self, cells: CellViews, present: NDArray[np.bool_] | None = None) -> None:
        size = cells.sizes[0]
        if present is None and 0 < size <= _INLINE_BYTES and (cells.sizes == size).all():  # Such as codes.
            self.add_fixed(_inline(cells.views, f"V{size}"))
            return
        self._pack()
        views = cells.views.copy()
        if present is not None:
            views[:, _SIZE] *= present
        views[:, _BUFFER] += (cells.sizes > _INLINE_BYTES) * np.int32(len(self._buffers))
        self._columns.append(views)
        self._buffers += cells.buffers

    def joined(self) -> list[memoryview]:
        self._pack()
        columns = [views.view("V16").ravel() for views in self._columns]
        step = max(256, _CACHED_VIEWS // len(columns))
        tables = (np.stack([views[start:][:step] for views in columns], 1) for start in range(0, self._height, step))
        return list(map(self._bytes_of, tables))

    def _bytes_of(self, table: NDArray[Any]) -> memoryview:
        views = pa.Array.from_buffers(pa.binary_view(), table.size, [None, pa.py_buffer(table), *self._buffers])
        _, ends, data = views.cast(pa.large_binary()).buffers()
        return memoryview(data).cast("B")[: np.frombuffer(ends, np.int64)[table.size]]

    def _pack(self) -> None:
        parts, self._unpacked = self._unpacked, []
        if not parts:
            return
        record = np.dtype([(str(position), part.dtype) for position, part in enumerate(parts)])
        views = np.zeros((self._height, 4), np.int32)
        is_inline = record.itemsize <= _INLINE_BYTES
        records = _inline(views, record) if is_inline else np.empty(self._height, record)
        for position, part in enumerate(parts):
            records[str(position)] = part
        views[:, _SIZE] = record.itemsize
        if not is_inline:
            views[:, _START] = np.ndarray(self._height, np.int32, records, strides=record.itemsize)
            views[:, _BUFFER] = len(self._buffers)
            views[:, _PLACE] = np.arange(0, records.nbytes, record.itemsize, dtype=np.int32)
            self._buffers.append(pa.py_buffer(records.view(np.uint8)))
        self._columns.append(views)


def _inline(views: NDArray[np.int32], dtype: Any) -> NDArray[Any]:
    return np.ndarray(len(views), dtype, views, offset=4 * _START, strides=16)
