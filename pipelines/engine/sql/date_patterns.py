"""Writing and reading times by Spark's letters, such as yyyy-MM-dd."""

import re
from itertools import groupby

import polars as pl

from config.core.frames import only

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
_PART = re.compile(r"(?s)'(?:[^']|'')*'|([A-Za-z])\1*|.")
_DIGITS = re.compile("M{1,2}|[ydDHhmsS]+")
# Polars wants a whole day, and minutes wherever there are hours.
_DEFAULTS = {"y": ("%Y", "1970"), "MD": ("%m", "01"), "dD": ("%d", "01")}


def pattern_parts(pattern: str) -> list[str]:
    parts = [found[0] for found in _PART.finditer(pattern)]
    for part in parts:
        if re.match(r"[][A-Za-z]", part) and part not in _LETTERS:
            raise ValueError(f'A date pattern cannot hold "{part}". Write it like yyyy-MM-dd HH:mm:ss.')
    return parts


def _plain(part: str) -> str:
    return (part[1:-1].replace("''", "'") or "'") if part[0] == "'" else part


def _directive(part: str) -> str:
    return _LETTERS.get(part) or _plain(part).replace("%", "%%")


def for_writing(pattern: str) -> str:
    """Every time is in UTC, which X calls Z."""
    return "".join("Z" if part[0] == "X" else _directive(part) for part in pattern_parts(pattern))


def read_times(text: pl.Series, pattern: str) -> pl.Series:
    """Null where a text does not fit."""
    parts = pattern_parts(pattern)
    letters = {part[0] for part in parts}
    lacking = [default for needed, default in _DEFAULTS.items() if letters.isdisjoint(needed)]
    lacking += [("%M", "00")] if "m" not in letters and letters & {"H", "h"} else []
    spelling = "".join([*map(_directive, parts), *(f" {directive}" for directive, _ in lacking)])
    spelling = re.sub(r"\.%[36]f", "%.f", re.sub("%:?z", "%#z", spelling))
    completed = only(text.str.contains(_shape(parts)), text) + "".join(f" {value}" for _, value in lacking)
    times = completed.str.to_datetime(spelling, time_unit="us", time_zone="UTC", strict=False)
    # Spark's century is always this one.
    return times.dt.offset_by("100y").zip_with(times.dt.year() < 2000, times) if "yy" in parts else times


def _shape(parts: list[str]) -> str:
    """Polars would take 24 for the year 24, and guess where the month of 2024111 ends."""
    shape = ""
    for are_digits, group in groupby(parts, lambda part: bool(_DIGITS.fullmatch(part))):
        run = list(group)
        shape += "".join(_digits(part, len(run) > 1) for part in run) if are_digits else _between_numbers(run)
    return f"^\\s*{shape}$"


def _between_numbers(parts: list[str]) -> str:
    return ".*" if any(part[0] in "XxZ" or re.search("[0-9]", part) for part in parts) else "[^0-9]*"


def _digits(part: str, adjoins: bool) -> str:
    if part in ("y", "yyyy"):
        return "[0-9]{4}"
    if part[0] == "s":
        return "[0-5][0-9]" if adjoins else "[0-5]?[0-9]"
    return f"[0-9]{{{len(part) if adjoins else 1},{3 if part == 'D' else max(2, len(part))}}}"
