"""Care that the embedded broker needs and Redis does not."""

import sqlite3
from contextlib import closing

from django.conf import settings

from config.celery import app


def prepare() -> None:
    """Processes that find a new broker file would race to create its tables."""
    if settings.HAS_EMBEDDED_BROKER:
        _run("pragma journal_mode = wal")
        with app.connection_for_write() as connection:
            for queue in app.amqp.queues.values():
                queue(connection.default_channel).declare()


def sweep() -> None:
    """It keeps delivered messages for ever, and each poll slows down."""
    if settings.HAS_EMBEDDED_BROKER:
        _run("delete from kombu_message where visible = 0")


def _run(statement: str) -> None:
    with closing(sqlite3.connect(settings.BROKER_FILE, timeout=30, isolation_level=None)) as connection:
        connection.execute(statement)
