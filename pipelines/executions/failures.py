"""Putting any fault of background work into words."""

import errno
import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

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
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise HeadraceError("disk_full", "The server's disk is full.", "Make room, and run it again.") from None
        # Without the error's own text, which may quote a cell or a secret.
        trace = "".join(traceback.format_tb(error.__traceback__))
        logger.error("%s failed with %s:\n%s", job.pk, type(error).__name__, trace)
        cause = f"Headrace met an error that it did not expect ({type(error).__name__})."
        raise HeadraceError("internal", cause, "The server's log has the details, and nothing is lost.") from None
