from functools import cached_property

import polars as pl

from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import Cells, Converted, column_types
from tdm.types.clocks import read_clocks, split_clock
from tdm.types.moments import Moment
from tdm.types.reading import PROBLEM, Memo, converted, first_problem


@column_types.register("date")
class Date(Moment[Options]):
    label = "Date"
    storage = Storage.DATE

    def convert(self, cells: Cells) -> Converted:
        return converted(*self.days.choose(self._memo(self.marked(cells)), cells.text))

    @cached_property
    def _memo(self) -> Memo:
        return Memo(self._read)

    def _read(self, marked: pl.Series) -> pl.DataFrame:
        text, mismatch = self.prepared(marked)
        day, clock = split_clock(text)
        has_time = first_problem(
            (pl.col("microseconds") > 0, "This has a time of day, which a date column would lose."),
        )
        days = self.days.read(day)
        problem = pl.coalesce(mismatch, PROBLEM, "clock_problem", has_time)
        return days.hstack(read_clocks(clock)).with_columns(problem=problem).select(days.columns)
