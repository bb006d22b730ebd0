"""What waits for the owner in a profile: proposals, turns to learn from, and the upgrade."""

import asyncio
from dataclasses import asdict
from datetime import datetime
from typing import Annotated

from cloison.admin.upgrade import offer_for
from cloison.episodes.episode import Receipt
from cloison.errors import InputError
from cloison.learn import catch_up, from_journal
from cloison.learn.turns import uses_model
from cloison.ops import review, upgrade
from cloison.ops.review import Proposal
from cloison.profile import Profile
from cloison.storage.background import Progress, Runner
from cloison.web.api.shapes import (
    PAGE_SIZE,
    Done,
    ErrorMessage,
    Limit,
    Offset,
    Saved,
    Shown,
    Slice,
    profile_router,
)
from cloison.web.background import Status, latest, runner
from cloison.web.callers import Owner, Owning

router = profile_router("Review")


class Lesson(Shown):
    turns: int
    episodes: int
    journal_lines: int
    filed: int
    """Changes to resident memory."""
    proposals: int
    errors: list[ErrorMessage]
    warnings: list[ErrorMessage]


class LearningStatus(Shown):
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
    """Carry it out, under the budget and the mission as they are now."""
    done = review.accept(visit.handles, visit.actor, proposal)
    if isinstance(done, Receipt):
        return Saved(receipt="Kept as an episode.", change=None)
    return Saved.of(done)


@router.post("/proposals/{proposal}/reject")
def reject_proposal(visit: Owning, proposal: int) -> Done:
    """It stops waiting, and what it proposed is not done."""
    review.reject(visit.handles, visit.actor, proposal)
    return Done(receipt="Rejected. Nothing was changed.")


@router.get("/learning")
def read_learning(visit: Owning, lessons: Lessons) -> LearningStatus:
    """How the profile learns from conversations, and how many turns wait to be read."""
    profile = visit.profile
    (status, lesson), backlog = latest(lessons, profile.name), catch_up.backlog(profile.handles())
    return LearningStatus(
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
def learn_now(visit: Owning, lessons: Lessons) -> LearningStatus:
    """Learn from the turns that wait, then from your journal lines. Follow it with GET."""
    profile = visit.profile
    lessons.submit(profile.name, lambda _: _learn(profile))
    return read_learning(visit, lessons)


def _learn(profile: Profile) -> Lesson:
    distilled = asyncio.run(catch_up.distill(profile.handles()))
    folded = from_journal.fold(profile.handles())
    return Lesson(
        turns=distilled.turns,
        episodes=len(distilled.episodes) + len(folded.learned.episodes),
        journal_lines=len(distilled.journal),
        filed=len(folded.applied) + sum(c.status == "applied" for c in distilled.beliefs),
        proposals=len(distilled.proposals) + len(folded.proposed),
        errors=[*distilled.errors, *folded.problems],
        warnings=distilled.warnings,
    )


class Recalled(Shown):
    recorded: int
    skipped: int
    """Exchanges that were forgotten or off the record."""
    passages: int
    held: int
    """Exchanges of which a part stays out of recall, for a secret or by the bank's mission."""
    receipt: str


class Upgrade(Shown):
    exchanges: int
    """Stored by the first release, and not recorded in a bank."""
    bank: str | None
    readers: list[str]
    """The profiles that recall from that bank."""
    offered: bool
    declined: bool
    notice: str
    status: Status
    recalled: Recalled | None
    """What came of the last run."""


Runs = Annotated[Runner[str, Recalled], runner("upgrade")]


@router.get("/upgrade")
def read_upgrade(home: Owner, visit: Owning, runs: Runs) -> Upgrade:
    """The offer to make past conversations recallable, and how its last run went."""
    status, recalled = latest(runs, name := visit.profile.name)
    return Upgrade(**asdict(offer_for(home, name)), status=status, recalled=recalled)


@router.post("/upgrade/conversations", status_code=202)
def make_conversations_recallable(home: Owner, visit: Owning, runs: Runs) -> Upgrade:
    """Record past conversations in the bank. Purged facts return. Follow it with GET."""
    profile = visit.profile
    with runs.lock:
        if not runs.status(profile.name).running:
            if not (found := offer_for(home, profile.name)).offered:
                raise InputError(found.notice)
            runs.submit(profile.name, lambda progress: _run(profile, progress))
    return read_upgrade(home, visit, runs)


@router.post("/upgrade/decline")
def decline_upgrade(visit: Owning) -> Done:
    """Turn the offer down. `cloison upgrade --conversations` can still do it."""
    upgrade.decline(visit.handles)
    return Done(receipt="Declined. `cloison upgrade --conversations` can still do it.")


def _run(profile: Profile, progress: Progress) -> Recalled:
    from cloison.ops.upgrade import make_recallable

    done = make_recallable(profile.handles(), progress)
    return Recalled(**asdict(done), receipt=done.summary())
