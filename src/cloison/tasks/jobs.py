"""Runs one scheduled job, as a conversation of the profile that owns it."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import TypeVar

from cloison.errors import ConflictError
from cloison.jobs import CUT_SHORT, Job, JobRun, Jobs
from cloison.profile import Profile
from cloison.storage.background import explained
from cloison.storage.queue import LEASE_SECONDS

RENEW_SECONDS = LEASE_SECONDS / 6

_T = TypeVar("_T")


@dataclass(frozen=True)
class TaskResult:
    """What came of a job or of any other task, for the owner to be told."""

    profile: str
    job: str | None
    """None for any other task, and for a profile that could not be reached at all."""
    text: str = ""
    conversation: str | None = None
    error: str | None = None
    receipts: tuple[str, ...] = ()

    def upkeep_lines(self) -> tuple[str, ...]:
        """Return what to print of a round of upkeep: its failure, or else its receipts."""
        return (f"Upkeep failed: {self.error}",) if self.error else self.receipts


async def run_job(profile: Profile, name: str, *, if_due: bool = False) -> TaskResult | None:
    """Run it, or return None if there was nothing to do. The job and the result keep a failure."""
    jobs = profile.handles().jobs
    if not (run := jobs.begin(name, if_due=if_due)):
        return None
    result = TaskResult(profile.name, name, error=CUT_SHORT)
    try:
        result = await under_lease(_ask(profile, run.job), lambda: _renew(jobs, run))
    except Exception as error:  # noqa: BLE001 - the job keeps it, and the next job still runs
        result = TaskResult(profile.name, name, error=explained(error))
    finally:
        jobs.end(run, result.conversation, result.error)
    return result


async def under_lease(work: Coroutine[None, None, _T], renew: Callable[[], None]) -> _T:
    """Await the work while renewing its lease. It is stopped if `renew` raises."""
    task = asyncio.create_task(work)
    try:
        while not (await asyncio.wait([task], timeout=RENEW_SECONDS))[0]:
            await asyncio.to_thread(renew)
        return task.result()
    finally:
        task.cancel()
        await asyncio.wait([task])


async def _ask(profile: Profile, job: Job) -> TaskResult:
    from cloison.agent import Agent
    from cloison.agent.run import TurnError

    try:
        reply = await Agent(profile).ask_async(job.prompt, channel="job", title=f"Job {job.name}")
    except TurnError as error:
        return TaskResult(profile.name, job.name, conversation=error.conversation, error=str(error))
    return TaskResult(
        profile.name, job.name, reply.text, reply.conversation, receipts=tuple(reply.receipts)
    )


def _renew(jobs: Jobs, run: JobRun) -> None:
    if not jobs.renew(run):
        raise ConflictError(
            "The run was stopped, because its job was removed or a later run took over. "
            "`jobs list` shows which."
        )
