import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import polars as pl
from pydantic import Field as Option

from config.core.errors import ReviewNeeded
from config.core.options import Options
from config.core.sources import native_mask
from config.core.storage_types import Storage
from connectors.formats.stacking import FILE_COLUMN, ORIGIN_COLUMNS, SHEET_COLUMN
from pipelines.engine.fates import Fate
from pipelines.engine.lining_up import lined_up
from pipelines.engine.schema import Field, Schema, SourceName, projected
from pipelines.engine.sql.shapes import Shape, shaped
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.map import find_column
from pipelines.engine.steps.sql_step import SqlStep

METADATA = "__metadata"


class AsReadOptions(Options):
    numbered_names: str | None = None
    """Names the columns by this and their place from 0."""
    names_by_place: list[SourceName] | None = None
    names: list[SourceName] | None = None
    """The columns to keep. One that the files lack is empty."""
    use_columns: list[SourceName] | None = None
    shapes: dict[SourceName, Shape] = {}
    is_nested: bool = False
    trim_start: bool = False
    trim_end: bool = False
    replacements: list[tuple[str, str | None]] = []
    fill_with: str | None = None
    sheet_column: SourceName | None = None
    thousands: str | None = Option(None, min_length=1, max_length=1)
    most_rows: int | None = Option(None, ge=0)
    """Of each file and sheet. The others count as filtered."""
    metadata_folder: str | None = None
    """Adds a JSON column that names each row's file, below this folder."""


@steps.register("as_read")
class AsRead(SqlStep[AsReadOptions]):
    """The options of Spark's and pandas' readers that act on cells. It follows a read of stacked files."""

    label = "Reader options"
    options_model = AsReadOptions

    def plan(self, schema: Schema) -> Schema:
        options, own = self.options, [name for name in schema if name not in ORIGIN_COLUMNS]
        sources = self._by_place(own)
        self.orders_columns = bool(options.names_by_place or options.names)
        if options.use_columns is not None:
            named = self.found(dict.fromkeys(sources, Field()), options.use_columns)
            sources = {name: source for name, source in sources.items() if name in named}
        if options.names is not None:
            sources = self._by_name(options.names, own)
        self._sources = {name: source for name, source in sources.items() if source}
        self._seen = Counter[tuple[str, str | None]]()
        self._time = self.attempt.environment.now.isoformat(timespec="seconds")
        output = {
            name: replace(schema.get(source, Field()), may_nest=options.is_nested) for name, source in sources.items()
        }
        output |= {options.sheet_column: Field()} if options.sheet_column else {}
        return output | ({} if options.metadata_folder is None else {METADATA: Field(Storage.JSON)})

    def _by_place(self, own: list[str]) -> dict[str, str]:
        prefix, stated = self.options.numbered_names, self.options.names_by_place
        if prefix is not None:
            own = _with_empty_edges(own, len(stated or ()))
        names = stated or (own if prefix is None else [f"{prefix}{place}" for place in range(len(own))])
        if len(names) != len(own):
            cause = f'The schema of "{self.name}" has {len(names)} columns, and the files have {len(own)}.'
            raise ReviewNeeded("schema_differs", cause, "Make them agree.")
        return lined_up(self.name, names, own, "Give the schema the names that the files have.", may_reorder=True)

    @staticmethod
    def _by_name(names: list[str], own: list[str]) -> dict[str, str]:
        sources: dict[str, str] = {}
        for name in names:
            fields = {column: column for column in own if column.startswith(f"{name}.")}
            sources |= fields or {name: find_column(name, own) or ""}
        return sources

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        if self.options.most_rows is not None:
            batch = self._first_rows(batch, self.options.most_rows)
        origins, places = _origins(batch)
        self._refuse_wrappers(sheet for _, sheet in origins if sheet)
        added: dict[str, list[str | None]] = {
            name: [None] * len(origins) for name in self.schema if name not in self._sources
        }
        if self.options.sheet_column in added:
            added[self.options.sheet_column] = [sheet for _, sheet in origins]
        if self.options.metadata_folder is not None:
            added[METADATA] = [self._metadata(*origin) for origin in origins]
        batch = projected(batch, self._sources, {})
        cells = [self._cells(batch, name) for name in self._sources]
        return batch.with_columns(*cells, *(pl.Series(name, added[name], pl.String).gather(places) for name in added))

    def _refuse_wrappers(self, lists: Iterable[str]) -> None:
        """The rows are a list's records, so a schema of the object around it would give empty columns."""
        absent = set(self.options.names or ()) - self._sources.keys()
        if wrapped := next((name for name in lists if name in absent), None):
            cause = f'"{self.name}" reads the records in "{wrapped}", and its schema is that of the object around them.'
            raise ReviewNeeded("schema_differs", cause, "Give the schema of one record.")

    def _first_rows(self, batch: pl.DataFrame, most: int) -> pl.DataFrame:
        origins, places = _origins(batch)
        rooms = []
        for origin, count in zip(origins, places.unique_counts(), strict=True):
            rooms.append(most - self._seen[origin])
            self._seen[origin] += count
        earlier_rows = pl.int_range(batch.height, eager=True) - places.search_sorted(places, side="left")
        is_kept = earlier_rows < pl.Series(rooms, dtype=pl.Int64).gather(places)
        self.attempt.fates.drop(batch.filter(~is_kept), Fate.FILTERED, self.name)
        return batch.filter(is_kept)

    def _cells(self, batch: pl.DataFrame, name: str) -> pl.Series:
        options, text = self.options, batch[name]
        text = shaped(text, options.shapes[name]) if name in options.shapes else text
        text = text.str.strip_chars_start() if options.trim_start else text
        text = text.str.strip_chars_end() if options.trim_end else text
        text = text.replace("", None) if options.trim_start or options.trim_end else text
        text = text.replace(dict(options.replacements)) if options.replacements else text
        text = text if options.fill_with is None else text.fill_null(options.fill_with)
        if mark := options.thousands:
            is_number = text.str.contains(rf"^[-+]?[1-9][0-9]{{0,2}}({pl.escape_regex(mark)}[0-9]{{3}})+([.,][0-9]+)?$")
            if native_mask(name) in batch:  # The point in a workbook's own number 1.234 is a decimal point.
                is_number &= ~batch[native_mask(name)]
            text = text.str.replace_all(mark, "", literal=True).zip_with(is_number.fill_null(False), text)
        return text

    def _metadata(self, file: str, sheet: str | None) -> str:
        path = posixpath.join(self.options.metadata_folder or "", file)
        facts = {"file_path": path, "file_name": posixpath.basename(path)}
        of_sheet = {"file_location": path, "sheet_name": sheet, "timestamp": self._time} if sheet else {}
        return json.dumps(facts | of_sheet, ensure_ascii=False)


def _with_empty_edges(columns: list[str], least: int) -> list[str]:
    """The reader leaves out edge columns without a value, but numbers the others by their place in the file."""
    found = (re.fullmatch(r"Column ([0-9]{1,5})", name) for name in columns)
    by_place = {int(number[1]) - 1: number[0] for number in found if number}
    width = max(least, max(by_place, default=0) + 1)
    return [by_place.get(place, "") for place in range(width)] if len(by_place) == len(columns) else columns


def _origins(batch: pl.DataFrame) -> tuple[list[tuple[str, str | None]], pl.Series]:
    """The files and sheets that follow one another in the batch, and each row's place among them."""
    named = batch.with_columns(pl.lit("").alias(name) for name in (FILE_COLUMN, SHEET_COLUMN) if name not in batch)
    if named.height and all(named[name].eq_missing(named[name][:1]).all() for name in (FILE_COLUMN, SHEET_COLUMN)):
        return named.select(FILE_COLUMN, SHEET_COLUMN)[:1].rows(), pl.zeros(named.height, pl.UInt32, eager=True)
    places = named.select(pl.struct(FILE_COLUMN, SHEET_COLUMN).rle_id()).to_series()
    return named.select(FILE_COLUMN, SHEET_COLUMN).filter(places.is_first_distinct()).rows(), places
