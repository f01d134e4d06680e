"""What is new in an execution's sources."""

from collections.abc import Mapping
from typing import Any

from config.core.destinations import Database, Destination
from config.core.errors import ReviewNeeded
from connectors.formats.base import FileTable
from pipelines.appending import files, history, restores
from pipelines.appending.places import appending_loads, feeding_reads
from pipelines.appending.repeats import Repeats
from pipelines.appending.trials import Trials
from pipelines.engine.environment import Overlap
from pipelines.engine.report import Report
from pipelines.engine.steps.load import TRIAL
from pipelines.executions import guards
from pipelines.executions.claims import Claim
from pipelines.fetching.asking import noting
from pipelines.models import Execution, TakenFile


class News:
    """Making one takes the rows that were appended before out of the tables, or raises where a person must decide."""

    def __init__(self, claim: Claim, tables: Mapping[str, FileTable], outputs: Mapping[str, Destination]) -> None:
        self._claim, self._tables = claim, tables
        execution = self._execution = claim.execution
        self.is_empty = False
        self.overlap: Overlap | None = None
        self.provenance: dict[str, Any] | None = None
        self._trials: Trials | None = None
        if execution.parent_id:
            return
        loads = appending_loads(execution.version)
        databases = {id: output for id, output in outputs.items() if isinstance(output, Database)}
        all_have_ledgers = all(load.connector in databases for load in loads)
        if loads:
            history.recall(execution, databases)
        repeats = Repeats(execution) if loads and not guards.is_waived(execution, guards.REPEAT) else None
        new = [file for step in feeding_reads(execution.version) for file in self._new_files(step, repeats)]
        if not new:
            _refuse_unused_news(execution)
            self.is_empty = True
            return
        if repeats:
            repeats.refuse_same_time()
        if repeats and not all_have_ledgers:
            restores.refuse_first_fetch(execution)
        if not execution.developer_mode:
            self.provenance = history.remember(execution, new)
        if loads or execution.developer_mode:  # There, a replace appends too.
            self._trials = Trials(execution, next(iter(tables.values())), len(databases) == len(outputs))
            self.overlap = self._trials.overlap()
        if loads and all_have_ledgers:
            self.overlap = restores.overlap_with_forgotten(execution) or self.overlap

    def note(self, report: Report) -> None:
        if report.status != "succeeded":
            return
        if self._execution.developer_mode:
            self._claim.save(trial_rows=report.sections.get(TRIAL) or None)
        elif self._trials:
            self._trials.settle()

    def _new_files(self, step: str, repeats: Repeats | None) -> list[TakenFile]:
        execution, is_first = self._execution, step == next(iter(self._tables))
        assert execution.delivery
        read = execution.version.reads[step]
        own = files.files_in(execution.delivery if is_first else execution.attachments.get(step=step), read)
        last_rows = repeats.last_rows(own, read.file, is_first) if repeats else {}
        if last_rows:
            files.pass_over(self._tables[step], own, last_rows)
        for name, row in last_rows.items():
            if row != files.ALL_ROWS:
                noting(self._claim)(f'"{name}" has grown, and was appended up to row {row:,} before.')
            elif not own[0].is_packed:
                noting(self._claim)(f'"{name}" was appended before.')
        for file in own:
            file.passed_rows = last_rows.get(file.name, 0)
        return [file for file in own if file.passed_rows != files.ALL_ROWS]


def _refuse_unused_news(execution: Execution) -> None:
    """Where the delivery is the right side of a join, its new files would pass for nothing new."""
    assert execution.delivery
    first, read = next(iter(execution.version.reads.items()))
    succeeded = execution.pipeline.executions.filter(status=Execution.Status.SUCCEEDED, delivery__isnull=False)
    last = succeeded.filter(parent=None).order_by("number").last()
    if first in feeding_reads(execution.version) or not last or not last.delivery or last.is_expired:
        return
    had = {file.sha256 for file in files.files_in(last.delivery, read)}
    if changed := [file.name for file in files.files_in(execution.delivery, read) if file.sha256 not in had]:
        raise ReviewNeeded(
            guards.REPEAT,
            f'Nothing was loaded: "{changed[0]}" is new, but all rows that it is joined to were appended before.',
            f'To append the new rows of "{first}", make it the left side of the join. Or discard this.',
        )
