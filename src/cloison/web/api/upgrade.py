"""The offer to make a profile's past conversations recallable."""

from dataclasses import asdict
from typing import Annotated

from cloison.admin.upgrade import offer_for
from cloison.errors import InputError
from cloison.ops import upgrade
from cloison.ops.index import Progress
from cloison.profile import Profile
from cloison.storage.background import Runner
from cloison.web.api.shapes import Done, Shown, profile_router
from cloison.web.background import Status, latest, runner
from cloison.web.callers import Owner, Owning

router = profile_router("Review")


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
    upgrade.decline(visit.handles)
    return Done(receipt="Declined. `cloison upgrade --conversations` can still do it.")


def _run(profile: Profile, progress: Progress) -> Recalled:
    from cloison.ops.upgrade import make_recallable

    done = make_recallable(profile.handles(), progress)
    return Recalled(**asdict(done), receipt=done.summary())
