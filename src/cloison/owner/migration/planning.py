"""From a source to a plan. It writes nothing."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cloison.home import Home
from cloison.home.lifecycle import COMMON
from cloison.owner.migration import sources, subjects
from cloison.owner.migration.entries import (
    BANKS,
    IDENTITY,
    REFERENCE,
    RESIDENT,
    SKILLS,
    Entry,
    Plan,
    digest,
)
from cloison.owner.migration.ledger import Ledger, Mark
from cloison.owner.migration.sources.flat import nested
from cloison.owner.placing import Piece, Placement, Placer
from cloison.settings import ModelSettings
from cloison.text.secrets import find_secrets, redact
from cloison.upkeep.placement.facts import party_in

_DOCUMENT = re.compile(r"^[^\S\n]*(?:```|~~~|\|)|\A.{600}", re.MULTILINE | re.DOTALL)
_TEXT_PART = slice(0, 12)
"""Of an id. What follows tells apart the same words under two headings."""


def plan(home: Home, path: str | os.PathLike[str], *, model: ModelSettings | None = None) -> Plan:
    source = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 - links stay as named
    found = sources.read(source, home.path, home.clock)
    entries = list(_identified([without_secrets(entry) for entry in found.entries]))
    marks = _marks_of(entries, Ledger(home).marks())
    fresh = [entry for entry in entries if entry.id not in marks]
    placed = {entry.id: entry for entry in subjects.titled(home, _placed(home, fresh, model))}
    planned = [placed.get(entry.id) or _as_before(entry, marks[entry.id]) for entry in entries]
    wanted = {e.profile for e in planned if not (e.earlier or e.skip)} - {*home.profiles()}
    new = {name: redact(mission) for name, mission in found.new_profiles.items() if name in wanted}
    return replace(found, entries=tuple(planned), new_profiles=new)


def without_secrets(entry: Entry) -> Entry:
    """Its heading may be all that marks a value as a password."""
    label = f"{redact(entry.heading)}: "
    job = repr(entry.job) if entry.job else ""
    secrets = [s for t in (entry.text, label + entry.text, job) for s in find_secrets(t)]
    if not secrets:
        return replace(entry, heading=redact(entry.heading))
    text = redact(label + redact(entry.text)).removeprefix(label)
    why = f"It holds {secrets[0].kind}. Keep that in a profile's .env or a password manager."
    return replace(entry, text=text, heading=redact(entry.heading), job=None, skip=why)


def _identified(entries: Sequence[Entry]) -> Iterator[Entry]:
    """An id comes from what an entry says, so that it outlives any change around it."""
    first: dict[str, Entry] = {}
    for place, entry in enumerate(entries):
        day = entry.day if entry.kind == "journal" else None
        key = digest(entry.id or entry.text, entry.profile, day) + digest(entry.heading)[:4]
        if (twin := first.setdefault(key, entry)) is entry:
            yield replace(entry, id=key)
        else:
            repeats = f"It repeats line {twin.line} of {twin.source.name}."
            yield replace(entry, id=f"{key}-{place}", skip=entry.skip or repeats)


def _marks_of(entries: Sequence[Entry], marks: Mapping[str, Mark]) -> dict[str, Mark]:
    """An entry is also known if it has only moved under another heading of its file."""
    present = {entry.id for entry in entries}
    moved = {(m.id[_TEXT_PART], m.file): m for m in marks.values() if m.id not in present}
    found = {
        e.id: marks.get(e.id) or moved.pop((e.id[_TEXT_PART], digest(e.source)), None)
        for e in entries
    }
    return {entry_id: mark for entry_id, mark in found.items() if mark}


def _as_before(entry: Entry, mark: Mark) -> Entry:
    if mark.state == "started" and mark.entry:
        return mark.entry
    known = mark.entry or replace(entry, sure=True, reason=str(mark))
    skip = str(mark) if mark.state == "dropped" else ""
    return replace(
        known,
        skip=skip,
        id=mark.id,
        profile=mark.profile,
        level=mark.level,
        chosen=False,
        earlier=str(mark),
    )


def _placed(home: Home, entries: Sequence[Entry], model: ModelSettings | None) -> list[Entry]:
    pieces = [Piece(e.text, _hint(e), subjects.subject_of(e)) for e in entries]
    placements = Placer(home, model).place(pieces)
    retains = {name: bool(config.retain) for name, config in home.configs.others("").items()}
    return [_settled(e, found, retains) for e, found in zip(entries, placements, strict=True)]


def _hint(entry: Entry) -> str:
    kept_as = "Procedure" if not entry.is_movable else "Preferences" if entry.about_user else ""
    return nested(kept_as, entry.heading)


def _settled(entry: Entry, found: Placement, retains: Mapping[str, bool]) -> Entry:
    """Where the source kept an entry counts for more than a guess from its words."""
    profile, level, sure, reason = found.profile, found.level, found.sure, found.reason
    if entry.kind == "identity":
        profile = COMMON if COMMON in retains else None
        level, sure, reason = IDENTITY, bool(profile), "It was part of the agent's identity."
    elif not entry.is_movable:
        level, sure = SKILLS, sure and profile != COMMON
        reason = f"It is a {entry.kind}. {reason}"
    elif entry.about_user and (profile, level) == (COMMON, RESIDENT) and not party_in(entry.text):
        sure, reason = True, "It was kept as true of the user."
    elif level <= RESIDENT and _DOCUMENT.search(entry.text):
        level, sure = REFERENCE, sure and profile != COMMON
        reason = "Code, a table or a long text is not for resident memory."
    if entry.profile:
        profile, sure, reason = entry.profile, True, f"It was kept in the profile {entry.profile}."
    has_bank = retains.get(profile or "", True)
    if entry.kind == "journal" and has_bank:
        level, reason = BANKS, f"{reason} As part of a journal, it is dated history."
    elif level == BANKS and not has_bank:
        level, reason = REFERENCE, f"{reason} {profile} has no bank, so it goes to the wiki."
    about_user = entry.about_user or found.about_user
    return replace(
        entry, profile=profile, level=level, sure=sure, reason=reason, about_user=about_user
    )
