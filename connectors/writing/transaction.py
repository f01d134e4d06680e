"""A destination that takes each table as one finished file."""

import tempfile
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from config.core.destinations import LoadedMeanwhile, Published, Refusal, TableWriter, Target
from config.core.spreadsheets import MOST_CELL_CHARACTERS, too_long_for_a_cell
from connectors.writing import formats

_DELIVERED = "delivered"


@dataclass(frozen=True)
class FilePlan:
    name: str
    """Its ending gives the format. Check the option that it comes from with `formats.known_format`."""
    for_spreadsheets: bool = False
    """A CSV file gets a byte order mark, and an apostrophe before text that would be run as a formula."""


@dataclass(frozen=True)
class FinishedFile:
    path: Path
    name: str
    rows: int
    target: Target
    key: str
    """The same on a retry. `deliver` may keep a note under it, which is removed after the commit."""


class _Writer(TableWriter):
    """Rows wait on disk until the gate, and only then is the file made, when each column's scale is known."""

    def __init__(self, target: Target, plan: FilePlan, folder: Path) -> None:
        self.target, self.plan, self.path, self.rows = target, plan, folder / "file", 0
        self._storages = {**target.layout, **target.columns}
        self._parts: list[Path] = []
        self._refusals: list[Refusal] = []
        self._given = 0

    def write(self, batch: pl.DataFrame) -> None:
        columns = [
            batch[name]
            if name in self.target.columns and batch[name].dtype != pl.Null
            else pl.Series(name, dtype=formats.dtype_of(storage)).extend_constant(None, batch.height)
            for name, storage in self._storages.items()
        ]
        rows = pl.DataFrame(columns)
        if formats.extension_of(self.plan.name) == ".xlsx":
            rows = self._fit_for_a_workbook(rows)
        self._given += batch.height
        self.rows += rows.height
        self._parts.append(self.path.with_name(f"{len(self._parts)}.arrow"))
        rows.write_ipc(self._parts[-1], compression="lz4")

    def _fit_for_a_workbook(self, rows: pl.DataFrame) -> pl.DataFrame:
        unfit = pl.repeat(False, rows.height, eager=True)
        for texts in rows:
            if texts.dtype == pl.String and (too_long := too_long_for_a_cell(texts)).any():
                message = f"A cell of a workbook holds at most {MOST_CELL_CHARACTERS:,} characters."
                self._refusals.append(Refusal(too_long.arg_true() + self._given, texts.name, message))
                unfit |= too_long
        return rows.filter(~unfit)

    def screen(self) -> Sequence[Refusal]:
        return self._refusals

    def publish(self) -> Published:
        if self.rows:
            rows = formats.Rows(self._batches, self._storages, self.plan.for_spreadsheets)
            with self.path.open("wb") as file:
                formats.write(self.plan.name, rows, file)
        return Published(inserted=self.rows)

    def _batches(self) -> Iterator[pl.DataFrame]:
        return (pl.read_ipc(part.read_bytes()) for part in self._parts)


@dataclass
class FileTransaction:
    _notes: MutableMapping[str, str]
    _execution_id: str
    _plan: Callable[[Target], FilePlan]
    _deliver: Callable[[FinishedFile], None]
    _folder: Path

    def __post_init__(self) -> None:
        self._writers: list[_Writer] = []

    def receipt(self) -> str | None:
        return self._notes.get(self._execution_id)

    def open_table(self, target: Target) -> TableWriter:
        self._writers.append(_Writer(target, self._plan(target), Path(tempfile.mkdtemp(dir=self._folder))))
        return self._writers[-1]

    def commit(self, receipt: str) -> None:
        if self.receipt():
            raise LoadedMeanwhile
        keys = [f"{self._execution_id} {number} {writer.target.table}" for number, writer in enumerate(self._writers)]
        for key, writer in zip(keys, self._writers, strict=True):
            if writer.rows and self._notes.get(key) != _DELIVERED:
                self._deliver(FinishedFile(writer.path, writer.plan.name, writer.rows, writer.target, key))
                self._notes[key] = _DELIVERED
        self._notes[self._execution_id] = receipt
        for key in keys:
            self._notes.pop(key, None)


@contextmanager
def file_transaction(
    notes: MutableMapping[str, str],
    execution_id: str,
    plan: Callable[[Target], FilePlan],
    deliver: Callable[[FinishedFile], None],
) -> Iterator[FileTransaction]:
    """`deliver` is called on committing, for each table with rows, and never again once it has returned."""
    with tempfile.TemporaryDirectory() as folder:
        yield FileTransaction(notes, execution_id, plan, deliver, Path(folder))
