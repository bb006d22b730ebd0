"""Runs the jobs that are due, each inside the profile that owns it."""

import asyncio
from collections.abc import Callable

from cloison.home import Home
from cloison.worker.runs import Result, explained, run_job

__all__ = ["Result", "Worker", "run_job"]

POLL_SECONDS = 15.0
PROFILES_AT_ONCE = 4


class Worker:
    """Profiles run side by side, so that a slow model holds up its own profile's jobs only."""

    def __init__(
        self, home: Home, report: Callable[[Result], None], only: str | None = None
    ) -> None:
        """`only` names a profile. Without it, the worker serves all of them, new ones included."""
        self._home = home
        self._report = report
        self._only = only
        self._slots = asyncio.Semaphore(PROFILES_AT_ONCE)
        self._troubles: dict[str, Result] = {}

    async def run_due(self) -> None:
        await asyncio.gather(*map(self._serve, self._profiles()))

    async def run_forever(self) -> None:
        """Until it is cancelled, which cuts short the runs in progress."""
        serving: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                serving = {name: task for name, task in serving.items() if not task.done()}
                for name in self._profiles():
                    if name not in serving:
                        serving[name] = group.create_task(self._serve(name))
                await asyncio.sleep(POLL_SECONDS)

    def _profiles(self) -> list[str]:
        return self._home.profiles() if self._only is None else [self._only]

    async def _serve(self, name: str) -> None:
        try:
            async with self._slots:
                await self._run_due_of(name)
        except Exception as error:  # noqa: BLE001 - reported, so that other profiles go on
            trouble = Result(name, None, error=explained(error))
            if self._troubles.get(name) != trouble:  # Once, and not at every look.
                self._troubles[name] = trouble
                self._report(trouble)
        else:
            self._troubles.pop(name, None)

    async def _run_due_of(self, name: str) -> None:
        profile = await asyncio.to_thread(self._home.profile, name)
        for job in await asyncio.to_thread(profile.handles().jobs.due):
            if result := await run_job(profile, job.name, if_due=True):
                self._report(result)
