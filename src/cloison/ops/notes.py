"""Operations on the wiki's notes. `name` is whatever a [[link]] may hold, and `path` is exact."""

from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from cloison.errors import InputError, NotFoundError
from cloison.handles import Handles
from cloison.language import frontmatter
from cloison.language.markdown import WIKI
from cloison.ops import episode_links
from cloison.review_policy import Actor, Target, needs_review, takes_unasked
from cloison.storage.change import Change, Hold
from cloison.storage.history import Snapshot
from cloison.wiki.check import WikiProblem
from cloison.wiki.note import AUTO_INJECT, Note, Properties, is_note, names_auto_inject, with_body


def create(
    handles: Handles, actor: Actor, name: str, text: str, properties: Properties | None = None
) -> Change | None:
    """Write a new note. `name` is its title, or its path if it ends in `.md`."""
    is_injected = names_auto_inject(text) or (properties is not None and properties.auto_inject)
    hold = needs_review(handles, actor, "injected note" if is_injected else "note")
    return handles.wiki.create(name, text, properties, by=actor.name, propose=hold)


def append(handles: Handles, actor: Actor, name: str, text: str) -> Change | None:
    hold = _hold(handles, actor, handles.wiki.read(name), text)
    return handles.wiki.append(name, text, by=actor.name, propose=hold)


def replace(handles: Handles, actor: Actor, name: str, text: str) -> Change | None:
    """Rewrite a note, under its frontmatter."""
    note = handles.wiki.read(name)
    kept = set(map(str.strip, with_body(note.text, text).split("\n")))
    lost = [line for line in note.text.split("\n") if line.strip() not in kept]
    unasked = takes_unasked(handles.changes, actor, WIKI + note.path, lost, note.title)
    hold = _hold(handles, actor, note, text, unasked=unasked)
    return handles.wiki.replace(name, text, by=actor.name, propose=hold)


def read(handles: Handles, path: str) -> Snapshot:
    """Read a note's whole file. One that is gone is empty, so that an editor can put it back."""
    if not is_note(path) or any(part.startswith((".", "/")) for part in PurePosixPath(path).parts):
        raise InputError(f"{path!r} is no note's path. Write one such as folder/note.md.")
    return handles.changes.read(WIKI + path)


def save(handles: Handles, actor: Actor, path: str, text: str, version: str) -> Change | None:
    """Replace a note's whole file, frontmatter included."""
    note = Note.parse(path, read(handles, path).text)
    return _edit(handles, actor, note, lambda _: text, "edit a note", version)


def switch_auto_inject(handles: Handles, actor: Actor, path: str, *, on: bool) -> Change | None:
    note = _existing(handles, path)
    if handles.wiki.catalog().mount_of(path):
        raise InputError(
            f"{path} is mounted, and only this profile's own notes are auto-injected. "
            "Write a note here that links to it."
        )
    why = f"switch auto-inject {'on' if on else 'off'}"
    return _edit(handles, actor, note, lambda old: frontmatter.with_flag(old, AUTO_INJECT, on), why)


def delete(handles: Handles, actor: Actor, path: str, version: str | None = None) -> Change | None:
    """Delete a note, and unlink the episodes that were promoted to it."""
    actor.require_owner(why := "delete a note")
    hold = _hold(handles, actor, _existing(handles, path))
    with handles.changes.operation(why):
        change = handles.changes.remove(
            WIKI + path, by=actor.name, why=why, version=version, propose=hold
        )
        episode_links.follow_deletion(handles, change)
    return change


def links_to(handles: Handles, path: str) -> Iterator[tuple[str, str]]:
    """Yield the file and the target of each link to a mounted note from the profile's own files."""
    wiki, catalog = handles.wiki, handles.wiki.catalog()
    sources = wiki.links(path).linked_from if path in catalog.notes else []
    for source in (source for source in sources if not catalog.mount_of(source)):
        targets = (
            catalog.meant(link, source).target for link in wiki.read(source).structure().links
        )
        yield from ((WIKI + source, t) for t in targets if catalog.resolve(t, source) == [path])
    named = {file.name: wiki.targets_in(file.text()) for file in handles.memory.files}
    named |= {skill.source: list(skill.wiki) for skill in handles.skills.all()}
    for file, names in named.items():
        yield from ((file, name) for name in names if catalog.resolve(name) == [path])


def check(handles: Handles) -> list[WikiProblem]:
    """Find what is wrong in the wiki. A note that memory or a skill points to is no orphan."""
    signposts = [n for file in handles.memory.files for n in handles.wiki.targets_in(file.text())]
    pointers = [note for skill in handles.skills.all() for note in skill.wiki]
    return handles.wiki.check([*signposts, *pointers])


def _edit(
    handles: Handles,
    actor: Actor,
    note: Note,
    revise: Callable[[str], str],
    why: str,
    version: str | None = None,
) -> Change | None:
    actor.require_owner(why)
    hold = _hold(handles, actor, note)
    return handles.changes.edit(
        WIKI + note.path, revise, by=actor.name, why=why, version=version, propose=hold
    )


def _existing(handles: Handles, path: str) -> Note:
    text = read(handles, path).text
    if not handles.changes.exists(WIKI + path):
        raise NotFoundError(f"The wiki has no note {path!r}. Check its path.")
    return Note.parse(path, text)


def _hold(
    handles: Handles, actor: Actor, note: Note, new_text: str = "", *, unasked: bool = False
) -> Hold | None:
    is_injected = names_auto_inject(note.text) or names_auto_inject(new_text)
    target: Target = "injected note" if is_injected else "note"
    owned = not handles.wiki.may_write(note, actor.name)
    return needs_review(handles, actor, target, owned=owned, unasked=unasked)
