"""Care that the embedded broker needs and Redis does not."""

import sqlite3
from contextlib import closing
from typing import Any

from django.conf import settings

from config.celery import app


def prepare() -> None:
    """Processes that find a new broker file would race to create its tables."""
    if settings.HAS_EMBEDDED_BROKER and not _has_its_queues():
        _run("pragma journal_mode = wal")
        with app.connection_for_write() as connection:
            for queue in app.amqp.queues.values():
                queue(connection.default_channel).declare()


def load_client() -> None:
    """Ahead of the first message, and without connecting. SQLAlchemy takes 0.2 s to import."""
    app.finalize()
    app.connection_for_write().get_transport_cls()


def sweep() -> None:
    """It keeps delivered messages for ever, and each poll slows down."""
    if settings.HAS_EMBEDDED_BROKER:
        _run("delete from kombu_message where visible = 0")


def _has_its_queues() -> bool:
    try:
        return {name for (name,) in _run("select name from kombu_queue")}.issuperset(settings.CELERY_TASK_QUEUES)
    except sqlite3.OperationalError:
        return False


def _run(statement: str) -> list[Any]:
    with closing(sqlite3.connect(settings.BROKER_FILE, timeout=30, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()
