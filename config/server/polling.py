"""Polling the embedded broker often, at next to no cost while it is empty."""

import sqlite3
from functools import cached_property
from queue import Empty
from typing import Any

from django.conf import settings
from kombu.transport.sqlalchemy import Channel, Transport

_WAITING = "select 1 from kombu_message join kombu_queue q on q.id = queue_id where visible = 1 and q.name = ?"


class _PeekingChannel(Channel):
    """kombu's own poll takes the write lock and two ORM queries, which is a hundred times as much work."""

    @cached_property
    def _reader(self) -> sqlite3.Connection:
        return sqlite3.connect(settings.BROKER_FILE, timeout=30, check_same_thread=False)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        if not self._reader.execute(_WAITING, [queue]).fetchall():
            raise Empty
        return super()._get(queue)  # type: ignore[no-untyped-call]


def poll_often() -> None:
    # The default of a second would be most of a small delivery's time. Neither is a transport option.
    Transport.Channel, Transport.polling_interval = _PeekingChannel, 0.02
