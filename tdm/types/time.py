import polars as pl

from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import Cells, ColumnType, Converted, column_types
from tdm.types.clocks import normalised, read_clocks
from tdm.types.reading import converted, first_problem

# A workbook's time of day can come with the day from which spreadsheets count.
_DAY_ZERO = "^1899-12-3[01][t ]"


@column_types.register("time")
class Time(ColumnType[Options]):
    label = "Time of day"
    storage = Storage.TIME

    def convert(self, cells: Cells) -> Converted:
        clocks = read_clocks(normalised(cells.text).str.replace(_DAY_ZERO, ""))
        has_zone = first_problem(
            (pl.coalesce("ahead", "place").is_not_null(), "This has a time zone, which a time column would lose.")
        )
        nanoseconds = pl.when(pl.col("clock_problem").is_null()).then(pl.col("microseconds") * 1000)
        return converted(*clocks.select(nanoseconds.cast(pl.Time), pl.coalesce("clock_problem", has_zone)))
