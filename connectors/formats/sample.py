"""The first rows of a table, for previews."""

from dataclasses import dataclass

import polars as pl

from config.core.sources import ROW, Table
from connectors.formats.batching import joined


@dataclass(frozen=True)
class Sample:
    frame: pl.DataFrame
    row_count: int | None
    """Of the whole table. None if it goes on and was not counted."""


def take_sample(table: Table, size: int | None, count: bool = True) -> Sample:
    """The first `size` rows as one batch, or all rows for None."""
    parts = [pl.DataFrame(schema={**dict.fromkeys(table.columns, pl.String()), ROW: pl.UInt32()})]
    seen = 0
    row_count: int | None = None
    for batch in table.batches():
        if size is None or seen < size:
            parts.append(batch if size is None else batch.head(size - seen))
        seen += batch.height
        if not count and size is not None and seen > size:
            break
    else:
        row_count = seen
    return Sample(joined(parts), row_count)
