"""The address check alone, with made-up resolvers: nothing here opens a connection."""

import socket
from ipaddress import ip_address

import pytest

from cloison.documents.fetch import CheckedHost, check, is_public
from cloison.errors import InputError, WallError

PUBLIC = "93.184.216.34"


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
        *("100.64.0.1", "192.0.0.100", "198.18.0.1", "224.0.0.1", "255.255.255.255"),
        *("::1", "::", "fe80::1%eth0", "fd00::1", "fec0::1", "ff0e::1", "2001:db8::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "2001::1"),
    ],
)
def test_one_private_address_refuses_the_host(address):
    with pytest.raises(WallError, match="private or local"):
        check("a.example", allow_private=False, resolver=lambda _: [PUBLIC, address])


@pytest.mark.parametrize("address", [PUBLIC, "2606:2800::1", f"64:ff9b::{PUBLIC}"])
def test_public_addresses(address):
    assert is_public(ip_address(address))


@pytest.mark.parametrize(
    ("found", "is_private"), [(["10.0.0.1"], True), (["10.0.0.1", PUBLIC], False)]
)
def test_the_owner_may_reach_private_hosts_but_a_partly_public_one_is_public(found, is_private):
    destination = check("nas.example", allow_private=True, resolver=lambda _: found)
    assert destination == CheckedHost(found, is_private)


def test_an_unknown_host():
    def fail(_):
        raise socket.gaierror("unknown name")

    with pytest.raises(InputError, match=r"Could not find the host a\.example"):
        check("a.example", allow_private=False, resolver=fail)
