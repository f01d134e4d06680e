"""Batches that must wait, in bounded memory."""

import uuid
from collections.abc import Iterator
from pathlib import Path

import polars as pl

MEMORY_BYTES = 24 * 2**20


class Spool:
    """Keeps the first batches in memory, so that a small delivery never touches the disk."""

    def __init__(self, folder: Path, memory_bytes: int | None = None) -> None:
        self._folder, self._memory_bytes = folder, MEMORY_BYTES if memory_bytes is None else memory_bytes
        self._batches: list[pl.DataFrame | Path] = []
        self._bytes = 0.0

    def add(self, batch: pl.DataFrame) -> int:
        """Returns the batch's index."""
        self._bytes += batch.estimated_size()
        if self._bytes <= self._memory_bytes:
            # A filtered text column keeps all the text of its parent alive. The round trip copies out its own.
            has_text = pl.String in batch.dtypes and pl.Int128 not in batch.dtypes  # Arrow has no Int128.
            self._batches.append(
                pl.DataFrame(batch.to_arrow(compat_level=pl.CompatLevel.oldest())) if has_text else batch
            )
        else:
            path = self._folder / f"{uuid.uuid4().hex}.arrows"
            batch.write_ipc_stream(path)
            self._batches.append(path)
        return len(self._batches) - 1

    def extend(self, other: "Spool") -> None:
        self._batches += other._batches

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, index: int) -> pl.DataFrame:
        batch = self._batches[index]
        return pl.read_ipc_stream(batch) if isinstance(batch, Path) else batch

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (self[index] for index in range(len(self)))
