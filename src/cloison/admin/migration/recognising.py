"""Finds what a migration wrote when the log does not say, from the digests in its entries' ids.

The first release logged neither the path that was migrated nor what it made, and a run that is
killed may not have logged its last episodes.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from pathlib import Path, PurePosixPath

from cloison.admin.migration import sources
from cloison.admin.migration.entries import (
    AUTHOR,
    BANKS,
    SKILLS,
    Made,
    PlanEntry,
    digest,
    is_marked,
    job_digest,
    text_id,
)
from cloison.admin.migration.log import LogRow
from cloison.episodes.episode import Record, Selection
from cloison.errors import CloisonError
from cloison.handles import Handles
from cloison.home import Home
from cloison.language import frontmatter
from cloison.language.markdown import WIKI
from cloison.language.outline import Outline
from cloison.ops.facts import is_signpost
from cloison.ops.promote import MIGRATED
from cloison.storage.change import Change
from cloison.storage.history import OWNER

_FILES = (
    "MEMORY.md", "memory.md", "USER.md", "SOUL.md", "IDENTITY.md", "AGENTS.md", "TOOLS.md",
    "CLAUDE.md", "CLAUDE.local.md", "cron/jobs.json",
)  # fmt: skip
_FOLDERS = ("", "memories", "memory", "rules", ".claude", ".claude/rules", ".agents")
_LONGEST_BLOCK = 60


def files_under(
    home: Home, source: Path, as_typed: Path, rows: Iterable[LogRow], profiles: Collection[Handles]
) -> set[str]:
    """Return the digests of the files that a source has, or may have had. An upload has a name."""
    files = {source, as_typed, *(entry.source for entry in _entries_now(home, source))}
    files |= {r.entry.source for r in rows if r.entry and r.entry.source.is_relative_to(source)}
    names = {*_FILES, *(name for handles in profiles for name in _names_of_sources(handles))}
    tops = [source, source / "workspace"]
    for name in home.profiles():
        tops += [source / "profiles" / name, source / f"workspace-{name}"]
    files |= {top / folder / name for top in tops for folder in _FOLDERS for name in names}
    return set(map(digest, files))


class Unmarked:
    """Recognises the writes of the entries that have no mark in history, and no `made`."""

    def __init__(
        self, home: Home, source: Path, rows: Sequence[LogRow], others: Iterable[LogRow]
    ) -> None:
        self._home, self._source = home, source
        self._rows = [
            row
            for row in rows
            if row.state == "started" or (row.state == "done" and row.migration is None)
        ]
        self._ids = {row.text_id for row in self._rows}
        self._other_ids = {row.text_id for row in others if row.state == "done"} - self._ids
        self._found = set[str]()

    def missing(self) -> int:
        """Count the entries that were written and have not been recognised."""
        return sum(r.state == "done" and r.text_id not in self._found for r in self._rows)

    def made(self, name: str, handles: Handles) -> Iterator[Made]:
        levels = {row.level for row in self._rows if row.profile == name}
        episodes = _migrated(handles) if BANKS in levels else []
        for record in episodes:
            texts = (record.text, record.text.partition(": ")[2])
            if self._is_ours(texts, name, record.at.date()):
                yield Made("episode", record.id, record.bank)
        for job in handles.jobs.all() if SKILLS in levels else ():
            for entry in self._entries:
                if entry.job and entry.text == job.prompt and self._is_ours([entry.id], name):
                    yield Made("job", job.name, job_digest(entry.text, entry.job.schedule))

    def changes(self, name: str, handles: Handles) -> list[Change]:
        """A signpost goes with the note before it, and a skill's files with its SKILL.md."""
        found, is_ours = list[Change](), False
        if not self._rows:
            return found
        for change in reversed(handles.changes.made_by(AUTHOR)):
            if not (change.undoes or is_marked(change.reason)):
                texts = _added(change)
                if not all(map(is_signpost, texts)):
                    is_ours = self._is_ours(texts, name)
                found += [change] if is_ours else []
        copied = [c for c in handles.changes.made_by(OWNER) if _is_a_copied_file(c)]
        for manifest in (c for c in copied if c.file.endswith("/SKILL.md")):
            if self._is_ours([digest(manifest.texts()[1])], name):
                folder = manifest.file.removesuffix("SKILL.md")
                found += [c for c in copied if c.file.startswith(folder) and c.id <= manifest.id]
        return found

    @cached_property
    def _entries(self) -> Sequence[PlanEntry]:
        return _entries_now(self._home, self._source)

    def _is_ours(self, texts: Iterable[str], profile: str, day: date | None = None) -> bool:
        """One offer may hold the facts of several sources, and is then none's alone."""
        ids = {text_id(t, p, d) for t in texts for p in (None, profile) for d in {None, day}}
        if is_ours := bool(ids & self._ids) and not ids & self._other_ids:
            self._found |= ids
        return is_ours


def _entries_now(home: Home, source: Path) -> Sequence[PlanEntry]:
    with suppress(CloisonError):  # It is gone, or is no source any more.
        return sources.read(source, home.path, home.clock).entries
    return ()


def _migrated(handles: Handles) -> list[Record]:
    bank = handles.banks.own
    return handles.banks.timeline(bank.name, Selection((MIGRATED,))) if bank else []


def _names_of_sources(handles: Handles) -> Iterator[str]:
    yield from (record.ref for record in _migrated(handles) if record.ref)
    for change in handles.changes.made_by(AUTHOR):
        if change.file.startswith(WIKI) and not change.before:
            named = frontmatter.parse(change.texts()[1]).fields.get("sources")
            yield from map(str, named if isinstance(named, list) else ())
    for change in filter(_is_a_copied_file, handles.changes.made_by(OWNER)):
        yield from [change.file] if PurePosixPath(change.file).name == "SKILL.md" else []


def _is_a_copied_file(change: Change) -> bool:
    is_new = not (change.before or change.undoes or is_marked(change.reason))
    return is_new and change.file.startswith("skills/")


def _added(change: Change) -> list[str]:
    """Return each text that a change may have been given: a fact, or a block of several."""
    old, new = (frontmatter.parse(text).body for text in change.texts())
    were, lines = {fact.text for fact in Outline(old).facts}, new.split("\n")
    facts = [fact for fact in Outline(new).facts if fact.text not in were]
    texts = [fact.text for fact in facts]
    if all(map(is_signpost, texts)):
        return texts
    return texts + [
        "\n".join(lines[first.lines.start : last.lines.stop])
        for at, first in enumerate(facts)
        if first.marker != "- "
        for last in facts[at : at + _LONGEST_BLOCK]
    ]
