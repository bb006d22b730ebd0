"""What goes to a chat model and what comes back, in no library's terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cloison.errors import ModelError
from cloison.records.messages import Message, Usage


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, object]
    """A JSON schema, which is sent as given."""


@dataclass(frozen=True)
class Request:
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


class BusyError(ModelError):
    """The same request may succeed later, in `retry_after` seconds if the server said so."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
