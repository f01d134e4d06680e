from typing import Any

import polars as pl

from config.core.frames import constant, with_columns, without_columns
from config.core.options import Options
from config.core.sources import FAULT, FAULT_VALUE, ROW, TOTALS, Typed, empty_mask, native_mask
from config.core.storage_types import Storage
from connectors.formats.base import ReadOptions as FileOptions
from connectors.formats.stacking import FILE_COLUMN, ROW_COLUMN, SHEET_COLUMN
from connectors.formats.typed import from_text
from pipelines.engine.fates import Fate
from pipelines.engine.fixes import among
from pipelines.engine.renaming import read_names
from pipelines.engine.schema import FILE, REJECTED, Field, Schema, cells_of, edited_mask, edited_of, with_values
from pipelines.engine.steps.base import Step, steps
from tdm.columns import type_for_storage
from tdm.types.base import Converted, Problem, column_types


class ReadOptions(Options):
    connector: str
    request: dict[str, Any] | None = None
    """What is asked of an input that is fetched, by its kind's `request_model`."""
    file: FileOptions = FileOptions()
    keep_types: bool = False
    """Where the source has types, its columns leave the step typed, and an empty text is not taken for no value."""
    renamed_columns: dict[str, list[str]] = {}
    """By the name that later steps use, the other headers under which a column may come."""
    formats: dict[str, str] = {}
    """By column, the spelling that a repair has put in place of what later steps would take."""


@steps.register("read")
class Read(Step[ReadOptions]):
    label = "Read"
    options_model = ReadOptions
    input_counts = (0,)

    def plan(self, schema: Schema) -> Schema:
        sources = self.attempt.environment.sources
        self._file, table = list(sources).index(self.name), sources[self.name]
        self._storages = table.storages if self.options.keep_types and isinstance(table, Typed) else {}
        self._empty_masks = {empty_mask(column): column for column in table.columns}
        self._fields = {
            column: Field(self._storages.get(column, Storage.TEXT), {self._file: column}) for column in table.columns
        }
        names = read_names(table.columns, self.options.renamed_columns)
        masks = {mask(header): mask(name) for header, name in names.items() for mask in (native_mask, edited_mask)}
        self._renames = names | masks
        return {names.get(column, column): field for column, field in self._fields.items()}

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        file, rejected = constant(self._file, batch.height, pl.UInt16), constant(False, batch.height)
        batch = with_columns(batch, [file.alias(FILE), rejected.alias(REJECTED)])
        self.attempt.fates.mark(batch, Fate.READ)
        if (rows := self.attempt.tables[self._file].fixes.dropped_rows) and self.attempt.fates.counts(batch):
            dropped = among(batch, rows)
            self.attempt.fates.drop(batch.filter(dropped), Fate.FILTERED, "Dropped by hand")
            batch = batch.filter(~dropped)
        if TOTALS in batch:
            batch = self._without_totals(batch)
        batch = without_columns(self._typed(batch), self._empty_masks)
        if self._renames:
            batch = batch.rename(self._renames, strict=False)
        if FAULT not in batch:
            return batch
        faults = [Problem(batch[FAULT] == reason, reason) for reason in batch[FAULT].drop_nulls().unique()]
        return self.attempt.flag(batch, None, Field(), faults).drop(FAULT, FAULT_VALUE, strict=False)

    def _without_totals(self, batch: pl.DataFrame) -> pl.DataFrame:
        """A doubtful line goes on, since a row filter may yet leave it out."""
        is_certain = batch[TOTALS].eq_missing("certain")
        self.attempt.fates.drop(batch.filter(is_certain), Fate.FILTERED, "A line of totals")
        if self.attempt.fates.counts(batch):
            for row in batch.drop_nulls(TOTALS).iter_rows(named=True):
                part = row.get(SHEET_COLUMN) or row.get(FILE_COLUMN)
                place = f'{row[ROW_COLUMN]} of "{part}"' if part and ROW_COLUMN in row else str(row[ROW])
                self.attempt.totals[row[TOTALS]].append((self._file, row[ROW], place))
        return batch.filter(~is_certain).drop(TOTALS)

    def _typed(self, batch: pl.DataFrame) -> pl.DataFrame:
        values = {}
        for column, storage in self._storages.items():
            edited = edited_of(batch, column)
            if storage is not Storage.TEXT:
                converted = self._converted(batch, column, storage, edited)
                batch = self.attempt.flag(batch, column, self._fields[column], converted.problems)
                values[column] = converted.values
            elif (empty := batch.get_column(empty_mask(column), default=None)) is not None:
                batch = batch.with_columns(batch[column].set(empty if edited is None else empty & ~edited, ""))
        return with_values(batch, values) if values else batch

    def _converted(self, batch: pl.DataFrame, column: str, storage: Storage, edited: pl.Series | None) -> Converted:
        if edited is not None and edited.any():  # People do not write canonically.
            name = type_for_storage(storage)
            converter = self.attempt.spellings.converter(self.name, column, name, column_types[name].options_model())
            return converter.convert(cells_of(batch, column), edited)
        values = from_text(batch[column], storage)
        message = f"A column of the type {storage.value} cannot hold this value as it is."
        return Converted(values, [Problem(values.is_null() & batch[column].is_not_null(), message)])
