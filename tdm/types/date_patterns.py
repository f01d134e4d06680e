"""strptime patterns. Cells that match one are rewritten with the day first, and then read like any others.

Polars' own parser would take 24 for the year 24 under %Y, and drop the parts that the target type lacks.
"""

import re
from collections import Counter
from dataclasses import dataclass

import polars as pl

from config.core.frames import only

_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y", "%:z": "%z", "%%": "%%"}
_DIRECTIVE = r"%[-.:]?.?"
_ONE_OR_TWO_DIGITS = "[0-9]{1,2}"
_NAME = r"[\p{L}\p{M}-]+\.?"
_DIRECTIVES = {
    "%Y": ("year", "[0-9]{4}"),
    "%y": ("year", "[0-9]{2}"),
    "%m": ("month", _ONE_OR_TWO_DIGITS),
    "%b": ("month", _NAME),
    "%B": ("month", _NAME),
    "%d": ("day", _ONE_OR_TWO_DIGITS),
    "%e": ("day", _ONE_OR_TWO_DIGITS),
    "%a": ("weekday", _NAME),
    "%A": ("weekday", _NAME),
    "%H": ("hour", _ONE_OR_TWO_DIGITS),
    "%I": ("hour", "0?[1-9]|1[0-2]"),
    "%M": ("minute", "[0-9]{2}"),
    "%S": ("second", "[0-9]{2}"),
    "%f": ("fraction", "[0-9]+"),
    "%.f": ("fraction", "[0-9]+"),
    "%p": ("half", r"[ap]\.?m\.?"),
    "%z": ("zone", "z|[-+][0-9]{2}(?::?[0-9]{2})?"),
    "%Z": ("zone", "[a-z]+"),
}
_NEEDS = {"minute": "hour", "second": "minute", "fraction": "second", "half": "hour", "zone": "hour"}


@dataclass(frozen=True)
class DatePattern:
    regex: str
    template: str

    @classmethod
    def compile(cls, pattern: str) -> "DatePattern":
        """Raises ValueError for a pattern that cannot give one whole date."""
        expanded = re.sub(_DIRECTIVE, lambda match: _SHORTHANDS.get(match[0], match[0].replace("-", "")), pattern)
        pieces = [piece for piece in re.split(f"({_DIRECTIVE})", " ".join(expanded.split())) if piece]
        parts = _checked_parts([piece for piece in pieces if piece.startswith("%") and piece != "%%"])
        neighbours = zip(["", *pieces], pieces, [*pieces[1:], ""], strict=False)
        return cls(f"^{''.join(_regex(*three) for three in neighbours)}$", _template(parts))

    def day_first(self, text: pl.Series) -> pl.Series:
        """Of `normalised` text. Null where it does not match."""
        return only(text.str.contains(self.regex), text).str.replace(self.regex, self.template)


def _checked_parts(directives: list[str]) -> set[str]:
    for directive in directives:
        if directive not in _DIRECTIVES:
            raise ValueError(f'"{directive}" is not known here. Choose from: {" ".join(_DIRECTIVES)}.')
    parts = Counter(_DIRECTIVES[directive][0] for directive in directives)
    for part in ("year", "month", "day"):
        if part not in parts:
            raise ValueError(f'The format has no {part}. Write "DMY", "MDY", "YMD" or a pattern such as "%d/%m/%Y".')
    for part, count in parts.items():
        if count > 1:
            raise ValueError(f"The format has the {part} twice.")
        if part in _NEEDS and _NEEDS[part] not in parts:
            raise ValueError(f"The format has a part of the time, but no {_NEEDS[part]}.")
    if ("%I" in directives) != ("%p" in directives):
        raise ValueError("%I and %p go together: write both for a 12-hour clock, or %H alone.")
    return set(parts)


def _regex(before: str, piece: str, after: str) -> str:
    if piece not in _DIRECTIVES:
        return "".join(rf"\x{{{ord(character):x}}}" for character in piece.replace("%%", "%").lower())
    part, regex = _DIRECTIVES[piece]
    # Without a mark between two numbers, only their widths tell where one ends.
    touches_number = any("0-9" in _DIRECTIVES.get(other, ("", ""))[1] for other in (before, after))
    if touches_number and regex == _ONE_OR_TWO_DIGITS:
        regex = "[0-9]{2}"
    return rf"(?:\.(?<{part}>{regex}))?" if piece == "%.f" else f"(?<{part}>{regex})"


def _template(parts: set[str]) -> str:
    date = "${weekday} " * ("weekday" in parts) + "${day}/${month}/${year}"
    if "hour" not in parts:
        return date
    minute, second = (f"${{{part}}}" if part in parts else "00" for part in ("minute", "second"))
    return f"{date} ${{hour}}:{minute}:{second}.${{fraction}}0${{half}} ${{zone}}"
