"""A real server on loopback, and clients of it."""

import asyncio
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import httpx2
import uvicorn.server

from cloison.web.guard import CSRF_HEADER, Address, Login, cookie_name
from cloison.web.server import Server
from tests.support.waiting import PATIENCE, until

HOSTILE = (
    '<script>window.ran = 1</script><img src="http://127.0.0.1:9/x.png" onerror="window.ran = 1">'
    " ![x](http://127.0.0.1:9/y.png) [x](javascript:window.ran=1) \"'></textarea>{{ 7 * 7 }}"
)
"""Text that would run, load or break out, were it not kept as text."""

# uvicorn naps twice for 0.1 s on its way out, which hundreds of tests would each sit through.
uvicorn.server.asyncio = SimpleNamespace(
    **vars(asyncio) | {"sleep": lambda seconds: asyncio.sleep(seconds / 5)}
)


class Served:
    """`owner` is logged in as a browser is. With `report`, the worker runs too."""

    def __init__(self, home, report=None, **address):
        self.home = home
        self.server = Server(home, Address(**{"port": 0, **address}))
        self.server.app.state.model_servers = ()  # Tests probe only servers that they start.
        # Else it may close an idle connection just as a client takes it up again.
        self.server._uvicorn.config.timeout_keep_alive = 3600
        self.url = self.server.address.local_url
        self._thread = threading.Thread(target=lambda: asyncio.run(self.server.run(report)))
        self._clients = ExitStack()
        self._owner = None

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._clients.close()
        self.server.stop()
        self._thread.join()

    def link(self):
        return f"{self.url}/login?key={self.home.access.link_key()}"

    def client(self, **headers):
        # With no certificates to load, a client is made in a moment.
        made = httpx2.Client(
            base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False, verify=False
        )
        return self._clients.enter_context(made)

    @property
    def owner(self):
        if self._owner is None:
            self._owner = self.client()
            self._owner.get(self.link())
            login = Login(self._owner.cookies[cookie_name(self.home)])
            self._owner.headers[CSRF_HEADER] = login.csrf
        return self._owner

    def secret(self, profile="work", channel="test", **rights):
        return self.home.access.issue(profile, channel, **rights)[1]

    def bearer(self, profile="work", channel="test", **rights):
        return self.client(Authorization=f"Bearer {self.secret(profile, channel, **rights)}")


def ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def refused(response, status):
    assert response.status_code == status, response.text
    return response.json()["error"]


def finished(client, path, **params):
    """The answer of a route that tells of long work, once that work is over."""

    def over():
        answer = ok(client.get(path, params=params))
        return None if answer["status"]["running"] else answer

    return until(over)
