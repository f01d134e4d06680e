import polars as pl

from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import Converted, column_types
from tdm.types.number_grammar import measured, scaled
from tdm.types.numbers import Number
from tdm.types.reading import converted, first_problem


@column_types.register("integer")
class Integer(Number[Options]):
    label = "Whole number"
    storage = Storage.INTEGER

    def first_try(self, text: pl.Series) -> tuple[pl.Series, None]:
        return text.cast(pl.Int64, strict=False), None

    def from_canonical(self, numbers: pl.Series, plain: pl.Series, written: pl.Series) -> Converted:
        values = numbers.cast(pl.Int64, strict=False)
        if values.null_count() == numbers.null_count():
            return Converted(values)
        number, value = pl.col("number"), pl.col("value")
        # Spreadsheets show a long id as 1.23457E+15, and save what they show. A round 1e6 is meant as it stands.
        too_long_to_be_round = pl.col("whole_digits") >= pl.when(number.str.contains(r"\.")).then(8).otherwise(12)
        problem = first_problem(
            (pl.col("needed_places") > 0, "This is not a whole number."),
            (
                (pl.col("places") < 0) & too_long_to_be_round,
                "A spreadsheet has shortened this number and its last digits are lost. Format the column as text.",
            ),
            (value.is_null() & number.is_not_null(), "This number is too large for a whole number of 64 bits."),
        )
        frame = measured(numbers).with_columns(value=scaled(0).cast(pl.Int64, strict=False))
        return converted(*frame.select(value, problem))
