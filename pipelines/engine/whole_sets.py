"""All rows of a step, held on disk once they are many, and given back by key or by place."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from config.core.storage_types import as_text
from pipelines.engine.schema import stacked
from pipelines.engine.spool import Spool

BLOCK_BYTES = 128 * 2**20
BATCH_ROWS = 250_000
# Grouping takes memory for each key, which outweighs a narrow row.
_KEY_BYTES = 128


class Buckets:
    def __init__(self, keys: Sequence[str], folder: Path) -> None:
        self._keys, self._folder = keys, folder
        self._spool, self._bytes = Spool(folder), 0.0

    def add(self, batch: pl.DataFrame) -> None:
        if batch.height:
            self._spool.add(batch)
            self._bytes += batch.estimated_size() + _KEY_BYTES * batch.height

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """All rows of one key are in one frame, in their order."""
        count = min(math.ceil(self._bytes / BLOCK_BYTES), 200) if self._keys else 1
        spools = [self._spool] if count <= 1 else [Spool(self._folder, memory_bytes=0) for _ in range(count)]
        for batch in self._spool if count > 1 else ():
            # As text, since the hash of a decimal depends on its batch's scale.
            buckets = pl.DataFrame([as_text(batch[name]) for name in self._keys]).hash_rows() % count
            for bucket in buckets.unique():
                spools[bucket].add(batch.filter(buckets == bucket))
        return (stacked(list(spool)) for spool in spools if len(spool))


class Blocks:
    def __init__(self, empty: pl.DataFrame, folder: Path) -> None:
        self._stored, self._heights = Spool(folder, memory_bytes=0), list[int]()
        self._latest, self._latest_bytes = [empty], 0.0
        self.height = 0

    def add(self, batch: pl.DataFrame) -> None:
        self._latest.append(batch)
        self._latest_bytes += batch.estimated_size()
        self.height += batch.height
        if self._latest_bytes > BLOCK_BYTES:
            block = stacked(self._latest)
            self._stored.add(block)
            self._heights.append(block.height)
            self._latest, self._latest_bytes = [block.clear()], 0

    def rows(self, places: pl.Series) -> pl.DataFrame:
        """An empty row for a null."""
        self._latest = [stacked(self._latest).rechunk()]
        if not self._heights:
            return self._latest[0][places]
        wanted, parts, start = places.drop_nulls().unique().sort(), [], 0
        for index, height in enumerate([*self._heights, self._latest[0].height]):
            own = wanted.filter(wanted.is_between(start, start + height, "left")) - start
            is_stored = len(own) and index < len(self._heights)
            parts.append((self._stored[index] if is_stored else self._latest[0])[own])
            start += height
        return stacked(parts)[wanted.search_sorted(places).zip_with(places.is_not_null(), places)]
