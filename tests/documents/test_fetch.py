"""Fetching, against one server of our own on loopback."""

import gzip
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from cloison.documents import read
from cloison.documents.fetch import fetch
from cloison.errors import InputError, WallError


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.headers["Host"], self.path))
        status, headers, body = self.server.pages.get(self.path, (404, {}, b""))
        with suppress(ConnectionError):
            if self.path == "/drip":
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while not self.server.closing.wait(0.02):
                    self.wfile.write(b"x")
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        """Keep the test output clean."""


@pytest.fixture
def site():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked, server.closing = {}, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.closing.set()
        server.shutdown()
        thread.join()


def test_only_the_owner_reaches_a_private_address(site):
    with pytest.raises(WallError, match="private or local"):
        fetch(site.url)
    assert not site.asked


def test_redirects_compression_and_the_charset_of_the_header(site):
    page = gzip.compress('<meta charset="koi8-r"><p>12 €'.encode("iso-8859-15"))
    headers = {"Content-Type": "text/html; charset=ISO-8859-15", "Content-Encoding": "gzip"}
    site.pages = {"/": (302, {"Location": "prix"}, b""), "/prix": (200, headers, page)}
    fetched = fetch(site.url, allow_private=True)
    assert (fetched.url, fetched.name) == (f"{site.url}/prix", "prix.html")
    assert read(fetched.data, fetched.name).pieces[0].text == "12 €"


@pytest.mark.parametrize("name", ["prix.xlsx", "prix.xlsm"])
def test_a_charset_in_the_header_leaves_a_workbook_as_it_is(site, name):
    headers = {"Content-Type": "application/octet-stream; charset=utf-8"}
    site.pages = {f"/{name}": (200, headers, b"PK\3\4\0\xff")}
    assert fetch(f"{site.url}/{name}", allow_private=True).data == b"PK\3\4\0\xff"


def test_a_public_page_cannot_redirect_even_the_owner_to_a_private_address(site, monkeypatch):
    verdicts = iter([True, False])  # The one server plays a public host, then a private one.
    monkeypatch.setattr("cloison.documents.fetch.is_public", lambda _: next(verdicts))
    site.pages = {"/": (302, {"Location": "/admin"}, b"")}
    with pytest.raises(WallError):
        fetch(site.url, allow_private=True)
    assert [path for _, path in site.asked] == ["/"]


def test_the_name_is_resolved_once_and_no_proxy_is_used(site, monkeypatch):
    looked_up, resolve = [], socket.getaddrinfo

    def to_our_server(host, *args, **kwargs):
        looked_up.append(host)
        return resolve("127.0.0.1", *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", to_our_server)
    monkeypatch.setenv("HTTP_PROXY", site.url)
    site.pages = {"/": (200, {}, b"ok")}
    host = f"nas.example:{site.server_port}"
    assert fetch(f"http://{host}/", allow_private=True).data == b"ok"
    assert looked_up == ["nas.example", "127.0.0.1"]
    assert site.asked == [(host, "/")]


@pytest.mark.parametrize(
    ("path", "headers", "body", "name"),
    [
        ("/notes.md", {"Content-Type": "text/plain"}, b"x", "notes.md"),
        ("/notes.md", {"Content-Type": "text/html"}, b"x", "notes.md.html"),
        ("/LICENSE", {"Content-Type": "text/plain"}, b"x", "LICENSE.txt"),
        ("/get?id=1", {"Content-Type": "application/octet-stream"}, b"%PDF-1.4", "get.pdf"),
        ("/get", {"Content-Disposition": 'attachment; filename="../t.csv"'}, b"x", "t.csv"),
        ("/%C3%A9t%C3%A9.png", {"Content-Type": "image/png"}, b"x", "été.png"),
    ],
)
def test_the_name_has_the_suffix_that_reading_needs(site, path, headers, body, name):
    site.pages = {path: (200, headers, body)}
    assert fetch(site.url + path, allow_private=True).name == name


FAILURES = {
    "404 Not Found": (404, {}, b""),
    "redirects more than 2": (302, {"Location": "/"}, b""),
    "not a web address": (302, {"Location": "data:text/plain,x"}, b""),
    "holds more": (200, {}, b"x" * 1001),
    "the limit for a URL": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"x" * 99_000)),
    "cut short": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"whole")[:-4]),
    "Could not fetch": (200, {"Content-Length": "900"}, b"half"),
}


@pytest.mark.parametrize("cause", FAILURES)
def test_failures_name_their_cause(site, monkeypatch, cause):
    monkeypatch.setattr("cloison.documents.fetch.MAX_FETCH_BYTES", 1000)
    monkeypatch.setattr("cloison.documents.fetch.MAX_REDIRECTS", 2)
    site.pages = {"/": FAILURES[cause]}
    with pytest.raises(InputError, match=cause):
        fetch(site.url, allow_private=True)


def test_a_server_that_drips_its_reply_is_hung_up_on(site, monkeypatch):
    monkeypatch.setattr("cloison.documents.fetch.MAX_FETCH_SECONDS", 0.3)
    with pytest.raises(InputError, match="took more than"):
        fetch(f"{site.url}/drip", allow_private=True)


def test_only_plain_web_addresses_are_taken(site, monkeypatch):
    monkeypatch.setattr("socket.getaddrinfo", lambda host, *_, **__: pytest.fail(host))
    for url in ("", "notes.md", site.url.replace("http", "ftp"), "http://[bad", "http://a b/"):
        with pytest.raises(InputError, match="not a web address"):
            fetch(url, allow_private=True)
    with pytest.raises(InputError, match="holds a login") as refusal:
        fetch(site.url.replace("//", "//noa:faux-mdp@"), allow_private=True)
    assert "faux-mdp" not in str(refusal.value)
    assert not site.asked
