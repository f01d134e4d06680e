"""Reads times of day and their offsets from UTC."""

from functools import cache
from zoneinfo import available_timezones

import polars as pl

from config.core.frames import nulls, only
from tdm.types.reading import TEXT, first_problem, trimmed

MICROSECONDS_A_MINUTE = 60_000_000

_HOURS_AHEAD = {
    **dict.fromkeys(("z", "ut", "utc", "gmt"), 0),
    # Only names with one meaning: CST, IST and BST each stand for several zones.
    "est": -5,
    "edt": -4,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "hst": -10,
    "akst": -9,
    "akdt": -8,
    "jst": 9,
    "kst": 9,
    "hkt": 8,
    "sgt": 8,
    "awst": 8,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
    "sast": 2,
    "wet": 0,
    "west": 1,
    "cet": 1,
    "cest": 2,
    "mez": 1,
    "mesz": 2,
    "eet": 2,
    "eest": 3,
}
_HALF = r"[ap]\.? ?m(?-u:\b)\.?"
_OFFSET = r"(?:utc|gmt)?[-+−][0-9]{1,2}(?::?[0-9]{2})?"
_PLACE = r"[a-z]+/[a-z_/-]+"
_ZONE_NOTE = rf"(?: ?\([a-z ]+\)| ?[\[(]?{_PLACE}[\])]?|\[utc\]| [a-z]{{3,4}})?"
_PARTS = (
    r"^(?<hour>[0-9]{1,2})(?:[:h.](?<minute>[0-9]{2})(?:[:.](?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)?)?"
    rf" ?(?:(?<half>{_HALF})|uhr|h)? ?"
    rf"(?:(?<offset>{_OFFSET}){_ZONE_NOTE}|[\[(]?(?:(?<place>{_PLACE})|(?<zone>[a-z]+))[\])]?(?:\[utc\])?)?$"
)
_CLOCK_START = rf"[0-9]{{1,2}}(?:[:h][0-9]{{2}}| ?{_HALF}| uhr)"
_THREE_FIELDS = r"[0-9]{1,4}(?:[-/.][0-9]{1,2}[-/.]|[-/]?[a-z]{3}[-/]?)[0-9]{2,4}"
_BEFORE_CLOCK = r"(?:t|,? (?:(?:at|um|à|a las|às|om|klo|kl\.?|-) )?|,)"


def normalised(text: pl.Series) -> pl.Series:
    """Trimmed and in lower case, with single plain spaces."""
    if text.str.contains("^[-0-9/.:]+$").all():
        return text
    return trimmed(text).str.to_lowercase().str.replace_all(r"\s{2,}|[\s--[ ]]", " ")


def split_clock(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The date part and the time part, null where there is none, of `normalised` text."""
    if not text.str.contains(r"[:a-z]|.{13}").any():
        return text, nulls(pl.String, len(text))
    usual = (
        TEXT.str.replace(r"^([0-9]{8})t?([0-9]{2})([0-9]{2})([0-9]{2})", "$1 $2:$3:$4")
        # The year comes last in "Tue Mar 5 10:00:00 UTC 2024".
        .str.replace(r"^([a-z]{3} [a-z]{3} [0-9]{1,2}) ([0-9]{2}:.*) ([0-9]{4})$", "$1 $3 $2")
        .str.replace(rf"^([0-9]{{1,2}}:[0-9:]{{2,5}}(?: ?{_HALF})?),? ({_THREE_FIELDS})$", "$2 $1")
        # After a whole date, points can only be those of a time: Oracle and Db2 write them, and so do Finns.
        .str.replace(rf"^({_THREE_FIELDS})(?:[-:]|,? (?:klo |kl\.? )?)([0-9]{{1,2}})[.:]([0-9]{{2}})", "$1 $2:$3")
    )
    text = text.to_frame("text").select(usual).to_series()
    day = text.str.replace(f"{_BEFORE_CLOCK}{_CLOCK_START}.*", "")
    return day, only(day != text, text.str.strip_prefix(day).str.strip_chars_start("tumàaslok.,- "))


def read_clocks(text: pl.Series) -> pl.DataFrame:
    """Of `normalised` text: `microseconds` since midnight, and `clock_problem`.

    Where the text states them, also the minutes `ahead` of UTC, or the `place` whose time it is, such as Europe/Rome.
    """
    parts = text.to_frame("text").with_columns(TEXT.str.extract_groups(_PARTS).struct.unnest())
    if parts["place"].null_count() < parts.height:
        place = pl.col("place").replace_strict(_places(), default=None)
        parts = parts.with_columns(place, zone=pl.when(place.is_null()).then(pl.coalesce("zone", "place")))
    return parts.lazy().select(*_outcome(), "place").collect()


@cache
def _places() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


@cache
def _outcome() -> list[pl.Expr]:
    hour, minute, second = (pl.col(name).cast(pl.Int64) for name in ("hour", "minute", "second"))
    fraction, half, zone, offset = map(pl.col, ("fraction", "half", "zone", "offset"))
    hour_of_day = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + half.str.starts_with("p") * 12)
    seconds = hour_of_day * 3600 + minute.fill_null(0) * 60 + second.fill_null(0)
    microseconds = fraction.str.head(6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0)

    offset_digits = offset.str.strip_chars_start("utcgm+-−").str.replace(":", "", literal=True)
    offset_number = offset_digits.cast(pl.Int64) * pl.when(offset_digits.str.len_bytes() > 2).then(1).otherwise(100)
    offset_sign = pl.when(offset.str.contains("+", literal=True)).then(1).otherwise(-1)
    named_ahead = zone.replace_strict(_HOURS_AHEAD, default=None, return_dtype=pl.Int64) * 60
    ahead = pl.coalesce(offset_sign * (offset_number // 100 * 60 + offset_number % 100), named_ahead)

    # "10.30" may as well be a number of hours, and a bare "10" anything.
    unclear = hour.is_null() | (half.is_null() & second.is_null() & ~TEXT.str.contains("^[0-9]+:|h"))
    against_half = half.is_not_null() & pl.when(half.str.starts_with("p")).then(hour == 0).otherwise(hour > 12)
    problem = first_problem(
        (TEXT.is_not_null() & unclear, "The time is not written like 14:30, 14:30:15 or 2:30 PM."),
        ((hour > 23) | (minute > 59) | (second > 59) | against_half, "There is no such time of day."),
        (fraction.str.strip_chars_end("0").str.len_bytes() > 6, "This time is finer than a microsecond."),
        (
            (zone.is_not_null() & ahead.is_null()) | (offset_number > 1400) | (offset_number % 100 > 59),
            "This time zone is unknown or has several meanings. Write an offset such as +02:00.",
        ),
    )
    return [
        (seconds * 1_000_000 + microseconds).alias("microseconds"),
        ahead.alias("ahead"),
        problem.alias("clock_problem"),
    ]
