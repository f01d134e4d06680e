"""A worker's hold on an execution: taken in the database, kept by a heartbeat, and lost without one."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import DatabaseError, connections, transaction
from django.db.models import QuerySet
from django.utils import timezone

from config.core.words import counted
from pipelines.engine.report import Report
from pipelines.executions.endings import announce_end, what_stays
from pipelines.models import Execution, Pipeline

logger = logging.getLogger(__name__)
Status = Execution.Status

HEARTBEAT_SECONDS = 0.5
_SECONDS_TO_LET_GO = 10


class ClaimLost(Exception):
    """The execution was taken back, cancelled or deleted. Whoever has it now writes its result."""


class Claim:
    may_end_process = False
    """True in a worker's child, which is replaced. Nothing else interrupts a query or a wait for a lock."""

    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self._attempt = execution.attempts  # Reading the execution again must not bring a later worker's.
        self._progress = (0, 0.0)
        self._lost = threading.Event()

    @property
    def _row(self) -> QuerySet[Execution]:
        """Empty once the claim is lost: the count of attempts tells this worker from a later one."""
        return Execution.unscoped.filter(pk=self.execution.pk, status=Status.RUNNING, attempts=self._attempt)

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
                    if not done.wait(_SECONDS_TO_LET_GO) and self.may_end_process:
                        logger.warning("Execution %s did not let go, so its process ends.", self.execution.pk)
                        os._exit(1)
                except DatabaseError:
                    logger.warning("Execution %s missed a heartbeat.", self.execution.pk)
                    connections.close_all()
            connections.close_all()

        thread = threading.Thread(target=copy_context().run, args=(beat,), name="heartbeat", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def hand_back(self, **more: Any) -> None:
        self.save(status=Status.QUEUED, rows_so_far=0, share_done=0, **more)

    def try_again_later(self, report: Report) -> bool:
        """It keeps its place, so that no later delivery overtakes it."""
        retries = self.execution.retries
        if not report.retryable or retries >= len(settings.RETRY_SECONDS):
            return False
        later = timezone.now() + timedelta(seconds=settings.RETRY_SECONDS[retries])
        self.hand_back(retries=retries + 1, not_before=later, message=report.message, report=report.as_json())
        return True

    def _about_rules(self) -> list[str]:
        """The message outlives the delivery, so it names no value."""
        changes = [rule["cells"] for rule in self.execution.rules_that_changed_cells]
        return [f"{counted(len(changes), 'rule')} changed {counted(sum(changes), 'cell')}."] if changes else []

    @transaction.atomic
    def finish(self, report: Report) -> None:
        pipeline = Pipeline.unscoped.select_for_update(no_key=True).filter(pk=self.execution.pipeline_id).first()
        doubt = [what_stays(self.execution)] if report.status == "failed" and self.execution.is_committing else []
        message = " ".join([report.message, *doubt, *self._about_rules(), *self.execution.notes])
        result = {"status": report.status, "message": message, "report": report.as_json()}
        if not pipeline or not self._row.update(finished_at=timezone.now(), **result):
            raise ClaimLost
        if report.status == "succeeded" and (delivery := self.execution.delivery):
            is_by_hand = not delivery.fetched_at and pipeline.input_connector.is_fetched
            if not self.execution.developer_mode and not is_by_hand:
                arrived = delivery.fetched_at or delivery.created_at
                pipeline.last_success = max(arrived, pipeline.last_success or arrived)
            if pipeline.current_version_id == self.execution.version_id and not self.execution.parent_id:
                pipeline.pinned_formats |= report.spellings
            if not pipeline.is_paused:
                pipeline.status = Pipeline.Status.ACTIVE
            pipeline.save(update_fields=["pinned_formats", "status", "last_success"])
        announce_end(self.execution.pk)
