"""Connecting, and saying why it did not work."""

from typing import Any, Literal

import psycopg
from pydantic import Field, SecretStr

from config.core.destinations import Identifier
from config.core.errors import HeadraceError
from config.core.options import Name, Options
from connectors.kinds.site import Site

Connection = psycopg.Connection[tuple[Any, ...]]

_CONNECT_SECONDS = 10
_SESSION = """
    set transaction isolation level read committed;
    set local timezone = 'UTC';
    set local lock_timeout = '10min';
    set local jit = off
"""


class PostgresConfig(Options):
    # The pattern keeps out socket paths and lists of hosts, which libpq would also take.
    host: str = Field(title="Host", max_length=253, pattern=r"^[A-Za-z0-9_.:-]+$")
    port: int = Field(5432, title="Port", ge=1, le=65535)
    database: Name = Field(title="Database")
    user: Name = Field(title="User")
    password: SecretStr | None = Field(None, title="Password")
    schema_name: Identifier = Field("public", alias="schema", title="Schema")
    ssl_mode: Literal["disable", "prefer", "require", "verify-full"] = Field(
        "prefer", title="TLS", description="verify-full also checks the server's certificate against the system's."
    )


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
            connect_timeout=_CONNECT_SECONDS,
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
    if "no password supplied" in message:
        cause = f'The database asks for the password of the user "{config.user}", and the connector has none.'
        return HeadraceError("login_refused", cause, "Enter it in the output connector, and try again.")
    if "authentication failed" in message or f'role "{config.user}" does not exist' in message:
        cause = f'The database refused the user "{config.user}" or its password.'
        return HeadraceError("login_refused", cause, "Correct them in the output connector, and try again.")
    if f'database "{config.database}" does not exist' in message:
        cause = f'The server has no database "{config.database}".'
        return HeadraceError("database_unknown", cause, "Create it, or correct its name in the output connector.")
    reason = message.splitlines()[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip()
    return HeadraceError(
        "destination_unreachable",
        f"Could not connect to the database at {config.host}:{config.port} ({reason}).",
        "Check that it is running, and the output connector's host and port. Then try again.",
        retryable=True,
    )
