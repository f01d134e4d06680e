"""Raising and closing alerts."""

from typing import Any

from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from config.access.actors import Actor
from pipelines.health.models import Alert
from pipelines.models import Execution, Pipeline

raised = Signal()
"""Sent with `alert`, inside the transaction that stores it."""


def raise_alert(
    pipeline: Pipeline, kind: str, message: str, details: dict[str, Any], execution: Execution | None = None
) -> None:
    about = {"customer_id": pipeline.customer_id, "pipeline": pipeline, "execution": execution}
    alert = Alert(id=Alert.new_id(), kind=kind, message=message, details=details, **about)
    # Not by `save`, which the audit log would take for somebody's change.
    Alert.unscoped.bulk_create([alert])
    raised.send(Alert, alert=alert)


def open_alerts(pipeline: Pipeline) -> QuerySet[Alert]:
    return pipeline.alerts.filter(status=Alert.Status.OPEN)


def resolve(alerts: QuerySet[Alert]) -> None:
    alerts.update(status=Alert.Status.RESOLVED, closed_at=timezone.now())


def dismiss(actor: Actor, alert: Alert) -> None:
    still_open = open_alerts(alert.pipeline).filter(pk=alert.pk)
    still_open.update(status=Alert.Status.DISMISSED, closed_at=timezone.now(), dismissed_by=actor.name)
    alert.refresh_from_db()
