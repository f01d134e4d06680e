"""Corrected rows that have lost every sign of where they came from must not pass for a whole delivery."""

import polars as pl

from config.core.errors import ReviewNeeded
from config.core.frames import constant
from config.core.sources import ROW, Table
from config.core.workbook_writing import mark_of
from pipelines.appending.places import overwrites
from pipelines.corrections.pairing import by_good_cells, contents
from pipelines.corrections.reading import delivered_table
from pipelines.corrections.sending import columns_of, rejected_rows
from pipelines.engine.fixes import among
from pipelines.engine.renaming import respelt
from pipelines.executions import guards
from pipelines.executions.results import first_rows
from pipelines.models import Execution

_RECENT = 10
_MOST_COMPARED = 100_000


def refuse_stray_rows(execution: Execution, table: Table) -> None:
    """The guard against shrinking misses them where they are many, and in a window."""
    removes = execution.version.removes_rows or any(map(overwrites, execution.version.loads))
    if execution.parent_id or not removes or guards.is_waived(execution, guards.STRAY):
        return
    executions = execution.pipeline.executions
    earlier = executions.filter(delivery__isnull=False, delivery__expired_at=None, number__lt=execution.number)
    recent = earlier.exclude(delivery=execution.delivery).order_by("-number")[:_RECENT]
    # Where every row was rejected, those rows are the whole delivery.
    suspects = [each for each in recent if 0 < each.counts.rows_rejected < each.root.counts.rows_read]
    if not suspects or not executions.filter(report__counts__rowsLoaded__gt=0).exists():
        return
    count, head = _counted(table, max(map(_most_rows, suspects)))
    for each in suspects:
        if 0 < count <= _most_rows(each) and _are_rejected_rows(head, each):
            raise ReviewNeeded(
                guards.STRAY,
                f"Nothing was changed: the file may hold only the rows that execution {each.number} rejected,"
                " and would remove the others.",
                "Send those back in the file that was downloaded, or confirm that the other rows are to go.",
            )


def _most_rows(execution: Execution) -> int:
    """Some may have been added."""
    return min(2 * execution.counts.rows_rejected, execution.root.counts.rows_read - 1)


def _counted(table: Table, most: int) -> tuple[int, pl.DataFrame]:
    """The number of rows, until it is more than `most`, and the first of them."""
    count, head = 0, pl.DataFrame(schema=dict.fromkeys(table.columns, pl.String))
    for batch in table.batches():
        if (count := count + batch.height) > most:
            break
        head = pl.concat([head, batch[table.columns]]).head(_MOST_COMPARED)
    return count, head


def _are_rejected_rows(file: pl.DataFrame, execution: Execution) -> bool:
    """Most of them are, and hardly any is one of the delivery's others, as many would be in the feed's next file."""
    rows = pl.DataFrame({name: file[head] for name in columns_of(execution) if (head := respelt(name, file.columns))})
    if rows.is_empty():
        return False
    rejected = first_rows(rejected_rows(execution), _MOST_COMPARED)
    is_rejected = by_good_cells(rows, rejected, rows.columns).is_not_null()
    # A person may have changed further cells, and a column that tells all rows apart still says which row it is.
    keys = {
        name: found
        for name in rows.columns
        if not rejected[mark_of(name)].any()
        and rejected[name].is_unique().all()
        and 2 * (found := rows[name].is_in(rejected[name].implode()).fill_null(False)).sum() > rows.height
    }
    if not keys and 2 * is_rejected.sum() <= rows.height:
        return False
    content, other_rows = contents(rows), 0
    is_other = constant(False, rows.height)
    has_other_key = dict.fromkeys(keys, is_other)
    with delivered_table(execution) as table:
        for batch in table.batches():
            others = batch.filter(~among(batch, rejected[ROW]))
            other_rows += others.height
            is_other |= content.is_in(contents(others[rows.columns]).implode())
            has_other_key = {
                name: found | rows[name].is_in(others[name].implode()).fill_null(False)
                for name, found in has_other_key.items()
                if batch[name].is_unique().all()
            }
    for name, found in has_other_key.items():
        is_rejected, is_other = is_rejected | keys[name], is_other | found
    alike, unlike = int(is_rejected.sum()), int(is_other.sum())
    return 2 * alike > rows.height and 4 * unlike <= alike and 2 * unlike < other_rows
