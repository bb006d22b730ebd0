"""A file's versions, each stored as the lines by which it differs from an earlier one.

A patch is a series of hunks: `offset removed added` on a line, then the bytes that go and the bytes
that come. They are whole lines and are never compressed, so a search of the database's bytes finds
any text that it holds.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate

from cloison.errors import StorageError

_COST_OF_A_PATCH = 200
"""Counted beside its length, so that a long chain of tiny patches ends too."""
_COSTLIEST_CHAIN = 2
"""In times the size of the file. Past that, the version is stored whole, which bounds both the
time to read one and the room that the whole copies take."""

Known = tuple["Version", bytes]
"""A version that was just read, with its bytes."""


@dataclass(frozen=True, eq=False, repr=False)
class Version:
    """A file's bytes, put together only when they are asked for."""

    base: "Version | None"
    """None if the patch applies to an empty file."""
    patch: bytes
    cost: int
    """Of the patches since the last whole version."""

    @classmethod
    def stored(cls, patch: bytes, base: "Version | None") -> "Version":
        return cls(base, patch, base.cost + len(patch) + _COST_OF_A_PATCH if base else 0)

    @classmethod
    def of(cls, data: bytes, after: Known | None = None) -> "Version":
        base, old = after or (None, b"")
        return cls.stored(_patch(old, data), base)

    def is_worth_patching(self, size: int) -> bool:
        return self.cost <= _COSTLIEST_CHAIN * size

    def read(self, known: Known | None = None) -> bytes:
        """Return the bytes. An earlier version that is `known` saves going back further."""
        patches, version = list[bytes](), self
        start, data = known or (None, b"")
        while version is not start:
            patches.append(version.patch)
            if version.base is None:
                data = b""
                break
            version = version.base
        built = bytearray(data)
        for patch in reversed(patches):
            for offset, removed, added in reversed(list(_hunks(patch))):
                if offset > len(built) or built[offset : offset + len(removed)] != removed:
                    raise damaged()
                built[offset : offset + len(removed)] = added
        return bytes(built)

    def lines(self) -> tuple[bytes, bytes]:
        """Return the lines that its patch takes out, and those that it puts in."""
        hunks = list(_hunks(self.patch))
        return b"".join(hunk[1] for hunk in hunks), b"".join(hunk[2] for hunk in hunks)


def _patch(old: bytes, new: bytes) -> bytes:
    if old == new:
        return b""
    start, end = _shared_lines(old, new)
    before, after = (data[start : len(data) - end].splitlines(True) for data in (old, new))
    offsets, parts = list(accumulate(map(len, before), initial=start)), []
    for kind, first, last, new_first, new_last in SequenceMatcher(
        None, before, after
    ).get_opcodes():
        if kind != "equal":
            removed, added = b"".join(before[first:last]), b"".join(after[new_first:new_last])
            parts += [b"%d %d %d\n" % (offsets[first], len(removed), len(added)), removed, added]
    return b"".join(parts)


def _shared_lines(old: bytes, new: bytes) -> tuple[int, int]:
    """Count the bytes of the whole lines that both begin with, and of those that both end with."""
    shortest = min(len(old), len(new))
    head = _longest(shortest, lambda low, high: old[low:high] == new[low:high])
    start = old.rfind(b"\n", 0, head) + 1
    tail = _longest(
        shortest - start, lambda low, high: old[-high : -low or None] == new[-high : -low or None]
    )
    line_end = old.find(b"\n", len(old) - tail)
    return start, len(old) - line_end - 1 if line_end >= 0 else 0


def _longest(most: int, is_same: Callable[[int, int], bool]) -> int:
    """Find by halves how far two texts agree, which is far quicker than byte by byte."""
    low, high = 0, most
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if is_same(low, middle) else (low, middle - 1)
    return low


def _hunks(patch: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    at = 0
    while at < len(patch):
        try:
            start = patch.index(b"\n", at) + 1
            offset, removed, added = map(int, patch[at:start].split())
        except ValueError as error:
            raise damaged() from error
        if min(offset, removed, added) < 0 or (at := start + removed + added) > len(patch):
            raise damaged()
        yield offset, patch[start : start + removed], patch[start + removed : at]


def damaged() -> StorageError:
    return StorageError(
        "A version in the history of changes is damaged, and was left untouched. "
        "Restore it from a backup."
    )


def versions_of(
    old: bytes | None, new: bytes | None, last: Known | None = None
) -> tuple[Version | None, Version | None]:
    """Return the versions before and after a change, each as a patch where that is worth it."""
    if old is None:
        return None, None if new is None else Version.of(new)
    before = Version.of(old, last if last and last[0].is_worth_patching(len(old)) else None)
    return before, None if new is None else Version.of(new, (before, old))
