"""One part of a person's life: the handles that its wiring names, and nothing else."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from typing import TYPE_CHECKING, Any, Self

from cloison.clock import Clock
from cloison.context import assemble
from cloison.context.items import Context
from cloison.conversations.messages import Message
from cloison.episodes import Banks
from cloison.episodes.episode import Episode, Hit, Receipt, Selection, clean_tags
from cloison.errors import CloisonError, InputError, ModelError, WallError, warn_of
from cloison.handles import Handles
from cloison.language.markdown import wikilinks
from cloison.language.secrets import find_secrets
from cloison.language.validation import require_count, require_items, require_text
from cloison.learn.exchange import Learned
from cloison.learn.turns import learn_live
from cloison.memory.identity import IDENTITY_FILE
from cloison.memory.journal import Journal
from cloison.memory.resident import Resident
from cloison.ops import moves, pending
from cloison.search.query import Query
from cloison.storage.change_log import Change
from cloison.storage.database import retried_if_discarded
from cloison.storage.history import OWNER, Changes

if TYPE_CHECKING:
    from cloison.knowledge import Knowledge
    from cloison.skills import Skills
    from cloison.wiki import Wiki
    from cloison.wiki.check import Finding

History = Sequence[str | Mapping[str, Any]]
"""Earlier turns, oldest first: their texts, or chat messages with a `content`."""

Progress = Callable[[str, int, int], None]
"""Told what is being indexed, how much of it is done, and how much there is."""


@dataclass(frozen=True)
class Indexed:
    embedded: int
    complete: bool
    """False if the embedder failed, or the stores are paused. What is left stays queued."""


class Recorded(str):
    """The id of a conversation, with the receipts of the turn that was just recorded in it."""

    receipts: list[str]

    def __new__(cls, conversation: str, receipts: Sequence[str] = ()) -> Self:
        recorded = super().__new__(cls, conversation)
        recorded.receipts = list(receipts)
        return recorded


class Profile:
    """Get one from `Home.profile`. It is safe to share among threads."""

    def __init__(self, name: str, wired: Callable[[], Handles]) -> None:
        self._name = name
        self._wired = wired

    def __repr__(self) -> str:
        return f"<Profile {self._name}>"

    @property
    def name(self) -> str:
        return self._name

    @property
    def knowledge(self) -> Knowledge:
        """The documents that this profile can search."""
        from cloison.knowledge import Knowledge

        return Knowledge(lambda: self._wired().stores)

    def context(
        self, message: str, *, history: History | None = None, max_tokens: int | None = None
    ) -> Context:
        """What a model should see with this message."""
        handles = self._wired()
        query, budget = _query(handles, message, history or ()), handles.budget
        if max_tokens is not None:
            budget = replace(budget, max_tokens=require_count(max_tokens, "max_tokens"))
        with handles.background.held():
            context = assemble(handles, query, budget)
        warn_of(context.warnings)
        return context

    def record(self, message: str, reply: str = "", *, conversation: str | None = None) -> Recorded:
        """Learn from a turn of your own loop. Returns the conversation to go on with."""
        require_text(message, "The message")
        require_text(reply, "The reply", may_be_empty=True)
        conversations = self._wired().conversations
        if conversation is None:
            conversation = conversations.start("library")
        conversation = str(require_text(conversation, "The conversation's id"))
        conversations.append(conversation, Message("user", message))
        if reply.strip():
            conversations.append(conversation, Message("assistant", reply))
        warn_of(f"The message held {s.kind}, which was not stored." for s in find_secrets(message))
        try:
            learned = learn_live(self._wired(), conversation)
        except CloisonError as error:
            learned = Learned(warnings=[f"This turn is kept, and not yet learnt from. {error}"])
        warn_of(learned.warnings)
        pending.catch_up(self)
        return Recorded(conversation, list(map(str, learned.receipts)))

    def retain(
        self, episodes: Iterable[Episode | str] | Episode | str, *, override: bool = False
    ) -> list[Receipt]:
        """Store episodes durably, with one receipt for each. `override` waives the mission."""
        writer, notices = self.banks.writer(), list[str]()
        batch = [episodes] if isinstance(episodes, Episode) else require_items(episodes, "Episodes")
        given = [e if isinstance(e, Episode) else Episode(e) for e in batch]
        receipts = writer.retain(given, override, notices.append)
        warn_of(notices)
        return receipts

    def recall(
        self,
        query: str,
        k: int = 10,
        *,
        deep: bool = False,
        tags: Sequence[str] = (),
        since: datetime | date | None = None,
        until: datetime | date | None = None,
        history: History | None = None,
    ) -> list[Hit]:
        """The `k` best episodes of the banks that this profile reads, with no relevance floor."""
        handles = self._wired()
        asked = _query(handles, query, history or ())
        selection = _selection(handles.clock, tags, since, until)
        with handles.background.held():
            hits = handles.banks.recall(asked, require_count(k, "k"), selection, deep=deep)
        warn_of(asked.warnings)
        return hits

    def forget(self, id: str) -> list[str]:  # noqa: A002 - as `Hit.id` is named
        """Erase an episode for good. Returns the places that still hold its words."""
        handles = self._wired()
        banks = handles.banks
        writer = banks.writer()
        require_text(id, "The episode's id")
        if holder := next(
            (b for b in banks.readable if b.name != writer.name and b.holds(id)), None
        ):
            raise WallError(
                f"Episode {id} is in bank {holder.name!r}, which this profile only reads. "
                "Forget it from the profile that retains into that bank."
            )
        forgotten, repeats = writer.forget(id)
        moves.hide_source(handles, forgotten)
        return [*(f"episode {r.id}" for r in repeats), *moves.traces(handles, forgotten.text)]

    @retried_if_discarded
    def index(self, progress: Progress | None = None) -> Indexed:
        """Finish pending indexing now."""
        handles, report = self._wired(), progress or (lambda _what, _done, _total: None)
        writer, stores = handles.banks.writable, handles.stores
        embedded = 0
        try:
            with handles.background.held():
                handles.wiki.index(lambda *counts: report("notes", *counts))
                stores.read(report)
                if writer and writer.indexer:
                    writer.indexer.drop_misshapen()
                    embedded += writer.indexer.finish(lambda *counts: report("episodes", *counts))
            embedded += stores.embed(report)  # Not held: it may be long, and gives way to turns.
        except ModelError as error:
            warn_of([f"Search stays degraded to keywords, and the work stays queued. {error}"])
            return Indexed(embedded, complete=False)
        warn_of(writer.withheld_notices() if writer else [])
        if paused := stores.is_paused():
            warn_of(["The embedding of documents is paused. `cloison kb resume` lets it go on."])
        return Indexed(embedded, complete=not paused)

    # What follows serves cloison's own surfaces, and is not part of the public contract.

    def handles(self) -> Handles:
        """As the profile is wired at this moment. Ask again for each piece of work."""
        return self._wired()

    def for_strangers(self) -> Profile:
        """The profile as an untrusted conversation gets it. Nothing leads back to the whole."""
        return Profile(self._name, lambda: self._wired().for_strangers())

    @property
    def memory(self) -> Resident:
        return self._wired().memory

    @property
    def skills(self) -> Skills:
        return self._wired().skills

    @property
    def wiki(self) -> Wiki:
        return self._wired().wiki

    @property
    def banks(self) -> Banks:
        return self._wired().banks

    @property
    def journal(self) -> Journal:
        return self._wired().journal

    @property
    def changes(self) -> Changes:
        return self._wired().changes

    def remember(
        self, text: str, section: str | None = None, *, user: bool = False, by: str = OWNER
    ) -> Change | None:
        return moves.remember(self._wired(), text, section, user, by)

    def demote(
        self, match: str, note: str | None = None, *, user: bool = False, by: str = OWNER
    ) -> str:
        return moves.demote(self._wired(), match, note, user, by)

    def check_wiki(self) -> list[Finding]:
        """A note that resident memory or a skill points to is no orphan."""
        handles = self._wired()
        signposts = [link.target for f in handles.memory.files for link in wikilinks(f.text())]
        pointers = [note for skill in handles.skills.all() for note in skill.wiki]
        return handles.wiki.check([*signposts, *pointers])

    def census(self) -> dict[str, str]:
        """How full each level is, in words."""
        handles = self._wired()
        files = {IDENTITY_FILE: (handles.identity.read(), handles.identity.budget)}
        files |= {file.name: (file.text(), file.budget) for file in handles.memory.files}
        skills = Counter(skill.status for skill in handles.skills.all())
        return {
            **{name: f"{len(t):,} of {most:,} characters" for name, (t, most) in files.items()},
            "skills": ", ".join(f"{count} {status}" for status, count in skills.items()),
            "notes": f"{len(handles.wiki.catalog().cards):,}",
            "episodes": ", ".join(f"{b.size():,} in {b.name}" for b in handles.banks.readable),
        }

    def selection(
        self, tags: Sequence[str], since: datetime | date | None, until: datetime | date | None
    ) -> Selection:
        return _selection(self._wired().clock, tags, since, until)


def _selection(
    clock: Clock, tags: Sequence[str], since: datetime | date | None, until: datetime | date | None
) -> Selection:
    """A bare date stands for the whole of that day, in the home's time zone."""
    for name, bound in (("since", since), ("until", until)):
        if not isinstance(bound, date | None):
            raise InputError(f"`{name}` is {bound!r}. Pass a datetime or a date.")
    if until and not isinstance(until, datetime):
        until = datetime.combine(until, time.max)
    first, last = (clock.local(bound) if bound else None for bound in (since, until))
    if first and last and first > last:
        raise InputError(f"`since` ({first}) is after `until` ({last}). Swap them.")
    return Selection(clean_tags(tags), first, last)


def _query(handles: Handles, text: str, history: History) -> Query:
    turns = [_text_of(turn) for turn in require_items(history, "`history`")]
    return Query(
        require_text(text, "The message", may_be_empty=True),
        handles.embedder,
        [turn for turn in turns if turn],
    )


def _text_of(turn: str | Mapping[str, Any]) -> str:
    """A tool call has none, and nor has an image among a message's parts."""
    content = turn.get("content") or "" if isinstance(turn, Mapping) else turn
    if isinstance(content, list | tuple) and isinstance(turn, Mapping):
        parts = (part.get("text") if isinstance(part, Mapping) else part for part in content)
        content = "\n".join(part for part in parts if isinstance(part, str))
    return require_text(content, "Each turn of `history`", may_be_empty=True)
