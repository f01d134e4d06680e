"""Putting any fault of background work into words."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import InterfaceError, OperationalError, close_old_connections
from django.db.models import Model

from config.core.errors import HeadraceError
from pipelines.executions.claims import ClaimLost

logger = logging.getLogger(__name__)


@contextmanager
def explaining(job: Model) -> Iterator[None]:
    try:
        yield
    except (HeadraceError, ClaimLost, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Polars is no Exception.
        if _is_for_want_of_room(error):
            fix = "Make room, and run it again."
            raise HeadraceError("disk_full", "The server's disk is full.", fix, retryable=True) from None
        # Without the error's own text, which may quote a cell or a secret.
        trace = "".join(traceback.format_tb(error.__traceback__))
        logger.error("%s failed with %s:\n%s", job.pk, type(error).__name__, trace)
        cause = f"Headrace met an error that it did not expect ({type(error).__name__})."
        # Headrace's own database or storage may be back in a moment.
        may_pass = (
            isinstance(error, OSError | OperationalError | InterfaceError) or "botocore" in type(error).__module__
        )
        close_old_connections()
        fix = "The server's log has the details, and nothing is lost."
        raise HeadraceError("internal", cause, fix, retryable=may_pass) from None


def _is_for_want_of_room(error: BaseException) -> bool:
    """Polars, Arrow and SQLite give no error number, only words."""
    words = ("No space left on device", "Disk quota exceeded", "database or disk is full")
    return any(word in str(error) for word in words)
