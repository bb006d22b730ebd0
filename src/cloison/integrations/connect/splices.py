"""The unit of change: some characters of a text, swapped for others."""

from collections.abc import Iterable
from dataclasses import dataclass

Keys = tuple[str | int, ...]
"""The way to a value. A number is a place in a list."""


class MalformedError(Exception):
    """It holds the place alone, since a parser's own message may quote a secret."""

    def __init__(self, line: int) -> None:
        self.line = line


@dataclass(frozen=True)
class Splice:
    start: int
    end: int
    text: str = ""


def spliced(text: str, splices: Iterable[Splice]) -> tuple[str, list[Splice]]:
    """The new text, and the way back. Each splice counts in the text that the last one left."""
    back: list[Splice] = []
    for each in splices:
        back.insert(0, Splice(each.start, each.start + len(each.text), text[each.start : each.end]))
        text = text[: each.start] + each.text + text[each.end :]
    return text, back


def line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\r" if "\r" in text and "\n" not in text else "\n"


def line_start(text: str, place: int) -> int:
    return max(text.rfind("\n", 0, place), text.rfind("\r", 0, place)) + 1


def appended(text: str, line: str) -> Splice:
    end = line_end(text)
    opening = end if text and not text.endswith(("\n", "\r")) else ""
    return Splice(len(text), len(text), opening + line + end)
