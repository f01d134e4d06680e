"""A worker's hold on an execution: taken in the database, kept by a heartbeat, and lost without one."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import DatabaseError, connections, transaction
from django.db.models import QuerySet
from django.utils import timezone

from connectors.models import Connector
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
        self._lost = threading.Event()

    @property
    def _row(self) -> QuerySet[Execution]:
        """Empty once the claim is lost: the count of attempts tells this worker from a later one."""
        return Execution.unscoped.filter(pk=self.execution.pk, status=Status.RUNNING, attempts=self.execution.attempts)

    def note_progress(self, rows: int, share: float) -> None:
        self._progress = (rows, share)
        self.pause(0)

    def confirm(self) -> None:
        rows, share = self._progress
        self.save(heartbeat_at=timezone.now(), rows_so_far=rows, share_done=share)

    def pause(self, seconds: float) -> None:
        if self._lost.wait(seconds):
            raise ClaimLost

    def save(self, **fields: Any) -> None:
        if not self._row.update(**fields):
            self._lost.set()
            raise ClaimLost
        for name, value in fields.items():
            setattr(self.execution, name, value)

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        done = threading.Event()

        def beat() -> None:
            while not done.wait(HEARTBEAT_SECONDS):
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
        message = " ".join([report.message, *self.execution.notes])
        result = {"status": report.status, "message": message, "report": report.as_json()}
        if not pipeline or not self._row.update(finished_at=timezone.now(), **result):
            raise ClaimLost
        if report.status == "succeeded" and (delivery := self.execution.delivery):
            if not self.execution.developer_mode:
                arrived = delivery.fetched_at or delivery.created_at
                pipeline.last_success = max(arrived, pipeline.last_success or arrived)
            if pipeline.current_version_id == self.execution.version_id and not self.execution.parent_id:
                pipeline.pinned_formats |= report.spellings
            if not pipeline.is_paused:
                pipeline.status = Pipeline.Status.ACTIVE
            pipeline.save(update_fields=["pinned_formats", "status", "last_success"])


@transaction.atomic
def claim_next(pipeline_id: str) -> Claim | None:
    """The pipeline's oldest unfinished execution, unless that one is running."""
    # Before the pipeline's lock, as wherever both are taken.
    fetching = Execution.unscoped.filter(pipeline=pipeline_id, status=Status.QUEUED, fetches=True)
    input_connector = Connector.unscoped.filter(pk__in=fetching.values("pipeline__input_connector"))
    holds_input = bool(input_connector.select_for_update(no_key=True).values_list("pk"))
    pipeline = Pipeline.unscoped.select_for_update(no_key=True).filter(pk=pipeline_id).first()
    if pipeline is None or pipeline.is_paused:
        return None
    execution = pipeline.executions.filter(status__in=Execution.UNFINISHED).order_by("number").first()
    if execution is None or execution.status == Status.RUNNING:
        return None
    if execution.fetches and (not holds_input or _is_being_fetched(execution)):
        return None
    execution.status, execution.attempts = Status.RUNNING, execution.attempts + 1
    execution.started_at = execution.heartbeat_at = timezone.now()
    execution.save()
    return Claim(execution)


def _is_being_fetched(execution: Execution) -> bool:
    """Another pipeline is asking for the same, and may share what it gets."""
    read = execution.version.first_read
    running = Execution.unscoped.filter(status=Status.RUNNING, fetches=True, pipeline__input_connector=read.connector)
    return any(other.version.first_read.request == read.request for other in running.select_related("version"))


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
