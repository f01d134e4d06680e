"""The base of the types whose cells are checked by a regular expression."""

import polars as pl

from config.core.frames import has_value, only
from config.core.storage_types import Storage
from tdm.types.base import Cells, ColumnType, Converted, OptionsT, Problem
from tdm.types.reading import completed, trimmed


class Patterned(ColumnType[OptionsT]):
    storage = Storage.TEXT
    pattern: str
    """What is loaded as it stands."""
    message: str

    def is_valid(self, text: pl.Series) -> pl.Series:
        return text.str.contains(self.pattern)

    def mended(self, text: pl.Series) -> pl.Series:
        """The values of trimmed cells that were not valid as they stood. Null for the bad ones."""
        return only(self.is_valid(text), text)

    def convert(self, cells: Cells) -> Converted:
        return completed(only(self.is_valid(cells.text), cells.text), cells.text, self._second_try)

    def _second_try(self, text: pl.Series) -> Converted:
        text = trimmed(text)
        values = self.mended(text)
        if values.null_count() == text.null_count():
            return Converted(values)
        return Converted(values, [Problem(~has_value(values) & has_value(text), self.message)])
