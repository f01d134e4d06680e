"""A look at an input. It is no delivery, and moves no mark."""

import time
from collections.abc import Iterable, Mapping
from typing import Any
from zoneinfo import ZoneInfo

from django.utils import timezone

from config.core.errors import HeadraceError
from connectors.models import Connector
from pipelines.fetching.asking import asking, first_arrival
from pipelines.intake.deliveries import StoredFile
from pipelines.variables import Variable, resolve

PATIENCE_SECONDS = 45


def fetch_sample(
    connector: Connector, request: Mapping[str, Any] | None, variables: Iterable[Variable], zone: str, rows: int
) -> StoredFile:
    """The newest file, or about that many records. The caller deletes the stored file."""
    deadline, notes = time.monotonic() + PATIENCE_SECONDS, list[str]()

    def pause(seconds: float) -> None:
        if time.monotonic() + seconds > deadline:
            cause = f"The input needs more than {PATIENCE_SECONDS} seconds for a preview."
            raise HeadraceError("preview_too_slow", cause, "Try again, ask for less, or upload a sample.")
        time.sleep(seconds)

    values = resolve(variables, timezone.now().astimezone(ZoneInfo(zone)))
    with asking(connector, request, variables=values, sample_rows=rows, note=notes.append, pause=pause) as results:
        if file := first_arrival(results):
            return file
    cause = " ".join(["The input holds nothing that matches.", *notes[:3]])
    raise HeadraceError("nothing_found", cause, "Change what is asked of it, or upload a sample.")
