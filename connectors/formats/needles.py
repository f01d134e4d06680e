"""A line of text to look for in any part of a cell, whatever its letter case."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property, reduce
from operator import or_
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

Bytes = bytes | memoryview

_LOWER_CASE_BIT = 0x20
_SHORTEST_CLUE = 4
# A file doubles or escapes these within a cell.
_QUOTING = re.compile(r"""["'\\]+""")


class Needle:
    def __init__(self, text: str) -> None:
        text = text.strip()
        self._forms = list(dict.fromkeys([text, *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))]))

    def marks(self, cells: pl.Series) -> pl.Series:
        return cells.str.contains(self._in_cells).fill_null(False)

    def marks_rows(self, columns: Iterable[pl.Series]) -> pl.Series:
        return reduce(or_, map(self.marks, columns))

    def may_be_in(self, data: Bytes, encoding: str = "utf-8") -> bool:
        """False only where no cell that is written in these bytes holds it. They spell ASCII as ASCII does."""
        # Setting one bit and looking for a literal is twice as fast as a pattern that ignores case.
        if self._clue and not _as_one_value(_folded(data)).bin.contains(self._clue).any():
            return False
        try:
            utf8 = data if encoding == "utf-8" else str(data, encoding).encode()
            return bool(_as_one_value(utf8).cast(pl.String).str.contains(self._in_files).any())
        except (UnicodeError, pl.exceptions.PolarsError):
            return True

    @cached_property
    def _in_cells(self) -> str:
        return _any_of(map(pl.escape_regex, self._forms))

    @cached_property
    def _in_files(self) -> str:
        return _any_of(r"""["'\\]+""".join(map(pl.escape_regex, _QUOTING.split(form))) for form in self._forms)

    @cached_property
    def _clue(self) -> bytes:
        """Its longest part that is the same in every code page, and with any quoting."""
        composed = unicodedata.normalize("NFC", self._forms[0])
        longest = max(re.split(r"""[^ -~]|["'\\]""", composed), key=len)
        return _folded(longest.encode()).tobytes() if len(longest) >= _SHORTEST_CLUE or longest == composed else b""


def _any_of(patterns: Iterable[str]) -> str:
    return f"(?i){'|'.join(patterns)}"


def _folded(data: Bytes) -> Any:
    return np.frombuffer(data, np.uint8) | _LOWER_CASE_BIT


def _as_one_value(data: Any) -> pl.Series:
    """Without a copy. Polars then searches it while other threads run."""
    ends = pa.py_buffer(np.array([0, len(data)], np.int64))
    return pl.Series(pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, pa.py_buffer(data)]))
