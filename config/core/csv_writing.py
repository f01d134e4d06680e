"""Rows as CSV."""

from collections.abc import Iterable, Iterator

import polars as pl

from config.core.storage_types import as_text

# Functions that reach another machine, and links that start a program. Phone numbers and list dashes are neither.
_REACHES_OUT = r"""(?isx) ^\s*[=+@-].*? (
    \b (hyperlink|webservice|image|dde|rtd|import(xml|data|html|feed|range)) \s*\( ( [^)]*["(&] | \s*\$?[a-z]+\$?\d )
    | \w\s*\|\s*'[^']*'\s*! | \w\|\w+!\w
)"""


def is_harmful_formula(texts: pl.Series) -> pl.Series:
    return texts.str.contains(_REACHES_OUT).fill_null(False)


def csv_blocks(batches: Iterable[pl.DataFrame], *, for_spreadsheets: bool, separator: str = ",") -> Iterator[bytes]:
    """`batches` has at least one, for the header."""
    for index, batch in enumerate(batches):
        if not index and for_spreadsheets:
            yield b"\xef\xbb\xbf"  # Without the byte order mark, Excel reads UTF-8 as a legacy encoding.
        texts = pl.DataFrame([as_text(values) for values in batch])
        for rows in ([] if index else [pl.DataFrame([batch.columns], orient="row")]) + [texts]:
            cells = _defused(rows) if for_spreadsheets else rows
            # Readers skip a blank line, which is what a lone empty cell would be.
            empty = '""' if cells.width == 1 else ""
            yield cells.write_csv(include_header=False, separator=separator, null_value=empty).encode()


def _defused(texts: pl.DataFrame) -> pl.DataFrame:
    cell = pl.all()
    is_formula = cell.str.contains(r"^\s*[=+@-]") & ~cell.str.contains(r"^[+-]?[0-9.,]*([eE][+-]?[0-9]+)?$")
    return texts.select(pl.when(is_formula).then("'" + cell).otherwise(cell).name.keep())
