"""Downloads a URL within limits, and only from addresses that were checked."""

import codecs
import re
import socket
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import PurePosixPath
from typing import Any

import httpx2

from cloison.documents.document import (
    MAX_FETCH_BYTES,
    MAX_FETCH_SECONDS,
    MAX_REDIRECTS,
    MB,
    decode_declared,
)
from cloison.documents.reader import PACKED_SUFFIXES, SUFFIXES
from cloison.errors import InputError, WallError

_HEADERS = {"User-Agent": "cloison", "Accept": "*/*", "Accept-Encoding": "gzip"}
_CONNECT_SECONDS = 10
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_OFFICE = "application/vnd.openxmlformats-officedocument"
_TYPES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "text/csv": ".csv",
    "text/tab-separated-values": ".tsv",
    "application/json": ".json",
    "application/x-ndjson": ".jsonl",
    "application/pdf": ".pdf",
    "message/rfc822": ".eml",
    "application/epub+zip": ".epub",
    "application/msword": ".doc",
    "application/rtf": ".rtf",
    "text/rtf": ".rtf",
    "application/vnd.ms-outlook": ".msg",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/vnd.oasis.opendocument.presentation": ".odp",
    "image/jpeg": ".jpg",
    "image/png": ".png",
    "image/tiff": ".tiff",
    "image/webp": ".webp",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
}
_BY_HAND = "Download it in a browser, and add the file."


Address = IPv4Address | IPv6Address
Resolver = Callable[[str], Sequence[str]]

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Some releases of Python call these global.
_SPECIAL = (ip_network("192.0.0.0/24"), ip_network("192.88.99.0/24"), ip_network("3fff::/20"))


@dataclass(frozen=True)
class Fetched:
    url: str
    """Where the redirects ended."""
    name: str
    """A file name, with the suffix that `read` needs."""
    data: bytes


def fetch(url: str, *, allow_private: bool = False) -> Fetched:
    """Raises `WallError` for an address that is not allowed, and `InputError` for all else."""
    deadline = _Deadline(url)
    try:
        with closing(deadline):
            return _follow(httpx2.URL(url.strip()), allow_private, deadline)
    except (httpx2.HTTPError, httpx2.InvalidURL, zlib.error, UnicodeError) as error:
        deadline.left()
        raise InputError(
            f"Could not fetch {url}: {str(error) or type(error).__name__}. "
            "Check the URL and your connection."
        ) from error


def _follow(url: httpx2.URL, allow_private: bool, deadline: "_Deadline") -> Fetched:
    asked = url
    for _ in range(MAX_REDIRECTS + 1):
        destination = check(_host(url), allow_private=allow_private)
        allow_private = allow_private and destination.is_private
        with _get(url, destination, deadline) as response:
            if not response.has_redirect_location:
                data = _body(url, response)
                deadline.left()  # A body that was cut short can look complete.
                return _fetched(url, response.headers, data)
        url = url.join(response.headers["Location"])
    raise InputError(f"{asked} redirects more than {MAX_REDIRECTS} times. {_BY_HAND}")


def _host(url: httpx2.URL) -> str:
    if url.userinfo:
        raise InputError(f"This URL of {url.host} holds a login, which is not kept. {_BY_HAND}")
    host = url.raw_host.decode("ascii")  # httpx2 escapes what no host name may hold.
    if url.scheme not in ("http", "https") or not host or "%" in host or (url.port or 0) >= 2**16:
        raise InputError(f"{url} is not a web address. Give one that starts with https://.")
    return host


@dataclass(frozen=True)
class CheckedHost:
    addresses: Sequence[str]
    """The only ones to connect to. Asked again, the name could give others."""
    is_private: bool
    """Whether all are private. Only then may its redirect lead to another private address."""


@contextmanager
def _get(
    url: httpx2.URL, destination: CheckedHost, deadline: "_Deadline"
) -> Iterator[httpx2.Response]:
    """A bare transport: a client would go through proxies, which resolve the name again."""
    with httpx2.HTTPTransport() as transport:
        for address in destination.addresses:
            try:
                response = transport.handle_request(_pinned(url, address, deadline))
                break
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                if address == destination.addresses[-1]:
                    raise
        with closing(response):
            yield response


def _pinned(url: httpx2.URL, address: str, deadline: "_Deadline") -> httpx2.Request:
    """A request to this address. The certificate is still checked against the name."""
    left = deadline.left()
    return httpx2.Request(
        "GET",
        url.copy_with(host=address),
        headers=_HEADERS | {"Host": url.netloc.decode("ascii")},
        extensions={
            "sni_hostname": url.raw_host.decode("ascii"),
            "timeout": httpx2.Timeout(left, connect=min(left, _CONNECT_SECONDS)).as_dict(),
            "trace": deadline.watch,
        },
    )


def _body(url: httpx2.URL, response: httpx2.Response) -> bytes:
    if not response.is_success:
        raise InputError(
            f"{url} answered {response.status_code} {response.reason_phrase}. Check the URL. "
            "If the page needs a login, save it from a browser and add the file."
        )
    _check_size(url, int(response.headers.get("Content-Length", 0)))
    data = bytearray()
    for chunk in response.iter_raw():
        data += chunk
        _check_size(url, len(data))
    if response.headers.get("Content-Encoding", "").lower() not in ("gzip", "x-gzip", "deflate"):
        return bytes(data)
    unpacker = zlib.decompressobj(_GZIP_OR_ZLIB)  # httpx2's own would unpack without a limit.
    unpacked = unpacker.decompress(data, MAX_FETCH_BYTES + 1)
    _check_size(url, len(unpacked))
    if not unpacker.eof:
        raise zlib.error("the compressed reply is cut short")
    return unpacked


def _check_size(url: httpx2.URL, size: int) -> None:
    if size > MAX_FETCH_BYTES:
        raise InputError(
            f"{url} holds more than {MAX_FETCH_BYTES // MB} MB, the limit for a URL. {_BY_HAND}"
        )


def _fetched(url: httpx2.URL, headers: httpx2.Headers, data: bytes) -> Fetched:
    described = Message()
    for header in ("Content-Type", "Content-Disposition"):
        described[header] = headers.get(header, "")
    name = PurePosixPath(described.get_filename() or url.path).name or url.host
    suffix = _suffix(described.get_content_type(), PurePosixPath(name).suffix.lower(), data)
    charset = described.get_content_charset()
    if charset and suffix in SUFFIXES - PACKED_SUFFIXES:
        # The mark outranks a page's own declaration, as the header did.
        data = codecs.BOM_UTF8 + decode_declared(data, charset, str(url)).encode() if data else b""
    return Fetched(str(url), name if name.lower().endswith(suffix) else name + suffix, data)


def _suffix(content_type: str, named: str, data: bytes) -> str:
    """Servers call much `text/plain` or `application/octet-stream`: the name then knows better."""
    if data.startswith(b"%PDF-"):
        return ".pdf"
    if content_type in _TYPES and named != ".ipynb":
        return _TYPES[content_type]
    if named in SUFFIXES:
        return named
    if content_type == "application/vnd.ms-excel":  # Windows says so of CSV files too.
        return ".xls"
    if content_type.endswith("+json"):
        return ".json"
    if re.match(rb"\s*<(?:!doctype )?html", data, re.IGNORECASE):
        return ".html"
    return ".txt" if content_type.startswith("text/") else named


class _Deadline:
    """httpx2 times each read, so a server that drips bytes could hold it forever. This hangs up."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._end = time.monotonic() + MAX_FETCH_SECONDS
        self._cleanup = ExitStack()

    def left(self) -> float:
        if (seconds := self._end - time.monotonic()) <= 0:
            raise InputError(f"{self._url} took more than {MAX_FETCH_SECONDS} s. {_BY_HAND}")
        return seconds

    def watch(self, event: str, details: Mapping[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            connection = details["return_value"].get_extra_info("socket")
            kept = self._cleanup.enter_context(connection.dup())  # TLS takes the original over.
            timer = threading.Timer(self._end - time.monotonic(), _hang_up, [kept])
            timer.start()
            self._cleanup.callback(timer.join)
            self._cleanup.callback(timer.cancel)

    def close(self) -> None:
        self._cleanup.close()


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):  # The server hung up first.
        connection.shutdown(socket.SHUT_RDWR)


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def check(host: str, *, allow_private: bool, resolver: Resolver = resolve) -> CheckedHost:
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
    return CheckedHost(addresses, is_private=private == addresses)


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(inner)
        if address not in _GLOBAL_UNICAST:
            return False
    is_special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not is_special
