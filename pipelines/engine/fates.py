"""What became of each row. The counts come from here, so they cannot fail to add up."""

from collections import defaultdict
from enum import IntEnum
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from config.core.sources import ROW
from pipelines.engine.keys import TWIN_FILE, TWIN_ROW
from pipelines.engine.records import DROPPED, write_record
from pipelines.engine.schema import FILE
from pipelines.engine.spool import Spool


class Fate(IntEnum):
    """A row that meets several in a graph's branches counts under the highest."""

    READ = 1
    FILTERED = 2
    DEDUPLICATED = 3
    MERGED = 4
    """It went into a row that carries another's number: a group's first row, or the left row of a join."""
    LOADED = 5
    REJECTED = 6


class Fates:
    def __init__(self, folder: Path, only_rows: pl.Series | None = None) -> None:
        self._folder = folder
        self._only_rows = None if only_rows is None else only_rows.cast(pl.UInt32).sort()
        self._by_file: dict[int, NDArray[np.uint8]] = defaultdict(lambda: np.zeros(0, np.uint8))
        self._dropped, self._reasons = Spool(folder), list[tuple[Fate, str]]()
        self._is_saved = False
        self.consulted_files: set[int] = set()
        """Tables that are only looked up."""

    def counts(self, batch: pl.DataFrame) -> bool:
        """Whether this execution answers for the batch. A child's own rows never share one with the others."""
        if self.consulted_files and batch.height and batch[FILE][0] in self.consulted_files:
            return False
        if self._only_rows is None or not batch.height:
            return True
        row = batch[ROW][0]
        place = self._only_rows.search_sorted(row, "left")
        return bool(batch[FILE][0] == 0 and place < len(self._only_rows) and self._only_rows[place] == row)

    def mark(self, batch: pl.DataFrame, fate: Fate) -> None:
        for file, rows in rows_by_file(batch).items() if self.counts(batch) else ():
            numbers, fates = rows[ROW].to_numpy().astype(np.intp), self._by_file[file]
            if (last := int(numbers.max())) >= len(fates):
                fates = self._by_file[file] = np.pad(fates, (0, 2 * last + 1 - len(fates)))
            fates[numbers] = np.maximum(fates[numbers], np.uint8(fate))

    def drop(self, batch: pl.DataFrame, fate: Fate, step: str) -> None:
        """Record good rows that a step leaves out on purpose."""
        if batch.height and self.counts(batch):
            self.mark(batch, fate)
            twins = {"twin_file": TWIN_FILE, "twin_row": TWIN_ROW} if TWIN_ROW in batch else {}
            self._dropped.add(batch.select(file=FILE, row=ROW, **twins))
            self._reasons.append((fate, step))
            self._is_saved = False

    def of(self, file: int, row: int) -> Fate:
        return Fate(self._by_file[file][row])

    def some_row(self) -> tuple[int, int] | None:
        """The file and number of a row that was read."""
        return next(((file, int(rows.argmax())) for file, rows in self._by_file.items() if rows.any()), None)

    def totals(self) -> dict[Fate, int]:
        # Compared with the member itself, the bytes would first be widened eightfold.
        files = self._by_file.values()
        return {fate: sum(int(np.count_nonzero(rows == fate.value)) for rows in files) for fate in Fate}

    def save(self) -> None:
        if self._is_saved:
            return
        batches = (
            rows.with_columns(fate=pl.lit(fate.name.lower()), step=pl.lit(step))
            for rows, (fate, step) in zip(self._dropped, self._reasons, strict=True)
        )
        write_record(self._folder, DROPPED, batches)
        self._is_saved = True


def rows_by_file(batch: pl.DataFrame) -> dict[int, pl.DataFrame]:
    if not batch.height:
        return {}
    if batch[FILE].min() == batch[FILE].max():
        return {batch[FILE][0]: batch}
    return {file: rows for (file,), rows in batch.partition_by(FILE, as_dict=True).items()}
