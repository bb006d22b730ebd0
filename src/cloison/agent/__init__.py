"""The agent: a profile's model, answering with the profile's context and tools.

`Run.turn` is one whole turn, and `Turn.answer` is its loop. `Window` keeps each request within the
model's window: `prefix` opens it, `request` adds the transcript, and `compaction` makes room.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from inspect import iscoroutinefunction

from cloison.agent import outcomes
from cloison.agent.extras import NO_EXTRAS, MessageExtras
from cloison.agent.run import Reply, Run
from cloison.agent.turn import Listener
from cloison.agent.window import WindowUsage
from cloison.errors import ConflictError, InputError, warn_of
from cloison.handles import Handles
from cloison.language.validation import require_key, require_text
from cloison.learn.erasure import apply_pending_erasures
from cloison.profile import Profile

__all__ = ["Agent", "Reply"]

LONGEST_WAIT_SECONDS = 300
"""For another turn of the same conversation to end."""
_POLL_SECONDS = 0.1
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
        if on_text is not None and not _is_plain_function(on_text):
            raise InputError(
                f"`on_text` is {on_text!r}. It is called and never awaited, so pass a plain "
                "function that takes the text, such as the `put_nowait` of an asyncio.Queue."
            )
        if conversation is None:
            conversation = await asyncio.to_thread(self.start, channel, title)
        return await self.turn(message, conversation, Listener(on_text))

    # What follows serves cloison's own surfaces, and is not part of the public contract.

    def start(self, channel: str, title: str = "") -> str:
        handles = self._profile.handles()
        handles.agent.require_model()
        return handles.conversations.start(require_key(channel, "The channel"), title)

    async def turn(
        self, message: str, conversation: str, listener: Listener, extras: MessageExtras = NO_EXTRAS
    ) -> Reply:
        require_text(message, "The message")
        async with (
            self._sole_run(conversation) as run,
            outcomes.kept(run.tool_context, conversation),
        ):
            return await run.turn(message, listener, extras)

    async def compact(self, conversation: str) -> bool:
        """Summarise all but the last turn now. False if there is nothing to summarise."""
        async with self._sole_run(conversation) as run, run.open_window() as window:
            return await window.compact()

    async def window_usage(self, conversation: str) -> WindowUsage:
        async with (await self._run(conversation)).open_window() as window:
            return await asyncio.to_thread(WindowUsage.of, window)

    async def _run(self, conversation: str) -> Run:
        conversations = self._profile.handles().conversations
        return Run(self._profile, await asyncio.to_thread(conversations.get, conversation))

    @asynccontextmanager
    async def _sole_run(self, conversation: str) -> AsyncIterator[Run]:
        async with _turn_lock(self._profile.handles(), conversation):
            run = await self._run(conversation)
            try:
                yield run
            finally:
                warn_of(run.tool_context.warnings)


@asynccontextmanager
async def _turn_lock(handles: Handles, conversation: str) -> AsyncIterator[None]:
    """Wait for the conversation's other turn: two at once would part calls from their results."""
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    await asyncio.to_thread(apply_pending_erasures, handles)
    while time.monotonic() < deadline:
        with await asyncio.to_thread(handles.conversations.turn_lock, conversation) as ours:
            if ours:
                yield
                return
        await asyncio.sleep(_POLL_SECONDS)
    raise ConflictError(
        f"Conversation {conversation} is still in another turn, so nothing was sent or stored. "
        "Ask again when that turn is over, or start a new conversation."
    )


def _is_plain_function(value: object) -> bool:
    return callable(value) and not any(map(iscoroutinefunction, (value, type(value).__call__)))


def _in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
