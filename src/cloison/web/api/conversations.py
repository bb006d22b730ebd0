"""A profile's conversations. For a token, those of its own channel are all there is."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import Depends, Form, Path, Query, UploadFile
from pydantic import TypeAdapter
from starlette.responses import Response

from cloison.conversations.messages import Usage
from cloison.conversations.transcript import Conversation
from cloison.errors import NotFoundError
from cloison.ops import conversations
from cloison.ops.files import IfExists
from cloison.web.api.shapes import (
    LARGEST_UPLOAD,
    PAGE_SIZE,
    Done,
    Given,
    Limit,
    Offset,
    Shown,
    Slice,
    profile_router,
)
from cloison.web.callers import Owning, Reading, Visit, Writing
from cloison.web.files import download, name_of

router = profile_router("Conversations")


class ConversationSummary(Shown):
    id: str
    title: str
    channel: str
    started: datetime
    updated: datetime
    messages: int
    usage: Usage
    stores: list[str]
    """Searched for each message."""


class ConversationTitle(Given):
    title: str = ""


class StoreSwitch(Given):
    store: str
    on: bool


class Attached(Shown):
    receipt: str
    path: str
    """In the workspace."""


def opened(visit: Reading, conversation: Annotated[str, Path()]) -> Conversation:
    try:
        found = visit.handles.conversations.get(conversation)
    except NotFoundError:
        found = None
    if found is None or _only_channel(visit) not in (None, found.channel):
        raise NotFoundError(
            f"There is no conversation {conversation!r} here. It may have been deleted."
        )
    return found


Opened = Annotated[Conversation, Depends(opened)]


@router.get("/conversations")
def list_conversations(
    visit: Reading, q: str = "", offset: Offset = 0, limit: Limit = PAGE_SIZE
) -> Slice[ConversationSummary]:
    """Those with a message or a store, newest first. `q` searches titles, then messages."""
    stored = visit.handles.conversations
    found = stored.page(_only_channel(visit), q, offset, limit + 1)
    return Slice[ConversationSummary].of(
        list(map(ConversationSummary.model_validate, found)), limit
    )


@router.post("/conversations", status_code=201)
def start_conversation(visit: Writing, given: ConversationTitle) -> ConversationSummary:
    """With no title, the first message gives one."""
    return _summary(visit, visit.handles.conversations.start(visit.channel, given.title))


@router.get("/conversations/{conversation}")
def read_conversation(conversation: Opened) -> ConversationSummary:
    """Its summary, without the messages."""
    return ConversationSummary.model_validate(conversation)


@router.patch("/conversations/{conversation}")
def rename_conversation(
    visit: Owning, conversation: Opened, given: ConversationTitle
) -> ConversationSummary:
    """Give it a new title, and get its summary."""
    conversations.rename(visit.handles, visit.actor, conversation.id, given.title)
    return _summary(visit, conversation.id)


@router.get("/conversations/{conversation}/export", response_class=Response)
def export_conversation(
    visit: Reading,
    conversation: Opened,
    form: Annotated[Literal["md", "json"], Query(alias="format")] = "md",
) -> Response:
    """As `conversations export` writes it."""
    entries = conversations.transcript(visit.handles, conversation.id)
    if form == "json":
        data = TypeAdapter(object).dump_json(conversations.as_data(conversation, entries), indent=2)
    else:
        data = conversations.as_markdown(conversation, entries).encode()
    return download(data + b"\n", f"{conversation.title or conversation.id}.{form}")


@router.post("/conversations/{conversation}/stores")
def switch_store(visit: Writing, conversation: Opened, switch: StoreSwitch) -> ConversationSummary:
    """A store that is on is searched for each message of this conversation."""
    conversations.switch_stores(visit.handles, conversation.id, [switch.store], on=switch.on)
    return _summary(visit, conversation.id)


@router.post("/conversations/{conversation}/attachments", max_body_size=LARGEST_UPLOAD)
def attach_file(
    visit: Owning,
    conversation: Opened,
    file: UploadFile,
    store: Annotated[str | None, Form()] = None,
    if_exists: IfExists = "keep",
) -> Attached:
    """Keep a document or an image in `uploads/`, and switch on its `store`: by default, the
    conversation's own. Of an earlier version there, `if_exists` says to `keep` both, to `replace`
    it, or to `ask`, by a 409."""
    name, data = name_of(file), file.file.read()
    path = conversations.upload(
        visit.handles, visit.actor, conversation.id, name, data, store, if_exists=if_exists
    )
    return Attached(receipt=f"Attached as {path}.", path=path)


@router.delete("/conversations/{conversation}/attachments")
def remove_attachment(visit: Owning, conversation: Opened, path: str) -> Done:
    """Nothing of it is sent any more. Its upload is deleted, unless another store holds it."""
    return Done(receipt=conversations.detach(visit.handles, visit.actor, conversation.id, path))


def _only_channel(visit: Visit) -> str | None:
    return visit.channel if visit.token else None


def _summary(visit: Visit, conversation: str) -> ConversationSummary:
    found = visit.handles.conversations.get(conversation)
    return ConversationSummary.model_validate(found)
