"""Reads the date part of cells in every order of day, month and year, and settles which one the column has."""

from functools import cache

import polars as pl

from tdm.types.base import Settlement, Spelling
from tdm.types.date_words import ANY_WEEKDAY, read_wording
from tdm.types.evidence import Evidence, Readings
from tdm.types.reading import TEXT, Memo, first_problem

ORDERS = {"DMY": "Day first (31/12/2024)", "MDY": "Month first (12/31/2024)", "YMD": "Year first (24/12/31)"}
CENTURY_PIVOT = 50
"""Two-digit years below this are 20xx, the others 19xx."""

NOT_A_DATE = "This is not a date with a day, a month and a year, such as 2024-12-31."
_NO_SUCH_DAY = "There is no such day in the calendar."
_WRONG_WEEKDAY = "This is no date that falls on the weekday it names."

_NUMERIC = r"^(?<a>[0-9]{1,4})[-/.](?<b>[0-9]{1,2})[-/.](?<c>[0-9]{1,4})$"
_COMPACT = r"^((?:1[89]|2[0-9]|99)[0-9]{2})([0-9]{2})([0-9]{2})$"
_WORDED = r"^[^0-9]{0,40}(?<a>[0-9]{1,4})[^0-9]{1,24}(?<b>[0-9]{1,4})(?:[^0-9]{1,4}(?<c>[0-9]{1,4}))?[^0-9]{0,24}$"

_A, _B, _C = pl.col("a"), pl.col("b"), pl.col("c")
_ONLY_YEAR_FIRST: Readings = (0, 0, 3)
_SAME_IN_ALL_ORDERS = (0, 111)


class Days:
    """The days of one column in one pass."""

    def __init__(self, spelling: Spelling) -> None:
        self._given = spelling.given
        self._evidence = Evidence(ORDERS, spelling, unusual=["YMD"])
        self._short_dates = pl.DataFrame(schema={"a": pl.String, "c": pl.String, "dashed": pl.Boolean})

    def read(self, text: pl.Series) -> pl.DataFrame:
        """Of trimmed lower-case text: the date in each order, its `readings`, and its `problem` if it has no date."""
        fields = _fields(text)
        if not self._given:
            short = (_A.str.len_bytes() == 2) & (_C.str.len_bytes() == 2) & ~pl.col("named")
            found = fields.filter(short).select(_A, _C, dashed=TEXT.str.contains("-", literal=True))
            if not found.is_empty():
                self._short_dates = pl.concat([self._short_dates, found]).unique()
        query = fields.lazy()
        for stage in _stages():
            query = query.with_columns(stage)
        return query.select(*ORDERS, "readings", "problem").collect()

    def choose(self, read: pl.DataFrame, text: pl.Series) -> tuple[pl.Series, pl.Series]:
        """Count what `read` gave for a whole batch as evidence, and give its dates and problems in the best order."""
        readings, problems = read["readings"], read["problem"]
        kinds = [kind for kind in readings.unique().drop_nulls() if kind not in _SAME_IN_ALL_ORDERS]
        if not self._given:
            for kind in kinds:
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
    frame = text.to_frame("text").with_columns(
        TEXT.str.extract_groups(_NUMERIC).struct.unnest(), named=False, weekdays=pl.lit(ANY_WEEKDAY, pl.Int32)
    )
    if frame["a"].null_count() == text.null_count():
        return frame
    frame = frame.with_row_index()
    worded = _worded_fields(frame.filter(_A.is_null()).select("index", "text"))
    return pl.concat([frame.filter(_A.is_not_null()), worded.select(frame.columns)]).sort("index").drop("index")


def _worded_fields(frame: pl.DataFrame) -> pl.DataFrame:
    spaced = TEXT.str.replace(_COMPACT, "$1 $2 $3")
    frame = frame.with_columns(spaced.str.extract_groups(_WORDED).struct.unnest())
    shapes = frame.select(pl.when(_A.is_not_null()).then(spaced.str.replace_all("[0-9]+", "0"))).to_series()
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


@cache
def _stages() -> list[list[pl.Expr]]:
    a_length, c_length = _A.str.len_bytes(), _C.str.len_bytes()
    a, b, c = pl.col("a_number"), pl.col("b_number"), pl.col("c_number")
    year_first, year_last = pl.col("year_first"), pl.col("year_last")
    dmy, mdy, ymd = map(pl.col, ORDERS)
    fixed = pl.when(a_length == 4).then(ymd).when("named").then(dmy)
    is_fixed = (a_length == 4) | pl.col("named")
    no_date = pl.col("readings") == 0
    shaped = (year_first.is_not_null() & ~pl.col("named") | (a_length == 4) | year_last.is_not_null()).fill_null(False)
    return [
        [field.cast(pl.Int32).name.suffix("_number") for field in (_A, _B, _C)],
        [
            pl.when(c_length <= 2).then(_year(a, a_length)).alias("year_first"),
            pl.when(a_length <= 2).then(_year(c, c_length)).alias("year_last"),
        ],
        [
            _date(year_last, b, a).alias("DMY"),
            _date(year_last, a, b).alias("MDY"),
            _date(year_first, b, c).alias("YMD"),
        ],
        [_on_weekday(date) for date in (dmy, mdy, ymd)],
        [
            pl.when(is_fixed).then(fixed).otherwise(dmy).alias("DMY"),
            pl.when(is_fixed).then(fixed).otherwise(mdy).alias("MDY"),
            pl.when(is_fixed).then(fixed).when((c_length == 4) & (a == b)).then(dmy).otherwise(ymd).alias("YMD"),
        ],
        [_readings(dmy, mdy, ymd).alias("readings")],
        [
            first_problem(
                (TEXT.is_not_null() & ~shaped, NOT_A_DATE),
                (no_date & (pl.col("weekdays") != ANY_WEEKDAY), _WRONG_WEEKDAY),
                (no_date & shaped, _NO_SUCH_DAY),
            )
        ],
    ]


def _year(number: pl.Expr, length: pl.Expr) -> pl.Expr:
    century = pl.when(number < CENTURY_PIVOT).then(2000).otherwise(1900)
    return pl.when(length == 4).then(number).when(length == 2).then(number + century)


def _date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    # pl.date raises on a day that does not exist.
    leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0))
    last_day = pl.when(month == 2).then(28 + leap.cast(pl.Int32)).otherwise(30 + (month + month // 8) % 2)
    exists = (year > 0) & month.is_between(1, 12) & day.is_between(1, last_day)
    return pl.date(year, month.clip(1, 12), pl.when(exists).then(day))


def _on_weekday(date: pl.Expr) -> pl.Expr:
    bit = pl.lit(2, pl.Int32).pow(date.dt.weekday() - 1)
    return pl.when((pl.col("weekdays") & bit) != 0).then(date)


def _readings(dmy: pl.Expr, mdy: pl.Expr, ymd: pl.Expr) -> pl.Expr:
    """`Readings` as the three digits of one number."""
    first = pl.when(dmy.is_null()).then(0).otherwise(100)
    second = pl.when(mdy.is_null()).then(0).when(mdy == dmy).then(10).otherwise(20)
    third = pl.when(ymd.is_null()).then(0).when(ymd == dmy).then(1).when(ymd == mdy).then(2).otherwise(3)
    return (first + second + third).cast(pl.UInt8)
