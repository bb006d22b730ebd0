"""The structure that all prose formats share, and the one way it becomes pieces."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import pairwise

from cloison.documents import tables
from cloison.documents.document import (
    PIECE_CHARACTERS,
    SHORT_CHARACTERS,
    Chunk,
    InputFile,
    label,
    span,
    split,
)

_WORDS_OF_A_NAME = 4
_TITLE_LINE = re.compile(r"[^\n:]{0,120}[^\n.!?;,。](?:\n[-=~]{3,})?")


@dataclass(frozen=True)
class Paragraph:
    text: str
    line: int = 0
    """Where it starts, in the formats that have lines."""

    @property
    def last_line(self) -> int:
        return self.line + self.text.count("\n")


@dataclass(frozen=True)
class HeadingBlock:
    level: int
    title: str
    written: Paragraph | None = None
    """How it stands in the text, where that is more than its title."""


@dataclass(frozen=True)
class TableBlock:
    rows: Sequence[Sequence[str]]
    has_header: bool | None = None
    """Whether the first row is one, where the format says. Otherwise the cells decide."""
    emphasised: Set[int] = frozenset()
    """The rows, counted from 1, that are set as a header is."""


@dataclass(frozen=True)
class PageStart:
    """The start of a page or a slide, by which the blocks after it are cited."""

    name: str


Block = Paragraph | HeadingBlock | TableBlock | PageStart


def to_pieces(blocks: Iterable[Block], source: InputFile) -> list[Chunk]:
    cutter = _Cutter(source)
    for block in source.paced(blocks):
        match block:
            case Paragraph():
                cutter.add_paragraph(block)
            case HeadingBlock():
                cutter.add_heading(block)
            case TableBlock():
                cutter.add_table(block)
            case PageStart():
                cutter.move_to(block)
    return cutter.finish()


def first_title(blocks: Iterable[Block]) -> str:
    return next(
        (label(b.title) for b in blocks if isinstance(b, HeadingBlock) and b.level <= 1), ""
    )


def plain_text(block: Block) -> str:
    """For a block that stands where there is no room for structure, as in a cell."""
    match block:
        case Paragraph():
            return block.text
        case HeadingBlock():
            return block.title
        case TableBlock():
            return "\n".join(" | ".join(row) for row in block.rows)
        case PageStart():
            return ""


class _Cutter:
    def __init__(self, source: InputFile) -> None:
        self._source = source
        self._pieces: list[Chunk] = []
        self._place = ""
        self._trail: list[HeadingBlock] = []
        self._waiting: list[HeadingBlock] = []  # headings that are in no piece yet
        self._body: list[tuple[int, Paragraph]] = []  # each with its number
        self._paragraphs = 0
        self._tables = 0

    def move_to(self, place: PageStart) -> None:
        self.finish()
        self._place = place.name

    def add_heading(self, heading: HeadingBlock) -> None:
        if not heading.title.strip():
            return
        self._close()
        if sum(len(waiting.title) for waiting in self._waiting) > SHORT_CHARACTERS:
            self._close_headings()  # A bare outline: its headings are all the content there is.
        self._trail = [*(above for above in self._trail if above.level < heading.level), heading]
        self._waiting.append(heading)

    def add_paragraph(self, paragraph: Paragraph) -> None:
        if not paragraph.text.strip():
            return
        self._paragraphs += 1
        for part in _parts(paragraph):
            if not self._has_room_for(part):
                title = self._take_title()
                self._close()
                self._body = title
            self._body.append((self._paragraphs, part))

    def add_table(self, table: TableBlock) -> None:
        if not any(cell.strip() for row in table.rows for cell in row):
            return
        title = self._take_title()
        caption = [label(line.text) for _, line in title]
        # A caption is searched with the rows but not shown, so one that says more is kept too.
        if self._body or any(map(_says_more_than_a_name, caption)):
            self._body += title
        self._close()
        self._tables += 1
        childless = [label(above.title) for above in self._waiting if above not in self._trail]
        self._waiting = []
        self._pieces += tables.to_pieces(
            enumerate(table.rows, 1),
            self._source,
            self._named_place() or f"table {self._tables}",
            (*childless, *self._headings(), *caption),
            has_header=table.has_header,
            emphasised=table.emphasised,
        )

    def finish(self) -> list[Chunk]:
        """Headings that nothing follows end the last piece of their page, if there is one."""
        self._close()
        last = self._pieces[-1] if self._pieces else None
        if last and not last.row and self._place in ("", last.locator):
            texts = [last.text, *(_written(heading).text for heading in self._waiting)]
            self._pieces[-1] = replace(last, text="\n\n".join(filter(None, texts)))
            self._waiting = []
        self._close_headings()
        return self._pieces

    def _has_room_for(self, part: Paragraph) -> bool:
        filled = sum(len(paragraph.text) + 2 for _, paragraph in self._body)
        either_is_short = min(filled, len(part.text)) < SHORT_CHARACTERS
        return either_is_short and filled + len(part.text) <= PIECE_CHARACTERS

    def _take_title(self) -> list[tuple[int, Paragraph]]:
        """Remove a last line that announces what follows, though nothing marks it as a heading."""
        if not self._body or not _TITLE_LINE.fullmatch(self._body[-1][1].text):
            return []
        return [self._body.pop()]

    def _close_headings(self) -> None:
        waiting, self._waiting = self._waiting, []
        for heading in waiting:
            self.add_paragraph(_written(heading))
        self._close()

    def _close(self) -> None:
        if self._body:
            paragraphs = [*map(_written, self._waiting), *(part for _, part in self._body)]
            self._pieces.append(
                Chunk(_joined([p for p in paragraphs if p.text]), self._locator(), self._headings())
            )
            self._waiting, self._body = [], []

    def _headings(self) -> tuple[str, ...]:
        return tuple(label(heading.title) for heading in self._trail)

    def _named_place(self) -> str:
        return self._place or " > ".join(self._headings())

    def _locator(self) -> str:
        if named := self._named_place():
            return named
        (first_number, first), (last_number, last) = self._body[0], self._body[-1]
        if first.line:
            return span("line", first.line, last.last_line)
        return span("paragraph", first_number, last_number)


def _written(heading: HeadingBlock) -> Paragraph:
    return heading.written or Paragraph(heading.title)


def _parts(paragraph: Paragraph) -> Iterator[Paragraph]:
    line = paragraph.line
    for part in split(paragraph.text):
        text = part.lstrip("\n")
        if text.strip():
            yield Paragraph(text.rstrip(), paragraph.line and line + len(part) - len(text))
        line += part.count("\n")


def _joined(paragraphs: Sequence[Paragraph]) -> str:
    """A blank line between paragraphs, unless the file had none."""
    text = paragraphs[0].text
    for before, after in pairwise(paragraphs):
        adjacent = before.line and after.line == before.last_line + 1
        text += ("\n" if adjacent else "\n\n") + after.text
    return text


def _says_more_than_a_name(line: str) -> bool:
    return len(line.split()) > _WORDS_OF_A_NAME or any(map(str.isdigit, line))
