"""What the scheduler does every few seconds."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from config.core.errors import HeadraceError
from config.core.placeholders import placeholders_in
from pipelines.executions.endings import end_overdue, take_back_abandoned
from pipelines.executions.queueing import enqueue, enqueue_fetch, latest_delivery, wake_worker
from pipelines.executions.turns import ready
from pipelines.models import Execution, Pipeline

logger = logging.getLogger(__name__)

_LATE = timedelta(minutes=5)
_MOST_MISSED = 2000


def tick() -> None:
    for pipeline_id in list(_due().values_list("pk", flat=True)):
        try:
            _start(pipeline_id)
        except Exception:  # It stays due, and would otherwise stop every later tick at the same place.
            logger.exception("Pipeline %s is due, and could not be started.", pipeline_id)
    take_back_abandoned()
    end_overdue()
    # The broker only wakes workers, so a message that it lost is simply sent again.
    if ready().exists():
        wake_worker()


def _due() -> QuerySet[Pipeline]:
    return Pipeline.unscoped.filter(next_run_at__lte=timezone.now()).exclude(status=Pipeline.Status.PAUSED)


@transaction.atomic
def _start(pipeline_id: str) -> None:
    pipeline = _due().select_for_update(no_key=True).filter(pk=pipeline_id).first()
    if pipeline is None or pipeline.parsed_schedule is None:
        return  # Another tick was quicker.
    missed = _missed_slots(pipeline, timezone.now())
    pipeline.pass_slot(timezone.now())
    if pipeline.input_connector.is_fetched:
        for slot in missed:
            enqueue(pipeline, None, Execution.Trigger.RESUME, "schedule", fetches=True, resolved_at=slot)
        if not missed:
            enqueue_fetch(pipeline, Execution.Trigger.SCHEDULE, "schedule")
        return
    delivery = latest_delivery(pipeline)
    is_new = delivery and delivery.found_no_pipeline and not pipeline.executions.filter(delivery=delivery).exists()
    enqueue(pipeline, delivery if is_new else None, Execution.Trigger.SCHEDULE, "schedule")


def _missed_slots(pipeline: Pipeline, now: datetime) -> list[datetime]:
    """After downtime or a pause, one for each request that would have been made, as for each day."""
    version, schedule, slot = pipeline.version, pipeline.parsed_schedule, pipeline.next_run_at
    names = sorted({name for _, name in placeholders_in(version.first_read.request)})
    keeps_rows = any(load.mode not in ("replace", "sync") for load in version.loads if not load.is_stage)
    if not schedule or not slot or now - slot < _LATE or not names or version.is_incremental or not keeps_rows:
        return []

    def asked_at(moment: datetime) -> tuple[str | None, ...]:
        return tuple(map(pipeline.variables_at(moment).get, names))

    slots: dict[tuple[str | None, ...], datetime] = {}
    stride = (now - slot) / _MOST_MISSED
    # What other pipelines fetched for it during its pause.
    kept = pipeline.executions.filter(trigger=Execution.Trigger.RESUME, fetches=False, created_at__gte=slot)
    with suppress(HeadraceError):  # The fetch for now shows what is wrong with a variable.
        while slot and slot <= now:
            slots[asked_at(slot)], slot = slot, schedule.next_after(slot + stride)
        for moment in filter(None, kept.values_list("resolved_at", flat=True)):
            slots.pop(asked_at(moment), None)
    return list(slots.values())
