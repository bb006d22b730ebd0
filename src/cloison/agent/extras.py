"""What comes with a message besides its text: a client's instructions, attachments, its sender."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from cloison.context.budget import head, size_of
from cloison.conversations.transcript import Piece
from cloison.language.secrets import redact

_SHARE = 0.7
"""Of what may go beside a message. The rest is kept for the profile's own context."""


@dataclass(frozen=True)
class MessageExtras:
    pieces: Sequence[Piece] = ()
    """The model reads them. Nothing is learnt from them, and what they name is not looked up."""
    replaces: int = 0
    """The conversation's last turn, if this is the same message, sent for another answer."""
    repeated: bool = False
    """It was said in another conversation, which is the one to learn from."""
    speaker: str = ""
    """Who says that they wrote the message, if that is not the owner."""

    def fitted(self, piece_tokens: int, warn: Callable[[str], None]) -> list[Piece]:
        """Return the pieces cut to fit. The shortest go first, so a long one starves nothing."""
        left, fitted = int(piece_tokens * _SHARE), dict[Piece, Piece]()
        # A secret that was cut in two would no longer be known for one.
        pieces = dict.fromkeys(replace(piece, text=redact(piece.text)) for piece in self.pieces)
        for place, piece in enumerate(sorted(pieces, key=lambda piece: len(piece.text))):
            text = head(piece.text, left // (len(pieces) - place))
            if piece.text[len(text) :].strip():
                warn(f"The model's window had room for only the start of: {piece.source}.")
            fitted[piece] = replace(piece, text=text, tokens=size_of(text))
            left -= fitted[piece].tokens
        return [fitted[piece] for piece in pieces]


NO_EXTRAS = MessageExtras()


def instructions(source: str, text: str) -> Piece:
    return Piece(2, "task", source, text, reason="it came with the message")


def document(source: str, text: str) -> Piece:
    return Piece(3, "reference", source, text, reason="it came with the message")
