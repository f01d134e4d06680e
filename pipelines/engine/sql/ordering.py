"""ORDER BY."""

from collections.abc import Sequence

import polars as pl

from config.core.options import Options
from pipelines.engine.schema import SourceName


class SortKey(Options):
    column: SourceName
    descending: bool = False
    nulls_last: bool = False


def sort_values(values: pl.Series) -> list[pl.Series]:
    """Of text, the numbers come first, by their size."""
    if values.dtype != pl.String:
        return [values]
    numbers = values.str.strip_chars().cast(pl.Float64, strict=False).fill_nan(float("inf"))
    return [numbers.fill_null(float("inf")).zip_with(values.is_not_null(), numbers), values]


def order_of(rows: pl.DataFrame, keys: Sequence[SortKey]) -> pl.Series:
    """The places of the rows, in order. Ties stay as they came."""
    parts = [(key, values) for key in keys for values in sort_values(rows[key.column])]
    frame = pl.DataFrame({str(place): values for place, (_, values) in enumerate(parts)})
    descending, nulls_last = [key.descending for key, _ in parts], [key.nulls_last for key, _ in parts]
    order = pl.arg_sort_by(frame.columns, descending=descending, nulls_last=nulls_last, maintain_order=True)
    return frame.select(order).to_series()
