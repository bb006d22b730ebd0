"""Paragraphs from the space between lines, and headings from the outline or the size of type."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from cloison.documents.blocks import Block, Heading, Paragraph, Place
from cloison.documents.limits import LABEL_CHARACTERS
from cloison.documents.pdf.pages import Bookmark, Line, Page
from cloison.documents.pdf.spelling import Speller

_PARAGRAPH_GAP = 1.2
"""Times the usual distance between lines."""
_HEADING_SIZE = 1.15
"""Times the usual size of type."""
_FULL_LINE = 0.96
_LONGEST_PREFIX = 12
"""What a page may put before a bookmark's title: `Chapter 12`, `3.1.4`."""
_MOST_TITLE_LINES = 3
_LEADER = re.compile(r"(?: ?\.){5,} ?")
_CHAPTER_LABEL = re.compile(r"(?:\w+ )?[\dA-Z]{1,4}")
_NOT_A_LETTER = re.compile(r"[\W_]+")


class Layout:
    def __init__(self, pages: Sequence[Page], outline: Sequence[Bookmark]) -> None:
        self._speller = Speller(line.text for page in pages for line in page.lines)
        self._titles = {_bare(bookmark.title) for bookmark in outline} - {""}
        self._bookmarks = defaultdict(list)
        for bookmark in outline:
            self._bookmarks[bookmark.page].append(bookmark)
        sizes: Counter[float] = Counter()
        steps: Counter[float] = Counter()
        for page in pages:
            for line in page.lines:
                sizes[line.size] += len(line.text)
            steps.update(step for pair in pairwise(page.lines) if (step := _step(*pair)) >= 1)
        self._usual_step = _usual_step(steps)
        self._large = _HEADING_SIZE * max(sizes, key=sizes.__getitem__, default=0)
        larger = sorted((size for size in sizes if size > self._large), reverse=True)
        self._levels = {} if outline else {size: level for level, size in enumerate(larger, 1)}

    def blocks(self, page: Page) -> Iterator[Block]:
        yield Place(f"page {page.number}")
        lines = self._without_contents(page.lines)
        right = max((line.right for line in lines), default=0)
        for bookmark in self._bookmarks[page.number]:
            start, end = self._find(bookmark, lines)
            yield from self._paragraphs(lines[:start], right)
            yield Heading(
                bookmark.level, bookmark.title, Paragraph(self._text(lines[start:end], 0))
            )
            lines = lines[end:]
        yield from self._paragraphs(lines, right)
        yield from map(Paragraph, page.annotations)

    def _without_contents(self, lines: Sequence[Line]) -> Sequence[Line]:
        """A table of contents matches every question and answers none. The outline repeats it."""
        entries = [line for line in lines if self._is_entry(line.text)]
        is_contents = any(_LEADER.search(line.text) for line in entries)
        return [line for line in lines if line not in entries] if is_contents else lines

    def _is_entry(self, text: str) -> bool:
        title = text.rstrip("0123456789")
        unnumbered = title.partition(" ")[2]
        return title != text and not self._titles.isdisjoint({_bare(title), _bare(unnumbered)})

    def _find(self, bookmark: Bookmark, lines: Sequence[Line]) -> tuple[int, int]:
        """The lines that a bookmark's title is printed on: none, at the top, if it is not there."""
        title = _bare(bookmark.title)
        bare = [_bare(line.text) for line in lines]
        found = []
        for start in range(len(lines)):
            for end in range(start + 1, min(start + _MOST_TITLE_LINES, len(lines)) + 1):
                text = "".join(bare[start:end])
                if title and text.endswith(title) and len(text) - len(title) <= _LONGEST_PREFIX:
                    found.append((-min(line.size for line in lines[start:end]), end, -start))
        _, end, before = min(found, default=(0, 0, 0))
        start = -before
        above = lines[start - 1] if start else None
        has_label = above and above.size > self._large and _CHAPTER_LABEL.fullmatch(above.text)
        return start - bool(has_label), end

    def _paragraphs(self, lines: Sequence[Line], right: float) -> Iterator[Block]:
        starts = [i for i, pair in enumerate(pairwise(lines), 1) if self._are_apart(*pair)]
        for start, end in pairwise([0, *starts, len(lines)] if lines else []):
            text, level = self._text(lines[start:end], right), self._levels.get(lines[start].size)
            is_title = len(text) <= LABEL_CHARACTERS and any(map(str.isalpha, text))
            yield Heading(level, text) if level and is_title else Paragraph(text)

    def _are_apart(self, above: Line, below: Line) -> bool:
        if self._levels.get(above.size) != self._levels.get(below.size):
            return True
        return not -1 < _step(above, below) <= _PARAGRAPH_GAP * self._usual_step

    def _text(self, lines: Sequence[Line], right: float) -> str:
        """A line that ran out of room goes on. Lists, tables and code keep their line ends."""
        text = lines[0].text if lines else ""
        for above, below in pairwise(lines):
            is_cut = above.text.endswith(("-", "‐", "\u00ad"))
            goes_on = above.right >= _FULL_LINE * right and below.text[0].islower() and not is_cut
            text += (" " if goes_on else "\n") + below.text
        return _LEADER.sub(" ... ", self._speller.mend(text))


def _bare(text: str) -> str:
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKC", text)).casefold()


def _step(above: Line, below: Line) -> float:
    """The distance between two lines, in heights of their type."""
    return round((above.bottom - below.top) / (max(above.size, below.size) or 1), 1)


def _usual_step(steps: Counter[float]) -> float:
    """The tightest that is common, since a text of short paragraphs has more gaps than wraps."""
    common = [step for step, count in steps.items() if count >= steps.total() / 5]
    return min(common or steps or [1])
