"""Rows as JSON, waiting on disk for the gate."""

import json
import os
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from itertools import repeat
from typing import IO

import numpy as np
import polars as pl

from config.core.storage_types import Storage, as_text
from connectors.formats.limits import MB

_BATCH_BYTES = 4 * MB


class Outbox:
    def __init__(self, columns: Mapping[str, Storage], file: IO[bytes]) -> None:
        self._columns, self._file = columns, file
        self._index = pl.DataFrame(schema={"digest": pl.UInt64, "size": pl.Int64})

    def add(self, batch: pl.DataFrame) -> None:
        fields = [
            (json.dumps(name, ensure_ascii=False) + ":" + _as_json(batch[name], storage)).alias(str(position))
            for position, (name, storage) in enumerate(self._columns.items())
        ]
        rows = ("{" + pl.DataFrame(fields).select(pl.concat_str(pl.all(), separator=",")).to_series() + "}").cast(
            pl.Binary
        )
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


def _as_json(values: pl.Series, storage: Storage) -> pl.Series:
    """A decimal is a string, since most parsers would round it as a number."""
    text = as_text(values)
    if storage in (Storage.INTEGER, Storage.BOOLEAN, Storage.JSON):
        return text.fill_null("null")
    quoted = text.to_frame("v").to_struct().struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
    return text.zip_with(values.is_finite().fill_null(False), quoted) if storage == Storage.FLOAT else quoted
