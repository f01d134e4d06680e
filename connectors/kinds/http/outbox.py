"""Rows as JSON, waiting on disk for the gate."""

import os
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from itertools import repeat
from typing import IO

import numpy as np
import polars as pl

from config.core.storage_types import Storage
from connectors.formats.limits import MB
from connectors.writing.formats import json_objects

_BATCH_BYTES = 4 * MB


class Outbox:
    def __init__(self, columns: Mapping[str, Storage], file: IO[bytes]) -> None:
        # A decimal is a string, since most parsers would round it as a number.
        self._columns = {name: Storage.TEXT if kind is Storage.DECIMAL else kind for name, kind in columns.items()}
        self._file = file
        self._index = pl.DataFrame(schema={"digest": pl.UInt64, "size": pl.Int64})

    def add(self, batch: pl.DataFrame) -> None:
        rows = json_objects(batch, self._columns).cast(pl.Binary)
        self._file.writelines(texts := rows.to_list())
        # Polars' own hash may change with its version, and these must outlast an upgrade.
        digests = np.frombuffer(b"".join([blake2b(text, digest_size=8).digest() for text in texts]), "<u8")
        self._index.vstack(pl.DataFrame({"digest": digests, "size": rows.bin.size().cast(pl.Int64)}), in_place=True)

    def rows(self) -> pl.DataFrame:
        """Each row's `place`, its `digest`, and where it lies in the file."""
        self._file.flush()
        return self._index.with_row_index("place").with_columns(start=pl.col("size").cum_sum() - pl.col("size"))

    def text_of(self, rows: pl.DataFrame) -> bytes:
        return b"[" + b",".join(map(os.pread, repeat(self._file.fileno()), rows["size"], rows["start"])) + b"]"


def in_batches(rows: pl.DataFrame, size: int) -> Iterator[pl.DataFrame]:
    while rows.height:
        fitting = int((rows.head(size)["size"].cum_sum() <= _BATCH_BYTES).sum()) or 1
        yield rows[:fitting]
        rows = rows[fitting:]
