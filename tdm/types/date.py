import re
from functools import cached_property

import polars as pl

from config.core.frames import only
from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import Cells, Converted, column_types
from tdm.types.clocks import read_clocks, split_clock
from tdm.types.moments import Moment
from tdm.types.reading import Memo, completed, converted, first_problem

_ISO = "^[12][0-9]{3}-[0-9]{2}-[0-9]{2}$"


@column_types.register("date")
class Date(Moment[Options]):
    label = "Date"
    storage = Storage.DATE

    def convert(self, cells: Cells) -> Converted:
        text = self.marked(cells)
        if self.pattern or not re.match(_ISO, str(text.first(ignore_nulls=True))):
            return self._read_any(text)
        values = only(text.str.contains(_ISO), text).str.to_date("%Y-%m-%d", strict=False, cache=False)
        return completed(values, text, self._read_any)

    def _read_any(self, marked: pl.Series) -> Converted:
        return converted(*self.days.choose(self._memo(marked), marked))

    @cached_property
    def _memo(self) -> Memo:
        return Memo(self._read)

    def _read(self, marked: pl.Series) -> pl.DataFrame:
        text, mismatch = self.prepared(marked)
        day, clock = split_clock(text)
        days = self.days.read(day)
        if not self.pattern and clock.null_count() == len(clock):
            return days
        problems = [mismatch, days["problem"]]
        if clock.null_count() < len(clock):
            has_time = (pl.col("microseconds") > 0, "This has a time of day, which a date column would lose.")
            problems.extend(read_clocks(clock).select("clock_problem", first_problem(has_time)))
        return days.with_columns(problem=pl.coalesce(problems))
