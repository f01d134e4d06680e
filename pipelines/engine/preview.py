"""The engine on a sample, with nothing written."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from config.core.destinations import ExistingColumn, Target, Totals
from config.core.sources import ROW
from pipelines.engine.definition import Definition
from pipelines.engine.environment import Environment
from pipelines.engine.records import ERRORS, SCHEMAS, with_full_message
from pipelines.engine.report import Report
from pipelines.engine.runner import execute
from pipelines.engine.steps.load import LoadOptions
from pipelines.engine.steps.read import ReadOptions


@dataclass
class FrameTable:
    """Rows that are already in memory, as a source."""

    name: str
    columns: list[str]
    frame: pl.DataFrame
    share_read: float = 1

    def batches(self) -> Iterator[pl.DataFrame]:
        yield self.frame


@dataclass
class _Memory:
    """Destination, transaction and table in one."""

    existing: Mapping[str, ExistingColumn] = field(default_factory=dict)
    written: list[pl.DataFrame] = field(default_factory=list)
    rejected: list[pl.DataFrame] = field(default_factory=list)

    @contextmanager
    def begin(self, execution_id: str, ledger_schema: str | None) -> Iterator["_Memory"]:
        self.written.clear()
        self.rejected.clear()
        yield self

    def receipt(self) -> None:
        return None

    def open_table(self, target: Target) -> "_Memory":
        return self

    def write(self, batch: pl.DataFrame) -> None:
        self.written.append(batch)

    def publish(self) -> int:
        return sum(batch.height for batch in self.written)

    def read_back(self) -> Totals:
        rows = pl.concat(self.written, how="diagonal_relaxed")
        return Totals(rows.height, {column.name: column.count() for column in rows})

    def commit(self, receipt: str) -> None:
        pass


@dataclass(frozen=True)
class Preview:
    report: Report
    rows: pl.DataFrame
    """Good and rejected rows as the steps leave them, in the file's order."""
    errors: pl.DataFrame


def preview(definition: Definition, sample: FrameTable, pinned: Mapping[str, str]) -> Preview:
    """For a definition with one source and one load."""
    memory = _Memory()
    (source,), (load,) = definition.options_of(ReadOptions), definition.options_of(LoadOptions).values()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        environment = Environment(
            "preview",
            {source: sample},
            {load.connector: memory},
            folder,
            pinned=pinned,
            on_rejected=memory.rejected.append,
        )
        report = execute(definition, environment)
        errors = pl.read_parquet(folder / ERRORS) if report.problems else pl.DataFrame(schema=SCHEMAS[ERRORS])
    rows = pl.concat([sample.frame.select(ROW).clear(), *memory.written, *memory.rejected], how="diagonal_relaxed")
    return Preview(report, rows.sort(ROW), with_full_message(errors))
