"""An OpenClaw workspace, or the folder that holds one for each agent."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from cloison.admin.migration.entries import PlanEntry
from cloison.admin.migration.sources.reader import SourceReader, take_skills
from cloison.errors import InputError
from cloison.language.validation import name_from

_SIGNS = ("SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", "AGENTS.md", "openclaw.json")
_NOT_MEMORY = {
    "BOOTSTRAP.md": "It is OpenClaw's first-run ritual.",
    "BOOT.md": "It is a checklist for the start of OpenClaw's gateway.",
    "HEARTBEAT.md": "It is a checklist for OpenClaw's heartbeat. Schedule it with `jobs add`.",
    "DREAMS.md": "It is the agent's own musing, and no word of yours.",
}
_DATED = re.compile(r"\d{4}-\d\d-\d\d")
_BLANK_FIELD = re.compile(r"\*\*[^*]+\*\*:?\s*(?:[_*]\([^)]*\)[_*])?")
_SUPERSEDED = re.compile(r"<!--[^<>]*status:\s*superseded[^<>]*-->")
_SESSION_FIELD = re.compile(r"\*\*(?:Session Key|Session ID|Source|Reason)\*\*")
_TURN = re.compile(r"(user|assistant): ")


def recognises(folder: Path) -> bool:
    """By exact names: on macOS, a look-up would take any `tools.md` for TOOLS.md."""
    return any(p.name in _SIGNS for p in folder.iterdir()) or any(
        folder.glob("memory/????-??-??*.md")
    )


def read(source_reader: SourceReader) -> None:
    _read_workspace(source_reader, source_reader.root)
    if (source_reader.root / "openclaw.json").exists():
        for folder in source_reader.children(source_reader.root):
            if folder.name == "workspace":
                _read_workspace(source_reader, folder)
            elif folder.name.startswith("workspace-") and folder.is_dir():
                with source_reader.belonging_to(
                    name_from(folder.name.removeprefix("workspace-")) or "agent"
                ):
                    _read_workspace(source_reader, folder)


def _read_workspace(source_reader: SourceReader, folder: Path) -> None:
    for name in ("SOUL.md", "IDENTITY.md"):
        source_reader.take(
            folder / name,
            lambda path: _filled(source_reader, source_reader.facts(path, "identity")),
        )
    source_reader.take(folder / "USER.md", lambda path: _user(source_reader, path))
    for path in source_reader.children(folder, ".md"):
        if path.name in ("AGENTS.md", "TOOLS.md", "MEMORY.md", "memory.md"):
            source_reader.take(path, source_reader.facts)
        elif path.name in _NOT_MEMORY:
            source_reader.leave(path, _NOT_MEMORY[path.name])
    for path in source_reader.markdown(folder / "memory"):
        source_reader.take(path, lambda page: _page(source_reader, page))
    for skills in (folder / "skills", folder / ".agents" / "skills"):
        take_skills(source_reader, skills)


def _filled(source_reader: SourceReader, entries: list[PlanEntry]) -> list[PlanEntry]:
    blank = [entry for entry in entries if _BLANK_FIELD.fullmatch(entry.text)]
    if blank:
        source_reader.leave(blank[0].source, f"{len(blank)} field(s) were never filled in.")
    return [entry for entry in entries if entry not in blank]


def _user(source_reader: SourceReader, path: Path) -> list[PlanEntry]:
    lines = source_reader.text(path).split("\n")

    def skip(entry: PlanEntry) -> str:
        above = "\n".join(lines[: entry.line - 1]).rstrip().rpartition("\n")[2]
        return "It is marked as superseded." if _SUPERSEDED.search(above) else ""

    return [
        replace(e, about_user=True, skip=skip(e))
        for e in _filled(source_reader, source_reader.facts(path))
    ]


def _page(source_reader: SourceReader, path: Path) -> list[PlanEntry]:
    if not (dated := _DATED.match(path.name)):
        return source_reader.facts(path)
    try:
        day = date.fromisoformat(dated[0])
    except ValueError as error:
        raise InputError(f"{dated[0]} is no day. Rename the file, then migrate again.") from error
    entries = [replace(entry, day=day) for entry in source_reader.facts(path, "journal")]
    if not source_reader.text(path).startswith("# Session:"):
        return entries
    source_reader.leave(path, "Of a saved session, only the user's own words are taken.")
    return list(_users_words(entries))


def _users_words(entries: list[PlanEntry]) -> Iterator[PlanEntry]:
    speaker = "user"
    for entry in entries:
        if turn := _TURN.match(entry.text):
            speaker = turn[1]
        if speaker == "user" and not _SESSION_FIELD.match(entry.text):
            said = entry.text.removeprefix("user: ").partition("\nassistant: ")
            speaker = "assistant" if said[1] else speaker
            yield replace(entry, text=said[0], heading="")
