"""The banks that a profile reads, and the one that it writes."""

from dataclasses import replace
from datetime import date, datetime
from typing import Annotated

from fastapi import Query
from pydantic import Field

from cloison.agent import past
from cloison.episodes.episode import Episode
from cloison.errors import NotFoundError, WallError
from cloison.language.dates import parse_moment
from cloison.language.verdict import Voice
from cloison.ops import episodes
from cloison.ops.correct import LeftLine, correct
from cloison.ops.promote import promote
from cloison.storage.change import Operation
from cloison.web.api.chat import LARGEST_ID
from cloison.web.api.shapes import (
    PAGE_SIZE,
    ChangeRecord,
    Done,
    Given,
    Limit,
    Offset,
    Saved,
    Shown,
    Slice,
    profile_router,
)
from cloison.web.callers import Owner, Owning, Reading, Writing

router = profile_router("Episodes")

Tags = Annotated[tuple[str, ...], Query(alias="tag")]


class StoredEpisode(Shown):
    id: str
    text: str
    bank: str
    at: datetime
    ref: str | None
    speaker: str | None
    thread: str | None
    tags: list[str]
    replaced_by: str | None
    withheld: str | None
    """Why the bank's mission keeps it out of recall."""
    note: str | None
    """The note that it was promoted to."""
    voice: Voice | None
    """Whose words a passage of a conversation holds. Null for what was retained on purpose."""
    restated: bool
    """The chat model wrote it, to make a sentence of the user's stand alone."""


class RecalledEpisode(StoredEpisode):
    score: float


class NewEpisode(Given):
    text: str
    at: str | None = None
    """An ISO day or moment. With no zone, it is in the home's."""
    speaker: str | None = None
    thread: str | None = None
    ref: str | None = None
    tags: tuple[str, ...] = ()
    replaces: str | None = None
    """The id of the episode that this one corrects."""
    override: bool = False
    """Store it even against the bank's mission. For the owner alone."""


class Retained(Shown):
    receipt: str
    id: str | None
    """Null while it waits for review."""


class Wording(Given):
    text: str
    override: bool = False
    """Store it even against the bank's mission."""


class Corrected(Saved):
    id: str
    """Of the new wording."""
    left: list[LeftLine]
    """Lines that still give the old wording, in other words than the episode's."""


class Promotion(Given):
    note: str | None = None


@router.get("/episodes")
def list_episodes(
    visit: Reading,
    bank: str | None = None,
    tags: Tags = (),
    since: date | None = None,
    until: date | None = None,
    withheld: bool = False,
    offset: Offset = 0,
    limit: Limit = PAGE_SIZE,
) -> Slice[StoredEpisode]:
    """Newest first. Only the owner sees those that a mission withholds."""
    if withheld and visit.token:
        raise WallError("Only the owner sees what a mission withholds. Leave `withheld` out.")
    selection = episodes.selection(visit.handles.clock, tags, since, until)
    kind = False if visit.token else withheld or None
    records = visit.handles.banks.timeline(bank, selection, limit + 1, withheld=kind, offset=offset)
    return Slice[StoredEpisode].of(list(map(StoredEpisode.model_validate, records)), limit)


@router.get("/recall")
def recall_episodes(
    visit: Reading,
    q: str,
    limit: Limit = 10,
    deep: bool = False,
    tags: Tags = (),
    since: date | None = None,
    until: date | None = None,
) -> list[RecalledEpisode]:
    """Best first, with no relevance floor."""
    hits = visit.profile.recall(q, limit, deep=deep, tags=tags, since=since, until=until)
    return list(map(RecalledEpisode.model_validate, hits))


@router.post("/episodes")
def retain_episode(visit: Writing, given: NewEpisode) -> Retained:
    """A refusal by the bank's mission, or for a secret, is a 422."""
    at = None if given.at is None else parse_moment(given.at)
    episode = Episode(at=at, **given.model_dump(exclude={"at", "override"}))
    [retained] = episodes.retain(visit.handles, visit.actor, [episode], override=given.override)
    if retained.unless_refused().proposal:
        return Retained(receipt=Saved.of(retained.proposal).receipt, id=None)
    said = f"Stored in bank {retained.bank}. {retained.receipt.reason}"
    followed = (Saved.of(change).receipt for change in retained.changes)
    return Retained(receipt=" ".join([said.strip(), *followed]), id=retained.receipt.id)


@router.get("/episodes/{episode}")
def read_episode(visit: Reading, episode: str) -> StoredEpisode:
    """One episode, from any bank that the profile reads."""
    if not (record := visit.handles.banks.find([episode]).get(episode)):
        raise NotFoundError("This profile recalls no such episode. It may have been forgotten.")
    return StoredEpisode.model_validate(record)


@router.put("/episodes/{episode}")
def correct_episode(visit: Owning, episode: str, given: Wording) -> Corrected:
    """Reword it, and the lines copied from it. It keeps its date, speaker and tags."""
    done = correct(visit.handles, visit.actor, episode, given.text, override=given.override)
    applied = tuple(change for change in done.changes if change.status == "applied")
    said = [f"Corrected, also in {', '.join(done.files)}." if applied else "Corrected."]
    said += (Saved.of(change).receipt for change in done.changes if change not in applied)
    change = ChangeRecord.of(Operation(applied)) if applied else None
    return Corrected(receipt=" ".join(said), change=change, id=done.id, left=done.left)


@router.post("/episodes/{episode}/promote")
def promote_episode(visit: Owning, episode: str, promotion: Promotion) -> Saved:
    """Write it into the wiki. The bank keeps it, with a link to the note."""
    return Saved.of(promote(visit.handles, visit.actor, episode, promotion.note).change)


@router.post("/episodes/{episode}/release", status_code=204)
def release_episode(visit: Owning, episode: str) -> None:
    """Let it be recalled although the mission withheld it."""
    episodes.release(visit.handles, visit.actor, episode)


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
    [retained] = episodes.retain(home.profile(given.to).handles(), visit.actor, [episode])
    receipt = retained.turn_receipt()
    if said:
        sent_on = {**said.outcome.sent_on, given.text: receipt}
        handles.conversations.set_outcome(said.seq, replace(said.outcome, sent_on=sent_on))
    return Done(receipt=str(receipt))
