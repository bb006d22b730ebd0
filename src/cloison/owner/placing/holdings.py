"""The names that a profile holds already. Its content is read here, and goes to no model."""

from collections.abc import Iterator
from contextlib import closing

from cloison.errors import CloisonError, warn_of
from cloison.files.tree import Tree
from cloison.handles import Handles
from cloison.levels.reference import WIKI
from cloison.levels.reference.wiki.note import NOTE_SUFFIX, is_note
from cloison.owner.placing.names import names_in

_LATEST_EPISODES = 2000
_LATEST_NOTES = 500
_CHARACTERS_OF_EACH = 2000


def names_held(handles: Handles) -> set[str]:
    """In its resident memory, its own wiki and the bank that it writes."""
    resident, banks = handles.levels.resident, handles.levels.banks
    texts = [file.text() for file in resident.files] + list(_notes(handles))
    for bank in banks.readable:
        if banks.writable and bank.name == banks.writable.name:
            texts += [one.text for one in banks.timeline(bank.name, limit=_LATEST_EPISODES)]
    return {name for text in texts for name in names_in(text[:_CHARACTERS_OF_EACH])}


def _notes(handles: Handles) -> Iterator[str]:
    """From the files, since the wiki's index would have to be written."""
    with closing(Tree(handles.folder, only=(WIKI.rstrip("/"),))) as tree:
        files = tree.list().files
    latest = sorted(filter(is_note, files), key=lambda path: -files[path].modified)
    for path in latest[:_LATEST_NOTES]:
        yield f"[[{path.rpartition('/')[2].removesuffix(NOTE_SUFFIX)}]]"
        try:
            yield handles.changes.read(path).text
        except CloisonError as error:
            warn_of([f"A note was not used for placing. {error}"])
