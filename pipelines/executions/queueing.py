"""Putting executions into a pipeline's queue, and taking them out again."""

import logging
from typing import Any

from django.db import transaction
from django.db.models import Max, Q
from django.utils import timezone
from kombu.exceptions import OperationalError

from config.access.actors import Actor
from config.celery import app
from config.core.errors import Conflict, HeadraceError
from pipelines.engine.report import Report
from pipelines.engine.runner import stopped
from pipelines.executions.endings import announce_end
from pipelines.models import Delivery, Execution, Pipeline

logger = logging.getLogger(__name__)
Status = Execution.Status

NOTHING_NEW = Report(status="succeeded", code="nothing_new", message="Nothing new has arrived, so nothing was loaded.")


def wake(task: str, *ids: str) -> None:
    def send() -> None:
        try:
            app.signature(task, args=ids).apply_async(retry=False)
        except OperationalError:
            logger.warning("The broker cannot be reached. The next tick will send %s again.", task)

    transaction.on_commit(send, robust=True)


def wake_worker() -> None:
    wake("pipelines.tasks.run_next")


def enqueue(
    pipeline: Pipeline,
    delivery: Delivery | None,
    trigger: str,
    created_by: str,
    failure: HeadraceError | None = None,
    **more: Any,
) -> Execution:
    """The caller holds the pipeline's lock."""
    version = more.pop("version", None) or pipeline.version
    if failure or (delivery is None and not more.get("fetches")):
        report = stopped(failure) if failure else NOTHING_NEW
        more |= {"status": report.status, "message": report.message, "report": report.as_json()}
        more["finished_at"] = timezone.now()
    else:
        wake_worker()
    execution = Execution.unscoped.create(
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
    if failure:
        announce_end(execution.pk)
    return execution


def waiting_fetch(pipeline: Pipeline) -> Execution | None:
    """One that will ask for what is new, and has not begun."""
    unbegun = pipeline.executions.filter(status=Status.QUEUED, fetches=True, resolved_at=None)
    return unbegun.filter(version=pipeline.current_version_id).order_by("number").first()


def enqueue_fetch(pipeline: Pipeline, trigger: str, created_by: str) -> Execution:
    """Fetches do not pile up behind a slow one."""
    return waiting_fetch(pipeline) or enqueue(pipeline, None, trigger, created_by, fetches=True)


def latest_delivery(pipeline: Pipeline) -> Delivery | None:
    meant_for_it = Q(is_broadcast=True) | Q(pk__in=pipeline.executions.values("delivery"))
    return pipeline.input_connector.deliveries.filter(meant_for_it).order_by("-number").first()


def taken_by(pipeline: Pipeline, delivery: Delivery, parent: Execution | None = None) -> Execution | None:
    """The execution that has loaded the delivery (or the parent's rejected rows), or is about to.

    An execution in developer mode uses a delivery up only for its own version.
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
    wake_worker()


def enqueue_missed(actor: Actor, pipeline: Pipeline) -> None:
    for delivery in pipeline.missed_deliveries.order_by("created_at", "number"):
        enqueue(pipeline, delivery, Execution.Trigger.RESUME, actor.name, resolved_at=delivery.fetched_at)
    pipeline.missed_deliveries.clear()


def lock_unpaused(pipeline: Pipeline) -> None:
    pipeline.lock()
    if pipeline.is_paused:
        raise Conflict("paused", "The pipeline is paused.", "Resume it first.")
