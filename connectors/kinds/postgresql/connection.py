"""Connecting, and saying why it did not work."""

from typing import Any

import psycopg
from pydantic import Field

from config.core.destinations import Identifier
from config.core.errors import HeadraceError
from connectors.kinds.databases.servers import (
    CONNECT_SECONDS,
    ServerConfig,
    database_unknown,
    login_refused,
    unreachable,
)
from connectors.kinds.site import Site

Connection = psycopg.Connection[tuple[Any, ...]]

_SESSION = """
    set transaction isolation level read committed;
    set local timezone = 'UTC';
    set local lock_timeout = '10min';
    set local jit = off
"""


class PostgresConfig(ServerConfig):
    port: int = Field(5432, title="Port", ge=1, le=65535)
    schema_name: Identifier = Field("public", alias="schema", title="Schema")


def connect(config: PostgresConfig, site: Site) -> Connection:
    addresses = site.addresses(config.host, config.port)
    try:
        connection = psycopg.connect(
            host=",".join([config.host] * len(addresses)),
            hostaddr=",".join(addresses),
            port=config.port,
            dbname=config.database,
            user=config.user,
            password=config.password.get_secret_value() if config.password else "",
            # The server's own password file is not the connector's to use.
            passfile=str(site.folder / "no-password-file"),
            sslmode=config.ssl_mode,
            sslrootcert="system" if config.ssl_mode == "verify-full" else None,
            connect_timeout=CONNECT_SECONDS,
            keepalives_idle=30,
            client_encoding="utf8",
            application_name="headrace",
            prepare_threshold=None,
        )
        connection.execute(_SESSION)
    except psycopg.Error as error:
        raise _explained(config, str(error)) from None
    return connection


def _explained(config: PostgresConfig, message: str) -> HeadraceError:
    # libpq gives no error codes before a session exists, only words.
    refusals = ("no password supplied", "authentication failed", f'role "{config.user}" does not exist')
    if any(words in message for words in refusals):
        return login_refused(config)
    if f'database "{config.database}" does not exist' in message:
        return database_unknown(config)
    return unreachable(config, message.splitlines()[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip())
