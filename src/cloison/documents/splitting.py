"""Cuts a text that is too long for one piece, at the strongest boundaries it has."""

import re
from collections.abc import Iterator

from cloison.documents.limits import PIECE_CHARACTERS

_BOUNDARIES = (
    re.compile(r"\n[ \t]*\n"),
    re.compile(r"\n(?=[-*+•] |\d+[.)] )"),
    re.compile(r"[.!?…](?:\s?[»”\")])?\s(?![a-zà-ÿ»])|[。！？]"),
    re.compile(r"\n"),
    re.compile(r"[;:,]\s|[；，、]"),
    re.compile(r"\s"),
)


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
    for boundary in _BOUNDARIES:
        if ends := [match.end() for match in boundary.finditer(text, earliest, latest)]:
            return min(ends, key=lambda end: abs(end - ideal))
    return ideal
