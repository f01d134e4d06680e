"""An execution's fetch. What arrives goes to every pipeline that would have asked for the same."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from config.core.errors import HeadraceError
from config.core.placeholders import placeholders_in
from connectors.kinds.fetches import Arrival, Marks, Passed
from connectors.models import Connector
from pipelines.appending.places import takes_only_new_files
from pipelines.corrections.returning import Correction, origin_of
from pipelines.executions.claims import Claim
from pipelines.executions.failures import explaining
from pipelines.executions.queueing import enqueue, enqueue_fetch, waiting_fetch, wake_worker
from pipelines.fetching.asking import asking, noting
from pipelines.fetching.marks import marks_of, move_marks
from pipelines.intake.deliveries import StoredFile, record, store_path
from pipelines.models import Delivery, Execution, Pipeline

Trigger = Execution.Trigger


class Poll:
    def __init__(self, claim: Claim, connector: Connector) -> None:
        self._claim, self._execution, self._connector = claim, claim.execution, connector
        self._request = self._execution.version.first_read.request
        self._developer_mode = self._execution.developer_mode
        self._marks = marks_of(self._execution.pipeline, connector.id, self._developer_mode)
        self._sharers: list[Pipeline] = []
        self._behind: list[Pipeline] = []
        self._has_delivered = False
        assert self._execution.resolved_at
        self._began: datetime = self._execution.resolved_at

    def run(self) -> None:
        """Afterwards the execution has the oldest new delivery, if there is one. The others wait behind it."""
        execution = self._execution
        try:
            with explaining(execution):
                self._find_others()
                more = {"variables": execution.variables, "marks": dict(self._marks), "note": noting(self._claim)}
                versions = [execution.version, *(pipeline.version for pipeline in self._sharers)]
                more["needs_all"] = any(version.removes_rows for version in versions)
                more["may_repeat"] = all(load.mode == "upsert" for version in versions for load in version.loads)
                more["only_new"] = takes_only_new_files(execution.version)
                with asking(self._connector, self._request, pause=self._claim.pause, **more) as results:
                    for result in results:
                        self._take(result) if isinstance(result, Arrival) else self._pass(result)
        except HeadraceError as error:
            if execution.delivery is None:
                raise
            with transaction.atomic():  # What came whole before the fault still loads.
                self._fail(self._locked([execution.pipeline]), error, fetches=True, resolved_at=self._began)
        with transaction.atomic():
            self._connector.lock()
            self._claim.save(fetches=False)
            # One that an arrival started sets off no others, or two pipelines could keep each other busy.
            for pipeline in self._behind if self._has_delivered and execution.trigger != Trigger.ARRIVAL else ():
                if self._locked([pipeline]) and not pipeline.is_paused:
                    enqueue_fetch(pipeline, Trigger.ARRIVAL, execution.created_by)
            if self._sharers or self._behind:
                wake_worker()

    def _find_others(self) -> None:
        others = self._connector.fed_pipelines.exclude(pk=self._execution.pipeline_id).order_by("created_at")
        if self._execution.trigger in (Trigger.RETRY, Trigger.RESUME):
            return  # It may ask for a day that the others have long had.
        for pipeline in others.select_related("current_version", "customer"):
            if pipeline.version.first_read.request == self._request and self._means_the_same(pipeline):
                is_level = pipeline.developer_mode == self._developer_mode
                is_level &= takes_only_new_files(pipeline.version) == takes_only_new_files(self._execution.version)
                is_level = is_level and marks_of(pipeline, self._connector.id, self._developer_mode) == self._marks
                (self._sharers if is_level else self._behind).append(pipeline)

    def _means_the_same(self, pipeline: Pipeline) -> bool:
        with suppress(HeadraceError):
            theirs, ours = pipeline.variables_at(self._began), self._execution.variables
            return all(theirs.get(name) == ours.get(name) for _, name in placeholders_in(self._request))
        return False

    def _take(self, arrival: Arrival) -> None:
        file, execution = store_path(arrival.path, arrival.name), self._execution
        try:
            if file.corrects:
                self._take_back(file, arrival.marks)
                return
            with transaction.atomic():
                pipelines = self._move(arrival.marks)
                told = {"fetched_at": self._began, "cut_file": arrival.cut_file}
                delivery = record(execution.created_by, self._connector, file, is_broadcast=False, **told)
                if execution.delivery is None:
                    # After a crash, only marks keep a second fetch from bringing the same again.
                    self._claim.save(delivery=delivery, fetches=bool(arrival.marks))
                    pipelines.remove(execution.pipeline)
                for pipeline in pipelines:
                    self._hand_over(pipeline, delivery)
        except Exception:
            if not Delivery.unscoped.filter(stored_as=file.stored_as).exists():
                default_storage.delete(file.stored_as)
                execution.refresh_from_db()
            raise
        self._has_delivered = True

    def _take_back(self, file: StoredFile, marks: Marks) -> None:
        """Corrected rows. A pipeline that did not reject them passes them by, and their own finds them in its turn."""
        execution, note = self._execution, noting(self._claim)
        concerned = [execution.pipeline]
        outcome: Correction | HeadraceError | None = None
        try:
            origin = origin_of(file.corrects, self._connector)
            concerned = [origin.pipeline]
            if origin.pipeline in (execution.pipeline, *self._sharers):
                outcome = Correction.read(origin, file.stored_as, file.file_name, file.sha256)
        except HeadraceError as error:
            if error.retryable or error.code == "running":
                raise  # Its marks stay, so the next fetch brings it again.
            outcome = error
        with transaction.atomic():
            concerned = [pipeline for pipeline in self._move(marks) if pipeline in concerned]
            delivery = record(execution.created_by, self._connector, file, is_broadcast=False, fetched_at=self._began)
            if isinstance(outcome, HeadraceError):
                self._fail(concerned, outcome, correction=delivery)
            elif outcome and concerned:
                outcome.enqueue(execution.created_by, delivery)
            note(f'"{file.file_name}" holds corrected rows, and is no new delivery.')

    @transaction.atomic
    def _pass(self, passed: Passed) -> None:
        pipelines = self._move(passed.marks)
        if passed.refusal:
            self._fail(pipelines, passed.refusal)
            noting(self._claim)(str(passed.refusal))

    def _move(self, marks: Marks) -> list[Pipeline]:
        self._connector.lock()
        self._sharers = [each for each in self._locked(self._sharers) if self._still_asks(each)]
        pipelines = [*self._locked([self._execution.pipeline]), *self._sharers]
        self._claim.confirm()
        for pipeline in pipelines:
            move_marks(pipeline, self._connector.id, self._developer_mode, marks)
        return pipelines

    def _still_asks(self, pipeline: Pipeline) -> bool:
        read = pipeline.version.first_read
        asked = (read.connector, read.request, pipeline.developer_mode)
        return asked == (self._connector.id, self._request, self._developer_mode)

    @staticmethod
    def _locked(pipelines: list[Pipeline]) -> list[Pipeline]:
        """Without those that were deleted meanwhile."""
        found = []
        for pipeline in pipelines:
            with suppress(Pipeline.DoesNotExist):
                pipeline.lock()
                found.append(pipeline)
        return found

    def _hand_over(self, pipeline: Pipeline, delivery: Delivery) -> None:
        execution, is_own = self._execution, pipeline == self._execution.pipeline
        more: Mapping[str, Any] = {"resolved_at": self._began, "notes": [] if is_own else execution.notes}
        if waiting := waiting_fetch(pipeline):
            Execution.unscoped.filter(pk=waiting.pk).update(delivery=delivery, fetches=False, **more)
        elif is_own:
            enqueue(pipeline, delivery, execution.trigger, execution.created_by, version=execution.version, **more)
        elif pipeline.is_paused:
            pipeline.missed_deliveries.add(delivery)
        else:
            enqueue(pipeline, delivery, Trigger.ARRIVAL, execution.created_by, **more)
        if not is_own and not pipeline.is_paused and pipeline.is_due:
            pipeline.pass_slot(timezone.now())  # This fetch has served it.

    def _fail(self, pipelines: list[Pipeline], error: HeadraceError, **more: Any) -> None:
        for pipeline in pipelines:
            enqueue(pipeline, None, self._execution.trigger, self._execution.created_by, failure=error, **more)
