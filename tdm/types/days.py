"""Reads the date part of cells in every order of day, month and year, and settles which one the column has."""

from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from config.core.frames import only
from tdm.types.base import Settlement, Spelling
from tdm.types.date_words import ANY_WEEKDAY, read_wording
from tdm.types.evidence import Evidence, Readings
from tdm.types.reading import TEXT, Memo

ORDERS = {"DMY": "Day first (31/12/2024)", "MDY": "Month first (12/31/2024)", "YMD": "Year first (24/12/31)"}
CENTURY_PIVOT = 50
"""Two-digit years below this are 20xx, the others 19xx."""

_NOT_A_DATE = "This is not a date with a day, a month and a year, such as 2024-12-31."
_NO_SUCH_DAY = "There is no such day in the calendar."
_WRONG_WEEKDAY = "This is no date that falls on the weekday it names."

_NUMERIC = r"^(?<a>[0-9]{1,4})[-/.](?<b>[0-9]{1,2})[-/.](?<c>[0-9]{1,4})$"
_COMPACT = r"^((?:1[89]|2[0-9]|99)[0-9]{2})([0-9]{2})([0-9]{2})$"
_WORDED = r"^[^0-9]{0,40}(?<a>[0-9]{1,4})[^0-9]{1,24}(?<b>[0-9]{1,4})(?:[^0-9]{1,4}(?<c>[0-9]{1,4}))?[^0-9]{0,24}$"

_PROBLEMS = pl.Series("problem", [None, _NOT_A_DATE, _WRONG_WEEKDAY, _NO_SUCH_DAY])
_NO_DATE = np.iinfo(np.int32).min

Numbers = NDArray[np.int64]

_A, _B, _C = pl.col("a"), pl.col("b"), pl.col("c")
_FIELDS = (
    TEXT.str.extract_groups(_NUMERIC).struct.unnest(),
    pl.lit(False).alias("named"),
    pl.lit(ANY_WEEKDAY, pl.Int32).alias("weekdays"),
)
_IS_SHORT = (_A.str.len_bytes() == 2) & (_C.str.len_bytes() == 2) & ~pl.col("named")
_NUMBERS = (
    *(field.cast(pl.Int64).fill_null(0) for field in (_A, _B, _C)),
    *(field.str.len_bytes().fill_null(0).name.suffix("_length") for field in (_A, _C)),
    pl.col("named"),
    pl.col("weekdays").fill_null(0),
    TEXT.is_null(),
)
_ONLY_YEAR_FIRST: Readings = (0, 0, 3)
_NO_EVIDENCE = (None, 0, 111)  # Empty, no date, and the same date in every order.


class Days:
    """The days of one column in one pass."""

    def __init__(self, spelling: Spelling) -> None:
        self._given = spelling.given
        self._evidence = Evidence(ORDERS, spelling, unusual=["YMD"])
        self._short_dates = pl.DataFrame(schema={"a": pl.String, "c": pl.String, "dashed": pl.Boolean})

    def read(self, text: pl.Series) -> pl.DataFrame:
        """Of trimmed lower-case text: the date in each order, its `readings`, and its `problem` if it has no date."""
        fields = _fields(text)
        if not self._given and (short := fields.select_seq(_IS_SHORT).to_series()).any():
            found = fields.filter(short).select(_A, _C, dashed=TEXT.str.contains("-", literal=True))
            self._short_dates = pl.concat([self._short_dates, found]).unique()
        return _dates(fields)

    def choose(self, read: pl.DataFrame, text: pl.Series) -> tuple[pl.Series, pl.Series]:
        """Count what `read` gave for a whole batch as evidence, and give its dates and problems in the best order."""
        readings, problems = read["readings"], read["problem"]
        for kind in () if self._given else readings.unique().to_list():
            if kind not in _NO_EVIDENCE:
                self._evidence.add(tuple(map(int, f"{kind:03}")), readings == kind, text)
        order = self._evidence.choose()
        dates = read[order]
        if dates.null_count() > (readings == 0).sum() + readings.null_count():
            message = f"This date does not fit the column, which has the {ORDERS[order].lower()}."
            problems = pl.Series([message]).zip_with(dates.is_null() & (readings > 0), problems)
        return dates, problems

    def settle(self) -> Settlement:
        return self._evidence.settle(ruled_out=[] if self._may_have_year_first() else ["YMD"])

    def _may_have_year_first(self) -> bool:
        """Nearly any 25/12/24 could be 2025-12-24. It is worth a question only where the cells point that way."""
        if self._short_dates.is_empty():
            return False
        counts = self._evidence.counts
        if 2 * counts.get(_ONLY_YEAR_FIRST, 0) > sum(counts.values()):
            return True
        # Years vary less than days.
        firsts, lasts = self._short_dates["a"].n_unique(), self._short_dates["c"].n_unique()
        return firsts < lasts or (firsts == lasts and self._short_dates["dashed"].all())


def _fields(text: pl.Series) -> pl.DataFrame:
    """The three fields `a`, `b` and `c` as they stand. A `named` month is put second."""
    frame = text.to_frame("text").with_columns_seq(_FIELDS)
    if frame["a"].null_count() == text.null_count():
        return frame
    frame = frame.with_row_index()
    worded = _worded_fields(frame.filter(_A.is_null()).select("index", "text"))
    return pl.concat([frame.filter(_A.is_not_null()), worded.select(frame.columns)]).sort("index").drop("index")


def _worded_fields(frame: pl.DataFrame) -> pl.DataFrame:
    spaced = TEXT.str.replace(_COMPACT, "$1 $2 $3")
    frame = frame.with_columns(spaced.str.extract_groups(_WORDED).struct.unnest())
    # 24年3月15日 has the year first, whatever the column's order.
    readable = _A.is_not_null() & ((_A.str.len_bytes() == 4) | ~TEXT.str.contains("[年년]"))
    shapes = frame.select(pl.when(readable).then(spaced.str.replace_all("[0-9]+", "0"))).to_series()
    named = pl.col("month").is_not_null()
    return frame.hstack(Memo(_wordings)(shapes)).with_columns(
        a=pl.when(pl.col("weekdays").is_not_null()).then(_A),
        b=pl.when(named).then(pl.col("month").cast(pl.String)).otherwise(_B),
        c=pl.when(named).then(_B).otherwise(_C),
        named=named,
    )


def _wordings(shapes: pl.Series) -> pl.DataFrame:
    rows = [tuple(read_wording(shape) or (None, None)) for shape in shapes.to_list()]
    return pl.DataFrame(rows, schema={"month": pl.Int32, "weekdays": pl.Int32}, orient="row")


def _dates(fields: pl.DataFrame) -> pl.DataFrame:
    # In NumPy, because these are many small steps on few values, where Polars' cost for each step would dominate.
    a, b, c, a_length, c_length, named, weekdays, empty = (column.to_numpy() for column in fields.select_seq(_NUMBERS))

    year_first = np.where((c_length <= 2) & ((a_length == 4) | ~named), _year(a, a_length), 0)
    year_last = np.where((a_length == 1) | (a_length == 2), _year(c, c_length), 0)
    dmy, mdy, ymd = (_day(*parts, weekdays) for parts in ((year_last, b, a), (year_last, a, b), (year_first, b, c)))
    dmy = np.where(a_length == 4, ymd, dmy)
    in_one_order_only = named | (a_length == 4)
    mdy = np.where(in_one_order_only, dmy, mdy)
    ymd = np.where(in_one_order_only | ((c_length == 4) & (a == b)), dmy, ymd)

    # `Readings` as the three digits of one number.
    readings = (
        np.where(dmy == _NO_DATE, 0, 100)
        + np.select([mdy == _NO_DATE, mdy == dmy], [0, 10], 20)
        + np.select([ymd == _NO_DATE, ymd == dmy, ymd == mdy], [0, 1, 2], 3)
    )
    fine = (readings > 0) | empty
    problem = np.select([fine, year_first + year_last == 0, weekdays != ANY_WEEKDAY], [0, 1, 2], 3)
    days = (pl.Series(order, days, pl.Int32) for order, days in zip(ORDERS, (dmy, mdy, ymd), strict=True))
    dates = [only(column != _NO_DATE, column).cast(pl.Date) for column in days]
    return pl.DataFrame([*dates, pl.Series("readings", readings, pl.UInt8), _PROBLEMS[problem]])


def _year(number: Numbers, length: Numbers) -> Numbers:
    """0 where the field is no year."""
    return np.select([length == 4, length == 2], [number, number + np.where(number < CENTURY_PIVOT, 2000, 1900)], 0)


@cache
def _first_days() -> Numbers:
    """Of every month from the year 0 on, and of the one after 9999."""
    return np.arange("0000-01", "10000-02", dtype="datetime64[M]").astype("datetime64[D]").astype(np.int64)


def _day(year: Numbers, month: Numbers, day: Numbers, weekdays: Numbers) -> Numbers:
    """Days since 1970, or `_NO_DATE` where there is no such day or it is none of the `weekdays`."""
    first, next_first = (_first_days().take(year * 12 + month + later, mode="clip") for later in (-1, 0))
    days = first + day - 1
    exists = (year > 0) & (month >= 1) & (month <= 12) & (day >= 1) & (days < next_first)
    weekday = (days + 3) % 7  # 1970 began on a Thursday.
    return np.where(exists & (weekdays >> weekday & 1 == 1), days, _NO_DATE)
