"""The link from an episode to the note that holds it. The bank keeps it, and history records it.

Call these last in an operation: if it fails later, its files are put back, and the bank is not.
"""

from cloison.episodes.episode import Record
from cloison.handles import Handles
from cloison.language.markdown import WIKI
from cloison.storage.change import EPISODE_LINK, Change, Operation
from cloison.wiki.note import NOTE_SUFFIX


def link(handles: Handles, record: Record, path: str | None, *, by: str) -> None:
    """Link an episode to a note, or to none."""
    note = path and path.removesuffix(NOTE_SUFFIX)
    if note != record.note:
        file, why = EPISODE_LINK + record.id, "link an episode to a note"
        handles.changes.record(file, _written(record.note), _written(note), by=by, why=why)
        handles.banks.writer().link(record.id, note)


def follow_note(handles: Handles, old: str, new: str | None, *, by: str) -> None:
    """Link the episodes of a note to its new path or, if it is gone, to none."""
    if bank := handles.banks.writable:
        for record in bank.linked_to(old.removesuffix(NOTE_SUFFIX)):
            link(handles, record, new, by=by)


def follow_deletion(handles: Handles, change: Change | None) -> None:
    """Unlink the episodes of the note that a change deleted, if it deleted one."""
    if change and change.status == "applied" and not change.after and change.file.startswith(WIKI):
        follow_note(handles, change.file.removeprefix(WIKI), None, by=change.author)


def follow_undo(handles: Handles, undo: Operation) -> None:
    """Put back the links that an undone operation changed, unless they have changed since."""
    if not (bank := handles.banks.writable):
        return
    for change in undo.changes:
        if change.is_link:
            episode_id, note = change.file.removeprefix(EPISODE_LINK), _read(change.new)
            found = handles.banks.find([episode_id]).get(episode_id)
            if found and found.note == _read(change.old):
                is_there = note and handles.wiki.catalog().resolve(note)
                bank.link(episode_id, note if is_there else None)
    for change in undo.changes:
        follow_deletion(handles, change)


def _written(note: str | None) -> bytes:
    return f"[[{note}]]\n".encode() if note else b""


def _read(written: bytes | None) -> str | None:
    return (written or b"").decode().strip().removeprefix("[[").removesuffix("]]") or None
