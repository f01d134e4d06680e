"""Functions of dates and times, all in UTC."""

import re

import polars as pl
from sqlglot import exp

from config.core.frames import only
from config.core.options import time_zones
from config.core.registry import unknown_name
from pipelines.engine.sql.date_patterns import for_writing, read_times
from pipelines.engine.sql.scope import Scope, computed, operator
from pipelines.engine.sql.signatures import DATE, FLOAT, TEXT, TIME, WHOLE, fixed_text, function, special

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


def _pattern(scope: Scope, node: exp.Expr) -> str:
    return for_writing(fixed_text(scope, node))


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
    given = scope.read(text, TEXT, values)
    moments = read_times(given, fixed_text(scope, format))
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


def _whole_seconds(times: pl.Series) -> pl.Series:
    """Spark cuts towards 1970."""
    count = times.dt.epoch("us")
    return (count.abs() // 1_000_000 * 1_000_000 * count.sign()).cast(times.dtype)


@special("from_unixtime")
def _from_unixtime(scope: Scope, seconds: exp.Expr, format: exp.Expr | None = None) -> pl.Series:
    times = _whole_seconds(_since_1970(scope, seconds, 1))
    return times.dt.to_string(_pattern(scope, format) if format else "%Y-%m-%d %H:%M:%S")


@special("unix_timestamp to_unix_timestamp")
def _unix_timestamp(scope: Scope, time: exp.Expr | None = None, format: exp.Expr | None = None) -> pl.Series:
    return _whole_seconds(_to_timestamp(scope, time, format) if time else scope.now).dt.epoch("s")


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
    end, start = end.dt.truncate("1s"), start.dt.truncate("1s")
    months = (end.dt.year() - start.dt.year()) * 12 + end.dt.month().cast(pl.Int32) - start.dt.month()
    are_last = (end.dt.day() == end.dt.days_in_month()) & (start.dt.day() == start.dt.days_in_month())
    rest = ((end - end.dt.truncate("1mo")) - (start - start.dt.truncate("1mo"))).dt.total_seconds() / (31 * 86_400)
    return (months + pl.when(are_last | (end.dt.day() == start.dt.day())).then(0.0).otherwise(rest)).round(8)


@operator(exp.Extract)
def _extract(scope: Scope, node: exp.Extract) -> pl.Series:
    if (part := node.name.lower()) == "second":
        return as_seconds(scope.read(node.expression, TIME).dt.epoch("us") % 60_000_000)
    return scope.call("weekofyear" if part == "week" else part, node.expression)


def as_seconds(microseconds: pl.Series) -> pl.Series:
    return microseconds.cast(pl.Decimal(38, 6)) / 1_000_000


special("timestamp_seconds")(lambda scope, number: _since_1970(scope, number, 1))
special("timestamp_millis")(lambda scope, number: _since_1970(scope, number, 1000))
special("try_to_timestamp")(
    lambda scope, text, format=None: scope.trying(lambda trial: _to_timestamp(trial, text, format))
)
special("current_timestamp now")(lambda scope: scope.now)
special("current_date")(lambda scope: scope.now.dt.date())
operator(exp.CurrentTimestamp)(lambda scope, node: scope.now)
operator(exp.CurrentDate)(lambda scope, node: scope.now.dt.date())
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
