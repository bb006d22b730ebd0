"""The addresses of the servers that the owner configures."""

import ipaddress
from urllib.parse import urlsplit


def is_web_address(url: str) -> bool:
    return bool(_host(url))


def is_loopback(url: str) -> bool:
    try:
        return ipaddress.ip_address(_host(url)).is_loopback
    except ValueError:
        return _host(url) == "localhost"


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable()
    except ValueError:
        return ""
    return parts.hostname or "" if usable else ""
