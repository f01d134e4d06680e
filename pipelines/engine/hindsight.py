"""What one attempt tells the next.

A row holds its key against its twins long before the destination sees it. Should that refuse it, a twin was rejected
or dropped for a row that never loads. So the next attempt rejects the row ahead of the steps that compare keys.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from config.core.sources import ROW
from pipelines.engine.records import DROPPED, ERRORS
from pipelines.engine.schema import FILE, IDENTITY, Field

# Each round reads the delivery again, and gives the key to one more twin.
_MOST_ROUNDS = 4


@dataclass(frozen=True)
class Refused:
    """Rows that the destination does not take, for one reason."""

    rows: pl.DataFrame
    column: str | None
    field: Field
    message: str


class Hindsight:
    def __init__(self) -> None:
        self.is_careful = False
        """A destination has asked to start again."""
        self.barred: list[Refused] = []
        self._rounds = 0

    def bar_holders(self, refused: Sequence[Refused], folder: Path) -> bool:
        """Returns whether any of these held a key. `folder` has the attempt's records."""
        if self._rounds == _MOST_ROUNDS or not (twins := list(_twins(folder))):
            return False
        holders = pl.concat(twins).drop_nulls().unique().collect()
        found = [replace(each, rows=each.rows.join(holders, on=IDENTITY, how="semi")) for each in refused]
        found = [each for each in found if each.rows.height]
        self.barred += found
        self._rounds += bool(found)
        return bool(found)

    def bars(self, batch: pl.DataFrame) -> pl.Series:
        return _numbers(batch).is_in(pl.concat(_numbers(each.rows) for each in self.barred).implode())


def _twins(folder: Path) -> Iterator[pl.LazyFrame]:
    for record, file in {DROPPED: "twin_file", ERRORS: "file"}.items():
        if (folder / record).exists():
            yield pl.scan_parquet(folder / record, glob=False).select(**{FILE: file, ROW: "twin_row"})


def _numbers(rows: pl.DataFrame) -> pl.Series:
    return rows[FILE].cast(pl.Int64) * 2**32 + rows[ROW]
