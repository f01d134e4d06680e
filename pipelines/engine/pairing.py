"""What joins and look-ups share: finding the rows of another table by their keys."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import polars as pl
from pydantic import Field

from config.core.options import Options
from config.core.storage_types import Storage, as_text
from pipelines.engine.schema import Schema, SourceName, no_rows, stacked
from pipelines.engine.sql.casts import cast, common_storage
from pipelines.engine.whole_sets import BLOCK_BYTES, Blocks

LEFT, RIGHT = "left", "right"
_MOST_PAIRS = 1_000_000
_COUNT = "count"


class KeyPair(Options):
    left: SourceName = Field(title="Column")
    right: SourceName = Field(title="Column of the other table")


def key_storage(left: Storage, right: Storage) -> Storage:
    if {left, right} == {Storage.TEXT, Storage.INTEGER}:
        return Storage.INTEGER  # Text that is no whole number equals none anyway.
    return common_storage([left, right], text_gives_way=True)


def comparable(values: pl.Series, storage: Storage) -> pl.Series:
    """Null, which matches nothing, where a value is not of that storage."""
    converted = cast(values, storage).values
    return as_text(converted) if storage is Storage.DECIMAL else converted


class OtherTable:
    """Its keys stay in memory."""

    def __init__(self, keys: Sequence[KeyPair], left: Schema, right: Schema, empty: pl.DataFrame, folder: Path) -> None:
        self._pairs = [(key, key_storage(left[key.left].storage, right[key.right].storage)) for key in keys]
        self._names = [str(place) for place in range(max(1, len(keys)))]
        self.blocks = Blocks(empty, folder)
        self._key_parts = [self._keys_of(no_rows(right), RIGHT)]
        self._held: list[pl.DataFrame] = []
        self._held_rows = self._held_bytes = 0.0

    def add(self, batch: pl.DataFrame, kept: pl.DataFrame) -> None:
        """`kept` is what `blocks` will give of the batch."""
        self._key_parts.append(self._keys_of(batch, RIGHT))
        self.blocks.add(kept)

    def worth_pairing(self, batch: pl.DataFrame | None) -> pl.DataFrame | None:
        """Each pairing goes through all keys, so left rows are held until they are as many. None asks for the rest."""
        if batch is not None:
            self._held.append(batch)
            self._held_rows += batch.height
            self._held_bytes += batch.estimated_size()
            if self._held_rows < self.blocks.height and self._held_bytes < BLOCK_BYTES:
                return None
        held, self._held, self._held_rows, self._held_bytes = self._held, [], 0, 0
        return stacked(held) if held else None

    def matches(self, batch: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        """For each left row, the place of the first row with its key, and how many have that key."""
        found = self._keys_of(batch, LEFT).join(self._index, on=self._names, how="left", maintain_order="left")
        return found[RIGHT], found[_COUNT].fill_null(0)

    def pairs(self, batch: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, pl.Series | None, pl.Series]]:
        """Slices of the batch that make a bounded number of pairs, each with the left and right places of these.
        Where no row has two partners, the left places are None and the right ones null for a row without any."""
        firsts, counts = self.matches(batch)
        if not (counts > 1).any():
            yield batch, None, firsts
            return
        start = 0
        for size in (counts.cast(pl.Int64).cum_sum() // _MOST_PAIRS).rle().struct.field("len"):
            part = batch.slice(start, size)
            keys = self._keys_of(part, LEFT).with_row_index(LEFT)
            found = keys.join(self._keys, on=self._names, maintain_order="left_right")
            yield part, found[LEFT], found[RIGHT]
            start += size

    @cached_property
    def _keys(self) -> pl.DataFrame:
        keys, self._key_parts = pl.concat(self._key_parts, rechunk=True), []
        return keys.with_row_index(RIGHT)

    @cached_property
    def _index(self) -> pl.DataFrame:
        return self._keys.group_by(self._names).agg(pl.col(RIGHT).first(), pl.len().alias(_COUNT))

    def _keys_of(self, batch: pl.DataFrame, side: str) -> pl.DataFrame:
        columns = [comparable(batch[getattr(key, side)], storage) for key, storage in self._pairs]
        return pl.DataFrame(
            dict(zip(self._names, columns or [pl.zeros(batch.height, pl.UInt8, eager=True)], strict=True))
        )
