"""Noticing that a delivery has not come. Only pipelines whose time has come, or that have changed, are looked at."""

import logging
import time
from datetime import datetime
from itertools import takewhile

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from pipelines.health.alerts import open_alerts, raise_alert, resolve
from pipelines.health.models import Alert, Watch
from pipelines.health.rhythm import HOUR, Due, due_after
from pipelines.models import Execution, Pipeline
from pipelines.schedules import Schedule

logger = logging.getLogger(__name__)

_GRACE = HOUR
"""Nothing is late sooner than this after the last delivery, or after its slot."""
_MOST_ARRIVALS = 5000
_RECENT_SLOTS = 30
_MOST_SECONDS = 20
"""The next run goes on from there. Ticks share this worker."""


def note_arrival(pipeline: Pipeline, arrived_at: datetime) -> None:
    """The rhythm is worked out only once the feed has been quiet for a while, and not by an execution's worker."""
    if Watch.objects.filter(pipeline=pipeline).update(check_at=arrived_at + _GRACE):
        resolve(open_alerts(pipeline).filter(kind=Alert.Kind.LATE, pipeline__watch__alerted_for__lt=arrived_at))


def check_all() -> None:
    deadline, paused = time.monotonic() + _MOST_SECONDS, Q(status=Pipeline.Status.PAUSED)
    changed = (
        ~Q(watch__version_id=F("current_version_id"))
        | (paused & Q(watch__is_paused=False))
        | (~paused & Q(watch__is_paused=True))
    )
    due = Pipeline.unscoped.filter(Q(watch=None) | changed | Q(watch__check_at__lte=timezone.now()))
    for pipeline_id in list(due.order_by().values_list("pk", flat=True)):
        try:
            _check(pipeline_id)
        except Exception:  # One must not keep the others from being checked.
            logger.exception("Pipeline %s could not be checked for a late delivery.", pipeline_id)
        if time.monotonic() > deadline:
            return


@transaction.atomic
def _check(pipeline_id: str) -> None:
    # An execution's end holds this lock too, so an alert cannot slip in behind the delivery that would close it.
    pipeline = Pipeline.unscoped.select_for_update(no_key=True).filter(pk=pipeline_id).first()
    if pipeline is None:
        return
    now, schedule = timezone.now(), pipeline.parsed_schedule
    watch = Watch.objects.filter(pipeline=pipeline).first() or Watch(pipeline=pipeline)
    if watch.is_resting:
        watch.rested_until = now
    watch.version_id, watch.is_paused = pipeline.version.pk, pipeline.is_paused
    watch.is_resting = pipeline.is_paused or pipeline.developer_mode
    arrivals = _arrivals(pipeline)
    since = max(filter(None, [*arrivals[:1], watch.rested_until]), default=pipeline.created_at)
    is_over = schedule and (schedule.frequency == "ONCE" or (schedule.ends_on and schedule.ends_on <= now))
    due, basis = (None, "") if watch.is_resting or is_over else _expectation(pipeline, since, arrivals)
    if due and due.late_at <= now:
        watch.check_at = now + _GRACE
        if watch.alerted_for != since and not _is_catching_up(pipeline, now):
            watch.alerted_for = since
            _raise(pipeline, due, basis, arrivals[0] if arrivals else None)
    else:
        watch.check_at, watch.alerted_for = due.late_at if due else None, None
        resolve(open_alerts(pipeline).filter(kind=Alert.Kind.LATE))
    watch.save()


def _arrivals(pipeline: Pipeline) -> list[datetime]:
    """The newest first. It may have no reading: it is still in the queue, or was cancelled there."""
    known = pipeline.readings.order_by("-arrived_at").values_list("arrived_at", flat=True)[:_MOST_ARRIVALS]
    delivered = pipeline.executions.filter(delivery__isnull=False, parent=None, developer_mode=False)
    newest = delivered.order_by("-number").values_list("delivery__created_at", flat=True)[:1]
    return sorted({*known, *newest}, reverse=True)


def _expectation(pipeline: Pipeline, since: datetime, arrivals: list[datetime]) -> tuple[Due | None, str]:
    schedule = pipeline.parsed_schedule if pipeline.input_connector.is_fetched else None
    if schedule and _delivers_in_every_slot(pipeline):
        # Slots from before the schedule was saved, such as a start that was set on saving, never ran.
        return _slot_after(schedule, max(since, _scheduled_since(pipeline))), "schedule"
    due = due_after(since, arrivals, pipeline.time_zone)
    if due and schedule:  # A file is not late before it has been looked for.
        poll = _slot_after(schedule, max(since, due.expected_at - 2 * HOUR))
        due = poll and Due(due.expected_at, max(due.late_at, poll.late_at))
    return due, "rhythm"


def _scheduled_since(pipeline: Pipeline) -> datetime:
    versions = pipeline.versions.order_by("-number").values_list("created_at", "document__scheduleConfig")[:50]
    return min(created_at for created_at, _ in takewhile(lambda each: each[1] == versions[0][1], versions))


def _slot_after(schedule: Schedule, moment: datetime) -> Due | None:
    slot = schedule.next_after(moment)
    return Due(slot, slot + _GRACE) if slot else None


def _delivers_in_every_slot(pipeline: Pipeline) -> bool:
    """Otherwise the schedule says only how often to look, as with a folder or a cursor."""
    scheduled = pipeline.executions.filter(trigger=Execution.Trigger.SCHEDULE, developer_mode=False)
    told = scheduled.filter(Q(delivery__isnull=False) | Q(status=Execution.Status.SUCCEEDED)).order_by("-number")
    return all(told.values_list("delivery_id", flat=True)[:_RECENT_SLOTS])


def _is_catching_up(pipeline: Pipeline, now: datetime) -> bool:
    """As after downtime, when the fetch that is about to run may well bring it."""
    fetching = pipeline.executions.filter(status__in=Execution.UNFINISHED, fetches=True, created_at__gt=now - _GRACE)
    return pipeline.is_due or fetching.exists()


def _raise(pipeline: Pipeline, due: Due, basis: str, last: datetime | None) -> None:
    def local(moment: datetime) -> str:
        return f"{moment.astimezone(pipeline.time_zone):%a %Y-%m-%d %H:%M %Z}"

    reason = "By its schedule, a delivery was due on" if basis == "schedule" else "A delivery was expected around"
    message = f"{reason} {local(due.expected_at)}. "
    message += f"The last one came on {local(last)}." if last else "None has come yet."
    details = {"basis": basis, "expectedAt": due.expected_at.isoformat(), "lastArrivalAt": last and last.isoformat()}
    resolve(open_alerts(pipeline).filter(kind=Alert.Kind.LATE))
    raise_alert(pipeline, Alert.Kind.LATE, message, details)
