"""Learns from all that waits in one profile: turns, journal lines and taught procedures."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from cloison.errors import CloisonError, collected_warnings, warn_of
from cloison.handles import Handles
from cloison.learn.catch_up import backlog, distill
from cloison.learn.erasure import apply_pending_erasures
from cloison.learn.exchange import LearningReport
from cloison.learn.from_journal import fold


@dataclass
class PendingResult:
    distilled: LearningReport | None = None
    """None where automatic distillation is switched off."""
    receipts: list[str] = field(default_factory=list)
    """What was written or proposed, in words. Empty if nothing happened."""
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


async def learn_pending(wired: Callable[[], Handles], *, quiet_only: bool = True) -> PendingResult:
    """One pass, in which one part's failure does not stop the next. What fails stays queued.

    `wired` gives the handles as they are at that moment, since a pass may be long.
    With `quiet_only`, a conversation that is still going on is left for later.
    """
    report, handles = PendingResult(), wired()
    if handles.agent.distilling.automatic:
        with _reporting_to(report):
            report.distilled = done = await distill(handles, quiet_only=quiet_only)
            if done.episodes or done.journal or done.proposals:
                report.receipts.append(done.summary())
            report.receipts += map(str, done.receipts)
            report.warnings += done.warnings
            report.errors += done.errors
    with _reporting_to(report):  # The wiring may have changed while the model read.
        await asyncio.to_thread(_fold_and_propose, wired(), report)
    return report


def catch_up(wired: Callable[[], Handles]) -> None:
    """Wait for all that is pending, even inside a running event loop. Failures become warnings."""
    while True:
        if _turns_wait(handles := wired()):
            with ThreadPoolExecutor(1) as aside:
                report = aside.submit(asyncio.run, learn_pending(wired, quiet_only=False)).result()
        else:  # After most turns. It needs no thread and no event loop.
            _fold_and_propose(handles, report := PendingResult())
        warn_of([*report.errors, *report.warnings])
        has_read = report.distilled and report.distilled.turns and not report.errors
        # A turn that came meanwhile found the lease taken, and nobody else is coming for it.
        if not (has_read and backlog(wired()).turns):
            return


def _turns_wait(handles: Handles) -> bool:
    """Whether `distill` would have anything to do, or to report."""
    try:
        progress = handles.agent.distilling.automatic and handles.conversations.learning_progress()
        return bool(progress and (progress.unrecorded() or progress.for_model()))
    except CloisonError:
        return True


def _fold_and_propose(handles: Handles, report: PendingResult) -> None:
    from cloison.ops import upgrade
    from cloison.ops.draft_skills import draft_skills

    with _reporting_to(report):
        apply_pending_erasures(handles)
        folded = fold(handles, wait=False)
        report.receipts += map(str, folded.learned.receipts)
        report.warnings += folded.learned.warnings
        report.errors += folded.problems
        handles.conversations.line_sources().announce(
            change.id for change in folded.learned.beliefs
        )
    with _reporting_to(report):
        if proposed := upgrade.propose_once(handles):
            report.receipts.append(upgrade.notice(proposed))
    if handles.agent.distilling.automatic:
        with _reporting_to(report):
            drafts = draft_skills(handles)
            report.receipts += (f"A change to {draft.file} waits for `review`." for draft in drafts)


@contextmanager
def _reporting_to(report: PendingResult) -> Iterator[None]:
    with collected_warnings() as warnings:
        try:
            yield
        except CloisonError as error:
            report.errors.append(str(error))
    report.warnings += warnings
