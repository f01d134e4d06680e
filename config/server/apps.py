from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created


class ServerConfig(AppConfig):
    name = "config.server"

    def ready(self) -> None:
        connection_created.connect(_turn_off_jit)


def _turn_off_jit(connection: Any, **_: Any) -> None:
    """PostgreSQL overrates the queries over many executions, and compiles for 0.5 s what then runs in 15 ms."""
    if connection.vendor == "postgresql":
        # A statement, since poolers refuse it as an option of the connection.
        connection.connection.execute("set jit = off")
