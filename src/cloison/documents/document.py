"""What a reader is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from cloison.documents.limits import ITEMS_BETWEEN_PAUSES
from cloison.errors import InputError
from cloison.files.decoding import decode

T = TypeVar("T")


@dataclass(frozen=True)
class Piece:
    text: str
    locator: str
    """Where a person finds it: `page 12`, `Install > Network`, `sheet Tarifs, row 418`."""
    headings: tuple[str, ...] = ()
    """The titles that it stands under, outermost first. Search them with the text."""
    row: Mapping[str, str] | None = None
    """For a row of a table, its filled cells by header."""


@dataclass(frozen=True)
class Document:
    title: str
    pieces: Sequence[Piece]
    problems: Sequence[str] = ()
    """What was left out or may be misread, each with its remedy."""


@dataclass(frozen=True)
class Source:
    data: bytes
    name: str
    pause: Callable[[], None]
    depth: int = 0
    """How many e-mails it is attached within."""

    def text(self) -> str:
        return decode(self.data, self.name).text

    def paced(self, items: Iterable[T]) -> Iterator[T]:
        """The same items, with a pause after every so many."""
        for count, item in enumerate(items, 1):
            yield item
            if count % ITEMS_BETWEEN_PAUSES == 0:
                self.pause()

    def check(self, count: int, limit: int, things: str) -> None:
        if count > limit:
            raise InputError(
                f"{self.name} holds more than {limit:,} {things}, which is the limit. "
                "Split it into smaller files."
            )
