"""Removing what is past its time, in transactions so small that nobody waits for them."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.exceptions import ObjectDoesNotExist
from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from config.access.models import AuditEntry, EmbedToken
from config.web.storage import delete_after_commit
from pipelines.backtests.models import Backtest, Comparison
from pipelines.engine import records
from pipelines.models import Attachment, Delivery, Draft, Execution, Pipeline
from pipelines.models.execution import IDLE
from pipelines.tracing import copies

Status = Execution.Status

BATCH = 100
_BACKTEST_DAYS = 7
_IDLE_DAYS = 2
_MOST_SECONDS = 240
"""The next run goes on from there."""


def cutoff(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)


def expire() -> None:
    deadline = time.monotonic() + _MOST_SECONDS
    for _ in _steps():
        if time.monotonic() > deadline:
            return


def _steps() -> Iterator[None]:
    yield from _delete(Session.objects.filter(expire_date__lt=timezone.now()))
    yield from _delete(EmbedToken.objects.filter(expires_at__lt=timezone.now()))
    yield from _delete(Backtest.unscoped.filter(created_at__lt=cutoff(_BACKTEST_DAYS)))
    yield from _delete_idle_runs()
    if settings.AUDIT_DAYS > 0:
        yield from _delete(AuditEntry.unscoped.filter(created_at__lt=cutoff(settings.AUDIT_DAYS)))
    if settings.RETENTION_DAYS > 0:
        before = cutoff(settings.RETENTION_DAYS)
        yield from _delete(Draft.unscoped.filter(updated_at__lt=before))
        after = ""
        while batch := list(_overdue(before).filter(pk__gt=after).order_by("pk")[:BATCH]):
            after = batch[-1].pk
            for delivery in batch:
                with suppress(ObjectDoesNotExist):  # It was deleted meanwhile.
                    _expire(delivery, before)
                yield


def _delete(rows: QuerySet[Any]) -> Iterator[None]:
    while batch := list(rows.values_list("pk", flat=True)[:BATCH]):
        rows.filter(pk__in=batch).delete()
        yield


def _delete_idle_runs() -> Iterator[None]:
    """A pipeline's latest stays: it shows that a failed fetch works again, and that not every slot delivers."""
    idle = Execution.unscoped.filter(IDLE)
    for pipeline, latest in idle.values_list("pipeline").annotate(Max("number")).order_by():
        yield from _delete(idle.filter(pipeline=pipeline, number__lt=latest, created_at__lt=cutoff(_IDLE_DAYS)))


def _overdue(before: datetime) -> QuerySet[Delivery]:
    executions = Execution.unscoped.annotate(line=Coalesce("parent_id", Value(""), output_field=Execution._meta.pk))
    successors = executions.filter(
        pipeline=OuterRef("pipeline"),
        delivery=OuterRef("delivery"),
        line=OuterRef("line"),
        number__gt=OuterRef("number"),
    )
    awaits_a_person = Q(~Exists(successors), status__in=[Status.NEEDS_REVIEW, Status.FAILED])
    # One that was reviewed late may have rejected rows, which get their full time to be fixed.
    needs_it = Q(status__in=Execution.UNFINISHED) | Q(finished_at__gte=before) | awaits_a_person
    return Delivery.unscoped.filter(
        ~Exists(executions.filter(needs_it, delivery=OuterRef("pk"))),
        ~Exists(Pipeline.missed_deliveries.through.objects.filter(delivery=OuterRef("pk"))),
        ~Exists(Draft.unscoped.filter(delivery=OuterRef("pk"))),
        created_at__lt=before,
        expired_at=None,
    )


def _is_a_second_source(delivery: Delivery) -> bool:
    """Each execution of such a pipeline reads the connector's latest upload."""
    connector = delivery.connector
    return not connector.deliveries.filter(number__gt=delivery.number, corrects="").exists() and any(
        read.connector == connector.pk and read.request is None
        for pipeline in connector.pipelines.select_related("current_version")
        for read in list(pipeline.version.reads.values())[1:]
    )


@transaction.atomic
def _expire(delivery: Delivery, before: datetime) -> None:
    # In the order in which a new delivery locks them. A retry holds its pipeline's lock too.
    delivery.connector.lock()
    users = Q(input_connector=delivery.connector) | Q(pk__in=delivery.executions.values("pipeline"))
    for pipeline in Pipeline.unscoped.filter(users).order_by("created_at"):
        pipeline.lock()
    if _is_a_second_source(delivery) or not _overdue(before).filter(pk=delivery.pk).exists():
        return
    Delivery.unscoped.filter(pk=delivery.pk).update(expired_at=timezone.now(), found_no_pipeline=False)
    delete_after_commit(delivery.stored_as)
    copies.remove(delivery.pk)
    Comparison.objects.filter(execution__delivery=delivery).delete()
    Attachment.objects.filter(execution__delivery=delivery).delete()
    for execution in delivery.executions.all():
        delete_after_commit(*map(execution.record_path, records.SCHEMAS))
        execution.fixes, execution.pending_fixes, execution.rules = {}, {}, []
        if execution.report:
            execution.report["questions"] = []  # They quote cells.
            execution.report.pop("repair", None)
        execution.save(update_fields=["fixes", "pending_fixes", "rules", "report"])
