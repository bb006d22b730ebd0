"""Runs the jobs and the upkeep that are due, each inside the profile that owns it."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import product

from cloison.errors import CloisonError
from cloison.home import Home
from cloison.profile import Profile
from cloison.upkeep.tending import tend
from cloison.worker.runs import Result, explained, run_job

__all__ = ["Result", "Worker", "run_job"]

POLL_SECONDS = 15.0
PROFILES_AT_ONCE = 4

_Duty = Callable[[Profile], Awaitable[None]]


class Worker:
    """Profiles run side by side, so that a slow model holds up its own profile's jobs only."""

    def __init__(
        self,
        home: Home,
        report: Callable[[Result], None],
        only: str | None = None,
        *,
        jobs: bool = True,
    ) -> None:
        """`only` names a profile. Without it, the worker serves all of them, new ones included.

        With `jobs` false it only tends, for a process that the owner did not start as a scheduler.
        """
        self._home = home
        self._report = report
        self._only = only
        duties: list[_Duty] = [self._run_jobs, self._tend] if jobs else [self._tend]
        # Slots of its own for each duty: a long distillation must not make a job late.
        self._slots = {duty: asyncio.Semaphore(PROFILES_AT_ONCE) for duty in duties}
        self._troubles: dict[tuple[str, _Duty | None], Result] = {}
        self._resumed: set[str] = set()

    async def run_due(self) -> None:
        for duty in self._slots:
            await asyncio.gather(*(self._serve(name, duty) for name in self._profiles()))

    async def run_forever(self) -> None:
        """Until it is cancelled, which cuts short the runs in progress."""
        serving: dict[tuple[str, _Duty], asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                serving = {key: task for key, task in serving.items() if not task.done()}
                for key in product(self._profiles(), self._slots):
                    if key not in serving:
                        serving[key] = group.create_task(self._serve(*key))
                await asyncio.sleep(POLL_SECONDS)

    def _profiles(self) -> list[str]:
        try:
            names = self._home.profiles() if self._only is None else [self._only]
        except CloisonError as error:  # A shared folder may be away for a while.
            self._trouble("", None, Result("profiles", None, error=str(error)))
            return []
        self._troubles.pop(("", None), None)
        return names

    async def _serve(self, name: str, duty: _Duty) -> None:
        try:
            async with self._slots[duty]:
                await duty(await asyncio.to_thread(self._home.profile, name))
        except Exception as error:  # noqa: BLE001 - reported, so that other profiles go on
            self._trouble(name, duty, Result(name, None, error=explained(error)))
        else:
            self._troubles.pop((name, duty), None)

    def _trouble(self, name: str, duty: _Duty | None, trouble: Result) -> None:
        if trouble not in self._troubles.values():  # Once, and not at every look.
            self._report(trouble)
        self._troubles[name, duty] = trouble

    async def _run_jobs(self, profile: Profile) -> None:
        for job in await asyncio.to_thread(profile.handles().jobs.due):
            if result := await run_job(profile, job.name, if_due=True):
                self._report(result)

    async def _tend(self, profile: Profile) -> None:
        if profile.name not in self._resumed:
            # A store or a bank that only other profiles search has no one else to embed it.
            self._resumed.add(profile.name)
            await asyncio.to_thread(_resume_embedding, profile)
        tended = await tend(profile)
        if tended.receipts:
            self._report(Result(profile.name, None, receipts=tuple(tended.receipts)))
        if tended.errors:
            raise CloisonError(" ".join(tended.errors))


def _resume_embedding(profile: Profile) -> None:
    levels = profile.handles().levels
    levels.banks.change_over_in_background()
    levels.reference.stores.embed_in_background()
