"""A worker's hold on an execution: taken in the database, kept by a heartbeat, and lost without one."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import DatabaseError, connections, transaction
from django.db.models import QuerySet
from django.utils import timezone

from pipelines.engine.report import Report
from pipelines.models import Execution, Pipeline

logger = logging.getLogger(__name__)
Status = Execution.Status

HEARTBEAT_SECONDS = 0.5
SILENCE_OF_THE_DEAD = timedelta(seconds=40)
MOST_ATTEMPTS = 3


class ClaimLost(Exception):
    """The execution was taken back or deleted. Whoever has it now writes its result."""


class Claim:
    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self._progress = (0, 0.0)
        self._lost = False

    @property
    def _row(self) -> QuerySet[Execution]:
        """Empty once the claim is lost: the count of attempts tells this worker from a later one."""
        return Execution.unscoped.filter(pk=self.execution.pk, status=Status.RUNNING, attempts=self.execution.attempts)

    def note_progress(self, rows: int, share: float) -> None:
        self._progress = (rows, share)
        if self._lost:
            raise ClaimLost

    def confirm(self) -> None:
        rows, share = self._progress
        if not self._row.update(heartbeat_at=timezone.now(), rows_so_far=rows, share_done=share):
            self._lost = True
            raise ClaimLost

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        done = threading.Event()

        def beat() -> None:
            while not self._lost and not done.wait(HEARTBEAT_SECONDS):
                try:
                    self.confirm()
                except ClaimLost:
                    break
                except DatabaseError:
                    logger.warning("Execution %s missed a heartbeat.", self.execution.pk)
                    connections.close_all()
            connections.close_all()

        thread = threading.Thread(target=beat, name="heartbeat", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    @transaction.atomic
    def finish(self, report: Report) -> None:
        pipeline = Pipeline.unscoped.select_for_update(no_key=True).filter(pk=self.execution.pipeline_id).first()
        result = {"status": report.status, "message": report.message, "report": report.as_json()}
        if not pipeline or not self._row.update(finished_at=timezone.now(), **result):
            raise ClaimLost
        if report.status == "succeeded":
            if pipeline.current_version_id == self.execution.version_id and not self.execution.parent_id:
                pipeline.pinned_formats |= report.spellings
            if not pipeline.is_paused:
                pipeline.status = Pipeline.Status.ACTIVE
            pipeline.save(update_fields=["pinned_formats", "status"])


@transaction.atomic
def claim_next(pipeline_id: str) -> Claim | None:
    """The pipeline's oldest unfinished execution, unless that one is running."""
    pipeline = Pipeline.unscoped.select_for_update(no_key=True).filter(pk=pipeline_id).first()
    if pipeline is None or pipeline.is_paused:
        return None
    execution = pipeline.executions.filter(status__in=Execution.UNFINISHED).order_by("number").first()
    if execution is None or execution.status == Status.RUNNING:
        return None
    execution.status, execution.attempts = Status.RUNNING, execution.attempts + 1
    execution.started_at = execution.heartbeat_at = timezone.now()
    execution.save()
    return Claim(execution)


def take_back_abandoned() -> None:
    now = timezone.now()
    abandoned = Execution.unscoped.filter(status=Status.RUNNING, heartbeat_at__lt=now - SILENCE_OF_THE_DEAD)
    if not abandoned.exists():
        return
    abandoned.filter(attempts__lt=MOST_ATTEMPTS).update(status=Status.QUEUED, rows_so_far=0, share_done=0)
    abandoned.update(
        status=Status.FAILED,
        finished_at=now,
        message=f"The worker stopped {MOST_ATTEMPTS} times on this delivery, perhaps for lack of memory. "
        "Look at the server's log, and run it again: it cannot load twice.",
    )
