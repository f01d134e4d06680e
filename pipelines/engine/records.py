"""The Parquet files in which an execution accounts for the rows that it did not load."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import polars as pl
import pyarrow.parquet as pq

ERRORS, REJECTED_ROWS, DROPPED = "errors.parquet", "rejected.parquet", "dropped.parquet"

_IDENTITY: dict[str, Any] = {"file": pl.UInt16, "row": pl.UInt32}
SCHEMAS: dict[str, pl.Schema] = {
    ERRORS: pl.Schema(
        _IDENTITY
        | dict.fromkeys(("column", "source", "value", "message", "level"), pl.String)
        | {"twin_row": pl.UInt32}
    ),
    REJECTED_ROWS: pl.Schema(_IDENTITY | {"cells": pl.List(pl.String)}),
    DROPPED: pl.Schema(
        _IDENTITY | {"fate": pl.String, "step": pl.String, "twin_file": pl.UInt16, "twin_row": pl.UInt32}
    ),
}
# A page of the fix grid decodes whole row groups, so they are kept small.
_MOST_ROWS_PER_GROUP, _BYTES_PER_GROUP = 20_000, 2**20
_LAYOUT = {
    "write_statistics": ["row"],
    "use_dictionary": ["file", "column", "source", "value", "message", "level", "fate", "step", "cells.list.element"],
    "column_encoding": {"row": "DELTA_BINARY_PACKED"},  # Row numbers rise, and hardly repeat.
}


def write_record(folder: Path, name: str, batches: Iterable[pl.DataFrame]) -> None:
    """Leaves no file where there are no rows, not even an earlier attempt's."""
    (folder / name).unlink(missing_ok=True)
    empty = pl.DataFrame(schema=SCHEMAS[name])
    with contextlib.ExitStack() as stack:
        writer = None
        for batch in batches:
            if batch.height:
                rows = pl.concat([empty, batch], how="diagonal").to_arrow()
                writer = writer or stack.enter_context(pq.ParquetWriter(folder / name, rows.schema, **_LAYOUT))
                writer.write_table(rows, min(_MOST_ROWS_PER_GROUP, 1 + _BYTES_PER_GROUP * len(rows) // rows.nbytes))


def read_record(file: IO[bytes], offset: int = 0) -> Iterator[pl.DataFrame]:
    """The rows from `offset` on. What lies before it is not read."""
    parquet = pq.ParquetFile(file)
    for group in range(parquet.num_row_groups):
        size = parquet.metadata.row_group(group).num_rows
        if offset < size:
            yield pl.DataFrame(parquet.read_row_group(group)).slice(offset)
        offset = max(0, offset - size)


def with_full_message(errors: pl.DataFrame) -> pl.DataFrame:
    """The twin's row is stored apart from the message, so that alike errors group."""
    return errors.with_columns(pl.concat_str("message", pl.format(" See row {}.", "twin_row"), ignore_nulls=True))
