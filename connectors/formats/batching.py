"""Joining batches."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from connectors.formats.limits import MB

ENOUGH_ROWS = 8_000
_FIRST_SHARE = 1 / 16
"""The first batch comes sooner, for a preview and so that the destination can start."""
_ENOUGH_BYTES = 60 * MB
_BYTES_PER_CELL = 16


def joined(batches: Sequence[pl.DataFrame]) -> pl.DataFrame:
    # A batch has a native mask only where it needs one.
    return pl.concat(batches, how="diagonal", rechunk=True).with_columns(pl.col(pl.Boolean).fill_null(False))


def worthwhile(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Each column of each batch has a fixed cost, which would be most of the work on a wide file's short batches."""
    held: list[pl.DataFrame] = []
    rows = size = 0.0
    share = _FIRST_SHARE
    for batch in (batch for batch in batches if batch.height):
        held.append(batch)
        rows += batch.height
        size += batch.estimated_size() + _BYTES_PER_CELL * batch.height * batch.width
        if rows >= share * ENOUGH_ROWS or size >= share * _ENOUGH_BYTES:
            yield held[0] if len(held) == 1 else joined(held)
            held, rows, size, share = [], 0, 0, 1
    if held:
        yield joined(held)
