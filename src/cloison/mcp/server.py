"""The SDK's server, and its two transports."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import TypeVar

from mcp import MCPError, stdio_server, types
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from cloison.errors import CloisonError, InputError, NotFoundError
from cloison.guests.guest import Guest, safe
from cloison.mcp import prompts, standing, tools

_T = TypeVar("_T")
_VERSION = version("cloison")


def server_for(admit: Callable[[], Guest]) -> Server:
    """`admit` is asked at each request, so that a right that was withdrawn ends at once."""

    async def answer(read: Callable[[Guest], _T]) -> _T:
        try:
            return await asyncio.to_thread(lambda: read(admit()))
        except CloisonError as error:
            is_the_clients = isinstance(error, InputError | NotFoundError)
            code = types.INVALID_PARAMS if is_the_clients else types.INTERNAL_ERROR
            raise MCPError(code, safe(str(error))) from error

    guest = admit()

    def again() -> Guest:
        """What it was given earlier in the connection is still in its model's window."""
        return replace(admit(), exposure=guest.exposure)

    server: Server = Server(
        "cloison",
        title=f"cloison: {guest.profile.name}",
        version=_VERSION,
        instructions=standing.instructions(guest),
        on_list_tools=lambda *_: answer(tools.listed),
        on_call_tool=lambda _, asked: tools.call(again, asked.name, asked.arguments or {}),
        on_list_resources=lambda *_: answer(standing.listed),
        on_list_resource_templates=lambda *_: answer(_no_templates),
        on_read_resource=lambda _, asked: answer(lambda g: standing.resource(g, asked.uri)),
        on_list_prompts=lambda *_: answer(prompts.listed),
        on_get_prompt=lambda _, asked: answer(lambda g: prompts.prompt(g, asked.name)),
    )
    server.middleware.clear()  # By default, the SDK traces each message for OpenTelemetry.
    return server


async def serve_stdio(server: Server) -> None:
    """Until stdin closes. Meanwhile, the SDK sends whatever else is printed to stderr."""
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def serve_request(server: Server, scope: Scope, receive: Receive, send: Send) -> None:
    """One HTTP request. Nothing outlives it, so there is no session for another token to take."""
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _no_templates(_: Guest) -> types.ListResourceTemplatesResult:
    """Clients ask for them whenever there are resources, and log a refusal as a fault."""
    return types.ListResourceTemplatesResult(resource_templates=[])
