"""Bad cells and their rows, as they arrived."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from config.core.sources import FAULT_VALUE, ROW
from pipelines.engine.fixes import FixedTable
from pipelines.engine.keys import TWIN_ROW
from pipelines.engine.records import ERRORS, REJECTED_ROWS, SCHEMAS, write_record
from pipelines.engine.report import ProblemGroup
from pipelines.engine.spool import Spool


@dataclass(frozen=True)
class Finding:
    """Cells of one file and column that are bad for one reason."""

    rows: pl.DataFrame
    """ROW, rising, and perhaps TWIN_ROW."""
    column: str | None
    source: str | None
    message: str
    level: str


class Quarantine:
    """Steps name bad cells by row number alone. The original values are fetched from the source's own batch:
    while it is still at hand, or, for what a whole-set step finds afterwards, by reading the source once more."""

    def __init__(self, tables: Sequence[FixedTable], folder: Path) -> None:
        self._tables, self._folder = tables, folder
        self._pending: dict[int, list[Finding]] = defaultdict(list)
        self._errors, self._rows = Spool(folder), Spool(folder)
        self._parts: dict[tuple[int, int], list[int]] = defaultdict(list)

    def add(self, file: int, finding: Finding) -> None:
        self._pending[file].append(finding)

    def collect(self, file: int, batch: pl.DataFrame) -> None:
        """Complete the findings that lie in this batch of the source."""
        if not self._pending[file] or not batch.height:
            return
        first, last = batch[ROW][0], batch[ROW][-1]
        errors, remaining = [], []
        for finding in self._pending[file]:
            numbers = finding.rows[ROW]
            start, end = numbers.search_sorted(first, "left"), numbers.search_sorted(last, "right")
            if start < end:
                errors.append(_error_cells(file, replace(finding, rows=finding.rows[start:end]), batch))
            parts = (finding.rows[:start], finding.rows[end:]) if end - start < len(numbers) else ()
            remaining += [replace(finding, rows=part) for part in parts if part.height]
        self._pending[file] = remaining
        if errors:
            found = pl.concat(errors, rechunk=True)
            rejected = batch[batch[ROW].search_sorted(found.filter(level="error")["row"].unique())]
            cells = pl.concat_list(pl.nth(rejected.get_column_index(name)) for name in self._tables[file].table.columns)
            self._rows.add(rejected.select(file=pl.lit(file, pl.UInt16), row=ROW, cells=cells))
            self._parts[file, first].append(self._errors.add(found))

    def save(self) -> list[ProblemGroup]:
        for file, table in enumerate(self._tables):
            for batch in table.batches() if self._pending[file] else ():
                self.collect(file, batch)
                if not self._pending[file]:
                    break
        groups: list[pl.DataFrame] = []
        write_record(self._folder, ERRORS, self._distinct_errors(groups))
        write_record(self._folder, REJECTED_ROWS, (rows.unique("row").sort("row") for rows in self._merged(self._rows)))
        if not groups:
            return []
        totals = pl.concat(groups).group_by("column", "message", "level").agg(pl.sum("cells"), pl.min("first_row"))
        ordered = totals.sort("level", "cells", "first_row", "column", descending=[False, True, False, False])
        return [ProblemGroup(**group) for group in ordered.iter_rows(named=True)]

    def _distinct_errors(self, groups: list[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for found in self._merged(self._errors):
            # A cell counts once, under its first error. What follows is often that error's echo.
            echo = ~pl.struct("row", "column").is_first_distinct()
            errors = found.sort("row", "level", maintain_order=True).filter(~echo)
            groups.append(errors.group_by("column", "message", "level").agg(cells=pl.len(), first_row=pl.min("row")))
            yield errors

    def _merged(self, spool: Spool) -> Iterator[pl.DataFrame]:
        return (pl.concat(spool[index] for index in indexes) for _, indexes in sorted(self._parts.items()))


def _error_cells(file: int, finding: Finding, batch: pl.DataFrame) -> pl.DataFrame:
    numbers = finding.rows[ROW]
    origin = FAULT_VALUE if finding.column is None else finding.source
    values = {
        "file": file,
        "row": numbers,
        "column": finding.column,
        "source": finding.source,
        "value": batch[origin].gather(batch[ROW].search_sorted(numbers)) if origin and origin in batch else None,
        "message": finding.message,
        "level": finding.level,
        "twin_row": finding.rows.get_column(TWIN_ROW, default=None),
    }
    return pl.DataFrame(values, schema=SCHEMAS[ERRORS])
