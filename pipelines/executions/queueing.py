"""Putting executions into a pipeline's queue, and taking them out again."""

import logging
from typing import Any

from django.db import transaction
from django.db.models import Max, Q
from django.utils import timezone
from kombu.exceptions import OperationalError

from config.access.actors import Actor
from config.celery import app
from config.core.errors import Conflict
from pipelines.models import Delivery, Execution, Pipeline

logger = logging.getLogger(__name__)
Status = Execution.Status


def wake_worker(pipeline_id: str) -> None:
    def send() -> None:
        try:
            app.signature("pipelines.tasks.run_next", args=[pipeline_id]).apply_async(retry=False)
        except OperationalError:
            logger.warning("The broker cannot be reached. The next tick will start pipeline %s.", pipeline_id)

    transaction.on_commit(send, robust=True)


def enqueue(pipeline: Pipeline, delivery: Delivery | None, trigger: str, created_by: str, **more: Any) -> Execution:
    """The caller holds the pipeline's lock."""
    version = more.pop("version", None) or pipeline.version
    if delivery is None:
        message = "Nothing new has arrived, so nothing was loaded."
        more |= {"status": Status.SUCCEEDED, "message": message, "finished_at": timezone.now()}
    else:
        wake_worker(pipeline.id)
    return Execution.unscoped.create(
        customer_id=pipeline.customer_id,
        pipeline=pipeline,
        version=version,
        developer_mode=bool(version.document.get("developerMode")),
        delivery=delivery,
        number=(pipeline.executions.aggregate(last=Max("number"))["last"] or 0) + 1,
        trigger=trigger,
        created_by=created_by,
        pending_fixes=more.get("fixes", {}),  # Further edits go on from those that it runs with.
        **more,
    )


def latest_delivery(pipeline: Pipeline) -> Delivery | None:
    meant_for_it = Q(is_broadcast=True) | Q(pk__in=pipeline.executions.values("delivery"))
    return pipeline.input_connector.deliveries.filter(meant_for_it).order_by("-number").first()


def taken_by(pipeline: Pipeline, delivery: Delivery, parent: Execution | None = None) -> Execution | None:
    """The execution that has loaded the delivery (or the parent's rejected rows), or is about to.

    A trial in developer mode uses a delivery up only for its own version.
    """
    lasting = Q(developer_mode=False) | Q(version=pipeline.current_version_id)
    taking = Q(lasting, status=Status.SUCCEEDED) | Q(status__in=Execution.UNFINISHED)
    return pipeline.executions.filter(taking, delivery=delivery, parent=parent).first()


@transaction.atomic
def pause(pipeline: Pipeline) -> None:
    pipeline.lock()
    pipeline.status = Pipeline.Status.PAUSED
    pipeline.save()


@transaction.atomic
def resume(actor: Actor, pipeline: Pipeline) -> None:
    pipeline.lock()
    has_loaded = pipeline.executions.filter(status=Status.SUCCEEDED, delivery__isnull=False).exists()
    pipeline.status = Pipeline.Status.ACTIVE if has_loaded else Pipeline.Status.DRAFT
    pipeline.save()
    enqueue_missed(actor, pipeline)
    wake_worker(pipeline.id)


def enqueue_missed(actor: Actor, pipeline: Pipeline) -> None:
    for delivery in pipeline.missed_deliveries.order_by("created_at", "number"):
        enqueue(pipeline, delivery, Execution.Trigger.RESUME, actor.name)
    pipeline.missed_deliveries.clear()


def lock_unpaused(pipeline: Pipeline) -> None:
    pipeline.lock()
    if pipeline.is_paused:
        raise Conflict("paused", "The pipeline is paused.", "Resume it first.")
