from dataclasses import replace
from typing import Literal

import polars as pl
from pydantic import Field

from config.core.frames import nulls, only
from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import Converted, Settlement, Spelling, column_types
from tdm.types.decimal import exact_decimals
from tdm.types.evidence import Change
from tdm.types.number_grammar import COMMA, MOST_DIGITS, POINT
from tdm.types.numbers import MARKS, Number

_SIGN = "[%％]"

# Spellings that also say what a number without a sign is: each is 12.5% as such a column writes it.
_UNSIGNED = {
    "12.5": (POINT, "percent"),
    "0.125": (POINT, "fraction"),
    "12,5": (COMMA, "percent"),
    "0,125": (COMMA, "fraction"),
}


class PercentageOptions(Options):
    without_sign: Literal["ask", "percent", "fraction"] = Field(
        "ask",
        title="Numbers without %",
        description='With "percent", 50 means 50%. With "fraction", 0.5 does, as in a workbook\'s percent cells.',
    )


@column_types.register("percentage")
class Percentage(Number[PercentageOptions]):
    """Loads the fraction: 12.5% is 0.125."""

    label = "Percentage"
    storage = Storage.DECIMAL
    options_model = PercentageOptions
    spellings = MARKS | {name: f"{unit.title()} ({name} is 12.5%)" for name, (_, unit) in _UNSIGNED.items()}

    def __init__(self, options: PercentageOptions, spelling: Spelling | None = None) -> None:
        spelling = spelling or Spelling()
        (given, given_unit), (pinned, pinned_unit) = _parts(spelling.given), _parts(spelling.pinned)
        super().__init__(options, Spelling(given, pinned, _parts(spelling.disputed_by)[0]))
        self._unit = given_unit or (pinned_unit if options.without_sign == "ask" else options.without_sign)
        self._unsigned_example: str | None = None

    def first_try(self, text: pl.Series) -> tuple[pl.Series, None]:
        return nulls(pl.Decimal(MOST_DIGITS, 0), len(text)), None

    def without_unit(self, text: pl.Series) -> pl.Series:
        # The grammar allows a unit on either side of the digits. Here that is one % sign, and no currency.
        return only(~text.str.contains("¤"), text).str.replace(_SIGN, "¤")

    def from_canonical(self, numbers: pl.Series, plain: pl.Series, written: pl.Series) -> Converted:
        signed = written.str.contains(_SIGN)
        if self._unit is None and self._unsigned_example is None:
            unsigned = written.filter(~signed & written.str.contains("[1-9]") & numbers.is_not_null())
            self._unsigned_example = unsigned[0][:60] if len(unsigned) else None
        hundredths = _hundredths(numbers)
        return exact_decimals(hundredths if self._unit == "percent" else hundredths.zip_with(signed, numbers), plain)

    def settle(self) -> Settlement:
        marks = super().settle()
        if self._unsigned_example:
            possible = marks.choices or [marks.spelling or self.evidence.likeliest()]
            return Settlement(
                doubt=f'"{self._unsigned_example}" has no % sign, so it may be a percentage or a fraction. '
                "A workbook's cells that show a % sign hold fractions.",
                choices={name: self.spellings[name] for name, parts in _UNSIGNED.items() if parts[0] in possible},
            )
        names = {mark: name for name, (mark, unit) in _UNSIGNED.items() if unit == self._unit}
        if isinstance(marks, Change):
            was, proposed = (names.get(mark, mark) for mark in (marks.was, marks.proposed))
            marks = replace(marks, was=was, proposed=proposed)
        choices = (names.get(mark, mark) for mark in marks.choices)
        return replace(
            marks,
            spelling=marks.spelling and names.get(marks.spelling, marks.spelling),
            choices={name: self.spellings[name] for name in choices},
        )


def _parts(spelling: str | None) -> tuple[str | None, str | None]:
    return _UNSIGNED.get(spelling or "") or (spelling, None)


def _hundredths(numbers: pl.Series) -> pl.Series:
    mantissas, exponents = numbers.str.split_exact("e", 1).struct.unnest()
    return mantissas + "e" + (exponents.cast(pl.Int32).fill_null(0) - 2).cast(pl.String)
