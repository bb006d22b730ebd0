"""What waits for the owner in a profile: proposals, and turns not yet learnt from."""

import asyncio
from datetime import datetime
from typing import Annotated

from cloison.episodes.episode import Receipt
from cloison.learn import distilling, folding
from cloison.learn.turns import uses_model
from cloison.ops import review
from cloison.ops.review import Proposal
from cloison.profile import Profile
from cloison.storage.background import Runner
from cloison.web.api.shapes import (
    PAGE_SIZE,
    Done,
    Limit,
    Offset,
    Saved,
    Shown,
    Slice,
    profile_router,
)
from cloison.web.background import Status, latest, runner
from cloison.web.callers import Owning

router = profile_router("Review")


class Lesson(Shown):
    turns: int
    episodes: int
    journal_lines: int
    filed: int
    """Changes to resident memory."""
    proposals: int
    errors: list[str]
    warnings: list[str]


class Learning(Shown):
    automatic: bool
    uses_model: bool
    turns_waiting: int
    waiting_since: datetime | None
    error: str | None
    """Why the turns that wait could not be read, the last time."""
    requests: int
    cost: float | None
    """Of all learning so far, in US dollars. Null if a price is unknown."""
    status: Status
    lesson: Lesson | None
    """What came of the last request to learn now."""


Lessons = Annotated[Runner[str, Lesson], runner("learning")]


@router.get("/proposals")
def list_proposals(visit: Owning, offset: Offset = 0, limit: Limit = PAGE_SIZE) -> Slice[Proposal]:
    """Oldest first."""
    waiting = review.waiting(visit.handles)[offset : offset + limit + 1]
    return Slice[Proposal].of(waiting, limit)


@router.post("/proposals/{proposal}/accept")
def accept_proposal(visit: Owning, proposal: int) -> Saved:
    done = review.accept(visit.handles, visit.actor, proposal)
    if isinstance(done, Receipt):
        return Saved(receipt="Kept as an episode.", change=None)
    return Saved.of(done)


@router.post("/proposals/{proposal}/reject")
def reject_proposal(visit: Owning, proposal: int) -> Done:
    review.reject(visit.handles, visit.actor, proposal)
    return Done(receipt="Rejected. Nothing was changed.")


@router.get("/learning")
def read_learning(visit: Owning, lessons: Lessons) -> Learning:
    profile = visit.profile
    (status, lesson), backlog = latest(lessons, profile.name), distilling.backlog(profile.handles())
    return Learning(
        automatic=profile.handles().agent.distilling.automatic,
        uses_model=uses_model(profile.handles()),
        turns_waiting=backlog.turns,
        waiting_since=backlog.since and profile.handles().clock.local(backlog.since),
        error=backlog.error,
        requests=backlog.usage.requests,
        cost=backlog.usage.cost,
        status=status,
        lesson=lesson,
    )


@router.post("/learning", status_code=202)
def learn_now(visit: Owning, lessons: Lessons) -> Learning:
    """Learn from the turns that wait, then from your journal lines. Follow it with GET."""
    profile = visit.profile
    lessons.submit(profile.name, lambda _: _learn(profile))
    return read_learning(visit, lessons)


def _learn(profile: Profile) -> Lesson:
    distilled = asyncio.run(distilling.distill(profile.handles()))
    folded = folding.fold(profile.handles())
    return Lesson(
        turns=distilled.turns,
        episodes=len(distilled.episodes) + len(folded.learned.episodes),
        journal_lines=len(distilled.journal),
        filed=len(folded.applied) + sum(c.status == "applied" for c in distilled.beliefs),
        proposals=len(distilled.proposals) + len(folded.proposed),
        errors=[*distilled.errors, *folded.problems],
        warnings=distilled.warnings,
    )
