"""MCP over streamable HTTP. The guard has checked the Host and the Origin, as the protocol asks."""

from functools import partial

from fastapi import APIRouter
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from cloison.integrations.sessions.session import ClientAccess, Exposure
from cloison.web.callers import Bearer

router = APIRouter(include_in_schema=False)


class _HandedOver(Response):
    """The request, unread, goes to an application that answers it."""

    def __init__(self, app: ASGIApp) -> None:
        super().__init__()
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)


@router.post("/mcp")
def speak_mcp(visit: Bearer) -> Response:
    """Answer one MCP request, for the token's profile."""
    from cloison.integrations.mcp import serve_request, server_for

    assert visit.token
    # With no session, nothing tells when a client's model has let go of a text: the token stands
    # for the connection, across restarts and servers. A read-only one has no write to hold back.
    token, folder = visit.token, visit.handles.folder
    marker = None if token.read_only else folder.resolve(f"state/exposed/{token.id}")
    client = ClientAccess(
        visit.profile, visit.actor.name, token.read_only, exposure=Exposure(marker)
    )
    return _HandedOver(partial(serve_request, server_for(lambda: client)))
