from typing import Literal

import polars as pl
from pydantic import Field

from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import Converted, Problem, column_types
from tdm.types.decimal import exact_decimals
from tdm.types.number_grammar import MOST_DIGITS
from tdm.types.numbers import Number
from tdm.types.reading import nulls, only

_SIGN = "[%％]"


class PercentageOptions(Options):
    without_sign: Literal["report", "percent", "fraction"] = Field(
        "report",
        title="Numbers without %",
        description='With "percent", 50 means 50%. With "fraction", 0.5 does, as in a workbook\'s percent cells.',
    )


@column_types.register("percentage")
class Percentage(Number[PercentageOptions]):
    """Loads the fraction: 12.5% is 0.125."""

    label = "Percentage"
    storage = Storage.DECIMAL
    options_model = PercentageOptions

    def first_try(self, text: pl.Series) -> tuple[pl.Series, None]:
        return nulls(pl.Decimal(MOST_DIGITS, 0), len(text)), None

    def without_unit(self, text: pl.Series) -> pl.Series:
        # The grammar allows a unit on either side of the digits. Here that is one % sign, and no currency.
        return only(~text.str.contains("¤"), text).str.replace(_SIGN, "¤")

    def from_canonical(self, numbers: pl.Series, plain: pl.Series, written: pl.Series) -> Converted:
        signed = written.str.contains(_SIGN)
        hundredths = _hundredths(numbers)
        if self.options.without_sign == "percent":
            return exact_decimals(hundredths, plain)
        if self.options.without_sign == "fraction":
            return exact_decimals(hundredths.zip_with(signed, numbers), plain)
        unclear = ~signed & numbers.str.contains("[1-9]")
        read = exact_decimals(only(~unclear, hundredths), plain)
        message = "Without a % sign this could be a percentage or a fraction. Add the sign."
        return Converted(read.values, [*read.problems, Problem(unclear, message)])


def _hundredths(numbers: pl.Series) -> pl.Series:
    mantissas, exponents = numbers.str.split_exact("e", 1).struct.unnest()
    return mantissas + "e" + (exponents.cast(pl.Int32).fill_null(0) - 2).cast(pl.String)
