"""Whether all that an installation depends on is there. It needs no key, so only the log says why not."""

import logging
import secrets
import time
from collections.abc import Callable
from functools import lru_cache

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from config.celery import app
from config.server.models import TICK, Pulse

logger = logging.getLogger(__name__)

_LONGEST_WITHOUT_TICK_SECONDS = 60
_REMEMBERED_SECONDS = 3
_OK = "ok"


def _database() -> str:
    with connection.cursor() as cursor:
        cursor.execute("select 1")
    return _OK


def _migrations() -> str:
    executor = MigrationExecutor(connection)
    return "Some are not applied." if executor.migration_plan(executor.loader.graph.leaf_nodes()) else _OK


def _storage() -> str:
    name = default_storage.save(f"probes/{secrets.token_hex(8)}", ContentFile(b"probe"))
    default_storage.delete(name)
    # A bucket whose listing is not allowed refuses this, and with it every look for an absent record.
    return "It keeps what is deleted." if default_storage.exists(name) else _OK


def _broker() -> str:
    with app.connection_for_write(connect_timeout=2) as broker:
        broker.ensure_connection(max_retries=0)
    return _OK


def _tick() -> str:
    if (age := Pulse.seconds_since(TICK)) is None:
        return "It has never run."
    return _OK if age < _LONGEST_WITHOUT_TICK_SECONDS else f"It last ran {age:.0f} seconds ago."


_CHECKS: dict[str, Callable[[], str]] = {
    "database": _database,
    "migrations": _migrations,
    "storage": _storage,
    "broker": _broker,
    "tick": _tick,
}


@lru_cache(len(_CHECKS))
def verdict(name: str, period: float) -> str:
    """Remembered within a period, so that asking often costs nothing."""
    try:
        return _CHECKS[name]()
    except Exception as error:  # Each client has errors of its own.
        logger.warning("The readiness check of the %s failed: %s", name, error)
        return "It cannot be used."


@never_cache
def readyz(request: HttpRequest) -> JsonResponse:
    skipped, period = request.GET.get("skip", "").split(","), time.monotonic() // _REMEMBERED_SECONDS
    checks = {name: verdict(name, period) for name in _CHECKS if name not in skipped}
    is_ready = all(found == _OK for found in checks.values())
    return JsonResponse({"status": _OK if is_ready else "not ready", "checks": checks}, status=200 if is_ready else 503)
