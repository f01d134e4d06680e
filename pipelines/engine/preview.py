"""The engine with nothing written: on a sample, or on a whole file."""

import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from types import MappingProxyType

import polars as pl

from config.core.destinations import Database, Destination
from config.core.sources import ROW, Table
from pipelines.engine.definition import Definition
from pipelines.engine.environment import Environment, ignore
from pipelines.engine.fixes import Fixes
from pipelines.engine.nowhere import Nowhere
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


@dataclass(frozen=True)
class Preview:
    report: Report
    rows: pl.DataFrame
    """Good and rejected rows as the steps leave them, in the file's order."""
    errors: pl.DataFrame


def _environment(definition: Definition, table: Table, folder: Path, destination: Destination) -> Environment:
    (source,) = definition.options_of(ReadOptions)
    destinations = {load.connector: destination for load in definition.options_of(LoadOptions).values()}
    return Environment(uuid.uuid4().hex, {source: table}, destinations, folder)


def preview(
    definition: Definition,
    sample: FrameTable,
    pinned: Mapping[str, str],
    *,
    answers: Mapping[str, str] = _NO_SPELLINGS,
    fixes: Fixes = _NO_FIXES,
) -> Preview:
    """For a definition with one source. A row that reaches several loads is shown as the last one gets it."""
    rows: list[pl.DataFrame] = []
    with tempfile.TemporaryDirectory() as name:
        environment = _environment(definition, sample, Path(name), Nowhere(rows.append, on_begin=rows.clear))
        report = execute(
            definition,
            replace(
                environment,
                pinned=pinned,
                answers=answers,
                fixes=fixes,
                is_sample=True,
                on_rejected=rows.append,
            ),
        )
        errors = pl.read_parquet(Path(name, ERRORS)) if report.problems else pl.DataFrame(schema=SCHEMAS[ERRORS])
    return Preview(report, _in_order(rows), with_full_message(errors))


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
    destination: Destination | None = None,
    customer: str = "",
) -> Report:
    """A whole file in bounded memory. The files that `records` names are left in `folder`.

    A `destination` that is a database is asked which rows it would refuse, insert, update and remove."""
    database = destination if isinstance(destination, Database) else Nowhere()
    environment = replace(_environment(definition, table, folder, database), customer=customer, is_dry_run=True)
    return execute(
        definition, replace(environment, pinned=pinned, answers=answers, fixes=fixes, on_progress=on_progress)
    )
