"""Which addresses a URL may lead to. Nothing here connects to anything."""

import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from cloison.errors import InputError, WallError

Address = IPv4Address | IPv6Address
Resolver = Callable[[str], Sequence[str]]

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Some releases of Python call these global.
_SPECIAL = (ip_network("192.0.0.0/24"), ip_network("192.88.99.0/24"), ip_network("3fff::/20"))


@dataclass(frozen=True)
class Destination:
    addresses: Sequence[str]
    """The only ones to connect to. Asked again, the name could give others."""
    is_private: bool
    """Whether all are private. Only then may its redirect lead to another private address."""


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def check(host: str, *, allow_private: bool, resolver: Resolver = resolve) -> Destination:
    """Judge a host by what it resolves to, so that no spelling of an address gets round it."""
    try:
        addresses = list(dict.fromkeys(resolver(host)))
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Could not find the host {host} ({error}). Check the URL and your connection."
        ) from error
    private = [address for address in addresses if not is_public(ip_address(address))]
    if private and not allow_private:
        raise WallError(
            f"{host} is a private or local address, which neither a model nor a public page may "
            "lead to. If it is yours, add its URL yourself with `cloison kb add`."
        )
    return Destination(addresses, is_private=private == addresses)


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(inner)
        if address not in _GLOBAL_UNICAST:
            return False
    is_special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not is_special
