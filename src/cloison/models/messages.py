"""What goes to a chat model and what comes back, in no library's terms."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from cloison.conversations.messages import Message, Usage
from cloison.errors import ModelError

_OPEN, _CLOSE = "<think>", "</think>"


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, object]
    """A JSON schema, which is sent as given."""


@dataclass(frozen=True)
class CompletionRequest:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec]
    max_tokens: int


@dataclass(frozen=True)
class Completion:
    message: Message
    usage: Usage
    truncated: bool
    """The model was stopped before it had finished."""


class WindowError(ModelError):
    """The server found the request too long. It may have said by how much."""

    def __init__(
        self, message: str, window: int | None = None, prompt_tokens: int | None = None
    ) -> None:
        super().__init__(message)
        self.window = window
        self.prompt_tokens = prompt_tokens


class NoToolsError(ModelError):
    """The server refuses requests that offer tools."""


class NoImagesError(ModelError):
    """The server refused a request that held images."""

    def __init__(self, message: str, said: str) -> None:
        super().__init__(message)
        self.said = said


class BusyError(ModelError):
    """The same request may succeed later, in `retry_after` seconds if the server said so."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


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
