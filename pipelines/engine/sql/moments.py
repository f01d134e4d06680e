"""Functions of dates and times, all in UTC."""

import re

import polars as pl
from sqlglot import exp

from config.core.options import time_zones
from config.core.registry import unknown_name
from pipelines.engine.sql.scope import Scope, computed, operator
from pipelines.engine.sql.signatures import DATE, FLOAT, TEXT, TIME, WHOLE, fixed_text, function, special
from tdm.types.reading import only

_LETTERS = {
    "yyyy": "%Y",
    "yy": "%y",
    "y": "%Y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%-m",
    "dd": "%d",
    "d": "%-d",
    "HH": "%H",
    "H": "%-H",
    "hh": "%I",
    "h": "%-I",
    "mm": "%M",
    "m": "%-M",
    "ss": "%S",
    "s": "%-S",
    "a": "%p",
    "SSS": "%3f",
    "SSSSSS": "%6f",
    "EEEE": "%A",
    "EEE": "%a",
    "E": "%a",
    "DDD": "%j",
    "D": "%-j",
    "XXX": "%:z",
    "xxx": "%:z",
    "XX": "%z",
    "X": "%z",
    "Z": "%z",
}
_UNITS = {
    "year": "y",
    "yyyy": "y",
    "yy": "y",
    "quarter": "q",
    "month": "mo",
    "mon": "mo",
    "mm": "mo",
    "week": "w",
    "day": "d",
    "dd": "d",
    "hour": "h",
    "minute": "m",
    "second": "s",
}
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799
_MOST_DAYS = 3_000_000
_OUT_OF_RANGE = "This leads to no year from 1 to 9999."


def pattern(text: str) -> str:
    """From Spark's letters, such as yyyy-MM-dd."""

    def translated(found: re.Match[str]) -> str:
        if not found[2]:
            return (found[0] if found[1] is None else found[1] or "'").replace("%", "%%")
        if found[0] not in _LETTERS:
            raise ValueError(f'A date pattern cannot hold "{found[0]}". Write it like yyyy-MM-dd HH:mm:ss.')
        return _LETTERS[found[0]]

    return re.sub(r"'([^']*)'|([A-Za-z])\2*|%", translated, text)


def _pattern(scope: Scope, node: exp.Expr) -> str:
    return pattern(fixed_text(scope, node))


def _unit(scope: Scope, node: exp.Expr) -> str:
    name = (node.name if isinstance(node, exp.Var) else fixed_text(scope, node)).lower().removesuffix("s")
    if name not in _UNITS:
        raise ValueError(unknown_name("unit of time", name, list(_UNITS)))
    return _UNITS[name]


def _zone(scope: Scope, node: exp.Expr) -> str:
    if (name := fixed_text(scope, node)) not in time_zones():
        raise ValueError(f'There is no time zone "{name}". Write it like Europe/Berlin.')
    return name


def _days(scope: Scope, node: exp.Expr) -> pl.Series:
    days = scope.read(node, WHOLE)
    scope.fail(node, days.abs() > _MOST_DAYS, _OUT_OF_RANGE)
    return only(days.abs() <= _MOST_DAYS, days)


@special("to_timestamp")
def _to_timestamp(scope: Scope, text: exp.Expr, format: exp.Expr | None = None) -> pl.Series:
    values = scope.evaluate(text)
    if not format or values.dtype.is_temporal():
        return scope.call("timestamp", text)
    given, spelling = scope.read(text, TEXT, values), _pattern(scope, format)
    # Polars wants a day, and minutes wherever there are hours.
    lacking = [
        part for part, has in [("%d", "%-?[dj]"), ("%m", "%-?[mbBj]"), ("%M", "%-?M")] if not re.search(has, spelling)
    ]
    lacking = [part for part in lacking if part != "%M" or re.search("%-?[HI]", spelling)]
    completed = given + "".join(" 00" if part == "%M" else " 01" for part in lacking)
    spelling = re.sub("%:?z", "%#z", " ".join([spelling, *lacking]))
    moments = completed.str.to_datetime(spelling, time_unit="us", time_zone="UTC", strict=False)
    if "%y" in spelling:  # Spark's century is always this one.
        moments = moments.dt.offset_by("100y").zip_with(moments.dt.year() < 2000, moments)
    elif "%Y" in spelling:  # Polars would read 24 as the year 24.
        moments = only(moments.dt.year() >= 1000, moments)
    scope.fail(text, moments.is_null() & given.is_not_null(), f"This does not fit the pattern {format.name}.")
    return moments


@special("to_date")
def _to_date(scope: Scope, text: exp.Expr, format: exp.Expr | None = None) -> pl.Series:
    return _to_timestamp(scope, text, format).dt.date() if format else scope.read(text, DATE)


def _since_1970(scope: Scope, number: exp.Expr, per_second: int) -> pl.Series:
    count = scope.read(number, FLOAT)
    fits = (count / per_second).is_between(_FIRST_SECOND, _LAST_SECOND)
    scope.fail(number, ~fits, _OUT_OF_RANGE)
    whole, unit = only(fits, count).floor(), 1_000_000 // per_second
    return (whole.cast(pl.Int64) * unit + ((count - whole) * unit).round().cast(pl.Int64)).cast(
        pl.Datetime("us", "UTC")
    )


@special("from_unixtime")
def _from_unixtime(scope: Scope, seconds: exp.Expr, format: exp.Expr | None = None) -> pl.Series:
    return _since_1970(scope, seconds, 1).dt.to_string(_pattern(scope, format) if format else "%Y-%m-%d %H:%M:%S")


@special("unix_timestamp to_unix_timestamp")
def _unix_timestamp(scope: Scope, time: exp.Expr | None = None, format: exp.Expr | None = None) -> pl.Series:
    return (_to_timestamp(scope, time, format) if time else scope.now).dt.epoch("s")


def shifted(scope: Scope, moment: exp.Expr, interval: exp.Interval, sign: int) -> pl.Series:
    count, unit = interval.name, _unit(scope, interval.unit or interval)
    if not re.fullmatch("-?[0-9]{1,9}", count) or abs(int(count)) > {"y": 5000, "q": 20_000}.get(unit, 10**9):
        raise ValueError("Write an interval like this: INTERVAL 3 DAYS.")
    values = scope.evaluate(moment)
    is_day = values.dtype == pl.Date and unit not in "hms"
    return scope.read(moment, DATE if is_day else TIME, values).dt.offset_by(f"{sign * int(count)}{unit}")


@special("make_date")
def _make_date(scope: Scope, year: exp.Expr, month: exp.Expr, day: exp.Expr) -> pl.Series:
    text = computed(lambda *parts: pl.format("{}-{}-{}", *parts), *(scope.read(n, WHOLE) for n in (year, month, day)))
    return scope.read(day, DATE, text)


@function("months_between", TIME)
def _months_between(end: pl.Expr, start: pl.Expr) -> pl.Expr:
    months = (end.dt.year() - start.dt.year()) * 12 + end.dt.month().cast(pl.Int32) - start.dt.month()
    are_last = (end.dt.day() == end.dt.days_in_month()) & (start.dt.day() == start.dt.days_in_month())
    rest = ((end - end.dt.truncate("1mo")) - (start - start.dt.truncate("1mo"))).dt.total_seconds() / (31 * 86_400)
    return (months + pl.when(are_last | (end.dt.day() == start.dt.day())).then(0.0).otherwise(rest)).round(8)


special("timestamp_seconds")(lambda scope, number: _since_1970(scope, number, 1))
special("timestamp_millis")(lambda scope, number: _since_1970(scope, number, 1000))
special("try_to_timestamp")(
    lambda scope, text, format=None: scope.trying(lambda trial: _to_timestamp(trial, text, format))
)
special("current_timestamp now")(lambda scope: scope.now)
special("current_date")(lambda scope: scope.now.dt.date())
operator(exp.CurrentTimestamp)(lambda scope, node: scope.now)
operator(exp.CurrentDate)(lambda scope, node: scope.now.dt.date())
operator(exp.Extract)(lambda scope, node: scope.call(node.name.lower().replace("week", "weekofyear"), node.expression))
function("year", DATE)(lambda date: date.dt.year())
function("quarter", DATE)(lambda date: date.dt.quarter())
function("month", DATE)(lambda date: date.dt.month())
function("day dayofmonth", DATE)(lambda date: date.dt.day())
function("dayofweek", DATE)(lambda date: date.dt.weekday() % 7 + 1)
function("weekday", DATE)(lambda date: date.dt.weekday() - 1)
function("dayofyear", DATE)(lambda date: date.dt.ordinal_day())
function("weekofyear", DATE)(lambda date: date.dt.week())
function("hour", TIME)(lambda time: time.dt.hour())
function("minute", TIME)(lambda time: time.dt.minute())
function("second", TIME)(lambda time: time.dt.second())
function("last_day", DATE)(lambda date: date.dt.month_end())
function("date_add dateadd", DATE, _days)(lambda date, days: date + pl.duration(days=days))
function("date_sub", DATE, _days)(lambda date, days: date - pl.duration(days=days))
function("add_months", DATE, _days)(lambda date, months: date.dt.offset_by(months.cast(pl.String) + "mo"))
function("datediff date_diff", DATE)(lambda end, start: (end - start).dt.total_days())
function("date_format", TIME, _pattern)(lambda time, format: time.dt.to_string(format))
function("date_trunc", _unit, TIME)(lambda unit, time: time.dt.truncate(f"1{unit}"))
function("trunc", DATE, _unit)(lambda date, unit: date.dt.truncate(f"1{unit}"))
function("from_utc_timestamp", TIME, _zone)(
    lambda time, zone: time.dt.convert_time_zone(zone).dt.replace_time_zone("UTC")
)
