"""Fetches after a restore, which ask again for what a destination got after the backup."""

from django.conf import settings
from django.db.models import Max, Q

from config.core.errors import ReviewNeeded
from config.server.backups import restored_from
from pipelines.appending.history import appended_before, described
from pipelines.engine.environment import Overlap
from pipelines.executions import guards
from pipelines.models import Execution


def overlap_with_forgotten(execution: Execution) -> Overlap | None:
    """A cursor that went back in time gives the rows of forgotten loads, in a delivery that is like none of them."""
    assert execution.delivery
    if not (fetched_at := execution.delivery.fetched_at) or not execution.version.is_incremental:
        return None
    earlier = appended_before(execution).filter(fetched_at__lt=fetched_at)
    known_until = earlier.filter(execution__isnull=False).aggregate(last=Max("fetched_at"))["last"]
    forgotten = earlier.filter(Q(fetched_at__gt=known_until) if known_until else Q(), execution=None).first()
    if not forgotten:
        return None
    held = ReviewNeeded(
        guards.REPEAT,
        f"Nothing was loaded: this overlaps {described(forgotten, execution.pipeline)},"
        " but the table has none of its rows as they would load now.",
        "Look whether they are there with other values, and discard it or confirm.",
    )
    return Overlap(None, None if guards.is_waived(execution, guards.REPEAT) else held)


def refuse_first_fetch(execution: Execution) -> None:
    """For an output whose only ledger is Headrace's own database, which has gone back in time."""
    assert execution.delivery
    backup, fetched_at, pipeline = restored_from(settings.DATA_DIR), execution.delivery.fetched_at, execution.pipeline
    if not backup or not fetched_at or not (pipeline.started_over_at or pipeline.created_at) < backup < fetched_at:
        return
    has_fetched = Q(delivery__fetched_at__gt=backup) | Q(delivery=None, status=Execution.Status.SUCCEEDED)
    # Each fetch for a day that was missed is for a time before any of them was queued.
    before = pipeline.executions.filter(resolved_at__gt=backup, resolved_at__lt=fetched_at, created_at__lt=fetched_at)
    if not before.filter(has_fetched).exists():
        moment = f"{backup.astimezone(pipeline.time_zone):%Y-%m-%d %H:%M}"
        raise ReviewNeeded(
            guards.REPEAT,
            f"Nothing was sent: Headrace was restored from a backup of {moment}, and may have sent this since then.",
            "Discard it if the receiver has it, or confirm that it is to be sent.",
        )
