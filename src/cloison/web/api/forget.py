"""Erasing for good: an episode, a message or a conversation, each with its copies."""

import asyncio
from typing import Annotated

from fastapi import Path, Query

from cloison.admin import forget
from cloison.home import Home
from cloison.learn.erasure.plan import OUT_OF_REACH, Consent, Forgotten, Kind, Plan
from cloison.ops.forget import copies_from
from cloison.web.api.chat import LARGEST_ID
from cloison.web.api.conversations import Opened
from cloison.web.api.shapes import Shown, profile_router
from cloison.web.callers import Owner, Owning, Visit
from cloison.web.turns import Underway

router = profile_router("Forgetting")

Agreed = Annotated[tuple[str, ...], Query(alias="copy")]
"""The ids of the copies that need consent, and have it."""
MessageId = Annotated[int, Path(ge=1, le=LARGEST_ID)]


class FoundCopy(Shown):
    id: str
    kind: Kind
    where: str
    text: str
    level: int | None
    consent: Consent
    """Why it goes only if its id is given as `copy`. Empty if it goes in any case."""


class FoundCopies(Shown):
    copies: list[FoundCopy]
    out_of_reach: list[str]

    @classmethod
    def of(cls, plan: Plan) -> "FoundCopies":
        copies = list(map(FoundCopy.model_validate, plan.copies))
        return cls(copies=copies, out_of_reach=[*plan.out_of_reach, *OUT_OF_REACH])


class Erased(Shown):
    still_in: list[str]
    """The places that still hold its words."""
    erased_from: list[str]
    kept: list[FoundCopy]
    """The copies that needed consent, and did not have it."""
    revived: list[str]
    """The episodes that an erased one had outdated, or may have, and are current again."""


@router.get("/episodes/{episode}/copies")
def list_copies(home: Owner, visit: Owning, episode: str) -> FoundCopies:
    """What forgetting it would erase, here and in the profiles that read from this one."""
    return FoundCopies.of(forget.copies_of(home, visit.profile.name, [episode]))


@router.delete("/episodes/{episode}")
def forget_episode(
    home: Owner, visit: Owning, episode: str, agreed: Agreed = (), everywhere: bool = False
) -> Erased:
    """Erase it and its copies for good. `everywhere` agrees to all that need consent."""
    plan = forget.copies_of(home, visit.profile.name, [episode])
    ids = [copy.id for copy in plan.needing_consent] if everywhere else agreed
    return Erased.model_validate(forget.erase(home, visit.profile.name, plan, ids))


@router.get("/conversations/{conversation}/copies")
def list_what_was_recorded(
    visit: Owning,
    conversation: Opened,
    message: Annotated[int | None, Query(ge=1, le=LARGEST_ID)] = None,
) -> FoundCopies:
    """What deleting it, or one `message`, would erase."""
    return FoundCopies.of(copies_from(visit.handles, conversation.id, message))


@router.delete("/conversations/{conversation}", status_code=204)
async def delete_conversation(
    home: Owner, visit: Owning, conversation: Opened, turns: Underway, agreed: Agreed = ()
) -> None:
    """For good, with what was recorded from it. Its uploads stay."""
    await turns.stop(visit.profile, conversation.id)
    await asyncio.to_thread(_delete, home, visit, conversation.id, None, agreed)


@router.delete("/conversations/{conversation}/turns/{turn}")
async def delete_turn(
    home: Owner,
    visit: Owning,
    conversation: Opened,
    turn: MessageId,
    turns: Underway,
    agreed: Agreed = (),
) -> Erased:
    """Erase a message and its reply for good, with what was recorded from them."""
    await turns.stop(visit.profile, conversation.id)
    done = await asyncio.to_thread(_delete, home, visit, conversation.id, turn, agreed)
    return Erased.model_validate(done)


def _delete(
    home: Home, visit: Visit, conversation: str, turn: int | None, agreed: tuple[str, ...]
) -> Forgotten:
    plan = copies_from(visit.handles, conversation, turn)
    return forget.erase(home, visit.profile.name, plan, agreed)
