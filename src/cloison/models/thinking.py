"""Many open models think aloud before they answer, in a `<think>` block that is no reply."""

from collections.abc import Callable

_OPEN, _CLOSE = "<think>", "</think>"


def spoken(written: str) -> str:
    """Only a leading block is thought: a reply may well speak of the tag."""
    text = written.lstrip()
    while text.startswith(_OPEN):
        text = text.partition(_CLOSE)[2].lstrip()
    return text


class Relay:
    """Passes on what is spoken as it arrives, however the stream cuts the tags."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.has_spoken = False
        self._on_text = on_text
        self._held = ""

    def feed(self, piece: str) -> None:
        if not self.has_spoken:
            self._held += piece
            piece = spoken(self._held)
            self.has_spoken = not _OPEN.startswith(piece)
        if self.has_spoken and piece:
            self._on_text(piece)
