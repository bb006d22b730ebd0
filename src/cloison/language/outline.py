"""A Markdown file as a list of facts, edited so that no other line moves.

A fact is a bullet with its indented lines, a plain line, or a fenced block. In a file that has
`§` lines, as Hermes writes them, plain text runs on to the next `§`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t\u00a0]+(\S.*)")
_BULLET = re.compile(r" {0,3}(?:[-*+•]|\d{1,3}[.)])[ \t\u00a0]+(?=\S)")
_FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})")
_RULE = re.compile(r"\s*(?:[-*_]{3,}|[-*+])?\s*")
_SEPARATOR = "§"


@dataclass(frozen=True)
class Heading:
    title: str
    line: int


@dataclass(frozen=True)
class Fact:
    text: str
    heading: Heading | None
    lines: range
    """Counted from 0."""
    marker: str

    @property
    def section(self) -> str:
        return self.heading.title if self.heading else ""


class Outline:
    def __init__(self, text: str, *, prose: bool = False) -> None:
        """In `prose`, a paragraph is one fact however its lines are wrapped."""
        self._lines = text.removesuffix("\n").split("\n") if text else []
        self._end = "\n" if text.endswith("\n") or not text else ""
        self._separators = [n for n, line in enumerate(self._lines) if line.strip() == _SEPARATOR]
        self._prose = prose
        self._closings: dict[str, int] = {}

    @cached_property
    def _parts(self) -> list[Heading | Fact]:
        return list(self._parse())

    @property
    def facts(self) -> list[Fact]:
        return [part for part in self._parts if isinstance(part, Fact)]

    @property
    def headings(self) -> list[Heading]:
        return [part for part in self._parts if isinstance(part, Heading)]

    def adding(self, text: str, under: Heading | str | None) -> str:
        """With a fact at the end of a section, of a new section by that title, or of the file."""
        if isinstance(under, str):
            gap = [""] if self._lines and self._lines[-1].strip() else []
            return self._ended([*self._lines, *gap, f"## {under}", "", *_written(text, "- ")])
        following = [h.line for h in self.headings if under and h.line > under.line]
        end = following[0] if following else len(self._lines)
        while end and not self._lines[end - 1].strip():
            end -= 1
        last = next((part for part in reversed(self._parts) if _start(part) < end), None)
        if self._separators and isinstance(last, Fact) and not last.marker:
            new = [*([] if end - 1 in self._separators else [_SEPARATOR]), *_written(text, "")]
        else:
            gap = [""] if isinstance(last, Heading) else []
            kept = isinstance(last, Fact) and last.marker[:1] in ("*", "+") and last.marker
            new = [*gap, *_written(text, kept or "- ")]
        return self._ended([*self._lines[:end], *new, *self._lines[end:]])

    def replacing(self, fact: Fact, text: str) -> str:
        return self._splicing(fact.lines.start, fact.lines.stop, _written(text, fact.marker))

    def removing(self, fact: Fact) -> str:
        start, stop = fact.lines.start, fact.lines.stop
        # The last `§` stays, since without it a fact of several lines would read as several.
        if len(self._separators) > 1 and not fact.marker:
            if stop in self._separators:
                stop += 1
            elif start - 1 in self._separators:
                start -= 1
        return self._splicing(start, stop, [])

    def fitting(self, limit: int) -> tuple[str, list[Fact]]:
        """As many whole facts as `limit` characters hold, under their headings, and the rest."""
        text, left_out, shown = "", [], None
        for fact in self.facts:
            heading = [fact.heading.line] if fact.heading and fact.heading != shown else []
            block = self._ended([self._lines[n] for n in (*heading, *fact.lines)])
            if len(text) + len(block) > limit:
                left_out.append(fact)
            else:
                text, shown = text + block, fact.heading
        return text, left_out

    def _splicing(self, start: int, stop: int, new: list[str]) -> str:
        lines = [*self._lines[:start], *new, *self._lines[stop:]]
        return "\n".join(lines) + (self._end if lines else "")

    @staticmethod
    def _ended(lines: list[str]) -> str:
        return "".join(f"{line}\n" for line in lines)

    def _parse(self) -> Iterator[Heading | Fact]:
        heading, start = None, 0
        while start < len(self._lines):
            line, stop = self._lines[start], start + 1
            if match := _HEADING.fullmatch(line):
                heading = Heading(match[2].strip(), start)
                yield heading
            elif end_of_comment := self._end_of_comment(start):
                stop = end_of_comment
            elif not _is_filler(line):
                marker = bullet[0] if (bullet := _BULLET.match(line)) else ""
                stop = self._end_of_fact(start, marker)
                body = [line[len(marker) :], *self._lines[start + 1 : stop]]
                text = "\n".join(part.removeprefix(" " * len(marker or "  ")) for part in body)
                yield Fact(text.strip(), heading, range(start, stop), marker)
            start = stop

    def _end_of_comment(self, start: int) -> int | None:
        """Only of one that has its lines to itself: text beside a comment is a fact."""
        if not self._lines[start].lstrip().startswith("<!--"):
            return None
        stop = self._closing(start, "-->")
        return stop if stop and self._lines[stop - 1].rstrip().endswith("-->") else None

    def _end_of_fact(self, start: int, marker: str) -> int:
        if fence := _FENCE.match(self._lines[start]):
            return self._closing(start + 1, fence[1]) or start + 1
        stop = start + 1
        for n in range(start + 1, len(self._lines)):
            line = self._lines[n]
            if not line.strip():
                continue
            if line.startswith(("  ", "\t")):
                stop = n + 1
            elif marker or _is_filler(line) or _HEADING.fullmatch(line):
                break
            elif self._separators or (self._prose and n == stop and not _BULLET.match(line)):
                stop = n + 1
            else:
                break
        return stop

    def _closing(self, start: int, mark: str) -> int | None:
        """Each mark's next line is remembered, or many openings would each read to the end."""
        end = len(self._lines)
        if self._closings.get(mark, -1) < start:
            holding = (n for n in range(start, end) if mark in self._lines[n])
            self._closings[mark] = next(holding, end)
        return found + 1 if (found := self._closings[mark]) < end else None


def _start(part: Heading | Fact) -> int:
    return part.line if isinstance(part, Heading) else part.lines.start


def _is_filler(line: str) -> bool:
    return line.strip() in ("", _SEPARATOR) or bool(_RULE.fullmatch(line.strip()))


def _written(text: str, marker: str) -> list[str]:
    """Later lines are indented, so that no text can pass for a heading or for a second fact."""
    first, *rest = [line.rstrip() for line in re.split(r"\r\n?|\n", text.strip())]
    if not marker and (_is_filler(first) or first.startswith(("#", "<!--", "```", "~~~"))):
        marker = "- "
    indent = " " * len(marker or "  ")
    shielded = ("\\" + line.strip() if line.strip() == _SEPARATOR else line for line in rest)
    return [marker + first, *(indent + line if line else "" for line in shielded)]
