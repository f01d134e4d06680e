"""Corrected rows that have lost every sign of where they came from must not pass for a whole delivery."""

import polars as pl

from config.core.errors import ReviewNeeded
from config.core.sources import Table
from pipelines.corrections.pairing import by_good_cells
from pipelines.corrections.sending import columns_of, rejected_rows
from pipelines.engine.renaming import respelt
from pipelines.executions import guards
from pipelines.models import Execution

_RECENT = 10
_MOST_COMPARED = 100_000


def refuse_stray_rows(execution: Execution, table: Table) -> None:
    """The guard against shrinking misses them where they are many, and in a window."""
    removes = execution.version.removes_rows or any(map(guards.overwrites, execution.version.loads))
    if execution.parent_id or not removes or guards.STRAY in execution.confirmed:
        return
    earlier = execution.pipeline.executions.filter(delivery__isnull=False, delivery__expired_at=None)
    recent = list(
        earlier.filter(number__lt=execution.number).exclude(delivery=execution.delivery).order_by("-number")[:_RECENT]
    )
    # Where every row was rejected, those rows are the whole delivery.
    suspects = [each for each in recent if 0 < each.counts.rows_rejected < each.root.counts.rows_read]
    most = max((_most_rows(each) for each in suspects), default=0)
    loading = execution.pipeline.executions.filter(report__counts__rowsLoaded__gt=0)
    if not suspects or not loading.exists() or (seen := _unless_more_than(most, table)) is None:
        return
    count, head = seen
    for each in suspects:
        was_loaded_last = each.delivery_id == recent[0].delivery_id and each.status == Execution.Status.SUCCEEDED
        is_no_larger = was_loaded_last and count <= each.counts.rows_rejected
        if 0 < count <= _most_rows(each) and (is_no_larger or _resembles(head, each)):
            raise ReviewNeeded(
                guards.STRAY,
                f"Nothing was changed: the file may hold only the rows that execution {each.number} rejected,"
                " and would remove the others.",
                "Send those back in the file that was downloaded, or confirm that the other rows are to go.",
            )


def _most_rows(execution: Execution) -> int:
    """Some may have been added."""
    return min(2 * execution.counts.rows_rejected, execution.root.counts.rows_read - 1)


def _unless_more_than(most: int, table: Table) -> tuple[int, pl.DataFrame] | None:
    """The number of rows, and the first of them."""
    count, head = 0, pl.DataFrame(schema=dict.fromkeys(table.columns, pl.String))
    for batch in table.batches():
        if (count := count + batch.height) > most:
            return None
        head = pl.concat([head, batch[table.columns]]).head(_MOST_COMPARED)
    return count, head


def _resembles(rows: pl.DataFrame, execution: Execution) -> bool:
    cells = {name: rows[header] for name in columns_of(execution) if (header := respelt(name, rows.columns))}
    if not cells or execution.counts.rows_rejected > _MOST_COMPARED:
        return False
    numbers = by_good_cells(pl.DataFrame(cells), pl.concat(rejected_rows(execution)), list(cells))
    return 2 * numbers.count() > rows.height
