"""Running headers, footers and page numbers, which would otherwise open every page's text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cloison.documents.pdf.pages import Line, Page

_MARGIN_SHARE = 0.1
_MARGIN_LINES = 3
_FEWEST_REPEATS = 3
_LONGEST_PREFACE = 60
_NUMBER = re.compile(r"(?<![\w.,-])\d{1,5}(?![\w.,-])")
_ROMAN_AT_AN_END = re.compile(r"^[ivxl]+\b|\b[ivxl]+$")

Key = tuple[str, int, int]
"""A line without its page number, that number's distance from the true one, and its height."""


def without_running_lines(pages: Sequence[Page]) -> Iterator[Page]:
    """The first of each ends its page, since a letterhead may hold facts found nowhere else."""
    margins = [{line: set(_keys(line, page)) for line in _in_margins(page)} for page in pages]
    repeats = Counter(key for margin in margins for key in set().union(*margin.values()))
    seen: set[Key] = set()
    for page, margin in zip(pages, margins, strict=True):
        running = {
            line: repeated
            for line, keys in margin.items()
            if (repeated := {key for key in keys if repeats[key] >= _FEWEST_REPEATS})
        }
        body = [line for line in page.lines if line not in running]
        first_seen = [line for line, keys in running.items() if seen.isdisjoint(keys)]
        seen.update(*running.values())
        yield replace(page, lines=body + first_seen) if body or page.is_unreadable else page


def _in_margins(page: Page) -> list[Line]:
    lines = sorted(page.lines, key=lambda line: line.top)
    margin = _MARGIN_SHARE * page.height
    foot = [line for line in lines[:_MARGIN_LINES] if line.top < margin]
    head = [line for line in lines[-_MARGIN_LINES:] if line.top > page.height - margin]
    return foot + head


def _keys(line: Line, page: Page) -> Iterator[Key]:
    """Only a number that follows the pages is left out: the others are facts."""
    height = round(line.top / 4)
    yield _ROMAN_AT_AN_END.sub("", line.text), 0, height
    for number in _NUMBER.finditer(line.text):
        if 0 <= (preface := page.number - int(number[0])) <= _LONGEST_PREFACE:
            yield f"{line.text[: number.start()]}#{line.text[number.end() :]}", preface, height
