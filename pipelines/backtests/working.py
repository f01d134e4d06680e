"""Backtests take turns, a step at a time, so that one of a much used model holds up no other."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from django.core.exceptions import ObjectDoesNotExist
from django.db import IntegrityError
from django.db.models import F
from django.utils import timezone

from config.core.errors import HeadraceError
from pipelines.backtests.differences import Differences
from pipelines.backtests.models import Backtest, Comparison
from pipelines.backtests.replaying import compare
from pipelines.backtests.starting import TASK, follow_model, unplanned
from pipelines.executions.claims import ClaimLost
from pipelines.executions.failures import explaining
from pipelines.executions.queueing import wake

_LEASE = timedelta(minutes=3)
_RENEWAL_SECONDS = 5
_UNATTENDED = timedelta(seconds=10)
_MOST_ATTEMPTS = 2
# The worker's other threads stay free for ticks and notifications, and its memory stays bounded.
_turns = threading.BoundedSemaphore(2)


def work() -> None:
    if not _turns.acquire(blocking=False):
        return
    try:
        due = Backtest.unscoped.filter(is_finished=False).order_by("free_from")
        while backtest := due.filter(free_from__lte=timezone.now()).first():
            if due.filter(pk=backtest.pk, free_from=backtest.free_from).update(free_from=timezone.now() + _LEASE):
                is_finished = False
                with suppress(ClaimLost, ObjectDoesNotExist, IntegrityError):  # Something was deleted meanwhile.
                    is_finished = not _step(backtest)
                due.filter(pk=backtest.pk).update(free_from=timezone.now(), is_finished=is_finished)
    finally:
        _turns.release()


def wake_if_unattended(backtest: Backtest) -> None:
    """Whoever looks at it makes up for a lost message, or for a worker that died."""
    if not backtest.is_finished and backtest.free_from < timezone.now() - _UNATTENDED:
        wake(TASK)


def _step(backtest: Backtest) -> bool:
    """Returns whether there was one."""
    if pipeline := unplanned(backtest).first():
        follow_model(backtest, pipeline)
        return True
    comparison = Comparison.objects.filter(candidate__backtest=backtest, result__isnull=True).order_by("pk").first()
    if comparison is None:
        return False
    own = Comparison.objects.filter(pk=comparison.pk)
    own.update(attempts=F("attempts") + 1)
    try:
        if comparison.attempts == _MOST_ATTEMPTS:
            raise HeadraceError("worker_died", "The worker stopped twice on this delivery.", "It may lack memory.")
        with explaining(backtest):
            result = compare(comparison, _renewer(backtest))
    except HeadraceError as error:
        result = Differences(untested_reason=str(error))
    own.update(result=result.as_json())
    return True


def _renewer(backtest: Backtest) -> Callable[..., None]:
    renewed = time.monotonic()

    def renew(*_: object) -> None:
        nonlocal renewed
        if time.monotonic() > renewed + _RENEWAL_SECONDS:
            renewed = time.monotonic()
            if not Backtest.unscoped.filter(pk=backtest.pk).update(free_from=timezone.now() + _LEASE):
                raise ClaimLost

    return renew
