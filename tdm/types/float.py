import polars as pl

from config.core.frames import only
from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import Converted, column_types
from tdm.types.numbers import Number, places_after_point
from tdm.types.reading import converted, first_problem


@column_types.register("float")
class Float(Number[Options]):
    label = "Approximate number"
    storage = Storage.FLOAT

    def first_try(self, text: pl.Series) -> tuple[pl.Series, pl.Series]:
        values = text.cast(pl.Float64, strict=False)
        # The cast takes "inf" and "nan", and turns what is out of range into infinity or zero.
        trusted = values.is_finite() & ((values != 0) | (text.str.len_bytes() <= len("0.00")))
        return only(trusted, values), places_after_point(text)

    def from_canonical(self, numbers: pl.Series, plain: pl.Series, written: pl.Series) -> Converted:
        value = pl.col("number").cast(pl.Float64)
        out_of_range = value.is_infinite() | ((value == 0) & pl.col("number").str.contains("^[^e]*[1-9]"))
        problem = first_problem((out_of_range, "This number is too large or too close to zero."))
        return converted(*numbers.to_frame("number").select(value, problem))
