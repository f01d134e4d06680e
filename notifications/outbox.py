"""Putting news into the outbox, at a pace that people can bear."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from config.access.actors import Actor
from notifications.models import Contact, Notification, Subscription
from notifications.news import ALERTS, News
from pipelines.executions.queueing import wake
from pipelines.models import Pipeline

Status = Notification.Status

AT_ONCE_A_DAY = 6
PACE_AFTER_THAT = timedelta(hours=2)
_STAFF = Actor("notifications", customer_id=None)


@transaction.atomic
def notify(pipeline: Pipeline, events: Sequence[str], word: Callable[[str, Actor], News]) -> None:
    """Tell each subscriber the first of the events that it wants. It is sent if the caller's transaction commits.

    `word` puts an event into words for a reader. Only a subscription to all customers is read as staff.
    """
    subscriptions = Subscription.unscoped.filter(
        Q(customer=None) | Q(customer=pipeline.customer_id), Q(pipeline=None) | Q(pipeline=pipeline)
    )
    for subscription in subscriptions:
        if event := next((event for event in events if event in subscription.events), None):
            reader = pipeline.customer.as_actor if subscription.customer_id else _STAFF
            post(subscription, word(event, reader), pipeline)


def post(to: Subscription | Contact, news: News, pipeline: Pipeline) -> None:
    due_at, left_out = timezone.now(), 0
    is_program = isinstance(to, Subscription) and to.channel == Subscription.Channel.WEBHOOK
    if not is_program and news.type != "succeeded":
        due_at, left_out = _next_turn(to, pipeline, news.type)
    customer = pipeline.customer
    about = {
        "customer": {"id": customer.id, "externalId": customer.external_id, "name": customer.name},
        "pipeline": {"id": pipeline.id, "name": pipeline.name},
    }
    news = news.model_copy(update={"left_out": news.left_out + left_out, "data": about | news.data})
    record(to, news, pipeline=pipeline, due_at=due_at, next_attempt_at=due_at)
    wake("notifications.tasks.send_due")


def record(to: Subscription | Contact, news: News, **more: object) -> Notification:
    recipient = (
        {"contact": to, "owner_id": to.customer_id}
        if isinstance(to, Contact)
        else {"subscription": to, "owner_id": to.owner_id}
    )
    made = Notification(id=Notification.new_id(), event=news.type, content=news.as_json(), **recipient, **more)
    # Not by `save`, which the audit log would take for somebody's change.
    return Notification.unscoped.bulk_create([made])[0]


def _next_turn(to: Subscription | Contact, pipeline: Pipeline, event: str) -> tuple[datetime, int]:
    """The newest takes the place of one that is held back, so that the last word on a pipeline is always told."""
    now = timezone.now()
    today = to.notifications.filter(pipeline=pipeline, due_at__gt=now - timedelta(days=1))
    today = today.exclude(event="succeeded").exclude(status=Status.SKIPPED)
    # An alert says nothing of whether the pipeline works, so neither may replace the other.
    today = today.filter(event__in=ALERTS) if event in ALERTS else today.exclude(event__in=ALERTS)
    held = today.filter(due_at__gt=now, attempts=0)
    left_out = sum(1 + each.news.left_out for each in held)
    if left_out:
        held.update(status=Status.SKIPPED, next_attempt_at=None)
    turns = list(today.order_by("-due_at").values_list("due_at", flat=True)[:AT_ONCE_A_DAY])
    return now if len(turns) < AT_ONCE_A_DAY else max(now, turns[0] + PACE_AFTER_THAT), left_out
