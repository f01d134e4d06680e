"""The engine with nothing written: on a sample, or on a whole file."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType

import polars as pl

from config.core.destinations import Published, TableWriter, Target, Totals
from config.core.sources import ROW, Table
from pipelines.engine.definition import Definition
from pipelines.engine.environment import Environment, ignore
from pipelines.engine.fixes import Fixes
from pipelines.engine.records import ERRORS, SCHEMAS, with_full_message
from pipelines.engine.report import Report
from pipelines.engine.runner import execute
from pipelines.engine.schema import REJECTED
from pipelines.engine.steps.load import LoadOptions
from pipelines.engine.steps.read import ReadOptions

_NO_SPELLINGS: Mapping[str, str] = MappingProxyType({})
_NO_FIXES = Fixes()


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
class _Tally(TableWriter):
    """A table that only counts what it is given."""

    on_written: Callable[[pl.DataFrame], None]
    totals: Totals

    def write(self, batch: pl.DataFrame) -> None:
        self.totals.add(batch)
        self.on_written(batch)

    def publish(self) -> Published:
        return Published(self.totals.rows)

    def read_back(self) -> Totals:
        return self.totals


@dataclass
class _Nowhere:
    """Destination and transaction in one."""

    keeps_rows: bool = False
    rows: list[pl.DataFrame] = field(default_factory=list)

    @contextmanager
    def begin(self, execution_id: str, ledger_schema: str | None) -> Iterator["_Nowhere"]:
        self.rows.clear()
        yield self

    def receipt(self) -> None:
        return None

    def open_table(self, target: Target) -> _Tally:
        return _Tally(self.rows.append if self.keeps_rows else ignore, Totals(filled=dict.fromkeys(target.columns, 0)))

    def commit(self, receipt: str) -> None:
        pass


@dataclass(frozen=True)
class Preview:
    report: Report
    rows: pl.DataFrame
    """Good and rejected rows as the steps leave them, in the file's order."""
    errors: pl.DataFrame


def _environment(definition: Definition, table: Table, folder: Path, nowhere: _Nowhere) -> Environment:
    (source,) = definition.options_of(ReadOptions)
    destinations = {load.connector: nowhere for load in definition.options_of(LoadOptions).values()}
    return Environment("preview", {source: table}, destinations, folder)


def preview(
    definition: Definition,
    sample: FrameTable,
    pinned: Mapping[str, str],
    *,
    answers: Mapping[str, str] = _NO_SPELLINGS,
    fixes: Fixes = _NO_FIXES,
) -> Preview:
    """For a definition with one source. A row that reaches several loads is shown as the last one gets it."""
    nowhere = _Nowhere(keeps_rows=True)
    with tempfile.TemporaryDirectory() as name:
        environment = _environment(definition, sample, Path(name), nowhere)
        report = execute(
            definition,
            replace(
                environment,
                pinned=pinned,
                answers=answers,
                fixes=fixes,
                is_sample=True,
                on_rejected=nowhere.rows.append,
            ),
        )
        errors = pl.read_parquet(Path(name, ERRORS)) if report.problems else pl.DataFrame(schema=SCHEMAS[ERRORS])
    return Preview(report, _in_order(nowhere.rows), with_full_message(errors))


def _in_order(batches: list[pl.DataFrame]) -> pl.DataFrame:
    if not batches:
        return pl.DataFrame(schema={ROW: pl.UInt32, REJECTED: pl.Boolean})
    if len(batches) == 1:
        return batches[0]
    rows = pl.concat(batches, how="diagonal_relaxed")
    places = rows.select(ROW, REJECTED).with_row_index("place").sort(ROW, REJECTED, "place")
    return rows[places.filter(pl.col(ROW).is_last_distinct())["place"]]


def dry_run(
    definition: Definition,
    table: Table,
    folder: Path,
    *,
    pinned: Mapping[str, str] = _NO_SPELLINGS,
    answers: Mapping[str, str] = _NO_SPELLINGS,
    fixes: Fixes = _NO_FIXES,
    on_progress: Callable[[int, float], None] = ignore,
) -> Report:
    """A whole file in bounded memory. The files that `records` names are left in `folder`."""
    environment = _environment(definition, table, folder, _Nowhere())
    return execute(
        definition, replace(environment, pinned=pinned, answers=answers, fixes=fixes, on_progress=on_progress)
    )
