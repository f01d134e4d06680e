from functools import cached_property

import polars as pl
from pydantic import Field, field_validator

from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import Cells, Converted, column_types
from tdm.types.clocks import MICROSECONDS_A_MINUTE, read_clocks, split_clock
from tdm.types.moments import Moment
from tdm.types.reading import PROBLEM, Memo, converted, first_problem

_MICROSECONDS_A_DAY = 24 * 60 * MICROSECONDS_A_MINUTE
_UTC = pl.Datetime("us", "UTC")


class DatetimeOptions(Options):
    timezone: str = Field(
        "UTC", title="Time zone", description="For cells that state none. A name such as Europe/Berlin."
    )

    @field_validator("timezone")
    @classmethod
    def _known(cls, name: str) -> str:
        try:
            known = name not in ("", "*") and pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(name).len()
        except pl.exceptions.PolarsError:
            known = False
        if not known:
            raise ValueError(f'There is no time zone "{name}". Write a name such as Europe/Berlin or UTC.')
        return name


@column_types.register("datetime")
class Datetime(Moment[DatetimeOptions]):
    label = "Date and time"
    storage = Storage.TIMESTAMP
    options_model = DatetimeOptions

    def convert(self, cells: Cells) -> Converted:
        text, mismatch = self.prepared(self.marked(cells))
        day, clock = split_clock(text)
        date, problem = self.days.choose(self._read_days(day), cells.text)
        frame = read_clocks(clock).with_columns(date=date, problem=problem, mismatch=mismatch)
        return converted(*frame.lazy().with_columns(self._instant).select("value", self._problem).collect())

    @cached_property
    def _read_days(self) -> Memo:
        return Memo(self.days.read)

    @cached_property
    def _instant(self) -> pl.Expr:
        wall = pl.col("date").cast(pl.Int64) * _MICROSECONDS_A_DAY + pl.col("microseconds").fill_null(0)
        stated = (wall - pl.col("ahead") * MICROSECONDS_A_MINUTE).cast(_UTC)
        local = wall.cast(pl.Datetime("us")).dt.replace_time_zone(
            self.options.timezone, ambiguous="null", non_existent="null"
        )
        return pl.coalesce(stated, local.dt.convert_time_zone("UTC")).alias("value")

    @cached_property
    def _problem(self) -> pl.Expr:
        value = pl.col("value")
        unplaced = first_problem(
            (
                value.is_null() & pl.col("date").is_not_null(),
                f"The clocks change in {self.options.timezone}, so this time was skipped or came twice. "
                "Add its offset, such as +02:00.",
            ),
            (~value.dt.year().is_between(1, 9999), "In UTC this is outside the years 1 to 9999."),
        )
        return pl.coalesce("mismatch", PROBLEM, "clock_problem", unplaced)
