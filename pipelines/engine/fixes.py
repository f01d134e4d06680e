"""Hand edits: an overlay on a delivery, which itself stays as it arrived."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import polars as pl
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from config.core.errors import HeadraceError
from config.core.frames import empty_as_null, only
from config.core.options import Options
from config.core.sources import FAULT, ROW, Table, native_mask
from pipelines.engine.schema import SourceName, edited_mask

RowNumber = Annotated[int, Field(ge=1, lt=2**32)]


class CellFix(Options):
    row: RowNumber
    column: SourceName
    value: str | None = None
    is_canonical: SkipJsonSchema[bool | None] = None
    """It was a real number or date in a workbook, so the way in which the file spells those does not apply."""


class Replacement(Options):
    """All cells of the column that arrived as `old`."""

    column: SourceName
    old: str | None = None
    new: str | None = None


class Fixes(Options):
    """Of two edits of one cell the later wins, and a cell fix wins over a replacement."""

    cells: list[CellFix] = []
    replacements: list[Replacement] = []
    dropped_rows: list[RowNumber] = []
    """They count as filtered."""
    accepted_rows: list[RowNumber] = []
    """Malformed rows that may load as they were read."""
    added_rows: SkipJsonSchema[list[RowNumber]] = []
    """Rising, and after the file's last. They are empty but for their cell fixes."""

    def apply(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The cell fixes and replacements, on a batch of the file's columns."""
        return _Edits(self).apply(batch)


class _Edits:
    def __init__(self, fixes: Fixes) -> None:
        # An empty cell is matched as "", and stored as null.
        self._by_row: dict[str, dict[int, str]] = defaultdict(dict)
        self._by_value: dict[str, dict[str, str]] = defaultdict(dict)
        self._canonical_rows: dict[str, list[int]] = defaultdict(list)
        for cell in {(cell.column, cell.row): cell for cell in fixes.cells}.values():
            self._by_row[cell.column][cell.row] = cell.value or ""
            if cell.is_canonical:
                self._canonical_rows[cell.column].append(cell.row)
        for replacement in fixes.replacements:
            self._by_value[replacement.column][replacement.old or ""] = replacement.new or ""

    def apply(self, batch: pl.DataFrame) -> pl.DataFrame:
        changed = []
        for column in (name for name in {**self._by_row, **self._by_value} if name in batch):
            lookups: list[tuple[pl.Series, dict[Any, str]]] = [
                (batch[ROW], self._by_row[column]),
                (batch[column].fill_null(""), self._by_value[column]),
            ]
            found = (keys.replace_strict(new, default=None, return_dtype=pl.String) for keys, new in lookups if new)
            typed = pl.select(pl.coalesce(found)).to_series()
            edited = typed.is_not_null()
            text = empty_as_null(typed).zip_with(edited, batch[column])
            changed += [text.alias(column), edited.alias(edited_mask(column))]
            native = batch[native_mask(column)] & ~edited if native_mask(column) in batch else None
            if rows := self._canonical_rows[column]:
                native = among(batch, rows) if native is None else native | among(batch, rows)
            if native is not None:
                changed.append(native.alias(native_mask(column)))
        return batch.with_columns(changed) if changed else batch


def among(batch: pl.DataFrame, rows: pl.Series | list[int]) -> pl.Series:
    return batch[ROW].is_in(pl.Series(rows).cast(pl.UInt32).implode())


@dataclass
class FixedTable:
    """A table with its hand edits, and without the rows that this reading leaves aside."""

    table: Table
    fixes: Fixes
    only_rows: pl.Series | None = None
    without_rows: pl.Series | None = None

    @cached_property
    def _edits(self) -> _Edits:
        return _Edits(self.fixes)

    def batches(self) -> Iterator[pl.DataFrame]:
        for batch in self._with_added_rows():
            if self.only_rows is not None:
                batch = batch.filter(among(batch, self.only_rows))
            if self.without_rows is not None:
                batch = batch.filter(~among(batch, self.without_rows))
            if self.fixes.accepted_rows and FAULT in batch:
                batch = batch.with_columns(only(~among(batch, self.fixes.accepted_rows), batch[FAULT]))
            yield self._edits.apply(batch)

    def _with_added_rows(self) -> Iterator[pl.DataFrame]:
        added = self.fixes.added_rows
        for batch in self.table.batches():
            if added and batch.height and batch[ROW][-1] >= added[0]:
                cause = "Rows were added to this delivery, and its file is now read with rows in their place."
                raise HeadraceError("added_rows_clash", cause, "Deliver the whole file again, corrected.")
            yield batch
        if added:
            empty = pl.DataFrame(schema=dict.fromkeys(self.table.columns, pl.String)).clear(len(added))
            yield empty.with_columns(pl.Series(ROW, added, pl.UInt32))
