"""Polars plans a query for most calls, at about 0.1 ms each. What is done to every column of every batch needs none."""

from collections.abc import Iterable

import numpy as np
import polars as pl

DataType = pl.DataType | type[pl.DataType]

_POSITIONS = pl.Series(np.arange(2**17, dtype=np.uint32))
_FALSE = pl.Series([False])


def constant(value: object, count: int, dtype: DataType | None = None) -> pl.Series:
    return pl.Series([value], dtype=dtype).new_from_index(0, count)


def nulls(dtype: DataType, count: int = 1) -> pl.Series:
    return constant(None, count, dtype)


def only(keep: pl.Series, values: pl.Series) -> pl.Series:
    """`values`, null where `keep` is not true."""
    if keep.sum() == len(values):
        return values
    return values.zip_with(keep, nulls(values.dtype))


def empty_as_null(text: pl.Series) -> pl.Series:
    is_filled = text != ""
    return text if is_filled.all() else only(is_filled, text)


def has_value(values: pl.Series) -> pl.Series:
    if not values.has_nulls():
        return constant(True, len(values))
    # Comparing text would cost more than the query. NaN equals itself here.
    return values.is_not_null() if values.dtype == pl.String else is_true(values == values)


def is_true(mask: pl.Series) -> pl.Series:
    """False in place of null."""
    return mask.zip_with(mask, _FALSE) if mask.has_nulls() else mask


def positions_of(mask: pl.Series) -> pl.Series:
    """Where it is true."""
    return _POSITIONS.slice(0, len(mask)).filter(mask) if len(mask) <= len(_POSITIONS) else mask.arg_true()


def mask_of(positions: pl.Series, count: int) -> pl.Series:
    return constant(False, count).scatter(positions, True)


def places_in(ordered: pl.Series, wanted: pl.Series) -> pl.Series:
    """Where each of the `wanted` numbers stands among the `ordered` ones. Neither has a null."""
    return pl.Series(ordered.to_numpy().searchsorted(wanted.to_numpy()).astype(np.uint32))


def rows_at(batch: pl.DataFrame, positions: pl.Series) -> pl.DataFrame:
    return pl.DataFrame([column[positions] for column in batch])


def rows_where(batch: pl.DataFrame, mask: pl.Series) -> pl.DataFrame:
    return batch if mask.sum() == batch.height else pl.DataFrame([column.filter(mask) for column in batch])


def with_columns(batch: pl.DataFrame, columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Each is as long as the batch, and takes the place of its namesake or goes to the end."""
    batch, added = batch.clone(), []
    for column in columns:
        if column.name in batch:
            batch.replace_column(batch.get_column_index(column.name), column)
        else:
            added.append(column)
    return batch.hstack(added, in_place=True)


def without_columns(batch: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """Those that it lacks are passed over."""
    batch = batch.clone()
    for name in set(batch.columns).intersection(names):
        batch.drop_in_place(name)
    return batch
