"""Injected text keeps its origin, so that it is not sent again after unwiring or `forget`."""

from collections.abc import Sequence
from dataclasses import replace

from cloison.context.triggers import dated
from cloison.conversations.transcript import Entry, Piece
from cloison.handles import Handles
from cloison.learn import transcripts

_EPISODE = "episode:"
_GONE = "since forgotten, hidden or deleted, or no longer wired to this profile"


def for_keeping(piece: Piece) -> Piece:
    """An episode stays in its bank alone, and a turn in its conversation, to be erased there."""
    if piece.origin.startswith((_EPISODE, transcripts.ORIGIN)):
        return replace(piece, text="", length=len(piece.text))
    return piece


def with_outside(pieces: Sequence[Piece], handles: Handles) -> list[Piece]:
    """Each recalled episode gets its origin, and says whether it may carry outside text."""
    ids = {p.source: p.source.rpartition("/")[2] for p in pieces if p.trigger == "recall"}
    found = handles.banks.find(ids.values()) if ids else {}

    def marked(piece: Piece) -> Piece:
        episode = found.get(ids[piece.source])
        outside = episode is None or episode.outside  # Of one erased meanwhile, nothing is known.
        return replace(piece, origin=_EPISODE + ids[piece.source], outside=outside)

    return [marked(piece) if piece.trigger == "recall" else piece for piece in pieces]


def as_wired_now(entries: Sequence[Entry], handles: Handles) -> list[Entry]:
    """With episodes and past turns read anew, and what the profile has lost left out."""
    origins = {piece.origin for entry in entries for piece in entry.pieces}
    ids = [origin.removeprefix(_EPISODE) for origin in origins if origin.startswith(_EPISODE)]
    episodes = handles.banks.find(ids) if ids else {}
    wired = {"", *(f"{_EPISODE}{episode_id}" for episode_id in episodes)}
    if any(origin.startswith("wiki:") for origin in origins):
        wired |= {f"wiki:{mount}" for mount in handles.wiki.catalog().mounts}
    stores = (origin.removeprefix("store:") for origin in origins if origin.startswith("store:"))
    wired |= {f"store:{name}" for name in stores if handles.stores.has(name)}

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
