"""Which network addresses a connector may reach."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from config.core.errors import HeadraceError

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
# Cloud metadata services that do not stand on a link-local address.
_METADATA = {ip_address("fd00:ec2::254"), ip_address("100.100.100.200")}


def _unwrapped(address: Address) -> Address:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return IPv4Address(int(address) & 0xFFFFFFFF)
        return address.ipv4_mapped or address.sixtofour or address
    return address


def is_private(address: Address) -> bool:
    address = _unwrapped(address)
    # Python takes retired ranges of IPv6 for global, and some networks still route them inside.
    is_retired = isinstance(address, IPv6Address) and (address.is_site_local or address.is_reserved)
    return is_retired or not address.is_global


def check_address(host: str, address: Address, *, allow_private: bool) -> None:
    address = _unwrapped(address)
    if address.is_link_local or address.is_multicast or address.is_unspecified or address in _METADATA:
        raise HeadraceError(
            "address_refused",
            f'"{host}" is a link-local or reserved address, which connectors never reach.',
            "Enter the server's own address.",
        )
    if is_private(address) and not allow_private:
        raise HeadraceError(
            "address_refused",
            f'"{host}" is on a private network.',
            "A member of staff must save the connector to allow that.",
        )


def resolve(host: str) -> list[Address]:
    try:
        answers = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise HeadraceError(
            "host_unknown", f'The host "{host}" was not found.', "Check the connector's host.", retryable=True
        ) from None
    return list(dict.fromkeys(ip_address(answer[4][0]) for answer in answers))


def reachable_addresses(host: str, *, allow_private: bool) -> list[str]:
    """Connect to these, never to the name: a second look-up could answer differently."""
    addresses = resolve(host)
    for address in addresses:
        check_address(host, address, allow_private=allow_private)
    return [str(address) for address in addresses]
