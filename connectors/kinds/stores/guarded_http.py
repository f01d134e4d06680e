"""Keeps the cloud services' own clients to the address rule. They all connect through urllib3."""

import socket
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from config.core.errors import HeadraceError
from connectors.kinds.site import Endpoint, Site, keep_private
from connectors.kinds.stores.pem import tls_context
from connectors.kinds.stores.store import TIMEOUT

if TYPE_CHECKING:
    from requests import Session


def endpoint_of(url: str) -> Endpoint:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query or parts.fragment:
        raise ValueError("Give an address like https://storage.example.com, with no credentials or query in it.")
    return parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _plain(url: str) -> str:
    endpoint_of(url)
    return url.rstrip("/")


EndpointUrl = Annotated[
    Annotated[str, Field(max_length=500, pattern=r"^[!-~]+$"), AfterValidator(_plain)] | None,
    Field(
        title="Endpoint",
        description="Only for a service that is not at the provider's usual address.",
        json_schema_extra={"advanced": True},
    ),
]


def guard(manager: Any, site: Site, only: Endpoint | None, certificate: str | None) -> None:
    """`manager` is a PoolManager. With `only`, no redirect can take the credentials to another server."""
    from urllib3.exceptions import NewConnectionError

    def guarded(pool: Any) -> type:
        class Connection(pool.ConnectionCls):  # type: ignore[misc]
            def _new_conn(self) -> socket.socket:
                endpoint = (self.host.strip("[]").lower(), self.port)
                if only and endpoint != only:
                    cause = f'The service sent the connector on to "{endpoint[0]}", which is not its own address.'
                    raise HeadraceError("address_refused", cause, "Enter the endpoint that holds the files.")
                if certificate:
                    self.ssl_context, self.ca_certs, self.ca_cert_dir = tls_context(certificate), None, None
                try:
                    connection = site.connect(*endpoint, TIMEOUT)
                except OSError as error:
                    raise NewConnectionError(self, "No connection") from error
                if pool.scheme == "http":
                    keep_private(connection, endpoint[0], "Start the endpoint with https://.")
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return connection

        return type(pool.__name__, (pool,), {"ConnectionCls": Connection})

    manager.pool_classes_by_scheme = {name: guarded(pool) for name, pool in manager.pool_classes_by_scheme.items()}


def guarded_session(site: Site, url: str, certificate: str | None) -> "Session":
    """For the server of this address alone."""
    from requests import Session
    from requests.adapters import HTTPAdapter

    session, adapter = Session(), HTTPAdapter()
    session.trust_env = False  # No proxies, and no passwords from .netrc.
    guard(adapter.poolmanager, site, endpoint_of(url), certificate)
    for scheme in ("http://", "https://"):
        session.mount(scheme, adapter)
    return session
