"""Operations on a profile's scheduled jobs."""

from cloison.handles import Handles
from cloison.jobs import Job, Schedule
from cloison.review_policy import Actor


def add(
    handles: Handles,
    actor: Actor,
    name: str,
    prompt: str,
    schedule: Schedule,
    *,
    paused: bool = False,
    lacks: str = "",
) -> Job:
    """Add a job. `lacks` names the tools and skills that it needs and the profile does not have."""
    actor.require_owner("add a job")
    return handles.jobs.add(name, prompt, schedule, paused=paused, lacks=lacks)


def change(
    handles: Handles,
    actor: Actor,
    name: str,
    *,
    prompt: str | None = None,
    schedule: Schedule | None = None,
    paused: bool | None = None,
    version: str | None = None,
) -> Job:
    """Change what is given, and leave the rest. What a pause misses is not caught up."""
    actor.require_owner("change a job")
    jobs = handles.jobs
    job = jobs.change(name, prompt, schedule, version)
    if paused is None:
        return job
    return jobs.pause(name) if paused else jobs.resume(name)


def remove(handles: Handles, actor: Actor, name: str) -> None:
    """Remove a job. The conversations of its past runs stay."""
    actor.require_owner("remove a job")
    handles.jobs.remove(name)
