"""A returned file, as hand edits of the delivery whose rejected rows it holds."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from config.core.errors import HeadraceError
from config.core.frames import constant
from config.core.sources import FAULT, ROW, native_mask
from config.core.words import counted, quoted
from config.core.workbook_writing import mark_of
from config.web.storage import local_path
from connectors.formats.base import FileTable, ReadOptions
from connectors.formats.guessing import CodePageInDoubt, Hints
from connectors.formats.reading import open_table
from pipelines.corrections import pairing
from pipelines.corrections.references import REFERENCE, Titles, tag_of
from pipelines.corrections.sending import IS_MALFORMED, REPEATED, columns_of, rejected_rows
from pipelines.engine.fixes import CellFix
from pipelines.engine.steps.map import find_column
from pipelines.executions.file_options import as_read
from pipelines.models import Execution

MOST_CHANGES = 200_000
_MOST_CELLS = 5_000_000
"""Of the rejected rows, which the request that brings them back holds in memory twice."""
AS_ITS_OWN = 'To load its rows as a delivery of their own, copy them into a new file without the column "Reference".'
WHOLE_FILE = "Correct the whole file instead, and deliver it again."


@dataclass
class Returned:
    rows: set[int]
    """The rejected rows that have come back."""
    added: pl.DataFrame
    """The other rows, with the delivery's columns."""
    cells: list[CellFix] = field(default_factory=list)
    accepted: set[int] = field(default_factory=set)
    """Malformed rows that a person has rewritten."""
    notes: list[str] = field(default_factory=list)


@contextmanager
def delivered_table(execution: Execution) -> Iterator[FileTable]:
    delivery = execution.delivery
    assert delivery
    with (
        local_path(delivery.stored_as) as path,
        open_table(path, delivery.file_name, as_read(execution.root)) as table,
    ):
        yield table


def read_returned(path: Path, name: str, execution: Execution) -> Returned:
    """The pipeline's options are for its feed, and say nothing about this file."""
    columns, tag = columns_of(execution), tag_of(execution.pk)
    titles = Titles.beside(columns)
    if execution.counts.rows_rejected * len(columns) > _MOST_CELLS:
        raise HeadraceError("too_many_edits", "There are too many rejected rows to take back.", WHOLE_FILE)
    hints = Hints(as_read(execution.root).hints.usual, must_be_sure=True)
    options = ReadOptions(expected_columns=[*columns, *titles]).with_hints(hints)
    try:
        with open_table(path, name, options) as table:
            if tag not in table.sheets or table.sheet == tag:
                return _compared(table, execution, titles)
    except CodePageInDoubt as doubt:  # There is no execution on which to answer.
        fix = 'Save it as an Excel workbook or as "CSV UTF-8", and send it again.'
        raise HeadraceError(doubt.code, f'"{name}" was not taken. {doubt.reason}', fix) from None
    with open_table(path, name, options.model_copy(update={"sheet": tag})) as table:
        return _compared(table, execution, titles)


def _compared(table: FileTable, execution: Execution, titles: Titles) -> Returned:
    columns, rejected = columns_of(execution), pl.concat(rejected_rows(execution))
    found = {name: header for name in (*columns, *titles) if (header := find_column(name, table.columns))}
    present = [name for name in columns if name in found]
    rows, unknown = _all_rows(table, found, rejected.height + MOST_CHANGES // len(columns))
    if not present or (unknown and len(present) < len(columns)):
        cause = f'"{table.name}" lacks the column {quoted([name for name in columns if name not in found])}.'
        raise unusable(cause, "Give its columns the names that they had when it was downloaded.")
    numbers = _numbers(rows, rejected, present, titles, execution)
    paired = rows.with_columns(numbers).drop_nulls(ROW)
    returned = Returned(set(paired[ROW]), rows.filter(numbers.is_null()).drop(titles, strict=False))
    _find_changes(returned, paired, paired[[ROW]].join(rejected, on=ROW, maintain_order="left"), present, table)
    if unknown:
        returned.notes.append(f"The delivery has no column {quoted(unknown)}, so that was not read.")
    return returned


def _all_rows(table: FileTable, found: dict[str, str], most: int) -> tuple[pl.DataFrame, list[str]]:
    """Under the delivery's names, each column with its native mask. And which of the other columns hold anything."""
    parts, height, filled = [], 0, set[str]()
    for batch in table.batches():
        if FAULT in batch and (faulty := batch.drop_nulls(FAULT)).height:
            raise unusable(f'Row {faulty[ROW][0]} of "{table.name}" cannot be read. {faulty[FAULT][0]}', "")
        if (height := height + batch.height) > most:
            raise unusable(f'"{table.name}" has more rows than were rejected.', AS_ITS_OWN)
        filled |= {name for name in table.columns if batch[name].null_count() < batch.height}
        nowhere = constant(False, batch.height)
        cells = {name: batch[header] for name, header in found.items()}
        masks = {
            native_mask(name): batch.get_column(native_mask(each), default=nowhere) for name, each in found.items()
        }
        parts.append(pl.DataFrame(cells | masks))
    if not height:
        raise unusable(f'"{table.name}" has no rows.', "Leave the corrected rows in it.")
    return pl.concat(parts), [name for name in table.columns if name in filled and name not in found.values()]


def _numbers(
    rows: pl.DataFrame, rejected: pl.DataFrame, columns: list[str], titles: Titles, execution: Execution
) -> pl.Series:
    """Null for a row that was added. One that was copied has its number twice, and the copy is such a row."""
    given = pl.Series(dtype=pl.String).extend_constant(None, rows.height)
    if titles.reference in rows:
        tags = "hrfix-" + rows[titles.reference].str.extract(REFERENCE, 1)
        if (tags != tag_of(execution.pk)).any():
            raise unusable("The file has rows from several downloads.", "Send each back as a file of its own.")
        given = rows[titles.reference].str.extract(REFERENCE, 2)
    if titles.row in rows:
        given = given.fill_null(rows[titles.row].str.strip_chars())
    numbers = given.cast(pl.UInt32, strict=False).alias(ROW)
    numbers = numbers.set(
        ~(numbers.is_in(rejected[ROW].implode()) & numbers.is_first_distinct()).fill_null(False), None
    )
    is_labelled = numbers.null_count() < rows.height

    def unpaired() -> tuple[pl.Series, pl.DataFrame]:
        return numbers.is_null().arg_true(), rejected.filter(~pl.col(ROW).is_in(numbers.drop_nulls().implode()))

    places, others = unpaired()
    if len(places) and others.height:
        numbers.scatter(places, pairing.by_good_cells(rows[places], others, columns))
    places, others = unpaired()
    if not is_labelled and len(places) == others.height and columns == columns_of(execution):
        numbers.scatter(places, others[ROW])  # All cells are taken from the file, so any order gives the same rows.
    elif not is_labelled and 2 * len(places) > rows.height:
        cause = "Without their references, most of the file's rows cannot be told to be rejected rows."
        raise unusable(cause, f"Download them again, and keep the last column. {AS_ITS_OWN}")
    return numbers


def _find_changes(
    returned: Returned, new: pl.DataFrame, old: pl.DataFrame, columns: Iterable[str], table: FileTable
) -> None:
    respelt = 0
    before, after, is_native, was_bad = map(pl.col, ("old", "new", "native", "was_bad"))
    for name in columns:
        cells = pl.DataFrame(
            {"row": new[ROW], "old": old[name], "new": new[name], "native": new[native_mask(name)].fill_null(False)}
        ).with_columns(
            # A key that only repeats another is well spelt, and must not become unique by losing its zeros.
            was_bad=old[mark_of(name)] & ~old[REPEATED].list.contains(name).fill_null(False),
            new=pairing.as_meant(before, after),
        )
        # A bad text that became a real date or number is a correction, even if it reads the same.
        changed = cells.filter(pairing.differs(before, after) | (is_native & was_bad))
        is_unmeant = pairing.is_damaged(before, after) | (~was_bad & pairing.is_respelt(before, after))
        meant = changed.filter(~(is_unmeant & (is_native | (table.sheet is None))))
        respelt += changed.height - meant.height
        check_size(len(returned.cells) + meant.height)
        returned.cells += cell_fixes(name, meant["row"], meant["new"], meant["native"])
    returned.accepted = set(old.filter(IS_MALFORMED)[ROW]) & {cell.row for cell in returned.cells}
    if respelt:
        cells_are = counted(respelt, "cell is", "cells are")
        returned.notes.append(f"{cells_are} taken as first delivered, and not as rewritten by a spreadsheet.")


def cell_fixes(column: str, rows: Iterable[int], values: pl.Series, native: pl.Series) -> list[CellFix]:
    if values.str.contains("\0", literal=True).any():
        raise unusable(f'A changed cell of the column "{column}" holds a NUL character.', "Remove it.")
    return [
        CellFix(row=row, column=column, value=value, is_canonical=is_native or None)
        for row, value, is_native in zip(rows, values, native, strict=True)
    ]


def check_size(changes: int) -> None:
    if changes > MOST_CHANGES:
        raise HeadraceError("too_many_edits", f"A file can correct at most {MOST_CHANGES:,} cells.", WHOLE_FILE)


def unusable(cause: str, fix: str) -> HeadraceError:
    return HeadraceError("correction_unusable", cause, fix)
