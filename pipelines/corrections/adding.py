"""The rows of a returned file that are none of the rejected ones."""

from itertools import chain

import polars as pl

from config.core.frames import constant
from config.core.sources import HIDDEN, ROW, native_mask
from config.core.words import counted
from pipelines.corrections.pairing import by_likeness, contents
from pipelines.corrections.reading import AS_ITS_OWN, Returned, cell_fixes, check_size, delivered_table, unusable
from pipelines.engine.fixes import FixedTable, Fixes, among
from pipelines.models import Execution

_FEW_ROWS = 10
_MOST_ROWS_TO_ADD_TO = 2_000_000
"""The request that brings the file reads all of them."""
_MOST_COMPARED_CELLS = 10**8


def add_rows(returned: Returned, origin: Execution, edits: Fixes, settled: set[int]) -> list[int]:
    """But none that the delivery has already: the file may have come before, or be pasted into the whole.

    Returns their numbers. `settled` are the rows that earlier files added, and that have been loaded or dropped."""
    counts, new, last_row = origin.root.counts, returned.added, 0
    if counts.rows_read > _MOST_ROWS_TO_ADD_TO:
        cause = f"The file adds rows, and a delivery of more than {_MOST_ROWS_TO_ADD_TO:,} takes none."
        raise unusable(cause, "Leave only the rejected rows in it.")
    columns = [name for name in new.columns if not name.startswith(HIDDEN)]
    content, is_known = contents(new[columns]), constant(False, new.height)
    added_since, missed = edits.added_rows[len(origin.fixes.get("addedRows", ())) :], []
    with delivered_table(origin) as table:
        as_edited = FixedTable(table, edits).batches() if edits.cells or edits.replacements else ()
        for batch in chain(table.batches(), as_edited):
            theirs = contents(batch[columns])
            is_known |= content.is_in(theirs.implode())
            missed.append(batch[[ROW, *columns]].filter(among(batch, added_since) & ~theirs.is_in(content.implode())))
            last_row = max(last_row, batch[ROW][-1] if batch.height else 0)
    new, known = _without_edited(returned, new.filter(~is_known), pl.concat(missed), settled), int(is_known.sum())
    # An edited or a later delivery that still has the tag: its rows would load beside their own old copies.
    half = (counts.rows_read - counts.rows_rejected) / 2
    if new.height and (known > half + len(added_since) or new.height > max(half, counts.rows_rejected, _FEW_ROWS)):
        raise unusable("The file looks like a whole delivery, but is marked as corrected rows.", AS_ITS_OWN)
    numbers = list(range(last_row + 1, last_row + 1 + new.height))
    _take_cells(returned, new, numbers, columns)
    if new.height:
        returned.notes.append(f"The file added {counted(new.height, 'row')}, from row {last_row + 1} on.")
    if known:
        rows = counted(known, "further row was", "further rows were")
        returned.notes.append(f"{rows} left out, as the delivery has the same already.")
    return numbers


def _without_edited(returned: Returned, new: pl.DataFrame, missed: pl.DataFrame, settled: set[int]) -> pl.DataFrame:
    """An added row has no reference. If the next sending lacks it and has one much like it, that is the same row."""
    if not new.height or not missed.height:
        return new
    columns = missed.columns[1:]
    if new.height * missed.height * len(columns) > _MOST_COMPARED_CELLS:
        raise unusable("The file changes too many of the rows that it added before.", "Download the rows again.")
    numbers = by_likeness(new[columns], missed)
    is_settled = numbers.is_in(list(settled)).fill_null(False)
    edited = new.with_columns(numbers).filter(~is_settled).drop_nulls(ROW)
    returned.rows.update(edited[ROW])
    _take_cells(returned, edited, edited[ROW].to_list(), columns)
    if late := int(is_settled.sum()):
        rows = counted(late, "row")
        returned.notes.append(f"The file changes {rows} that it added before, too late: what is loaded stays as it is.")
    return new.filter(numbers.is_null())


def _take_cells(returned: Returned, rows: pl.DataFrame, numbers: list[int], columns: list[str]) -> None:
    check_size(len(returned.cells) + rows.height * len(columns))
    for name in columns:
        returned.cells += cell_fixes(name, numbers, rows[name], rows[native_mask(name)])
