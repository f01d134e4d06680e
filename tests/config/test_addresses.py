"""The rule alone: nothing here connects to anything."""

from ipaddress import ip_address

import pytest

from config.core.addresses import check_address, reachable_addresses
from config.core.errors import HeadraceError


def allowed(address, allow_private):
    try:
        check_address("db.example.com", ip_address(address), allow_private=allow_private)
    except HeadraceError:
        return False
    return True


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"])
def test_a_public_address_is_open_to_all(address):
    assert allowed(address, allow_private=False)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "192.168.0.9", "100.64.0.1", "::1", "fd12::1", "fec0::1"),
        *("::ffff:10.1.2.3", "64:ff9b::10.1.2.3", "2002:a01:203::1", "::10.1.2.3"),
    ],
)
def test_a_private_address_needs_staff_however_it_is_written(address):
    assert not allowed(address, allow_private=False)
    assert allowed(address, allow_private=True)


@pytest.mark.parametrize("address", ["169.254.7.7", "fe80::7", "::ffff:169.254.7.7", "0.0.0.0", "::", "224.0.0.9"])
def test_a_link_local_or_reserved_address_is_open_to_nobody(address):
    assert not allowed(address, allow_private=True)


def test_a_name_is_judged_by_its_addresses():
    assert "127.0.0.1" in reachable_addresses("localhost", allow_private=True)
    with pytest.raises(HeadraceError, match="private network"):
        reachable_addresses("localhost", allow_private=False)
