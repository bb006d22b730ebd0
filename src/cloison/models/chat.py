"""One configured model. It is asked again when it is busy, and never replaced by another."""

import asyncio
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

from cloison.conversations.messages import Message
from cloison.models.messages import BusyError, Completion, CompletionRequest, ToolSpec
from cloison.models.server import ModelServer, rows, try_json
from cloison.models.window import WindowSize, find_window
from cloison.settings import ModelSettings

if TYPE_CHECKING:
    from cloison.models.adapter import Adapter

_PAUSES = (0.5, 2.0)
"""Seconds before each retry, unless the server names a delay."""
_LONGEST_PAUSE = 30.0


class ChatModel:
    """Use it with `async with`, inside one event loop."""

    def __init__(self, settings: ModelSettings, secret: Callable[[str], str | None]) -> None:
        self.settings = settings
        self._server = ModelServer(settings, secret)

    async def __aenter__(self) -> Self:
        self._client = self._server.client()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    async def window(self) -> WindowSize:
        return await find_window(self._server, self._client)

    async def may_take_images(self) -> bool:
        """False if the server says not. Ollama is asked, since it may drop them without a word."""
        if self.settings.provider != "compatible":
            return True
        address, body = (
            f"{self._server.url.removesuffix('/v1')}/api/show",
            {"model": self.settings.name},
        )
        capabilities = rows(await try_json(self._client, address, body), "capabilities")
        return not capabilities or "vision" in capabilities

    async def complete(
        self,
        system: str,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec] = (),
        *,
        max_tokens: int,
        on_text: Callable[[str], None] | None = None,
    ) -> Completion:
        """The model's next message, streamed through `on_text` if there is one."""
        self._server.require_key()
        request = CompletionRequest(system, messages, tools, max_tokens)
        for pause in _PAUSES:
            try:
                return await self._adapter.send(request, on_text)
            except BusyError as busy:
                wait = pause if busy.retry_after is None else busy.retry_after
                if wait > _LONGEST_PAUSE:
                    raise
            await asyncio.sleep(wait)
        return await self._adapter.send(request, on_text)

    @cached_property
    def _adapter(self) -> "Adapter":
        from cloison.models.adapter import Adapter

        return Adapter(self._server, self._client)
