"""What the owner does with a conversation, apart from talking in it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from cloison import documents
from cloison.context import origins
from cloison.conversations.receipts import TurnReceipt
from cloison.conversations.transcript import UNATTENDED, Conversation, Entry
from cloison.episodes.episode import Episode
from cloison.errors import InputError, ModelError, NotFoundError, warn_of
from cloison.handles import Handles
from cloison.knowledge.manifest import index_name
from cloison.language.validation import require_text
from cloison.learn.exchange import ref_of
from cloison.learn.turns import one_at_a_time
from cloison.ops.files import Workspace
from cloison.profile import Profile, Progress
from cloison.storage import disk

RESIDENT_FLAGS = ("--user", "--section")
_OWN_STORE = re.compile(r"attached-[0-9a-f]{12}")


def find(profile: Profile, written: str) -> str:
    """The id of a conversation of this profile. "last" is the latest that a person took part in."""
    conversations = profile.handles().conversations
    if written != "last":
        return conversations.get(written).id
    for conversation in conversations.latest():
        if conversation.channel not in UNATTENDED:
            return conversation.id
    raise NotFoundError("This profile has no conversation yet. Start one with `chat` or `ask`.")


def transcript(profile: Profile, conversation: str) -> list[Entry]:
    """All of it, compacted or not, each message with the trace of what was put beside it."""
    handles = profile.handles()
    return origins.as_wired_now(handles.conversations.entries(conversation), handles)


def last_turn(profile: Profile, conversation: str) -> list[Entry]:
    entries = transcript(profile, conversation)
    questions = [place for place, entry in enumerate(entries) if entry.message.role == "user"]
    return entries[questions[-1] :] if questions else []


def switch_stores(profile: Profile, conversation: str, names: Sequence[str], *, on: bool) -> None:
    """A store that is on is searched for each message, and its passages are cited."""
    handles = profile.handles()
    current = handles.conversations.get(conversation).stores
    if on:
        handles.stores.scope(list(names))
    stores = [*current, *names] if on else [name for name in current if name not in names]
    handles.conversations.set_stores(conversation, stores)


def attach(profile: Profile, conversation: str, file: Path, progress: Progress) -> str:
    """`upload` a file of this machine, and wait until it is embedded."""
    handles = profile.handles()
    source = handles.folder.allowed_paths.admit(file.absolute(), str(file))
    if (data := disk.read_bytes(source, documents.MAX_FILE_BYTES)) is None:
        raise NotFoundError(f"There is no file {file}. Check its path.")
    name = upload(profile, conversation, file.name, data, progress=progress)
    try:
        handles.stores.writable(own_store(conversation)).embed(progress)
    except ModelError as error:
        warn_of([f"{name} is searched by keyword only. {error}"])
    return name


def upload(
    profile: Profile,
    conversation: str,
    name: str,
    data: bytes,
    store: str | None = None,
    progress: Progress = lambda *_: None,
) -> str:
    """Put a file in `uploads/` and in a store, by default the conversation's own, and switch that
    store on. Returns the file's path in the workspace."""
    handles = profile.handles()
    own = own_store(handles.conversations.get(conversation).id)
    store = handles.stores.writable(store or own).name
    documents.read(data, name)  # What cannot be read is refused before it is copied.
    workspace = Workspace(handles)
    kept = workspace.upload(name, data)
    profile.knowledge.add(workspace.file(kept), store, progress=progress)
    switch_stores(profile, conversation, [store], on=True)
    return kept


def attachments(profile: Profile, conversation: str) -> list[str]:
    """As sources of its own store: `workspace/uploads/…`."""
    stores, own = profile.handles().stores, own_store(conversation)
    return list(stores.writable(own).listed()) if stores.has(own) else []


def shared_stores(profile: Profile) -> list[str]:
    """Those that any conversation may switch on."""
    names = profile.handles().stores.names()
    return [name for name in names if not _OWN_STORE.fullmatch(name)]


def remember(profile: Profile, written: str) -> str:
    """What follows `/remember`: an episode or, after `--section NAME` or `--user`, a fact."""
    flag, _, rest = written.partition(" ")
    if flag not in RESIDENT_FLAGS:
        return str(retain(profile, Episode(require_text(written, "The text to remember"))))
    section, _, fact = rest.partition(" ") if flag == "--section" else (None, "", rest)
    if change := profile.remember(fact, section, user=flag == "--user"):
        return f"Saved in {change.file} (change {change.id})."
    return "It says so already."


def retain(profile: Profile, episode: Episode) -> TurnReceipt:
    """The bank's receipt. Its refusal is raised."""
    [receipt] = profile.retain(episode)
    if not receipt.stored:
        raise InputError(receipt.reason, receipt.code)
    return TurnReceipt("retained", bank=profile.banks.writer().name, episode=receipt.id or "")


def delete(profile: Profile, conversation: str) -> int:
    """With the passages that were recorded from it, whose number is returned.

    Its attachments stay in `uploads/`, and leave the knowledge base.
    """
    handles = profile.handles()
    with one_at_a_time(handles):  # Or a turn that is being learnt would be recorded afterwards.
        # The passages go first: once the conversation has gone, nothing leads to them.
        erased = _erase_passages(handles, conversation)
        handles.conversations.delete(conversation)
    for source in attachments(profile, conversation):
        profile.knowledge.remove(source, store=own_store(conversation))
    handles.databases.of_cache(index_name(own_store(conversation))).erase()
    return erased


def _erase_passages(handles: Handles, conversation: str) -> int:
    said = (e for e in handles.conversations.entries(conversation) if e.message.role == "user")
    bank, erased = handles.banks.writable, 0
    for ref in (ref_of(conversation, entry.seq) for entry in said):
        if bank and (passages := bank.recorded_from(ref)):
            bank.erase_exchange(ref)
            erased += len(passages)
    return erased


def own_store(conversation: str) -> str:
    return f"attached-{conversation}"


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
    yield f"\n## {who}, {entry.at:%Y-%m-%d %H:%M}{' (interrupted)' * entry.interrupted}"
    if message.text:
        yield f"\n{message.text}"
    yield from (f"\n> {call.name} {' '.join(call.arguments.split())}" for call in message.calls)
    yield from (f"\n## assistant (replaced)\n\n{reply}" for reply in entry.replaced)
