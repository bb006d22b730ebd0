"""Level 3: into notes by subject, each of which resident memory then leads to."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from cloison.errors import InputError
from cloison.levels.reference import WIKI
from cloison.levels.reference.wiki import Wiki
from cloison.levels.reference.wiki.drafts import Properties
from cloison.owner.migration.entries import AUTHOR, Entry, Outcome
from cloison.owner.migration.writing.attempts import Result, attempt, result_of
from cloison.profile import Profile
from cloison.upkeep.signposts import point_to

_OWN_PARAGRAPH = re.compile(r"\A1[.)] |^[^\S\n]*(?:```|~~~|\|)", re.MULTILINE)


def write(profile: Profile, entries: Sequence[Entry]) -> Iterator[Outcome]:
    """A signpost comes after its note, and before the note's entries count as done."""
    for title in dict.fromkeys(entry.note for entry in entries):
        group = [entry for entry in entries if entry.note == title]
        yield from attempt(group, partial(_file, profile, title, group))


def _file(profile: Profile, title: str, entries: Sequence[Entry]) -> Result:
    sources = Properties(sources=tuple(dict.fromkeys(entry.source.name for entry in entries)))
    status, file = _add(profile.wiki, title, [_block(entry.text) for entry in entries], sources)
    if status == "written":
        point_to(profile.handles(), file.removeprefix(WIKI), by=AUTHOR)
    return status, file


def _block(text: str) -> str:
    return text if _OWN_PARAGRAPH.search(text) else "- " + text.replace("\n", "\n  ")


def _add(wiki: Wiki, title: str, blocks: Sequence[str], properties: Properties) -> Result:
    if len(existing := wiki.own(title)) > 1:
        raise InputError(f"{title!r} may mean {' or '.join(existing)}. Name the note by its path.")
    if existing and wiki.read(existing[0]).auto_inject:  # It would put them in every conversation.
        return _add(wiki, f"{title.removesuffix('.md')} facts", blocks, properties)
    present = f"\n{wiki.read(existing[0]).text}\n" if existing else ""
    text = ""
    for block in dict.fromkeys(block for block in blocks if f"\n{block}\n" not in present):
        runs_on = block.startswith("- ") and text.rpartition("\n\n")[2].startswith("- ")
        text += ("\n" if runs_on else "\n\n") + block
    if existing:
        change = wiki.append(existing[0], text, by=AUTHOR) if text else None
        return result_of(change, WIKI + existing[0])
    created = wiki.create(title, text, properties, by=AUTHOR)
    assert created
    return result_of(created, created.file)
