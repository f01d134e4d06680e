"""The rows of one delivery that hold a value, found in the quickest way that suits its file."""

import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import polars as pl

from config.core.errors import HeadraceError
from config.core.sources import FAULT_VALUE, HIDDEN, ROW
from config.web.storage import local_path
from connectors.formats import skimming
from connectors.formats.base import ReadOptions
from connectors.formats.limits import MB
from connectors.formats.needles import Needle
from connectors.formats.reading import open_table
from connectors.formats.refusals import naming
from connectors.formats.skimming import NotSkimmable, Place, Skimmer
from connectors.formats.stacking import ORIGIN_COLUMNS
from pipelines.models import Delivery
from pipelines.tracing import copies

_MOST_BYTES_GLANCED_AT = 64 * MB
"""Beyond this, looking twice would cost more than opening the file for nothing."""


class Progress(NamedTuple):
    """How far a delivery has been searched."""

    row: int = 0
    place: Place = Place()
    """From where to skim on."""
    is_in_edits: bool = False
    """The file is done, and `row` is among the rows that people have edited."""


def is_worth_opening(delivery: Delivery, options: ReadOptions, needle: Needle) -> bool:
    with suppress(HeadraceError):
        if delivery.size <= _MOST_BYTES_GLANCED_AT:
            with local_path(delivery.stored_as) as path:
                return not skimming.is_bare(path, options) or skimming.may_hold(path, needle)
    return True


def scan(
    delivery: Delivery, options: ReadOptions, needle: Needle, start: Progress
) -> Generator[tuple[pl.DataFrame | None, Progress], None, None]:
    """In short steps, each with the rows that it found and the progress once those are taken."""
    after = start.row
    for batch, progress in _batches(delivery, options, needle, start):
        yield None if batch is None else _holding(batch.filter(batch[ROW] > after), needle), progress
        after = max(after, progress.row)


def _batches(
    delivery: Delivery, options: ReadOptions, needle: Needle, start: Progress
) -> Iterator[tuple[pl.DataFrame | None, Progress]]:
    progress = start
    with local_path(delivery.stored_as) as path, suppress(NotSkimmable):
        if skimming.is_bare(path, options):
            if delivery.size <= skimming.STRETCH_BYTES:
                with open_table(path, delivery.file_name, options) as table:
                    unsearched = (batch for batch in table.batches() if batch[ROW][-1] > start.row)
                    yield from ((batch, Progress(batch[ROW][-1])) for batch in unsearched)
                return
            with tempfile.TemporaryDirectory() as scratch, naming(delivery.file_name):
                skimmer = Skimmer(path, delivery.file_name, options, Path(scratch))
                with closing(skimmer.batches(needle, start.place)) as stretches:
                    for batch, place in stretches:
                        yield batch, (progress := Progress(max(place.rows_before, progress.row), place))
            return
    for batch, last in copies.batches(delivery, options, needle, progress.row):
        yield batch, Progress(last, progress.place)


def cell_columns(batch: pl.DataFrame) -> list[str]:
    """The file's own, and the one with the values that found no column."""
    return [
        name for name in batch.columns if name == FAULT_VALUE or not (name.startswith(HIDDEN) or name in ORIGIN_COLUMNS)
    ]


def _holding(batch: pl.DataFrame, needle: Needle) -> pl.DataFrame:
    return batch.filter(needle.marks_rows(batch[name] for name in cell_columns(batch)))
