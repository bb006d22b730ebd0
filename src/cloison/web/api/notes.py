"""The wiki's notes. `note` is whatever a [[link]] may hold, and `path` is exact."""

from collections.abc import Iterable
from datetime import UTC, datetime

from cloison.admin import notes as admin_notes
from cloison.context.triggers import AUTO_INJECTED_NOTES
from cloison.language.markdown import WIKI
from cloison.ops import notes
from cloison.storage.history import Snapshot
from cloison.web.api.shapes import (
    PAGE_SIZE,
    ChangeRecord,
    Draft,
    Given,
    Limit,
    Offset,
    Saved,
    Shown,
    Slice,
    profile_router,
)
from cloison.web.callers import Owner, Owning, Reading, Visit, Writing
from cloison.wiki import Links, NoteHit, browsing
from cloison.wiki.catalog import NoteInfo
from cloison.wiki.note import Properties

router = profile_router("Notes")


class NoteCard(Shown):
    path: str
    title: str
    modified: datetime
    mount: str
    """Empty for a note of the profile's own."""
    problem: str | None


class NoteRecord(Shown):
    path: str
    title: str
    text: str
    tags: list[str]
    aliases: list[str]
    sources: list[str]
    owner: str
    review_after: str
    auto_inject: bool


class AutoInjected(Shown):
    included: list[NoteCard]
    displaced: list[NoteCard]
    """Marked too, but changed less recently than those that are included."""


class AutoInjectSwitch(Given):
    on: bool


class NewNote(Given):
    title: str
    """Or a path, if it ends in `.md`."""
    text: str
    tags: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    review_after: str = ""


class CreatedNote(Saved):
    path: str


class NoteMove(Given):
    note: str
    to: str
    """A path from the wiki's root, a folder that ends in `/`, or a new name in the same folder."""
    version: str | None = None


class MovedNote(Saved):
    path: str
    relinked: list[str]
    """The other files whose links were rewritten."""
    not_relinked: list[str]
    """The places that still name it as it was, in other profiles too."""


@router.get("/notes")
def list_notes(
    visit: Owning, tag: str = "", folder: str = "", offset: Offset = 0, limit: Limit = PAGE_SIZE
) -> Slice[NoteCard]:
    """The most recently changed first."""
    cards = browsing.recent(visit.handles.wiki, tag, folder)[offset : offset + limit + 1]
    return Slice[NoteCard].of(_cards(visit, cards), limit)


@router.post("/notes")
def create_note(visit: Writing, new: NewNote) -> CreatedNote:
    """A token's note waits for review if it would enter every conversation."""
    properties = Properties(new.tags, new.aliases, new.sources, review_after=new.review_after)
    change = notes.create(visit.handles, visit.actor, new.title, new.text, properties)
    assert change  # A new note is never empty.
    return CreatedNote(**dict(Saved.of(change)), path=change.file.removeprefix(WIKI))


@router.delete("/notes")
def delete_note(visit: Owning, path: str, version: str | None = None) -> Saved:
    """The history can undo it."""
    saved = Saved.of(notes.delete(visit.handles, visit.actor, path, version))
    if saved.change and saved.change.status == "applied":
        saved.receipt = f"Deleted {path}."
    return saved


@router.post("/notes/move")
def move_note(home: Owner, visit: Owning, move: NoteMove) -> MovedNote:
    """Move or rename a note. The links to it follow, and one undo takes it all back."""
    moved = admin_notes.move(home, visit.profile.name, move.note, move.to, move.version)
    admin_notes.warn_of_old_links(moved)
    done = {"receipt": admin_notes.receipt(moved), "change": ChangeRecord.of(moved.operation)}
    return MovedNote.model_validate(vars(moved) | done)


@router.get("/notes/search")
def search_notes(
    visit: Reading, q: str, offset: Offset = 0, limit: Limit = PAGE_SIZE
) -> Slice[NoteHit]:
    """The notes that match `q`, best first."""
    found = visit.handles.wiki.search(q, limit + 1, offset)
    return Slice[NoteHit].of(found, limit)


@router.get("/notes/tags")
def count_note_tags(visit: Owning) -> dict[str, int]:
    """In lower case, the most used first."""
    return visit.handles.wiki.tags()


@router.get("/notes/read")
def read_note(visit: Reading, note: str) -> NoteRecord:
    """One note, named as a link would name it."""
    found = visit.handles.wiki.read(note)
    fields = {name: getattr(found, name) for name in NoteRecord.model_fields if name != "tags"}
    return NoteRecord.model_validate(fields | {"tags": found.structure().tags})


@router.get("/notes/links")
def list_note_links(visit: Owning, note: str) -> Links:
    """The links from one note, and those to it."""
    return visit.handles.wiki.links(note)


@router.get("/notes/text")
def read_note_text(visit: Owning, path: str) -> Snapshot:
    """To edit. A note that is not there reads as empty."""
    return notes.read(visit.handles, path)


@router.put("/notes/text")
def save_note_text(visit: Owning, path: str, draft: Draft) -> Saved:
    """Replace a note's whole file, unless it has changed since `version` was read."""
    return Saved.of(notes.save(visit.handles, visit.actor, path, draft.text, draft.version))


@router.get("/notes/auto-inject")
def list_auto_injected(visit: Owning) -> AutoInjected:
    """The notes that enter every conversation, and those that the limit leaves out."""
    cards = _cards(visit, visit.handles.wiki.catalog().auto_injected)
    return AutoInjected(included=cards[:AUTO_INJECTED_NOTES], displaced=cards[AUTO_INJECTED_NOTES:])


@router.put("/notes/auto-inject")
def switch_auto_inject(visit: Owning, path: str, switch: AutoInjectSwitch) -> Saved:
    """Only that line of the frontmatter changes."""
    return Saved.of(notes.switch_auto_inject(visit.handles, visit.actor, path, on=switch.on))


def _cards(visit: Visit, cards: Iterable[NoteInfo]) -> list[NoteCard]:
    clock, catalog = visit.handles.clock, visit.handles.wiki.catalog()
    return [
        NoteCard(
            path=card.path,
            title=card.title,
            modified=clock.local(datetime.fromtimestamp(card.modified, UTC)),
            mount=catalog.mount_of(card.path),
            problem=card.problem,
        )
        for card in cards
    ]
