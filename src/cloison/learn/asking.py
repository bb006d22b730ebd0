"""One request to the profile's model, made under the lease and out of a live chat's way."""

import asyncio
from collections.abc import Callable

from cloison.conversations.messages import Message
from cloison.models import ChatModel, Completion
from cloison.storage.queue import LEASE_SECONDS

POLL_SECONDS = 0.25
MOST_INTERRUPTIONS = 3
"""After that a request is left to finish, or a busy profile would never be distilled."""
LONGEST_WAIT_SECONDS = 120
RENEWAL_SECONDS = LEASE_SECONDS / 6
_POLLS_BETWEEN_RENEWALS = int(RENEWAL_SECONDS / POLL_SECONDS)


class OutdatedError(Exception):
    """What was to be sent has changed while the request waited for the chat."""


class Asker:
    def __init__(
        self,
        model: ChatModel,
        is_live: Callable[[], bool],
        renew: Callable[[], None],
        is_current: Callable[[], bool],
    ) -> None:
        self._model = model
        self._is_live = is_live
        self._renew = renew
        self._is_current = is_current
        self._polls = 0

    async def ask(self, system: str, text: str, most: int) -> Completion:
        """A server with one slot answers the chat only once our request is dropped."""
        for _ in range(MOST_INTERRUPTIONS):
            if completion := await self._attempt(system, text, most, gives_way=True):
                return completion
        completion = await self._attempt(system, text, most, gives_way=False)
        assert completion
        return completion

    async def _attempt(
        self, system: str, text: str, most: int, *, gives_way: bool
    ) -> Completion | None:
        for _ in range(int(LONGEST_WAIT_SECONDS / POLL_SECONDS)):
            if not await self._chat_is_waiting():
                break
            await asyncio.sleep(POLL_SECONDS)
        # The chat that we waited for may have taken a turn off the record.
        if not await asyncio.to_thread(self._is_current):
            raise OutdatedError
        messages = [Message("user", text)]
        sent = asyncio.create_task(self._model.complete(system, messages, max_tokens=most))
        try:
            while not (await asyncio.wait([sent], timeout=POLL_SECONDS))[0]:
                if await self._chat_is_waiting() and gives_way and not sent.done():
                    return None
            return sent.result()
        finally:
            sent.cancel()
            await asyncio.wait([sent])

    async def _chat_is_waiting(self) -> bool:
        self._polls += 1
        if self._polls % _POLLS_BETWEEN_RENEWALS == 0:
            await asyncio.to_thread(self._renew)
        return await asyncio.to_thread(self._is_live)
