"""All the upkeep that is due in one profile."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from cloison.errors import CloisonError, collected_warnings, warn_of
from cloison.learn.distilling import backlog, distill
from cloison.learn.exchange import Learned
from cloison.learn.folding import fold
from cloison.ops import upgrade
from cloison.ops.draft_skills import draft_skills
from cloison.profile import Profile


@dataclass
class Tended:
    distilled: Learned | None = None
    """None where automatic distillation is switched off."""
    receipts: list[str] = field(default_factory=list)
    """What was written or proposed, and any warning, in words. Empty if nothing happened."""
    errors: list[str] = field(default_factory=list)


async def tend(profile: Profile, *, quiet_only: bool = True) -> Tended:
    """It costs next to nothing when nothing is due. One part's failure does not stop the next."""
    tended, handles = Tended(), profile.handles()
    if learns := handles.agent.distilling.automatic:
        tended.distilled = done = await distill(handles, quiet_only=quiet_only)
        tended.errors += done.errors
        if done.episodes or done.journal or done.proposals:
            tended.receipts.append(done.summary())
        tended.receipts += [*done.receipts, *done.warnings]
    with _reporting_to(tended):
        folded = await asyncio.to_thread(fold, handles, wait=False)
        tended.errors += folded.problems
        tended.receipts += [*folded.learned.receipts, *folded.learned.warnings]
        news = [change.id for change in folded.learned.beliefs]
        await asyncio.to_thread(handles.conversations.lines().announce, news)
    with _reporting_to(tended):
        if proposed := await asyncio.to_thread(upgrade.propose_once, handles):
            tended.receipts.append(upgrade.notice(proposed))
    if learns:
        with _reporting_to(tended):
            drafts = await asyncio.to_thread(draft_skills, profile)
            tended.receipts += (f"A change to {draft.file} waits for `review`." for draft in drafts)
    return tended


@contextmanager
def _reporting_to(tended: Tended) -> Iterator[None]:
    with collected_warnings() as warnings:
        try:
            yield
        except CloisonError as error:
            tended.errors.append(str(error))
    tended.receipts += warnings


def catch_up(profile: Profile) -> None:
    """Wait for all that is due, even inside a running event loop. What fails stays queued."""

    def tended() -> Tended:
        return asyncio.run(tend(profile, quiet_only=False))

    with ThreadPoolExecutor(1) as aside:
        while True:
            done = aside.submit(tended).result()
            warn_of([*done.errors, *(done.distilled.warnings if done.distilled else ())])
            has_read = done.distilled and done.distilled.turns and not done.errors
            # A turn that came meanwhile found the lease taken, and nobody else is coming for it.
            if not (has_read and backlog(profile.handles()).turns):
                return
