"""What a connector may use of the installation that it stands in."""

import socket
from collections.abc import Callable, Collection, MutableMapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path

from config.core.addresses import is_private, reachable_addresses
from config.core.errors import HeadraceError

Endpoint = tuple[str, int]
"""A host as it is written, and a port."""


@dataclass(frozen=True)
class Site:
    folder: Path
    """Its own, for kinds that keep files. It need not exist yet."""
    private_endpoints: Collection[Endpoint] = ()
    """Those that staff saved while they were private."""
    notes: MutableMapping[str, str] = field(default_factory=dict)
    """Each is stored at once and outlasts a crash: the ledger of an output that can keep none itself."""
    renewing: Callable[[], AbstractContextManager[dict[str, str]]] | None = None
    """Holds off other users of the connector, yields its newest secrets by path, and stores what is changed in them.
    None while the connector is not saved as it stands."""

    def addresses(self, host: str, port: int) -> list[str]:
        """Connect to these, never to the name: a second look-up could answer differently."""
        return reachable_addresses(host, allow_private=(host.lower(), port) in self.private_endpoints)

    def connect(self, host: str, port: int, timeout: float | None) -> socket.socket:
        *others, last = self.addresses(host, port)
        for address in others:
            try:
                return socket.create_connection((address, port), timeout)
            except OSError:
                continue
        return socket.create_connection((last, port), timeout)


def is_public(address: str) -> bool:
    return not is_private(ip_address(address))


def keep_private(link: socket.socket, host: str, fix: str) -> None:
    """For a link without TLS, before anything is sent on it."""
    if is_public(link.getpeername()[0]):
        link.close()
        cause = f"With http://, credentials and data would cross the internet to {host} readable, so nothing was sent."
        raise HeadraceError("tls_missing", cause, fix)
