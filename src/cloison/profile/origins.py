"""Injected text keeps its origin, so that it is not sent again after unwiring or `forget`."""

from collections.abc import Sequence
from dataclasses import replace

from cloison.context.triggers import dated
from cloison.handles import Handles
from cloison.learn import transcripts
from cloison.records.conversations.transcript import Entry, Piece

_EPISODE = "episode:"
_GONE = "since forgotten, hidden or deleted, or no longer wired to this profile"


def for_keeping(piece: Piece) -> Piece:
    """An episode stays in its bank alone, and a turn in its conversation, to be erased there."""
    if piece.origin.startswith((_EPISODE, transcripts.ORIGIN)):
        return replace(piece, text="", length=len(piece.text))
    return piece


def as_wired_now(entries: Sequence[Entry], handles: Handles) -> list[Entry]:
    """With the text of episodes and past turns read anew, and what the profile has lost left out."""
    origins = {piece.origin for entry in entries for piece in entry.pieces}
    ids = [origin.removeprefix(_EPISODE) for origin in origins if origin.startswith(_EPISODE)]
    episodes = handles.levels.banks.find(ids) if ids else {}
    reference = handles.levels.reference
    wired = {"", *(f"{_EPISODE}{episode_id}" for episode_id in episodes)}
    if any(origin.startswith("wiki:") for origin in origins):
        wired |= {f"wiki:{mount}" for mount in reference.wiki.catalog().mounts}
    stores = (origin.removeprefix("store:") for origin in origins if origin.startswith("store:"))
    wired |= {f"store:{name}" for name in stores if reference.stores.has(name)}

    def now(piece: Piece) -> Piece:
        if piece.origin.startswith(transcripts.ORIGIN) and (
            shown := transcripts.Transcripts(handles).text_of(piece)
        ):
            return replace(piece, text=shown)
        if piece.origin not in wired:
            return replace(piece, text="", fate="left out", reason=_GONE)
        if not piece.length:
            return piece
        text = dated(episodes[piece.origin.removeprefix(_EPISODE)])
        return replace(
            piece, text=text if len(text) <= piece.length else f"{text[: piece.length]}…"
        )

    return [replace(entry, pieces=tuple(map(now, entry.pieces))) for entry in entries]
