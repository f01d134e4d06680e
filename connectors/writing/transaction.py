"""A destination that takes each table as one finished file."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from config.core.csv_writing import is_harmful_formula
from config.core.destinations import LoadedMeanwhile, Published, Refusal, TableWriter, Target
from config.core.errors import HeadraceError
from config.core.frames import constant
from config.core.storage_types import dtype_of
from config.core.words import counted
from config.core.workbook_writing import MOST_CELL_CHARACTERS, too_long_for_a_cell
from connectors.writing import formats

_DELIVERED = "delivered"
_HARMFUL = "A spreadsheet would run this as a formula that opens an address or a program."
_KEEP_AS_TEXT = "To keep it as text, set the output's forSpreadsheets, or write .xlsx, .jsonl or .parquet."


@dataclass(frozen=True)
class FilePlan:
    name: str
    """Its ending gives the format. Check the option that it comes from with `formats.known_format`."""
    for_spreadsheets: bool = False
    """A CSV file gets a byte order mark, and an apostrophe before text that would be run as a formula."""
    separator: str = ","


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
        self._extension = formats.extension_of(plan.name)
        self._is_bare_text = self._extension in (".csv", ".tsv") and not plan.for_spreadsheets
        if self._is_bare_text and is_harmful_formula(pl.Series(list(self._storages), dtype=pl.String)).any():
            raise HeadraceError("harmful_formula", f"A column's name cannot be written. {_HARMFUL}", _KEEP_AS_TEXT)

    def write(self, batch: pl.DataFrame) -> None:
        columns = [
            batch[name]
            if name in self.target.columns and batch[name].dtype != pl.Null
            else pl.Series(name, dtype=dtype_of(storage)).extend_constant(None, batch.height)
            for name, storage in self._storages.items()
        ]
        rows = pl.DataFrame(columns)
        if self._extension == ".xlsx":
            message = f"A cell of a workbook holds at most {MOST_CELL_CHARACTERS:,} characters."
            rows = self._without(rows, too_long_for_a_cell, message)
        elif self._is_bare_text:  # An apostrophe would change the value for the programs that read the file.
            rows = self._without(rows, is_harmful_formula, f"{_HARMFUL} {_KEEP_AS_TEXT}")
        self._given += batch.height
        self.rows += rows.height
        self._parts.append(self.path.with_name(f"{len(self._parts)}.arrow"))
        rows.write_ipc(self._parts[-1], compression="lz4")

    def _without(self, rows: pl.DataFrame, is_unfit: Callable[[pl.Series], pl.Series], message: str) -> pl.DataFrame:
        unfit = constant(False, rows.height)
        for texts in rows:
            if texts.dtype == pl.String and (found := is_unfit(texts)).any():
                self._refusals.append(Refusal(found.arg_true() + self._given, texts.name, message))
                unfit |= found
        return rows.filter(~unfit)

    def screen(self) -> Sequence[Refusal]:
        return self._refusals

    def publish(self) -> Published:
        if self.rows:
            rows = formats.Rows(self._batches, self._storages, self.plan.for_spreadsheets, self.plan.separator)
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
    _was_put: Callable[[str], bool]
    _folder: Path

    def __post_init__(self) -> None:
        self._writers: list[_Writer] = []
        self._begun = f"{self._execution_id} begun"
        """The note of a commit under way: its receipt, and the rows of each file by its key."""

    def receipt(self) -> str | None:
        """A commit whose files all went out counts, whatever failed after that."""
        receipt, rows = self._earlier_commit()
        if receipt and all(map(self._has_gone, rows)):
            self._close(receipt, rows)
        return self._notes.get(self._execution_id)

    def open_table(self, target: Target) -> TableWriter:
        self._writers.append(_Writer(target, self._plan(target), Path(tempfile.mkdtemp(dir=self._folder))))
        return self._writers[-1]

    def commit(self, receipt: str) -> None:
        if self.receipt():
            raise LoadedMeanwhile
        writers = {
            f"{self._execution_id} {at} {writer.target.table}": writer for at, writer in enumerate(self._writers)
        }
        rows = {key: writer.rows for key, writer in writers.items() if writer.rows}
        for key, sent in (earlier := self._earlier_commit()[1]).items():
            if self._has_gone(key) and sent != rows.get(key):
                cause = f"An earlier try has sent a file of {counted(sent, 'row')}, which would now have other rows."
                fix = "Undo the changes since then, or withdraw that file and send the delivery anew."
                raise HeadraceError("sent_in_part", cause, fix)
        self._notes[self._begun] = json.dumps([receipt, rows])
        for key, writer in writers.items():
            if writer.rows and self._notes.get(key) != _DELIVERED:
                self._deliver(FinishedFile(writer.path, writer.plan.name, writer.rows, writer.target, key))
                self._notes[key] = _DELIVERED
        self._close(receipt, earlier | rows)

    def _earlier_commit(self) -> tuple[str, dict[str, int]]:
        receipt, rows = json.loads(self._notes.get(self._begun, '["", {}]'))
        return receipt, rows

    def _has_gone(self, key: str) -> bool:
        if self._notes.get(key) not in (None, _DELIVERED) and self._was_put(key):
            self._notes[key] = _DELIVERED
        return self._notes.get(key) == _DELIVERED

    def _close(self, receipt: str, keys: Iterable[str]) -> None:
        self._notes[self._execution_id] = receipt
        for key in (self._begun, *keys):
            self._notes.pop(key, None)


@contextmanager
def file_transaction(
    notes: MutableMapping[str, str],
    execution_id: str,
    plan: Callable[[Target], FilePlan],
    deliver: Callable[[FinishedFile], None],
    was_put: Callable[[str], bool] = lambda key: False,
) -> Iterator[FileTransaction]:
    """`deliver` is called on committing, for each table with rows, and never again once it has returned.

    `was_put` tells by the note under a file's key whether a `deliver` that was cut short got through.
    """
    with tempfile.TemporaryDirectory() as folder:
        yield FileTransaction(notes, execution_id, plan, deliver, was_put, Path(folder))
