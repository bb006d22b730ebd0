"""The agent: a profile's model, answering with the profile's context and tools."""

import asyncio
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from cloison.agent.gauge import Gauge
from cloison.agent.run import Reply, Run
from cloison.agent.turn import Listener
from cloison.errors import CloisonWarning, InputError, ModelError
from cloison.profile import Profile
from cloison.text.validation import require_text

__all__ = ["Agent", "Reply"]

_CHANNEL = "library"


class Agent:
    def __init__(self, profile: Profile) -> None:
        if not isinstance(profile, Profile):
            raise InputError(f"An Agent needs a Profile, not {profile!r}. Use home.profile(name).")
        self._profile = profile

    def ask(
        self,
        message: str,
        conversation: str | None = None,
        *,
        on_text: Callable[[str], None] | None = None,
        channel: str = _CHANNEL,
        title: str = "",
    ) -> Reply:
        """`ask_async`, waited for. It works inside a running event loop too, as in a notebook."""
        turn = self.ask_async(message, conversation, on_text=on_text, channel=channel, title=title)
        if not _in_event_loop():
            return asyncio.run(turn)
        with ThreadPoolExecutor(1) as aside:
            return aside.submit(asyncio.run, turn).result()

    async def ask_async(
        self,
        message: str,
        conversation: str | None = None,
        *,
        on_text: Callable[[str], None] | None = None,
        channel: str = _CHANNEL,
        title: str = "",
    ) -> Reply:
        """Go on with a conversation, or start one under `channel` and `title`.

        `on_text` is given the reply as it streams. Cancelling keeps what was said so far.
        """
        require_text(message, "The message")
        if conversation is None:
            conversation = await asyncio.to_thread(self.start, channel, title)
        return await self.turn(message, conversation, Listener(on_text))

    # What follows serves cloison's own surfaces, and is not part of the public contract.

    def start(self, channel: str, title: str = "") -> str:
        handles = self._profile.handles()
        if handles.agent.model is None:
            raise ModelError(handles.agent.no_model)
        return handles.conversations.start(require_text(channel, "The channel"), title)

    async def turn(self, message: str, conversation: str, listener: Listener) -> Reply:
        run = await self._run(conversation)
        try:
            return await run.turn(require_text(message, "The message"), listener)
        finally:
            _warn(run.bench.warnings)

    async def compact(self, conversation: str) -> bool:
        """Fold all but the last turn into the summary now. False if there is nothing to fold."""
        run = await self._run(conversation)
        try:
            async with run.dialogue() as dialogue:
                return await dialogue.compact()
        finally:
            _warn(run.bench.warnings)

    async def gauge(self, conversation: str) -> Gauge:
        async with (await self._run(conversation)).dialogue() as dialogue:
            return await asyncio.to_thread(Gauge.of, dialogue)

    async def _run(self, conversation: str) -> Run:
        conversations = self._profile.handles().conversations
        return Run(self._profile, await asyncio.to_thread(conversations.get, conversation))


def _in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _warn(messages: Iterable[str]) -> None:
    for message in dict.fromkeys(messages):
        warnings.warn(message, CloisonWarning, stacklevel=2)
