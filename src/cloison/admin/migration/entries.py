"""What a migration is made of: entries, the plan that places them, and what became of each."""

import json
import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from hashlib import blake2b
from pathlib import Path
from typing import Literal

from cloison.jobs import Schedule
from cloison.language.validation import storable

AUTHOR = "migrate"
SKIPPED = "You skipped it."
IDENTITY, RESIDENT, SKILLS, REFERENCE, BANKS = range(5)
LEVELS = ("identity", "resident", "skills", "reference", "banks")

EntryKind = Literal["fact", "identity", "journal", "skill", "job"]
"""What the source kept it as. A skill or a job can change profile, and never level."""

EntryStatus = Literal["written", "proposed", "waiting", "skipped", "known"]
"""`waiting` is in the inbox. `known` was dealt with by an earlier run, and is left alone."""


@dataclass(frozen=True)
class ForeignJob:
    name: str
    schedule: Schedule
    needs: tuple[str, ...] = ()
    """Our name for each tool that has one, `/name` for a skill, and words for the rest."""


@dataclass(frozen=True)
class PlanEntry:
    """One piece of the source, and where it is to go."""

    text: str
    source: Path
    line: int = 1
    kind: EntryKind = "fact"
    heading: str = ""
    day: date | None = None
    """When it was written, as far as the source tells."""
    job: ForeignJob | None = None
    id: str = ""
    profile: str | None = None
    level: int = REFERENCE
    sure: bool = False
    reason: str = ""
    about_user: bool = False
    note: str = ""
    """The title of its note, at level 3."""
    chosen: bool = False
    """Whether the owner decided, by editing the plan or from the inbox."""
    skip: str = ""
    """Why it is not to be migrated. Later runs remember that only if it was `chosen`."""
    earlier: str = ""
    """What an earlier run did with it."""

    @property
    def is_settled(self) -> bool:
        return bool(self.earlier) and not self.chosen

    @property
    def is_movable(self) -> bool:
        return self.kind not in ("skill", "job")

    def moved(self, profile: str | None, level: int) -> "PlanEntry":
        """As its owner decides. A note that was titled for another place is titled anew."""
        note = self.note if (profile, level) == (self.profile, self.level) else ""
        entry = replace(self, profile=profile, level=level, note=note)
        return replace(entry, sure=True, chosen=True, reason="You chose this place.")


@dataclass(frozen=True)
class LeftOut:
    """A part of the source that gives no entry."""

    source: Path
    reason: str


@dataclass(frozen=True)
class Plan:
    source: Path
    format: str
    entries: tuple[PlanEntry, ...]
    left_out: tuple[LeftOut, ...] = ()
    new_profiles: Mapping[str, str] = field(default_factory=dict)
    """With their missions. Each is created only if an entry goes to it."""


@dataclass(frozen=True)
class Made:
    """Something that a migration made and that history does not record, kept for its undo."""

    kind: Literal["episode", "job", "profile"]
    name: str
    detail: str
    """An episode's bank, or the digest by which a later edit of a job or a profile shows."""


@dataclass(frozen=True)
class EntryOutcome:
    entry: PlanEntry
    status: EntryStatus
    detail: str
    """Where it now is, or why it is not there."""
    made: Made | None = None


@dataclass(frozen=True)
class Applied:
    outcomes: tuple[EntryOutcome, ...]
    """One for each entry, in the plan's order."""
    created: tuple[str, ...] = ()
    """The new profiles."""
    to_review: tuple[str, ...] = ()
    """The profiles in which a proposal of a migration's waits."""
    in_inbox: int = 0
    """With those of earlier runs."""


def digest(*parts: object) -> str:
    """The same for a text however it is wrapped, cased or composed."""
    plain = [" ".join(unicodedata.normalize("NFKC", str(p)).casefold().split()) for p in parts]
    return blake2b(json.dumps(plain).encode(), digest_size=6).hexdigest()


def text_id(text: str, profile: str | None, day: date | None) -> str:
    """Return the start of an entry's id, which stays the same under another heading."""
    return digest(text, profile, day)


def job_digest(prompt: str, schedule: Schedule) -> str:
    return digest(prompt, schedule.kind, schedule.expression)


def reason_for(source: Path | None) -> str:
    """Return the reason of a migration's changes. Its mark is how an undo finds them.

    None stands for a migration of the first release, whose changes have no mark.
    """
    if source is None:
        return "file an entry of the inbox"
    mark = blake2b(os.fsencode(source), digest_size=4).hexdigest()
    return f"migrate {storable(source.name)} #{mark}"


def is_marked(reason: str) -> bool:
    return bool(re.search(r" #[0-9a-f]{8}\Z", reason))
