"""What a reader is given and gives back, and the limits and phrases that all readers share."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TypeVar

from cloison.errors import InputError
from cloison.language.tokens import shorten
from cloison.storage.decoding import decode

T = TypeVar("T")


_MOST_RUNS_LISTED = 12


_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_WIDER = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
"""Browsers read these labels as the supersets that their authors really used."""


# Where to cut a paragraph that is too long, best first. A line end ranks below a full stop, since
# it may only be where the text was wrapped.
_CUT_POINTS = (
    re.compile(r"\n[ \t]*\n"),
    re.compile(r"\n(?=[-*+•] |\d+[.)] )"),
    re.compile(r"[.!?…](?:\s?[»”\")])?\s(?![a-zà-ÿ»])|[。！？]"),
    re.compile(r"\n"),
    re.compile(r"[;:,]\s|[；，、]"),
    re.compile(r"\s"),
)


MB = 2**20

PIECE_CHARACTERS = 1200
SHORT_CHARACTERS = 250
"""A paragraph shorter than this says little alone, and joins its neighbour."""
LABEL_CHARACTERS = 200
"""A heading or a column name is repeated in every piece under it, and so is cut to this."""
ITEMS_BETWEEN_PAUSES = 200

MAX_FILE_BYTES = 200 * MB
MAX_TEXT_BYTES = 50 * MB
"""For the formats that are text throughout, where a byte costs far more than in a picture."""
MAX_UNNAMED_TEXT_BYTES = 2 * MB
"""For text of no known format that is found in a folder. A longer one is a dump."""
MAX_CHARACTERS = 200_000_000
MAX_PAGES = 10_000
MAX_OCR_PAGES = 1000
MAX_ROWS = 500_000
MAX_COLUMNS = 16_384
MAX_CELLS = 10_000_000
MAX_NESTING = 100
MAX_ARCHIVE_PARTS = 50_000
MAX_UNPACKED_BYTES = 500 * MB
MAX_TREE_BYTES = 100 * MB
"""For a part of an Office file that is held in memory whole, as all but the sheets are."""
MAX_ATTACHMENT_DEPTH = 5
MAX_HEADER_BYTES = 100_000
"""Of an e-mail. Python takes quadratic time over one."""

MAX_FETCH_BYTES = 50 * MB
MAX_FETCH_SECONDS = 60
MAX_REDIRECTS = 10


@dataclass(frozen=True)
class Chunk:
    text: str
    locator: str
    """Where a person finds it: `page 12`, `Install > Network`, `sheet Tarifs, row 418`."""
    headings: tuple[str, ...] = ()
    """The titles that it stands under, outermost first. Search them with the text."""
    row: Mapping[str, str] | None = None
    """For a row of a table, its filled cells by header."""
    repeated: frozenset[str] = frozenset()
    """The headers of its cells that only repeat a merged one."""


@dataclass(frozen=True)
class Document:
    title: str
    pieces: Sequence[Chunk]
    problems: Sequence[str] = ()
    """What was left out or may be misread, each with its remedy."""


@dataclass(frozen=True)
class InputFile:
    data: bytes
    name: str
    pause: Callable[[], None]
    depth: int = 0
    """How many e-mails it is attached within."""
    with_ocr: bool = True
    reported: dict[str, None] = field(default_factory=dict, compare=False)
    """The problems met on the way, which `read` adds to the document's."""

    def report(self, problem: str) -> None:
        self.reported[problem] = None

    def text(self) -> str:
        return decode(self.data, self.name).text

    def paced(self, items: Iterable[T]) -> Iterator[T]:
        """The same items, with a pause after every so many."""
        for count, item in enumerate(items, 1):
            yield item
            if count % ITEMS_BETWEEN_PAUSES == 0:
                self.pause()

    def encrypted(self) -> InputError:
        return InputError(
            f"{self.name} is encrypted. Open it with its password, and save a copy without one."
        )

    def check(self, count: int, limit: int, things: str) -> None:
        if count > limit:
            raise InputError(
                f"{self.name} holds more than {limit:,} {things}, which is the limit. "
                "Split it into smaller files."
            )


def label(text: str) -> str:
    """A heading or a column name on one line."""
    return shorten(" ".join(text.split()), LABEL_CHARACTERS)


def within(*places: str) -> str:
    return ", ".join(filter(None, places))


def span(unit: str, first: int, last: int) -> str:
    return f"{unit} {first}" if first == last else f"{unit}s {first}-{last}"


def spans(unit: str, numbers: Sequence[int]) -> str:
    """Ascending numbers as `page 3` or `pages 3-4, 9`."""
    groups = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in group] for _, group in groups]
    listed = [f"{r[0]}-{r[-1]}" if len(r) > 1 else str(r[0]) for r in runs[:_MOST_RUNS_LISTED]]
    unlisted = sum(map(len, runs[_MOST_RUNS_LISTED:]))
    more = f" and {unlisted:,} more" if unlisted else ""
    return f"{unit}{'s' if len(numbers) > 1 else ''} {', '.join(listed)}{more}"


def decode_declared(data: bytes, charset: str | None, name: str) -> str:
    """The declared charset is followed unless the bytes prove it wrong."""
    # Text in another encoding is almost never valid UTF-8 by chance.
    is_unicode = data.startswith(_BOMS) or (not data.isascii() and _decoded(data, "utf-8"))
    text = _decoded(data, charset) if charset and not is_unicode else None
    if text is None or "\0" in text:
        return decode(data, name).text
    return text.replace("\r\n", "\n")


def _decoded(data: bytes, charset: str) -> str | None:
    try:
        encoding = codecs.lookup(charset).name
        if encoding.startswith(("utf-16", "utf-32")) and b"\0" not in data:
            return None
        return data.decode(_WIDER.get(encoding, encoding))
    except (LookupError, ValueError):
        return None


def split(text: str) -> Iterator[str]:
    """Parts of about equal length that add up to the text, so that none is a stray tail."""
    start = 0
    while (left := len(text) - start) > PIECE_CHARACTERS:
        even_share = left // -(-left // PIECE_CHARACTERS)
        end = _cut(text, start, start + even_share)
        yield text[start:end]
        start = end
    yield text[start:]


def _cut(text: str, start: int, ideal: int) -> int:
    earliest, latest = start + PIECE_CHARACTERS // 4, start + PIECE_CHARACTERS
    for boundary in _CUT_POINTS:
        if ends := [match.end() for match in boundary.finditer(text, earliest, latest)]:
            return min(ends, key=lambda end: abs(end - ideal))
    return ideal
