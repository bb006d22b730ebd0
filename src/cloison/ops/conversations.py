"""Operations on conversations, apart from talking in them, and their export."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from cloison import documents
from cloison.context import origins
from cloison.conversations.transcript import ATTACHED, UNATTENDED, Conversation, Entry
from cloison.errors import ModelError, NotFoundError, quoting, warn_of
from cloison.handles import Handles
from cloison.knowledge.manifest import index_name
from cloison.learn.erasure import follow
from cloison.ops import files, knowledge
from cloison.review_policy import Actor
from cloison.storage import disk
from cloison.storage.background import Progress

_OWN_STORE = re.compile(r"attached-[0-9a-f]{12}")


def find(handles: Handles, written: str) -> str:
    """Return a conversation's id. "last" is the latest that a person took part in."""
    conversations = handles.conversations
    if written != "last":
        return conversations.get(written).id
    for conversation in conversations.latest():
        if conversation.channel not in UNATTENDED:
            return conversation.id
    raise NotFoundError("This profile has no conversation yet. Start one with `chat` or `ask`.")


def transcript(handles: Handles, conversation: str) -> list[Entry]:
    """Return every message, compacted or not, with the trace of what was put beside it."""
    follow(handles)
    return origins.as_wired_now(handles.conversations.entries(conversation), handles)


def last_turn(handles: Handles, conversation: str) -> list[Entry]:
    entries = transcript(handles, conversation)
    questions = [place for place, entry in enumerate(entries) if entry.message.role == "user"]
    return entries[questions[-1] :] if questions else []


def switch_stores(handles: Handles, conversation: str, names: Sequence[str], *, on: bool) -> None:
    """Switch stores on or off. One that is on is searched for each message, and cited."""
    current = handles.conversations.get(conversation).stores
    if on:
        handles.stores.scope(list(names))
    stores = [*current, *names] if on else [name for name in current if name not in names]
    handles.conversations.set_stores(conversation, stores)


def attach(
    handles: Handles, actor: Actor, conversation: str, file: Path, progress: Progress
) -> str:
    """`upload` a file of this machine, and wait until it is embedded."""
    source = handles.folder.allowed_paths.admit(file.absolute(), str(file))
    if (data := disk.read_bytes(source, documents.MAX_FILE_BYTES)) is None:
        raise NotFoundError(f"There is no file {file}. Check its path.")
    name = upload(handles, actor, conversation, file.name, data, progress=progress)
    try:
        handles.stores.writable(own_store(conversation)).embed(progress)
    except ModelError as error:
        warn_of([quoting(f"{name} is searched by keyword only.", error)])
    return name


def upload(
    handles: Handles,
    actor: Actor,
    conversation: str,
    name: str,
    data: bytes,
    store: str | None = None,
    progress: Progress = lambda *_: None,
) -> str:
    """Put a file in `uploads/` and in a store, by default the conversation's own, and switch that
    store on. Returns the file's path in the workspace."""
    own = own_store(handles.conversations.get(conversation).id)
    store = handles.stores.writable(store or own).name
    documents.read(data, name)  # What cannot be read is refused before it is copied.
    kept = files.upload(handles, actor, name, data)
    knowledge.add(handles, actor, files.Workspace(handles).file(kept), store, progress=progress)
    switch_stores(handles, conversation, [store], on=True)
    return kept


def attachments(handles: Handles, conversation: str) -> list[str]:
    """List its attachments, as sources of its own store: `workspace/uploads/…`."""
    stores, own = handles.stores, own_store(conversation)
    return list(stores.writable(own).listed()) if stores.has(own) else []


def shared_stores(handles: Handles) -> list[str]:
    """List the stores that any conversation may switch on."""
    names = handles.stores.names()
    return [name for name in names if not _OWN_STORE.fullmatch(name)]


def rename(handles: Handles, actor: Actor, conversation: str, title: str) -> Conversation:
    actor.require_owner("rename a conversation")
    handles.conversations.rename(conversation, title)
    return handles.conversations.get(conversation)


def detach_all(handles: Handles, actor: Actor, conversation: str) -> None:
    """Take a conversation's attachments out of the knowledge base. They stay in `uploads/`."""
    for source in attachments(handles, conversation):
        knowledge.remove(handles, actor, source, own_store(conversation))
    handles.databases.of_cache(index_name(own_store(conversation))).erase()


def own_store(conversation: str) -> str:
    return ATTACHED + conversation


def summary(conversation: Conversation) -> dict[str, object]:
    keys = ("id", "title", "channel", "started", "updated", "messages", "usage", "stores")
    return {key: getattr(conversation, key) for key in keys}


def as_data(conversation: Conversation, entries: Sequence[Entry]) -> dict[str, object]:
    return {**summary(conversation), "entries": entries}


def as_markdown(conversation: Conversation, entries: Sequence[Entry]) -> str:
    return "\n".join([heading(conversation), *(line for e in entries for line in lines_of(e))])


def heading(conversation: Conversation) -> str:
    cost = conversation.usage.cost
    spent = "unknown" if cost is None else f"${cost:.4f}"
    return f"# {conversation.title}\n\n{conversation.id}, by {conversation.channel}, cost {spent}"


def lines_of(entry: Entry) -> Iterator[str]:
    message = entry.message
    if message.answers:
        result = message.text or ", ".join(piece.source for piece in entry.pieces)
        yield f"\n> {message.answers.name}: {' '.join(result.split())}"
        return
    who = f"{message.role} ({entry.speaker})" if entry.speaker else message.role
    number = f", message {entry.seq}" if message.role == "user" else ""
    yield f"\n## {who}, {entry.at:%Y-%m-%d %H:%M}{number}{' (interrupted)' * entry.interrupted}"
    if message.text:
        yield f"\n{message.text}"
    yield from (f"\n> {call.name} {' '.join(call.arguments.split())}" for call in message.calls)
    yield from (f"\n## assistant (replaced)\n\n{reply}" for reply in entry.replaced)
