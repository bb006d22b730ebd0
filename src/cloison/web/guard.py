"""What every request passes before any route: its Host, its Origin, and who sends it."""

import errno
import hmac
import socket
from dataclasses import dataclass
from hashlib import sha256
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.errors import ServerErrorMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cloison.errors import CloisonError, InputError, collected_warnings
from cloison.home import Home
from cloison.home.access import Token
from cloison.integrations.webhooks import SIGNATURE_HEADER
from cloison.language.validation import is_loopback, is_web_address
from cloison.web.failures import refusal, warnings_header

CSRF_HEADER = "X-CSRF-Token"

_SAFE_METHODS = ("GET", "HEAD")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_NO_LOGIN = (
    "You are not logged in. Open the link that `cloison serve` printed, or get a new one with "
    "`cloison serve --link`. A program sends a token, as `Authorization: Bearer …`."
)


DEFAULT_PORT = 8642
_USUAL_PORTS = {"http": ":80", "https": ":443"}


@dataclass(frozen=True)
class Login:
    """The owner, in a browser or with a link's key."""

    secret: str

    @property
    def csrf(self) -> str:
        return hmac.new(self.secret.encode(), b"csrf", sha256).hexdigest()


def cookie_name(home: Home) -> str:
    """Browsers share cookies among ports, and two homes may be served side by side."""
    return f"cloison-{sha256(bytes(home.path)).hexdigest()[:8]}"


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    public_urls: tuple[str, ...] = ()
    """What browsers and clients type, if that is not loopback: a reverse proxy's address."""

    def __post_init__(self) -> None:
        for url in self.public_urls:
            parts = urlsplit(url) if is_web_address(url) else None
            if not parts or parts.path.strip("/") or parts.query or parts.username:
                raise InputError(
                    f"{url!r} cannot be the public URL. Give a scheme and a host with no path, "
                    "such as https://cloison.example.org."
                )
        try:
            is_private = self.host == "localhost" or ip_address(self.host).is_loopback
        except ValueError as error:
            raise InputError(
                f"{self.host!r} is no IP address. Give one of this machine's."
            ) from error
        if not is_private and not self.public_urls:
            raise InputError(
                f"On {self.host} the server is open to other machines, so it must know what they "
                "call it. Add --public-url, such as https://cloison.example.org."
            )

    @property
    def local_url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    @property
    def url(self) -> str:
        return self._origins[0] if self.public_urls else self.local_url

    def answers_to(self, host: str) -> bool:
        """Any other name may be a stranger's, pointed at this machine for their page to read."""
        named = f"http://{host}"
        if not is_web_address(named) or any(mark in host for mark in "@/\\?#"):
            return False
        known = {urlsplit(url).hostname for url in (*self.public_urls, self.local_url)}
        return is_loopback(named) or urlsplit(named).hostname in known

    def is_own_origin(self, origin: str, host: str) -> bool:
        """Another port of this machine is another origin. A proxy may have rewritten `host`."""
        if origin.lower() in self._origins:
            return True
        is_direct = is_loopback(origin) or origin == self.local_url
        return is_direct and origin.lower() == f"http://{host.lower()}"

    def is_encrypted(self, host: str, forwarded_scheme: str) -> bool:
        return forwarded_scheme == "https" or f"https://{host.lower()}" in self._origins

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server((self.host, self.port), family=family, backlog=1024)
        except OSError as error:
            taken = error.errno == errno.EADDRINUSE
            remedy = (
                "If cloison is serving there, `cloison serve --link` prints a login link. "
                "Otherwise choose another --port."
            )
            raise InputError(
                f"Port {self.port} of {self.host} "
                + (f"is in use. {remedy}" if taken else f"cannot be used: {error.strerror}.")
                + ("" if taken else " Choose another --port or --host.")
            ) from error
        # asyncio leaves this out for a socket that it is handed, and each answer then waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    @property
    def _origins(self) -> list[str]:
        parts = (urlsplit(url.lower()) for url in self.public_urls)
        return [f"{p.scheme}://{p.netloc.removesuffix(_USUAL_PORTS[p.scheme])}" for p in parts]


class Guard:
    """Leaves a `Login` or a `Token` in `request.state.caller`. /login and /static need none."""

    def __init__(self, app: ASGIApp, home: Home, address: Address) -> None:
        self._app = app
        self._home = home
        self._address = address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        with collected_warnings() as warnings:

            async def send_guarded(message: Message) -> None:
                if message["type"] == "http.response.start":
                    headers = MutableHeaders(scope=message)
                    is_static = scope["path"].startswith("/static/")
                    caching = {"Cache-Control": "no-cache" if is_static else "no-store"}
                    added = _HEADERS | caching | warnings_header(request, warnings)
                    for name, value in added.items():
                        headers.setdefault(name, value)
                await send(message)

            request.state.warnings, request.state.caller = warnings, None
            await ServerErrorMiddleware(self._admit, refusal)(scope, receive, send_guarded)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            self._check_where_from(request)
            if not _is_open(scope["path"]) and not _is_signed_delivery(request):
                request.state.caller = await run_in_threadpool(self._identify, request)
        except (HTTPException, CloisonError) as error:
            await refusal(request, error)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _check_where_from(self, request: Request) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._address.answers_to(host):
            raise HTTPException(
                421, "cloison does not answer to this host name. Name it with `serve --public-url`."
            )
        if origin is not None and not self._address.is_own_origin(origin, host):
            raise HTTPException(
                403,
                "The request comes from another site's page. If that is your reverse proxy, name "
                "it with `serve --public-url`.",
            )

    def _identify(self, request: Request) -> Login | Token:
        access = self._home.access
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":  # A proxy's own Basic login is not ours to judge.
            if caller := access.token(secret := secret.strip()):
                return caller
            if access.is_link(secret):
                return Login(secret)
            raise HTTPException(
                401, "This token is wrong or revoked. Make one with `cloison token create`."
            )
        login = Login(request.cookies.get(cookie_name(self._home), ""))
        if not access.is_login(login.secret):
            raise HTTPException(401, _NO_LOGIN)
        given = request.headers.get(CSRF_HEADER, "").encode()
        if request.method not in _SAFE_METHODS and not hmac.compare_digest(
            given, login.csrf.encode()
        ):
            raise HTTPException(403, f"The {CSRF_HEADER} header is wrong. Reload the page.")
        return login


def _is_signed_delivery(request: Request) -> bool:
    """Its route checks the signature, which takes the body and the profile's secret."""
    is_hook = request.method == "POST" and request.scope["path"].startswith("/hooks/")
    has_token = request.headers.get("authorization", "").lower().startswith("bearer ")
    return is_hook and SIGNATURE_HEADER in request.headers and not has_token


def _is_open(path: str) -> bool:
    return path == "/login" or path.startswith("/static/")
