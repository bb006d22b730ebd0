"""Sending on what a profile has no bank for."""

from dataclasses import replace

from pydantic import Field

from cloison.agent import past
from cloison.episodes.episode import Episode
from cloison.ops import episodes as episode_ops
from cloison.web.api.chat import LARGEST_ID
from cloison.web.api.shapes import Done, Given, profile_router
from cloison.web.callers import Owner, Owning

router = profile_router("Episodes")


class TurnNamed(Given):
    conversation: str
    turn: int = Field(ge=1, le=LARGEST_ID)


class ToSendOn(Given):
    text: str
    to: str
    """The profile whose bank takes it."""
    said_in: TurnNamed | None = None
    """That turn dates the episode, and keeps the receipt."""


@router.post("/episodes/send-on")
def send_on(home: Owner, visit: Owning, given: ToSendOn) -> Done:
    """Retain the text, and nothing else of the conversation, in another profile."""
    handles, named = visit.handles, given.said_in
    said = named and past.entries(handles, named.conversation, named.turn)[0]
    episode = Episode(given.text, at=said.at if said else None)
    [retained] = episode_ops.retain(home.profile(given.to).handles(), visit.actor, [episode])
    receipt = retained.turn_receipt()
    if said:
        sent_on = {**said.outcome.sent_on, given.text: receipt}
        handles.conversations.conclude(said.seq, replace(said.outcome, sent_on=sent_on))
    return Done(receipt=str(receipt))
