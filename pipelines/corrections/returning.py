"""Taking corrected rows back: they become edits of their delivery, which goes on from where it stands."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from config.core.errors import Conflict, HeadraceError
from config.core.words import counted
from config.web.storage import local_path
from connectors.models import Connector
from pipelines.corrections.adding import add_rows
from pipelines.corrections.reading import AS_ITS_OWN, Returned, read_returned
from pipelines.engine import records
from pipelines.engine.fixes import CellFix, Fixes
from pipelines.executions import reviewing
from pipelines.executions.results import record_batches
from pipelines.models import Delivery, Execution, Pipeline

Status = Execution.Status


def origin_of(named: str, connector: Connector, pipeline: Pipeline | None = None) -> Execution:
    """The answer is the same whether the execution is another customer's or does not exist."""
    own = Execution.unscoped.filter(customer=connector.customer_id, pipeline__input_connector=connector)
    origin = own.filter(pk=named, delivery__isnull=False).first()
    if origin is None or (pipeline and origin.pipeline_id != pipeline.pk):
        cause = "The file holds rows that another pipeline rejected."
        raise HeadraceError("correction_misplaced", cause, f"Send it to that pipeline. {AS_ITS_OWN}")
    return origin


@dataclass
class Correction:
    origin: Execution
    """The one whose rows were downloaded."""
    last: Execution
    """The one that has them now."""
    returned: Returned
    added_rows: list[int]

    @classmethod
    def read(cls, origin: Execution, stored_as: str, name: str, sha256: str) -> "Correction":
        """It reads files, so is called before any lock is taken."""
        last = _last_of(origin)
        _check_is_open(origin, last, sha256)
        with local_path(stored_as) as path:
            correction = cls(origin, last, read_returned(path, name, origin), [])
        correction._leave_settled_rows()
        if correction.returned.added.height:
            correction._add_rows()
        if not correction.returned.rows and not correction.added_rows:
            raise Conflict(
                "already_loaded", "All rows of the file have been loaded or dropped since it was downloaded."
            )
        return correction

    def enqueue(self, created_by: str, file: Delivery) -> Execution:
        """During a pause it waits in the queue."""
        last = self.last
        last.pipeline.lock()
        last.lock()
        if _last_of(self.origin) != last:
            raise Conflict("taken_over", "These rows have just been run again.", "Send the file once more.")
        _check_is_open(self.origin, last, file.sha256)
        more: dict[str, Any] = {"fixes": self._fixes().as_json(), "correction": file, "notes": self.returned.notes}
        if last.status == Status.SUCCEEDED:
            return reviewing.enqueue_child(created_by, last, reviewing.Decision(), **more)
        return reviewing.enqueue_retry(created_by, last, reviewing.Retry(), **more)

    @property
    def _holder(self) -> Execution | None:
        """The last that has loaded rows of the delivery."""
        return self.last if self.last.status == Status.SUCCEEDED else self.last.parent

    def _leave_settled_rows(self) -> None:
        returned, last = self.returned, self.last
        if holder := self._holder:
            waiting = _rejected_by(holder)
            if settled := returned.rows - waiting:
                rows = counted(len(settled), "row of the file was", "rows of the file were")
                returned.notes.append(f"{rows} left out, having been loaded or dropped since the download.")
            returned.rows &= waiting
            returned.accepted &= waiting
            returned.cells = [cell for cell in returned.cells if cell.row in waiting]
        else:
            waiting = _rejected_by(last)
        if absent := waiting - returned.rows - set(Fixes.model_validate(last.pending_fixes).dropped_rows):
            returned.notes.append(f"{counted(len(absent), 'rejected row was', 'rejected rows were')} not in the file.")

    def _add_rows(self) -> None:
        edits, holder = Fixes.model_validate(self.last.pending_fixes), self._holder
        settled = set(holder.fixes.get("addedRows", ())) - _rejected_by(holder) if holder else set()
        self.added_rows = add_rows(self.returned, self.origin, edits, settled)

    def _fixes(self) -> Fixes:
        """Edits made in the grid meanwhile stand, unless the file changes the same cell."""
        returned, so_far = self.returned, Fixes.model_validate(self.last.pending_fixes)
        cells: list[CellFix] = so_far.cells
        if _corrected_since(self.origin).exists():
            # A later state of the same file also takes back what an earlier one had changed.
            downloaded = [cell for cell in Fixes.model_validate(self.origin.fixes).cells if cell.row in returned.rows]
            cells = [cell for cell in cells if cell.row not in returned.rows] + downloaded
        changed = {cell.row for cell in returned.cells}
        return Fixes(
            cells=list({(cell.row, cell.column): cell for cell in (*cells, *returned.cells)}.values()),
            replacements=so_far.replacements,
            dropped_rows=[row for row in so_far.dropped_rows if row not in changed],
            accepted_rows=sorted({*so_far.accepted_rows, *returned.accepted}),
            added_rows=[*so_far.added_rows, *self.added_rows],
        )


def _last_of(origin: Execution) -> Execution:
    last = Execution.unscoped.get(pk=origin.root.pk)
    while successor := reviewing.successor_of(last):
        last = successor
    return last


def _corrected_since(origin: Execution) -> QuerySet[Execution]:
    later = origin.pipeline.executions.filter(delivery=origin.delivery_id, number__gt=origin.number)
    return later.filter(correction__isnull=False).exclude(status=Status.CANCELLED)


def _rejected_by(execution: Execution) -> set[int]:
    return {row for batch in record_batches(execution, records.REJECTED_ROWS) for row in batch.filter(file=0)["row"]}


def _check_is_open(origin: Execution, last: Execution, sha256: str) -> None:
    if last.is_expired:
        cause = f"The file corrects the delivery of execution {origin.number}, which is no longer kept."
        raise HeadraceError("file_expired", cause, f"Deliver the whole file again, corrected. {AS_ITS_OWN}")
    if last.is_unfinished:
        raise Conflict("running", f"Execution {last.number} is taking these rows.", "Wait for it.")
    if same := _corrected_since(origin).filter(correction__sha256=sha256).first():
        raise Conflict("already_loaded", f"Execution {same.number} has taken this file already.")
    if last.status == Status.CANCELLED and not last.parent_id:
        raise Conflict("discarded", f"The delivery of execution {last.number} was discarded.", "Run it again first.")
    if last.status == Status.SUCCEEDED and not last.counts.rows_rejected:
        cause = f"No rejected row is left: execution {last.number} has taken the last."
        raise Conflict("already_loaded", cause, AS_ITS_OWN)
    if last.status == Status.SUCCEEDED and not last.is_fixable:
        cause = "Rejected rows load later only in a pipeline with one load, and outside developer mode."
        raise Conflict("nothing_to_fix", cause, AS_ITS_OWN)
    if last.status != Status.SUCCEEDED and not last.parent_id and last.pipeline.version.sheets != origin.version.sheets:
        cause = "The pipeline now reads another sheet than the one that these rows are from."
        raise Conflict("taken_over", cause, "Run the delivery again, and download its rejected rows.")
