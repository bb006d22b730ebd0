"""Upkeep beside a chat, which waits on its prompt and so has no event loop to lend."""

import asyncio
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from cloison.home import Home
from cloison.learn.turns import uses_model
from cloison.upkeep.tending import tend
from cloison.worker import Result, Worker

_POLL_SECONDS = 0.1


class Tending:
    """What it has not finished when the chat ends stays queued."""

    def __init__(self, home: Home, profile: str) -> None:
        self._results: deque[Result] = deque()
        self._profile = home.profile(profile)
        self._worker = Worker(home, self._results.append, profile, jobs=False)
        self._over = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()

    def news(self) -> Iterator[str]:
        """Told between turns, so that nothing is printed over the prompt."""
        while self._results:
            result = self._results.popleft()
            yield from [f"Upkeep failed: {result.error}"] if result.error else result.receipts

    def last_round(self) -> list[str]:
        """Nobody should have to wait for a model in order to leave."""
        if uses_model(self._profile.handles()):
            return list(self.news())
        tended = asyncio.run(tend(self._profile, quiet_only=False))
        return [*self.news(), *tended.receipts, *tended.errors]

    async def _run(self) -> None:
        working = asyncio.create_task(self._worker.run_forever())
        while not self._over.is_set():
            await asyncio.sleep(_POLL_SECONDS)
        working.cancel()
        with suppress(asyncio.CancelledError):
            await working
