"""Carrying an edit over to a text that has moved on since."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

_Hunk = tuple[int, int, tuple[str, ...]]


def merge(base: str, ours: str, theirs: str) -> str | None:
    """`base` with both edits applied, or None if they touch the same lines."""
    lines = base.split("\n")
    both = dict.fromkeys([*_hunks(lines, ours), *_hunks(lines, theirs)])
    hunks = sorted(both, key=lambda hunk: hunk[:2])
    if any(second[0] < first[1] for first, second in pairwise(hunks)):
        return None
    for start, end, replacement in reversed(hunks):
        lines[start:end] = replacement
    return "\n".join(lines)


def _hunks(base: Sequence[str], text: str) -> list[_Hunk]:
    lines = text.split("\n")
    return [
        (start, end, tuple(lines[first:last]))
        for kind, start, end, first, last in SequenceMatcher(None, base, lines).get_opcodes()
        if kind != "equal"
    ]
