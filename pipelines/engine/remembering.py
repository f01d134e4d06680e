"""Conversions that previews have made. When a person changes one mapping, the other columns are not converted again."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass

import polars as pl

from pipelines.engine.spellings import Converter
from tdm.types.base import Cells, Converted, Settlement

_MOST_BYTES = 64 * 2**20
_OVERHEAD_BYTES = 10_000


@dataclass(frozen=True)
class _Conversion:
    cells: Cells
    converted: Converted
    settlement: Settlement

    @property
    def bytes(self) -> float:
        return _OVERHEAD_BYTES + self.cells.text.estimated_size() + self.converted.values.estimated_size()

    def is_of(self, cells: Cells) -> bool:
        ours, theirs = self.cells.native, cells.native
        same_mask = ours is theirs if ours is None or theirs is None else ours.equals(theirs)
        return same_mask and self.cells.text.equals(cells.text)


class _Recent:
    def __init__(self) -> None:
        self._conversions: OrderedDict[Hashable, _Conversion] = OrderedDict()
        self._bytes, self._lock = 0.0, threading.Lock()

    def get(self, key: Hashable) -> _Conversion | None:
        with self._lock:
            if key in self._conversions:
                self._conversions.move_to_end(key)
            return self._conversions.get(key)

    def put(self, key: Hashable, conversion: _Conversion) -> None:
        with self._lock:
            if self._conversions.setdefault(key, conversion) is conversion:
                self._bytes += conversion.bytes
            while self._bytes > _MOST_BYTES:
                self._bytes -= self._conversions.popitem(last=False)[1].bytes


_recent = _Recent()


class RememberingConverter(Converter):
    """Remembers its first batch, which for a sample is the only one. Only the very same cells find it again."""

    _is_fresh = True
    _recalled: _Conversion | None = None

    def convert(self, cells: Cells, edited: pl.Series | None = None) -> Converted:
        if self._recalled:
            super().convert(self._recalled.cells)  # Its evidence is needed after all.
            self._recalled = None
        is_first, self._is_fresh = self._is_fresh, False
        if not is_first or edited is not None:
            return super().convert(cells, edited)
        key = (self.column_type, self.options.model_dump_json(), self.known, cells.text.hash().sum())
        if (found := _recent.get(key)) and found.is_of(cells):
            self._recalled = found
            return found.converted
        converted = super().convert(cells)
        _recent.put(key, _Conversion(cells, converted, super().settle()))
        return converted

    def settle(self) -> Settlement:
        return self._recalled.settlement if self._recalled else super().settle()
