from functools import cached_property

import polars as pl

from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import Cells, Converted, column_types
from tdm.types.clocks import read_clocks, split_clock
from tdm.types.moments import Moment
from tdm.types.reading import Memo, converted, first_problem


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
        days = self.days.read(day)
        problems = [mismatch, days["problem"]]
        if clock.null_count() < len(clock):
            has_time = (pl.col("microseconds") > 0, "This has a time of day, which a date column would lose.")
            problems.extend(read_clocks(clock).select("clock_problem", first_problem(has_time)))
        return days.with_columns(problem=pl.coalesce(problems))
