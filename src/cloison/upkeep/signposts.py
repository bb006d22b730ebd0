"""One line of MEMORY.md points to the notes that cloison wrote. Past its length, a note does."""

from collections.abc import Collection
from dataclasses import replace

from cloison.changes import Change
from cloison.errors import warn_of
from cloison.handles import Handles
from cloison.levels.reference import WIKI
from cloison.levels.reference.wiki.note import NOTE_SUFFIX
from cloison.levels.resident import ResidentFile
from cloison.text.markdown import wikilinks
from cloison.text.outline import Outline
from cloison.text.patterns import LazyPattern
from cloison.upkeep.noting import Pen
from cloison.upkeep.subjects import path_of

LONGEST_SIGNPOST = 200
INDEX = "Subjects"
FILLED_TO, NEVER_PAST = 0.8, 0.88
"""Of the budget: for any signpost, and for the last one. `doctor` warns from 0.9."""

_OPENING = "Notes by subject: "
_SECTION = "Signposts"
_LINK = LazyPattern(r"\[\[ [^\[\]]+ \]\]")
_NO_ROOM = (
    "MEMORY.md has no room for a signpost to {}, which lists the new notes. Search still finds "
    "them. Make room with `memory demote`, then add that link."
)


def point_to(handles: Handles, *paths: str, by: str) -> list[Change]:
    """A profile that spans domains gets only the index, since a subject's name is a domain's."""
    index = path_of(handles.levels.reference.wiki, INDEX)

    def unlisted() -> list[str]:
        listed = {index} | _linked(handles) | _linked(handles, WIKI + index)
        return [path for path in dict.fromkeys(paths) if path not in listed]

    pen = Pen(handles, by, "point to new notes", "owner")
    changes = (
        []
        if handles.levels.banks.spans_domains
        else [_add_to_signpost(pen, unlisted(), LONGEST_SIGNPOST)]
    )
    changes += [pen.add_to_note(index, _link(path)) for path in unlisted()]
    if any(c and c.file != "MEMORY.md" for c in changes) and index not in _linked(handles):
        changes.append(signpost := _add_to_signpost(pen, [index], None))
        warn_of([] if signpost else [_NO_ROOM.format(_link(index))])
    return [change for change in changes if change]


def is_signpost(line: str) -> bool:
    """The line of MEMORY.md, or one of the index."""
    return line.startswith(_OPENING) or (line.startswith("[[") and not _LINK.sub("", line))


def without_links(text: str, paths: Collection[str]) -> str:
    """MEMORY.md or the index, with no signpost to these notes."""
    for link in map(_link, paths):
        outline = Outline(text)
        if found := next(
            (f for f in outline.facts if link in f.text and is_signpost(f.text)), None
        ):
            line = found.text.replace(f"{link}, ", "").replace(f", {link}", "").replace(link, "")
            is_empty = line in ("", f"{_OPENING}.")
            text = outline.removing(found) if is_empty else outline.replacing(found, line)
    return text


def _add_to_signpost(pen: Pen, paths: list[str], longest: int | None) -> Change | None:
    """As many as there is room for."""
    memory = _with_headroom(pen.handles.levels.resident.memory, last_resort=longest is None)

    def add(text: str) -> str:
        for path in paths:
            if len(longer := _with_link(text, path, longest)) <= memory.budget:
                text = longer
        return text

    return pen.edit(memory.name, add) if paths else None


def _with_headroom(file: ResidentFile, *, last_resort: bool) -> ResidentFile:
    return replace(file, budget=int(file.budget * (NEVER_PAST if last_resort else FILLED_TO)))


def _with_link(text: str, path: str, longest: int | None) -> str:
    outline = Outline(text)
    signpost = next((fact for fact in outline.facts if fact.text.startswith(_OPENING)), None)
    line = (f"{signpost.text.removesuffix('.')}, " if signpost else _OPENING) + f"{_link(path)}."
    if longest and len(line) > longest:
        return text
    heading = next((h for h in outline.headings if h.title == _SECTION), _SECTION)
    return outline.replacing(signpost, line) if signpost else outline.adding(line, heading)


def _linked(handles: Handles, file: str = "MEMORY.md") -> set[str]:
    catalog = handles.levels.reference.wiki.catalog()
    links = wikilinks(handles.changes.read(file).text)
    return {path for link in links for path in catalog.resolve(link.target)}


def _link(path: str) -> str:
    return f"[[{path.removesuffix(NOTE_SUFFIX)}]]"
