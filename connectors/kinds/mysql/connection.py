"""Connecting, and saying why it did not work."""

import socket
import ssl
from typing import Any

import pymysql
from pydantic import Field
from pymysql.constants import CR, ER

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
from connectors.kinds.stores.pem import tls_context

_NO_PASSWORD_ACCESS = 1698
_HOSTNAME_MISMATCH, _ADDRESS_MISMATCH = 62, 64


class MysqlConfig(ServerConfig):
    port: int = Field(3306, title="Port", ge=1, le=65535)
    loose_keys: bool = Field(
        False,
        title="Match keys loosely",
        description="Where the table's collation takes a for A or ä, one updates the other. Else that is a bad cell.",
        json_schema_extra={"advanced": True, "direction": "output"},
    )


def connect(config: MysqlConfig, site: Site, silence_seconds: float = 3600) -> "pymysql.Connection[Any]":
    """In UTC and utf8mb4, without autocommit. It reads no option file, and gives the server no local file."""
    try:
        link = site.connect(config.host, config.port, CONNECT_SECONDS)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        mode = config.ssl_mode_for([link.getpeername()[0]])
    except OSError as error:
        raise unreachable(config, error.strerror or str(error)) from None
    connection = pymysql.Connection(
        host=config.host,
        port=config.port,
        database=config.database,
        user=config.user,
        # As text it would be sent in Latin-1, where the servers' own clients send UTF-8.
        password=config.password.get_secret_value().encode() if config.password else b"",
        charset="utf8mb4",
        init_command="set time_zone = '+00:00'",
        ssl=_tls(config, mode),
        ssl_disabled=mode == "disable",
        read_timeout=CONNECT_SECONDS,
        write_timeout=silence_seconds,
        program_name="headrace",
        defer_connect=True,
    )
    try:
        connection.connect(link)
    except pymysql.Error as error:
        raise _explained(config, error) from None
    except (ValueError, IndexError, RuntimeError):
        raise unreachable(config, "it does not answer as MySQL or MariaDB would") from None
    # The library has one limit for the greeting, which must be quick, and for answers, which may take long.
    connection._read_timeout = silence_seconds  # type: ignore[attr-defined]
    return connection


def _tls(config: MysqlConfig, mode: SslMode) -> ssl.SSLContext | None:
    """Without a context, the library uses TLS where the server offers it."""
    if mode in ("disable", "prefer"):
        return None
    context = tls_context(config.certificate)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The certificates that MySQL makes for itself would fail.
    context.check_hostname = mode == "verify-full"
    if mode == "require":
        context.verify_mode = ssl.CERT_NONE
    return context


def _explained(config: MysqlConfig, error: pymysql.Error) -> HeadraceError:
    if error.args[0] in (ER.ACCESS_DENIED_ERROR, _NO_PASSWORD_ACCESS):
        return login_refused(config)
    if error.args[0] in (ER.BAD_DB_ERROR, ER.DBACCESS_DENIED_ERROR):
        return database_unknown(config)
    if error.args[0] == CR.CR_SSL_CONNECTION_ERROR:
        return tls_missing(config)
    cause = getattr(error, "original_exception", error.args[-1])
    if isinstance(cause, ssl.SSLCertVerificationError):
        return certificate_refused(config, cause.verify_code in (_HOSTNAME_MISMATCH, _ADDRESS_MISMATCH))
    return unreachable(config, str(cause))
