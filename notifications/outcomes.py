"""Which ends of executions are news, and to whom."""

from datetime import timedelta
from functools import partial
from typing import Any

from django.utils import timezone

from notifications import wording
from notifications.models import Contact, Trouble
from notifications.outbox import notify, post
from pipelines.models import Execution

Status = Execution.Status

REMINDER_AFTER = timedelta(days=1)


def tell(execution: Execution, **_: Any) -> None:
    if execution.developer_mode:
        return
    left_out = 0
    if execution.status == Status.SUCCEEDED:
        events = _good_news(execution)
    else:
        events, left_out = _bad_news(execution)
    if events:
        notify(execution.pipeline, events, partial(wording.for_subscriber, execution, left_out))
    if execution.delivery_id and (execution.status == Status.NEEDS_REVIEW or execution.is_fixable):
        _ask_contacts(execution)


def _good_news(execution: Execution) -> list[str]:
    troubles = Trouble.objects.filter(pipeline=execution.pipeline_id)
    if execution.parent_id:  # Rows fixed late say nothing of the deliveries since.
        return ["succeeded"]
    if not execution.delivery or execution.is_nothing_new:  # Finding nothing new shows only that fetching works.
        return ["recovered"] if troubles.filter(is_of_fetch=True).delete()[0] else []
    # An old delivery that is run again does not show it.
    mended, _ = troubles.exclude(is_of_fetch=True, told_at__gt=execution.delivery.created_at).delete()
    return ["recovered", "succeeded"] if mended and not troubles.exists() else ["succeeded"]


def _bad_news(execution: Execution) -> tuple[list[str], int]:
    """Each delivery that did not load is news. A fetch that fails as the last one did is, only once a day."""
    assert execution.report
    troubles = Trouble.objects.filter(pipeline=execution.pipeline_id)
    now, code, is_of_fetch = timezone.now(), execution.report["code"], execution.can_fetch_again
    known = troubles.filter(is_of_fetch=True).first()
    if known and execution.delivery and execution.delivery.created_at > known.told_at:
        known.delete()
    elif known and is_of_fetch and known.code == code and now < known.told_at + REMINDER_AFTER:
        known.untold += 1
        known.save(update_fields=["untold"])
        return [], 0
    state = {"code": code, "told_at": now, "untold": 0}
    if not execution.parent_id:
        troubles.update_or_create(state, pipeline_id=execution.pipeline_id, is_of_fetch=is_of_fetch)
    return [execution.status], known.untold if known and is_of_fetch else 0


def _ask_contacts(execution: Execution) -> None:
    """Once for a delivery: the link leads on to its later executions."""
    for contact in Contact.unscoped.filter(customer=execution.customer_id):
        asked = contact.notifications.filter(pipeline=execution.pipeline_id)
        if not asked.filter(content__data__execution__deliveryId=execution.delivery_id).exists():
            post(contact, wording.for_contact(execution), execution.pipeline)
