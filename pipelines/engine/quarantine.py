"""Bad cells and their rows, as they arrived."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from config.core.frames import constant, nulls, places_in
from config.core.sources import FAULT_VALUE, ROW
from pipelines.engine.fixes import FixedTable
from pipelines.engine.records import ERRORS, REJECTED_ROWS, SCHEMAS, write_record
from pipelines.engine.report import ProblemGroup
from pipelines.engine.schema import FILE, IDENTITY, no_rows
from pipelines.engine.spool import Spool

_ENOUGH_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Finding:
    """Cells of one file and column that are bad for one reason."""

    rows: NDArray[np.uint32]
    """Rising."""
    twins: pl.Series | None
    column: str | None
    source: str | None
    message: str
    level: str

    def part(self, start: int, end: int) -> "Finding":
        if end - start == len(self.rows):
            return self
        twins = None if self.twins is None else self.twins.slice(start, end - start)
        return replace(self, rows=self.rows[start:end], twins=twins)


class Quarantine:
    """Steps name bad cells by row number alone. The original values are fetched from the source's own batch:
    while it is still at hand, or, for what a whole-set step finds afterwards, by reading the source once more."""

    def __init__(self, tables: Sequence[FixedTable], folder: Path) -> None:
        self._tables, self._folder = tables, folder
        self._pending: dict[int, list[Finding]] = defaultdict(list)
        self._errors, self._rows = Spool(folder), Spool(folder)
        self._parts: dict[tuple[int, int], list[int]] = defaultdict(list)
        self._saved: list[ProblemGroup] | None = None

    def add(self, file: int, finding: Finding) -> None:
        self._pending[file].append(finding)
        self._saved = None

    def collect(self, file: int, batch: pl.DataFrame) -> None:
        """Complete the findings that lie in this batch of the source."""
        if not self._pending[file] or not batch.height:
            return
        first, last = batch[ROW][0], batch[ROW][-1]
        here, remaining = [], []
        for finding in self._pending[file]:
            start, end = int(finding.rows.searchsorted(first)), int(finding.rows.searchsorted(last, "right"))
            if start == end:
                remaining.append(finding)
                continue
            here.append(finding.part(start, end))
            remaining += [finding.part(*span) for span in ((0, start), (end, len(finding.rows))) if span[0] < span[1]]
        self._pending[file] = remaining
        if here:
            found = _error_cells(file, here, batch)
            errors = [finding.rows for finding in here if finding.level == "error"]
            rows = pl.Series("row", np.unique(np.concatenate([np.empty(0, np.uint32), *errors])))
            positions = places_in(batch[ROW], rows)
            cells = _as_lists([batch[name][positions] for name in self._tables[file].table.columns])
            self._rows.add(pl.DataFrame({"file": constant(file, len(rows), pl.UInt16), "row": rows, "cells": cells}))
            self._parts[file, first].append(self._errors.add(found))

    def rejected_rows(self) -> pl.DataFrame:
        """So far. A row may come more than once."""
        collected = [rows.select(pl.col("file").alias(FILE), pl.col("row").alias(ROW)) for rows in self._rows]
        pending = [
            pl.DataFrame({ROW: finding.rows}).select(pl.lit(file, pl.UInt16).alias(FILE), ROW)
            for file, findings in self._pending.items()
            for finding in findings
            if finding.level == "error"
        ]
        return pl.concat([no_rows({}).select(IDENTITY), *collected, *pending])

    def save(self) -> list[ProblemGroup]:
        if self._saved is None:
            self._saved = self._write()
        return self._saved

    def _write(self) -> list[ProblemGroup]:
        for file, table in enumerate(self._tables):
            for batch in table.batches() if self._pending[file] else ():
                self.collect(file, batch)
                if not self._pending[file]:
                    break
        groups: list[pl.DataFrame] = []
        write_record(self._folder, ERRORS, self._distinct_errors(groups))
        write_record(self._folder, REJECTED_ROWS, map(_distinct_rows, self._merged(self._rows)))
        if not groups:
            return []
        totals = (
            pl.concat(groups).group_by("column", "source", "message", "level").agg(pl.sum("cells"), pl.min("first_row"))
        )
        ordered = totals.sort("level", "cells", "first_row", "column", descending=[False, True, False, False])
        return [ProblemGroup(**group) for group in ordered.iter_rows(named=True)]

    def _distinct_errors(self, groups: list[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for found in self._merged(self._errors):
            # A cell counts once, under its first error. What follows is often that error's echo.
            echo = ~pl.struct("row", "column").is_first_distinct()
            errors = found.sort("row", "level", maintain_order=True).filter(~echo)
            groups.append(
                errors.group_by("column", "source", "message", "level").agg(cells=pl.len(), first_row=pl.min("row"))
            )
            yield errors

    def _merged(self, spool: Spool) -> Iterator[pl.DataFrame]:
        """In order, and each row's parts together. Small ones are joined, since the commit waits for each."""
        for _, parts in groupby(sorted(self._parts.items()), lambda part: part[0][0]):
            held: list[pl.DataFrame] = []
            for _, indexes in parts:
                held += (spool[index] for index in indexes)
                if sum(batch.estimated_size() for batch in held) > _ENOUGH_BYTES:
                    yield pl.concat(held, rechunk=True)
                    held = []
            if held:
                yield pl.concat(held, rechunk=True)


def _distinct_rows(rows: pl.DataFrame) -> pl.DataFrame:
    firsts = rows.select("row").with_row_index().unique("row").sort("row")
    return rows if firsts["row"].equals(rows["row"]) else rows[firsts["index"]]


def _as_lists(columns: list[pl.Series]) -> pl.Series:
    """Several times as fast as `concat_list` on a wide table."""
    height, width = len(columns[0]), len(columns)
    by_row = np.arange(height * width, dtype=np.uint32).reshape(width, height).T.ravel()
    cells = pl.concat(columns, rechunk=True).to_arrow().take(by_row)
    return pl.Series(pa.LargeListArray.from_arrays(np.arange(0, len(cells) + 1, width, dtype=np.int64), cells))


def _error_cells(file: int, findings: list[Finding], batch: pl.DataFrame) -> pl.DataFrame:
    """Built in one go, since a frame for each finding would cost a wide preview more than its conversions."""
    sizes, columns = [len(finding.rows) for finding in findings], batch.to_dict()
    rows = pl.Series(np.concatenate([finding.rows for finding in findings]))
    positions, start = places_in(batch[ROW], rows), 0
    values, twins = [], []
    for finding, size in zip(findings, sizes, strict=True):
        origin = columns.get(FAULT_VALUE if finding.column is None else finding.source or "")
        values.append(nulls(pl.String, size) if origin is None else origin[positions.slice(start, size)])
        twins.append(nulls(pl.UInt32, size) if finding.twins is None else finding.twins)
        start += size
    owners = pl.Series(np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes))
    found = {
        name: pl.Series([getattr(finding, name) for finding in findings], dtype=pl.String)[owners]
        for name in ("column", "source", "message", "level")
    }
    found |= {"file": constant(file, len(rows), pl.UInt16), "row": rows}
    found |= {"value": pl.concat(values), "twin_row": pl.concat(twins)}
    return pl.DataFrame({name: found[name] for name in SCHEMAS[ERRORS]})
