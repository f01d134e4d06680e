"""What the engine reads.

A batch is a Polars frame with one String column for each of the table's `columns` (an empty cell is null) and the
bookkeeping columns below. Their names start with a control character, which no header keeps.
"""

from collections.abc import Iterator, Mapping
from typing import Protocol, runtime_checkable

import polars as pl

from config.core.storage_types import Storage

HIDDEN = "\x1f"

ROW = f"{HIDDEN}row"
"""UInt32, rising: the row number that a spreadsheet would show. In every batch."""

FAULT = f"{HIDDEN}fault"
"""String, optional: why this row cannot be trusted, such as surplus fields. The engine rejects the row."""

FAULT_VALUE = f"{HIDDEN}fault value"
"""String, beside FAULT: the text that found no column."""

TOTALS = f"{HIDDEN}totals"
"""String, optional: `certain` for a line of totals, which the engine leaves out. It holds a delivery with a `doubtful`
one, or with a `subtotal`, which is the last of several."""


def native_mask(column: str) -> str:
    """Boolean, optional: true where the file held a real number, date or boolean rather than text.

    Such a cell's text is canonical (`-1234.5`, `2024-03-01`, `2024-03-01T10:00:00`, `true`), so it is never in doubt
    and says nothing about how the column's text cells are spelt.
    """
    return f"{HIDDEN}native {column}"


def empty_mask(column: str) -> str:
    """Boolean, optional: true where a source that tells the two apart held an empty text rather than no value."""
    return f"{HIDDEN}empty {column}"


class Table(Protocol):
    """One table of a delivery, opened."""

    name: str
    columns: list[str]
    share_read: float
    """From 0 to 1: how far the current pass over `batches` has come."""

    def batches(self) -> Iterator[pl.DataFrame]:
        """All rows in order, in bounded memory. Every call starts again and gives the same batches."""


@runtime_checkable
class Typed(Protocol):
    """A table whose source gave each column a type. Its batches are text all the same."""

    storages: Mapping[str, Storage]
