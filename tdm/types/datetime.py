import re
from functools import cached_property

import polars as pl
from pydantic import Field, field_validator

from config.core.frames import only
from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import Cells, Converted, column_types
from tdm.types.clocks import MICROSECONDS_A_MINUTE, read_clocks, split_clock
from tdm.types.moments import Moment
from tdm.types.reading import PROBLEM, Memo, completed, converted, first_problem

_MICROSECONDS_A_DAY = 24 * 60 * MICROSECONDS_A_MINUTE
_UTC = pl.Datetime("us", "UTC")

_ISO_START = "^[12][0-9]{3}-[0-9]{2}-[0-9]{2}"
_ISO_CLOCK = "[0-9]{2}:[0-9]{2}:[0-5][0-9]"
_ISO_FRACTION = r"\.[0-9]{1,6}"
_ISO_OFFSET = "[-+](?:0[0-9]|1[0-3])(?::?[0-5][0-9])?"
_ISO = re.compile(f"{_ISO_START}(?P<mark>[T ]){_ISO_CLOCK}(?P<fraction>{_ISO_FRACTION})?(?P<zone>Z|{_ISO_OFFSET})?")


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
        text = self.marked(cells)
        if self.pattern or not (iso := _first_iso_cell(text)):
            return self._read_any(text)
        return completed(self._read_like(iso, text), text, self._read_any)

    def _read_like(self, iso: re.Match[str], text: pl.Series) -> pl.Series:
        """The cells that are written like the given one, as machines write whole columns."""
        regex, layout = _ISO_START + iso["mark"] + _ISO_CLOCK, f"%Y-%m-%d{iso['mark']}%H:%M:%S"
        if iso["fraction"]:
            regex, layout = f"{regex}(?:{_ISO_FRACTION})?", f"{layout}%.f"
        if iso["zone"]:
            regex, layout = (f"{regex}Z", f"{layout}Z") if iso["zone"] == "Z" else (regex + _ISO_OFFSET, f"{layout}%#z")
        alike = only(text.str.contains(f"{regex}$"), text)
        values = alike.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
        if iso["zone"]:
            return values.cast(_UTC)
        return values.to_frame("wall").select(_from_local(pl.col("wall"), self.options.timezone)).to_series()

    def _read_any(self, marked: pl.Series) -> Converted:
        text, mismatch = self.prepared(marked)
        day, clock = split_clock(text)
        date, problem = self.days.choose(self._read_days(day), marked)
        frame = read_clocks(clock).with_columns(date=date, problem=problem, mismatch=mismatch)
        instant = self._instant(frame["place"].drop_nulls().unique().to_list())
        return converted(*frame.lazy().with_columns(instant).select("value", self._problem).collect())

    @cached_property
    def _read_days(self) -> Memo:
        return Memo(self.days.read)

    def _instant(self, places: list[str]) -> pl.Expr:
        wall = pl.col("date").cast(pl.Int64) * _MICROSECONDS_A_DAY + pl.col("microseconds").fill_null(0)
        stated = (wall - pl.col("ahead") * MICROSECONDS_A_MINUTE).cast(_UTC)
        local, place = wall.cast(pl.Datetime("us")), pl.col("place")
        placed = (pl.when(place == name).then(_from_local(local, name)) for name in places)
        usual = pl.when(place.is_null()).then(_from_local(local, self.options.timezone))
        return pl.coalesce(stated, *placed, usual).alias("value")

    @cached_property
    def _problem(self) -> pl.Expr:
        value = pl.col("value")
        unplaced = first_problem(
            (
                value.is_null() & pl.col("date").is_not_null(),
                pl.format(
                    "The clocks change in {}, so this time was skipped or came twice. Add its offset, such as +02:00.",
                    pl.col("place").fill_null(self.options.timezone),
                ),
            ),
            (~value.dt.year().is_between(1, 9999), "In UTC this is outside the years 1 to 9999."),
        )
        return pl.coalesce("mismatch", PROBLEM, "clock_problem", unplaced)


def _from_local(wall: pl.Expr, zone: str) -> pl.Expr:
    return wall.dt.replace_time_zone(zone, ambiguous="null", non_existent="null").dt.convert_time_zone("UTC")


def _first_iso_cell(text: pl.Series) -> re.Match[str] | None:
    return next(filter(None, map(_ISO.fullmatch, text.drop_nulls().head(5).to_list())), None)
