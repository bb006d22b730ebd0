"""From a source to a plan. It writes nothing."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path, PurePosixPath

from cloison.admin.choose_profile import Placement, Placer, TextToPlace
from cloison.admin.migration import sources
from cloison.admin.migration.entries import (
    BANKS,
    IDENTITY,
    REFERENCE,
    RESIDENT,
    SKILLS,
    Plan,
    PlanEntry,
    digest,
    text_id,
)
from cloison.admin.migration.headings import capitalised, outdating, subject_of
from cloison.admin.migration.log import TEXT_PART, LogRow, MigrationLog
from cloison.admin.migration.one_subject import gathered
from cloison.admin.migration.sources.blocks import nested
from cloison.errors import ModelError
from cloison.home import Home
from cloison.language.secrets import find_secrets, redact
from cloison.ops.facts import NO_SUBJECT, names_in
from cloison.placement.level import party_in
from cloison.search.embedder import Embedder
from cloison.search.terms import words
from cloison.search.themes import NO_DOMAIN, ThemeScores, read, themes
from cloison.settings import ModelSettings
from cloison.starter import COMMON
from cloison.storage.tree import Tree
from cloison.wiki.note import is_note

_DOCUMENT = re.compile(r"^[^\S\n]*(?:```|~~~|\|)|\A.{600}", re.MULTILINE | re.DOTALL)
_SMALLEST_NOTE = 2
_LEAST_PULL = 0.18
_SHARE_OF_THE_BEST_PULL = 0.6


def plan(home: Home, path: str | os.PathLike[str], *, model: ModelSettings | None = None) -> Plan:
    """Read a source, and choose a profile and a level for each of its entries."""
    source = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 - links stay as named
    return plan_for(home, sources.read(source, home.path, home.clock), model)


def plan_for(home: Home, found: Plan, model: ModelSettings | None = None) -> Plan:
    """Choose a profile and a level for each entry of a source that has been read."""
    entries = list(_identified([without_secrets(entry) for entry in found.entries]))
    rows = _rows_of(entries, MigrationLog(home).rows())
    fresh = [entry for entry in entries if entry.id not in rows]
    placed = {entry.id: entry for entry in _placed(home, fresh, model)}
    planned = [placed.get(entry.id) or _as_before(entry, rows[entry.id]) for entry in entries]
    kept_apart = {entry.id for entry in entries if entry.profile}
    moved = gathered([entry for entry in planned if entry.id not in kept_apart])
    placed |= {entry.id: entry for entry in moved if entry.id in placed}
    placed = {e.id: e for e in titled(home, list(map(_doubted_if_old, placed.values())))}
    planned = [placed.get(entry.id, entry) for entry in planned]
    wanted = {e.profile for e in planned if not (e.earlier or e.skip)} - {*home.profiles()}
    new = {name: redact(mission) for name, mission in found.new_profiles.items() if name in wanted}
    return replace(found, entries=tuple(planned), new_profiles=new)


def without_secrets(entry: PlanEntry) -> PlanEntry:
    """Its heading may be all that marks a value as a password."""
    label = f"{redact(entry.heading)}: "
    job = repr(entry.job) if entry.job else ""
    secrets = [s for t in (entry.text, label + entry.text, job) for s in find_secrets(t)]
    if not secrets:
        return replace(entry, heading=redact(entry.heading))
    text = redact(label + redact(entry.text)).removeprefix(label)
    why = f"It holds {secrets[0].kind}. Keep that in a profile's .env or a password manager."
    return replace(entry, text=text, heading=redact(entry.heading), job=None, skip=why)


def _identified(entries: Sequence[PlanEntry]) -> Iterator[PlanEntry]:
    """An id comes from what an entry says, so that it outlives any change around it."""
    first: dict[str, PlanEntry] = {}
    for place, entry in enumerate(entries):
        day = entry.day if entry.kind == "journal" else None
        key = text_id(entry.id or entry.text, entry.profile, day) + digest(entry.heading)[:4]
        if (twin := first.setdefault(key, entry)) is entry:
            yield replace(entry, id=key)
        else:
            repeats = f"It repeats line {twin.line} of {twin.source.name}."
            yield replace(entry, id=f"{key}-{place}", skip=entry.skip or repeats)


def _rows_of(entries: Sequence[PlanEntry], rows: Mapping[str, LogRow]) -> dict[str, LogRow]:
    """An entry is also known if it has only moved under another heading of its file."""
    present = {entry.id for entry in entries}
    firsts = (m for m in rows.values() if "-" not in m.id)  # A repeat has its place after its id.
    moved = {(m.text_id, m.file): m for m in firsts if m.id not in present}
    found = {
        e.id: rows.get(e.id) or moved.pop((e.id[TEXT_PART], digest(e.source)), None)
        for e in entries
    }
    return {entry_id: logged for entry_id, logged in found.items() if logged}


def _as_before(entry: PlanEntry, logged: LogRow) -> PlanEntry:
    if logged.state == "started" and logged.entry:
        return logged.entry
    known = logged.entry or replace(entry, sure=True, reason=str(logged))
    skip = str(logged) if logged.state == "dropped" else ""
    return replace(
        known,
        skip=skip,
        id=logged.id,
        profile=logged.profile,
        level=logged.level,
        chosen=False,
        earlier=str(logged),
    )


def _placed(
    home: Home, entries: Sequence[PlanEntry], model: ModelSettings | None
) -> list[PlanEntry]:
    pieces = [TextToPlace(e.text, _hint(e), subject_of(e)) for e in entries]
    placements = Placer(home, model).place(pieces)
    retains = {name: bool(config.retain) for name, config in home.configs.profiles().items()}
    return [_settled(e, found, retains) for e, found in zip(entries, placements, strict=True)]


def _hint(entry: PlanEntry) -> str:
    kept_as = "Procedure" if not entry.is_movable else "Preferences" if entry.about_user else ""
    return nested(kept_as, entry.heading)


def _settled(entry: PlanEntry, found: Placement, retains: Mapping[str, bool]) -> PlanEntry:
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
    elif (profile, level) == (COMMON, RESIDENT) and _names_a_command(entry.text):
        sure, reason = False, "It names a command or a path, so it may hold for one project only."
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


def _names_a_command(text: str) -> bool:
    return any(" " in code or "/" in code for code in text.split("`")[1::2])


def _doubted_if_old(entry: PlanEntry) -> PlanEntry:
    """An episode is history anyway."""
    if entry.level == BANKS or not entry.is_movable or not (title := outdating(entry)):
        return entry
    return replace(entry, sure=False, reason=f'It stood under "{title}", so it may no longer hold.')


def titled(home: Home, entries: Sequence[PlanEntry]) -> list[PlanEntry]:
    """The entries, with a `note` for each that is to be written in a wiki and has none."""
    lacking = [e for e in entries if e.level == REFERENCE and e.sure and not (e.note or e.skip)]
    titles = {entry.id: subject_of(entry) for entry in lacking}
    for name in dict.fromkeys(entry.profile for entry in lacking):
        own = [entry for entry in lacking if entry.profile == name]
        notes, embedder = _holdings(home, name)
        known = dict.fromkeys([*filter(None, (titles[entry.id] for entry in own)), *notes])
        titles |= _by_name([entry for entry in own if not titles[entry.id]], known)
        if loose := [entry for entry in own if not titles[entry.id]]:
            found = _by_theme(_readings([entry.text for entry in loose], embedder), known)
            titles |= {entry.id: title for entry, title in zip(loose, found, strict=True)}
    return [replace(e, note=titles[e.id]) if e.id in titles else e for e in entries]


def _holdings(home: Home, name: str | None) -> tuple[list[str], Embedder | None]:
    """Its notes by file name, since a plan may not write the wiki's index."""
    if name is None or name not in home.profiles():
        return [], None
    handles = home.profile(name).handles()
    with closing(Tree(handles.folder.child("wiki"))) as tree:
        stems = Counter(PurePosixPath(path).stem for path in tree.list().files if is_note(path))
    return [stem for stem, count in stems.items() if count == 1], handles.embedder


def _readings(texts: Sequence[str], embedder: Embedder | None) -> list[ThemeScores]:
    try:
        return read(texts, embedder)
    except ModelError:
        return read(texts)  # Placing has warned of it, and words alone still give titles.


def _by_name(entries: Sequence[PlanEntry], known: Collection[str]) -> dict[str, str]:
    """Facts that name a note, or that name the same client or machine."""
    spoken = {entry.id: f" {' '.join(words(entry.text))} " for entry in entries}
    names = Counter(name for entry in entries for name in dict.fromkeys(names_in(entry.text)))
    titles: dict[str, str] = {}
    for title in (*known, *(name for name, _ in names.most_common() if not name.isupper())):
        sought = f" {' '.join(words(title))} "
        about = [key for key, said in spoken.items() if key not in titles and sought in said]
        if sought.strip() and (title in known or len(about) >= _SMALLEST_NOTE):
            titles |= dict.fromkeys(about, title)
    return titles


def _by_theme(readings: Sequence[ThemeScores], known: Collection[str]) -> list[str]:
    """A fact that would be alone in a new note joins a near one, or else the other strays."""
    ranked = [_themes_of(reading) for reading in readings]
    sizes = Counter(titles[0] for titles in ranked if titles)
    formed = {*known, *(title for title, size in sizes.items() if size >= _SMALLEST_NOTE)}
    chosen = [_first(title for title in titles if title in formed) for titles in ranked]
    if chosen.count(NO_SUBJECT) == 1:
        alone = chosen.index(NO_SUBJECT)
        chosen[alone] = _first(ranked[alone])
    return chosen


def _themes_of(reading: ThemeScores) -> list[str]:
    pulls = {t.title: reading.pull([t]) for t in themes() if t.domain != NO_DOMAIN}
    least = max(_LEAST_PULL, max(pulls.values()) * _SHARE_OF_THE_BEST_PULL)
    near = sorted((title for title in pulls if pulls[title] >= least), key=lambda t: -pulls[t])
    return [capitalised(title.removeprefix("the ")) for title in near]


def _first(titles: Iterable[str]) -> str:
    return next(iter(titles), NO_SUBJECT)
