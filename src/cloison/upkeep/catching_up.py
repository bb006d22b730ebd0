"""Upkeep for a profile that no worker serves: whoever hands it a turn does the learning."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from cloison.errors import warn_of
from cloison.learn.distilling import backlog
from cloison.profile import Profile
from cloison.upkeep.tending import Tended, tend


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
