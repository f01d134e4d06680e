"""Connecting, and saying why it did not work."""

import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from pydantic import Field

from config.core.destinations import Identifier
from config.core.errors import HeadraceError
from connectors.kinds.databases.servers import (
    CONNECT_SECONDS,
    ServerConfig,
    SslMode,
    certificate_refused,
    database_unknown,
    login_refused,
    tls_missing,
    unreachable,
)
from connectors.kinds.site import Site
from connectors.kinds.stores.pem import with_line_breaks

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
    mode = config.ssl_mode_for(addresses)
    try:
        with _authorities(config, mode) as authorities:
            connection = psycopg.connect(
                host=",".join([config.host] * len(addresses)),
                hostaddr=",".join(addresses),
                port=config.port,
                dbname=config.database,
                user=config.user,
                password=config.password.get_secret_value() if config.password else "",
                # This machine's own password file, client certificate and tickets are not the connector's to use.
                passfile=str(site.folder / "no-password-file"),
                sslcertmode="disable",
                gssencmode="disable",
                sslmode=mode,
                sslrootcert=authorities,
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


@contextmanager
def _authorities(config: PostgresConfig, mode: SslMode) -> Iterator[str | None]:
    """libpq takes them only from a file."""
    if not mode.startswith("verify"):
        yield None
    elif config.certificate:
        with tempfile.NamedTemporaryFile("w") as file:
            print(with_line_breaks(config.certificate), file=file, flush=True)
            yield file.name
    else:
        # The driver brings an OpenSSL of its own, which may look for the system's in the wrong place.
        yield ssl.get_default_verify_paths().cafile or "system"


def _explained(config: PostgresConfig, message: str) -> HeadraceError:
    # libpq gives no error codes before a session exists, only words.
    refusals = ("no password supplied", "authentication failed", f'role "{config.user}" does not exist')
    if any(words in message for words in refusals):
        return login_refused(config)
    if f'database "{config.database}" does not exist' in message:
        return database_unknown(config)
    if "server does not support SSL" in message:
        return tls_missing(config)
    if (is_misnamed := "does not match host name" in message) or "certificate verify failed" in message:
        return certificate_refused(config, is_misnamed)
    return unreachable(config, message.splitlines()[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip())
