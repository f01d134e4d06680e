"""The base of the date and datetime types."""

import polars as pl

from config.core.frames import constant, nulls, only
from tdm.types.base import Cells, ColumnType, OptionsT, Settlement, Spelling
from tdm.types.clocks import normalised
from tdm.types.date_patterns import DatePattern
from tdm.types.days import ORDERS, Days

_NATIVE = "\ufdd0"  # A noncharacter, which Unicode keeps free for such use.


class Moment(ColumnType[OptionsT]):
    spellings = ORDERS

    def __init__(self, options: OptionsT, spelling: Spelling | None = None) -> None:
        super().__init__(options, spelling)
        given = self.spelling.given
        self.pattern = DatePattern.compile(given) if given and given not in ORDERS else None
        self.days = Days(Spelling("DMY") if self.pattern else self.spelling)

    @classmethod
    def check_format(cls, format: str) -> None:
        if format not in ORDERS:
            DatePattern.compile(format)

    def settle(self) -> Settlement:
        return Settlement(self.spelling.given) if self.pattern else self.days.settle()

    def marked(self, cells: Cells) -> pl.Series:
        """The text, with native cells marked where they must bypass a pattern."""
        if self.pattern is None or cells.native is None:
            return cells.text
        return (_NATIVE + cells.text).zip_with(cells.native, cells.text)

    def prepared(self, marked: pl.Series) -> tuple[pl.Series, pl.Series]:
        """Text for `split_clock`, and the problem of each cell that misses the pattern."""
        text = normalised(marked)
        if self.pattern is None:
            return text, nulls(pl.String, len(text))
        native = text.str.starts_with(_NATIVE)
        usual = text.str.strip_prefix(_NATIVE).zip_with(native, self.pattern.day_first(text).str.strip_chars_end())
        message = f"This does not match the column's format, {self.spelling.given}."
        return usual, only(usual.is_null() & text.is_not_null(), constant(message, len(text)))
