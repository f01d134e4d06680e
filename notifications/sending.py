"""Emptying the outbox. Each notification arrives at least once, always under the same id."""

import logging
import threading
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from config.core.errors import HeadraceError
from notifications import mail, webhooks
from notifications.models import Notification, Subscription
from notifications.news import TEST, News
from notifications.outbox import record
from pipelines.executions.failures import explaining

logger = logging.getLogger(__name__)
Status = Notification.Status

WAITS = [timedelta(minutes=minutes) for minutes in (0.25, 1, 5, 30, 120, 360, 720)]
KEPT_FOR = timedelta(days=30)
_LEASE = timedelta(minutes=2)
_REST_OF_THE_SILENT = timedelta(minutes=1)
# Slow receivers must not take all of the threads, which the tick needs too.
_SENDERS = threading.BoundedSemaphore(3)


def send_due() -> None:
    if _SENDERS.acquire(blocking=False):
        try:
            while notification := _due().select_related("subscription", "contact").order_by("next_attempt_at").first():
                _attempt(notification, WAITS)
        finally:
            _SENDERS.release()


def send_test(subscription: Subscription) -> Notification:
    """At once, and only once: a person waits for the result."""
    news = News(type=TEST, title="A test from Headrace", text="Notifications reach you here.")
    notification = record(subscription, news, due_at=timezone.now(), status=Status.FAILED)
    _attempt(notification, [])
    notification.refresh_from_db()
    return notification


def forget_old() -> None:
    Notification.unscoped.filter(created_at__lt=timezone.now() - KEPT_FOR, next_attempt_at=None).delete()


def _due() -> QuerySet[Notification]:
    return Notification.unscoped.filter(next_attempt_at__lte=timezone.now())


def _attempt(notification: Notification, waits: list[timedelta]) -> None:
    rows, done = Notification.unscoped.filter(pk=notification.pk), notification.attempts
    # If this process dies, it is due again when the lease ends.
    lease = timezone.now() + _LEASE if waits else None
    if not rows.filter(attempts=done, status=notification.status).update(attempts=done + 1, next_attempt_at=lease):
        return  # Another sender was quicker.
    try:
        with explaining(notification):
            _send(notification)
    except HeadraceError as error:
        logger.warning("Notification %s was not sent (%s).", notification.pk, error.code)
        outcome = (
            {"next_attempt_at": timezone.now() + waits[done]}
            if done < len(waits)
            else {"next_attempt_at": None, "status": Status.FAILED}
        )
        rows.filter(attempts=done + 1).exclude(status=Status.SENT).update(error=str(error), **outcome)
        if error.code == "timed_out":  # Its backlog would keep everybody else waiting.
            backlog = _due().filter(subscription=notification.subscription_id)
            backlog.update(next_attempt_at=timezone.now() + _REST_OF_THE_SILENT)
    else:
        rows.update(status=Status.SENT, next_attempt_at=None, error="")


def _send(notification: Notification) -> None:
    if notification.contact:
        mail.send_link(notification, notification.contact)
    elif (subscription := notification.subscription) and subscription.email:
        mail.send(notification.id, subscription.email, notification.news)
    elif subscription:
        webhooks.send(notification.id, subscription, notification.news)
