from typing import cast

import polars as pl
from pydantic import Field

from config.core.frames import has_value, only
from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import Converted, column_types
from tdm.types.number_grammar import MOST_DIGITS, measured, scaled
from tdm.types.numbers import Number, places_after_point
from tdm.types.reading import converted, first_problem, text_bytes

# Numbers within both bounds fit any batch together, whatever stands beside them.
ORDINARY_PLACES = 18
ORDINARY_WHOLE_DIGITS = MOST_DIGITS - ORDINARY_PLACES


class DecimalOptions(Options):
    scale: int | None = Field(
        None,
        ge=0,
        le=ORDINARY_PLACES,
        title="Decimal places",
        description="A number with more is reported, never rounded. Leave it empty to keep every digit.",
    )
    mixed_currencies: bool = Field(
        False,
        title="Amounts may be in several currencies",
        description="Their signs are dropped, so another column must hold the currency.",
    )


@column_types.register("decimal")
class Decimal(Number[DecimalOptions]):
    label = "Decimal number"
    storage = Storage.DECIMAL
    options_model = DecimalOptions

    def first_try(self, text: pl.Series) -> tuple[pl.Series, pl.Series | None]:
        # The cast rounds, so it only gets cells whose decimals have been counted and fit.
        places, scale = places_after_point(text), self.options.scale
        safe = text.str.len_bytes() <= ORDINARY_PLACES + 1
        all_text = text_bytes(text.to_arrow()).tobytes()
        if b"e" in all_text or b"E" in all_text:
            safe &= ~text.str.contains("[eE]")
        if scale is not None:
            safe &= (places <= scale).fill_null(True)
            return only(safe, text).cast(pl.Decimal(MOST_DIGITS, scale), strict=False), places
        widest = _most(only(safe, places))
        values = only(safe, text).cast(pl.Decimal(MOST_DIGITS, widest), strict=False)
        needed = _most(only(has_value(values), places))  # The widest may have been no number.
        return (values if needed == widest else values.cast(pl.Decimal(MOST_DIGITS, needed))), places

    def in_other_currencies(self, amounts: pl.Series) -> pl.Series | None:
        return None if self.options.mixed_currencies else super().in_other_currencies(amounts)

    def from_canonical(self, numbers: pl.Series, plain: pl.Series, written: pl.Series) -> Converted:
        return exact_decimals(numbers, plain, self.options.scale)


def exact_decimals(numbers: pl.Series, plain: pl.Series, scale: int | None = None) -> Converted:
    """Canonical numbers as decimals of a scale that the `plain` ones of their batch can take too."""
    if scale is None and _most(numbers.str.len_bytes()) <= ORDINARY_PLACES and not numbers.str.contains("e").any():
        scale = max(_scale_of(plain), _most(places_after_point(numbers)))
        return Converted(numbers.cast(pl.Decimal(MOST_DIGITS, scale)))
    frame, places = measured(numbers), pl.col("needed_places")
    rules = [(pl.col("whole_digits") + places > MOST_DIGITS, f"This number has more than {MOST_DIGITS} digits.")]
    if scale is None:
        scale = _best_scale(frame, plain)
    else:
        rules.append((places > scale, f"This number has too many decimal places: the most is {scale}."))
    crowded = (
        pl.col("value").is_null() & pl.col("number").is_not_null(),
        f"This number does not fit into {MOST_DIGITS} digits beside the other numbers of its column.",
    )
    frame = frame.with_columns(value=scaled(scale).cast(pl.Decimal(MOST_DIGITS, scale)))
    return converted(*frame.select("value", first_problem(*rules, crowded)))


def _scale_of(decimals: pl.Series) -> int:
    return cast(pl.Decimal, decimals.dtype).scale


def _most(counts: pl.Series) -> int:
    return cast(int | None, counts.max()) or 0


def _best_scale(numbers: pl.DataFrame, plain: pl.Series) -> int:
    """The scale that holds all ordinary numbers, and as many of the extreme ones as can be."""
    whole, needed = numbers["whole_digits"], numbers["needed_places"]
    ordinary = (whole <= ORDINARY_WHOLE_DIGITS) & (needed <= ORDINARY_PLACES)
    least = max(_scale_of(plain), _most(needed.filter(ordinary)))
    as_written = max(least, min(_most(numbers["places"]), ORDINARY_PLACES))
    if ordinary.all():
        return as_written
    largest_plain = cast(int | None, plain.abs().max()) or 0
    most = MOST_DIGITS - max(len(str(int(largest_plain)).lstrip("0")), _most(whole.filter(ordinary)))
    return max(range(least, most + 1), key=lambda scale: ((needed <= scale) & (whole <= MOST_DIGITS - scale)).sum())
