"""Numbers as people write them, turned into canonical text such as `-1234.5` or `1.5e-3`."""

import polars as pl

POINT = "1,234.56"
COMMA = "1.234,56"
MOST_DIGITS = 38

_MINUS = r"[-−–‒﹣－]"
_PAD = r"[\s¤]*"


def _grammar(decimal: str, thousands: str, *more_groupings: str) -> str:
    groupings = [rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (thousands, r"\p{Zs}", "['’]")]
    whole = "|".join(["[0-9]+", *groupings, *more_groupings])
    amount = rf"(?:(?:{whole})(?:{decimal}(?:[0-9]+|[-–]{{1,2}}))?|{decimal}[0-9]+)"
    signed = rf"(?:\+|{_MINUS})?{_PAD}{amount}|{amount}{_PAD}{_MINUS}|\({_PAD}{amount}{_PAD}\)"
    scientific = rf"(?:\+|{_MINUS})?(?:[0-9]+(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][-+]?[0-9]{{1,4}})?"
    return rf"^{_PAD}(?:{signed}|{scientific}){_PAD}$"


GRAMMARS = {
    POINT: _grammar(r"\.", ",", "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"),  # The last is India's 12,34,567.
    COMMA: _grammar(",", r"\."),
}
"""What fits each spelling, once its currency is written as ¤."""


def canonical(text: pl.Series, spelling: str) -> pl.Series:
    """Of text that fits the grammar of `spelling`."""
    decimal, thousands = (".", ",") if spelling == POINT else (",", ".")
    digits = text.str.replace_all(thousands, "", literal=True)
    if decimal != ".":
        digits = digits.str.replace(decimal, ".", literal=True)
    dressed = digits.str.contains(r"[^0-9.-]|.-").arg_true()
    if dressed.is_empty():
        return digits
    return digits.scatter(dressed, digits.gather(dressed).to_frame("text").select(_undressed()).to_series())


def _undressed() -> pl.Expr:
    # The dash of "5.-" stands for no cents, and that of "1e-5" belongs to the exponent.
    text = pl.col("text").str.replace(r"\.[-–]{1,2}", "")
    negative = text.str.contains(rf"\(|(?:^|[^eE]){_MINUS}")
    bare = text.str.replace_all(r"[^0-9.eE-]+", "").str.strip_chars("-").str.replace("E", "e", literal=True)
    return pl.when(negative).then("-" + bare).otherwise(bare)


def measured(numbers: pl.Series) -> pl.DataFrame:
    """Of canonical numbers: `sign`, `digits` without leading zeros, and the point `places` from their end.

    Also `whole_digits` and `needed_places`, the room that the value needs on either side of the point.
    """
    number, mantissa, digits, places = pl.col("number"), pl.col("mantissa"), pl.col("digits"), pl.col("places")
    frame = numbers.to_frame("number").lazy()
    if numbers.str.contains("e", literal=True).any():
        parts = number.str.split_exact("e", 1).struct
        frame = frame.with_columns(mantissa=parts[0], exponent=parts[1].cast(pl.Int32).fill_null(0))
    else:
        frame = frame.with_columns(mantissa=number, exponent=0)
    written_places = (mantissa.str.len_bytes() - mantissa.str.find(".", literal=True) - 1).fill_null(0)
    length = digits.str.len_bytes().cast(pl.Int32)
    trailing_zeros = length - digits.str.strip_chars_end("0").str.len_bytes().cast(pl.Int32)
    return (
        frame.with_columns(
            sign=pl.when(number.str.starts_with("-")).then(pl.lit("-")).otherwise(pl.lit("")),
            digits=mantissa.str.replace(".", "", literal=True).str.strip_chars_start("-0"),
            places=written_places.cast(pl.Int32) - pl.col("exponent"),
        )
        .with_columns(
            whole_digits=pl.when(length == 0).then(0).otherwise((length - places).clip(0)),
            needed_places=pl.when(length == 0).then(0).otherwise((places - trailing_zeros).clip(0)),
        )
        .collect()
    )


def scaled(scale: int) -> pl.Expr:
    """Of `measured` numbers: the text with exactly `scale` decimals, or null where that would cut or overflow."""
    whole, digits = pl.col("whole_digits"), pl.col("digits")
    fits = (pl.col("needed_places") <= scale) & (whole + scale <= MOST_DIGITS)
    # The clip bounds the padding of absurd exponents, whose rows are dropped anyway.
    length = (digits.str.len_bytes().cast(pl.Int32) + scale - pl.col("places")).clip(0, MOST_DIGITS)
    units = digits.str.pad_end(length, "0").str.head(length).str.pad_start(scale + 1, "0")
    text = units.str.head(-scale) + "." + units.str.tail(scale) if scale else units
    return pl.when(fits).then(pl.col("sign") + text)
