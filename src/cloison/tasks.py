"""Runs the jobs and the upkeep that are due, each inside the profile that owns it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

from cloison.errors import CloisonError, ConflictError
from cloison.home import Home
from cloison.jobs import CUT_SHORT, Job, Jobs, Run
from cloison.ops.upkeep import tend
from cloison.profile import Profile
from cloison.storage.queue import LEASE_SECONDS

POLL_SECONDS = 15.0
PROFILES_AT_ONCE = 4

_Duty = Callable[[Profile], Awaitable[None]]


RENEW_SECONDS = LEASE_SECONDS / 6

_T = TypeVar("_T")
_log = logging.getLogger("cloison")


@dataclass(frozen=True)
class Result:
    profile: str
    job: str | None
    """None for upkeep, and for a profile that could not be reached at all."""
    text: str = ""
    conversation: str | None = None
    error: str | None = None
    receipts: tuple[str, ...] = ()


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
    handles = profile.handles()
    handles.banks.change_over_in_background()
    handles.stores.embed_in_background()


async def run_job(profile: Profile, name: str, *, if_due: bool = False) -> Result | None:
    """None if there was nothing to do. A failure is recorded on the job and returned."""
    jobs = profile.handles().jobs
    if not (run := jobs.begin(name, if_due=if_due)):
        return None
    result = Result(profile.name, name, error=CUT_SHORT)
    try:
        result = await under_lease(_ask(profile, run.job), lambda: _renew(jobs, run))
    except Exception as error:  # noqa: BLE001 - the job keeps it, and the next job still runs
        result = Result(profile.name, name, error=explained(error))
    finally:
        jobs.end(run, result.conversation, result.error)
    return result


async def under_lease(work: Coroutine[None, None, _T], renew: Callable[[], None]) -> _T:
    """The work is stopped if `renew` raises."""
    task = asyncio.create_task(work)
    try:
        while not (await asyncio.wait([task], timeout=RENEW_SECONDS))[0]:
            await asyncio.to_thread(renew)
        return task.result()
    finally:
        task.cancel()
        await asyncio.wait([task])


def explained(error: Exception) -> str:
    if isinstance(error, CloisonError):
        return str(error)
    _log.error("Background work met an unexpected error", exc_info=error)
    return f"{type(error).__name__}: {error}. This is a fault in cloison: please report it."


async def _ask(profile: Profile, job: Job) -> Result:
    from cloison.agent import Agent
    from cloison.agent.run import TurnError

    try:
        reply = await Agent(profile).ask_async(job.prompt, channel="job", title=f"Job {job.name}")
    except TurnError as error:
        return Result(profile.name, job.name, conversation=error.conversation, error=str(error))
    return Result(
        profile.name, job.name, reply.text, reply.conversation, receipts=tuple(reply.receipts)
    )


def _renew(jobs: Jobs, run: Run) -> None:
    if not jobs.renew(run):
        raise ConflictError(
            "The run was stopped, because its job was removed or a later run took over. "
            "`jobs list` shows which."
        )
