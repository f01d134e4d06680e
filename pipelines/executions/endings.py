"""Ending an execution from outside its worker, which learns of it with its next heartbeat."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from config.access.actors import Actor
from config.core.errors import Conflict, HeadraceError
from config.core.words import counted
from pipelines.engine.runner import stopped
from pipelines.models import Execution

Status = Execution.Status

MOST_DEATHS = 3

ended = Signal()
"""Sent with `execution`, inside the transaction that records its outcome."""


def announce_end(execution_id: str) -> None:
    ended.send(Execution, execution=Execution.unscoped.select_related("pipeline", "customer").get(pk=execution_id))


@transaction.atomic
def cancel(actor: Actor, execution: Execution) -> None:
    execution.lock()
    if not execution.is_unfinished:
        raise Conflict("finished", "The execution has ended already.")
    if execution.is_committing:
        raise Conflict("committing", "It is too late: the load may be in the destination already.", "Let it finish.")
    execution.status, execution.finished_at, execution.report = Status.CANCELLED, timezone.now(), None
    execution.message = f"Cancelled by {actor.name}. {what_stays(execution)}"
    execution.save(update_fields=["status", "finished_at", "message", "report"])


def what_stays(execution: Execution) -> str:
    if execution.is_committing:
        return "It had begun to commit, so the load may be in the destination. It cannot load twice."
    if execution.attempts and any(load.options is not None for load in execution.version.loads):
        return "What had been sent to its output stays there, and is not sent twice if it runs again."
    return "Nothing was loaded."


def take_back_abandoned() -> None:
    silence = timedelta(seconds=settings.SILENCE_SECONDS)
    abandoned = Execution.unscoped.filter(status=Status.RUNNING, heartbeat_at__lt=timezone.now() - silence)
    for execution in abandoned.filter(deaths__gte=MOST_DEATHS - 1):
        cause = f"The worker stopped {MOST_DEATHS} times on this delivery, perhaps for lack of memory."
        fix = "Look at the server's log, and run it again: it cannot load twice."
        _fail(abandoned, execution, HeadraceError("worker_died", cause, fix))
    if (others := abandoned.filter(deaths__lt=MOST_DEATHS - 1)).exists():
        others.update(status=Status.QUEUED, deaths=F("deaths") + 1, rows_so_far=0, share_done=0)


def end_overdue() -> None:
    now, limit = timezone.now(), timedelta(minutes=settings.TIME_LIMIT_MINUTES)
    # A commit is given time to end, but not for ever: it cannot be cancelled, and its pipeline waits behind it.
    too_long = Q(started_at__lt=now - limit, is_committing=False) | Q(started_at__lt=now - 2 * limit)
    overdue = Execution.unscoped.filter(too_long, status=Status.RUNNING)
    for execution in overdue:
        cause = f"It ran longer than the limit of {counted(settings.TIME_LIMIT_MINUTES, 'minute')}."
        fix = "Look for a lock on the destination, or raise HEADRACE_TIME_LIMIT_MINUTES."
        _fail(overdue, execution, HeadraceError("time_limit", f"{cause} {what_stays(execution)}", fix))


@transaction.atomic
def _fail(still_so: QuerySet[Execution], execution: Execution, error: HeadraceError) -> None:
    outcome = {"status": Status.FAILED, "message": str(error), "report": stopped(error).as_json()}
    if still_so.filter(pk=execution.pk).update(finished_at=timezone.now(), **outcome):
        announce_end(execution.pk)
