"""What the scheduler does every few seconds."""

import logging

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from pipelines.executions.endings import end_overdue, take_back_abandoned
from pipelines.executions.queueing import enqueue, enqueue_fetch, latest_delivery, wake_worker
from pipelines.executions.turns import ready
from pipelines.models import Execution, Pipeline

logger = logging.getLogger(__name__)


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
    pipeline.pass_slot(timezone.now())
    if pipeline.input_connector.is_fetched:
        enqueue_fetch(pipeline, Execution.Trigger.SCHEDULE, "schedule")
        return
    delivery = latest_delivery(pipeline)
    is_new = delivery and delivery.found_no_pipeline and not pipeline.executions.filter(delivery=delivery).exists()
    enqueue(pipeline, delivery if is_new else None, Execution.Trigger.SCHEDULE, "schedule")
