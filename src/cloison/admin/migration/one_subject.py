"""Keeps a file that is about one thing, such as a repository or a trip, in one profile."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cloison.admin.migration.entries import REFERENCE, PlanEntry
from cloison.admin.migration.headings import is_a_subject, titles_of
from cloison.episodes.mission import area_of
from cloison.placement.level import relation_in
from cloison.starter import COMMON
from cloison.wiki.note import file_stem

_FEWEST_ENTRIES = 3
_SHARE_WITH_CODE = 0.25
_MOST_STRAYS = 0.2
_CLEAR_MAJORITY = 2 / 3
_LEAST_SURE = 0.5
_INSTRUCTIONS = re.compile(r"(?:claude|agents?|gemini|copilot-instructions)(?:\.\w+)?\.md")
_CODE = re.compile(r"`|~~~")
_THIS_PROJECT = re.compile(r"(?i)\b(?:this|ce) (?:repo|repository|codebase|project|dépôt|projet)\b")
_PRIVATE_AREAS = ("personal", "education")


def gathered(entries: Sequence[PlanEntry]) -> list[PlanEntry]:
    """Return the entries, with those of each file about one thing in the same profile."""
    files: dict[Path, list[PlanEntry]] = {}
    for entry in entries:
        if entry.kind == "fact" and not entry.skip:
            files.setdefault(entry.source, []).append(entry)
    moved = {entry.id: entry for some in files.values() for entry in _gathered(some)}
    return [entry if entry.earlier else moved.get(entry.id, entry) for entry in entries]


def _gathered(entries: Sequence[PlanEntry]) -> list[PlanEntry]:
    """Return nothing for a file that mixes parts of a life: each entry keeps its own place."""
    is_project, title = _is_a_projects(entries), _title(entries)
    if len(entries) < _FEWEST_ENTRIES or not (is_project or title):
        return []
    votes = Counter[str]()
    for entry in entries:
        if entry.profile and entry.profile != COMMON:
            votes[entry.profile] += 1 + entry.sure
    profile, count = next(iter(votes.most_common(1)), (None, 0))
    strays = {e.id for e in entries if _strays(e, profile, is_project=is_project)}
    if len(strays) > _MOST_STRAYS * len(entries) or not (profile or is_project):
        return []
    is_clear = count >= _CLEAR_MAJORITY * votes.total()
    is_clear &= sum(e.sure and e.profile == profile for e in entries) >= _LEAST_SURE * len(entries)
    is_one_note = is_project or _is_technical(entries)
    about = title or entries[0].source.parent.name or "a project"
    reason = f"Its file is about one thing, {about}, and goes whole to one profile."
    reason += "" if is_clear else " It is not plain which."
    gathered = []
    for entry in entries:
        if entry.id in strays:
            doubt = f"{entry.reason} But the rest of its file goes to {profile}."
            gathered.append(replace(entry, sure=False, reason=doubt))
        elif is_one_note:  # Its rules bind work on that project, and no other conversation.
            placed = replace(entry, profile=profile, sure=is_clear, reason=reason)
            gathered.append(replace(placed, level=REFERENCE, note=_note(about), about_user=False))
        elif entry.profile != COMMON and not (entry.sure and entry.profile == profile):
            gathered.append(replace(entry, profile=profile, sure=False, reason=reason))
    return gathered


def _is_a_projects(entries: Sequence[PlanEntry]) -> bool:
    """Whether a file tells a coding agent about one repository, and not about its user."""
    source = entries[0].source
    is_the_users = source.parent == Path.home() / ".claude" or (source.parent / "SOUL.md").exists()
    if not _INSTRUCTIONS.fullmatch(source.name.lower()) or (is_the_users and source.is_absolute()):
        return False
    return _is_technical(entries)


def _is_technical(entries: Sequence[PlanEntry]) -> bool:
    signs = sum(bool(_CODE.search(e.text) or _THIS_PROJECT.search(e.text)) for e in entries)
    return signs >= _SHARE_WITH_CODE * len(entries)


def _title(entries: Sequence[PlanEntry]) -> str:
    """Return the heading above them all, if it names a subject."""
    first, *others = {next(iter(titles_of(entry)), "") for entry in entries}
    return first if not others and is_a_subject(first, entries[0]) else ""


def _strays(entry: PlanEntry, profile: str | None, *, is_project: bool) -> bool:
    """A project's own lines sound like work and like a homelab by turns, so those do not count."""
    if not entry.sure or entry.profile in (profile, COMMON):
        return False
    if not is_project:
        return True
    is_of_a_life = relation_in(entry.text) or area_of(entry.text, None) in _PRIVATE_AREAS
    return bool(is_of_a_life) and not _CODE.search(entry.text)


def _note(title: str) -> str:
    return file_stem(
        " ".join(re.sub(r"[^\w .+-]|\.md\b", " ", title).split()).strip(". ") or "Project"
    )
