"""Apply one revision to every version of a file, at a cost that follows what they differ by."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from cloison.errors import InputError
from cloison.storage.decoding import decode, is_utf8

# A block ends before a list item or a heading, and after a blank line, unless an indent follows.
_NEXT_BLOCK = re.compile(rb"\n(?:(?=(?:[-*+]|\d{1,3}[.)]|\#{1,6})[ \t])|[ \t\r]*\n(?=\S))")
_CHUNK_BYTES = 4096


class Scrubber:
    """Calls `revise` once for each distinct paragraph or list item among the versions."""

    def __init__(self, revise: Callable[[str], str]) -> None:
        self._revise = revise
        self._block = lru_cache(maxsize=None)(self._revised)
        self._chunk = lru_cache(maxsize=1024)(self._by_blocks)

    def __call__(self, data: bytes) -> bytes:
        if is_utf8(data):
            return self._by_chunks(data)
        try:
            decoded = decode(data, "A stored version")
        except InputError:  # What is not text cannot be kept in part.
            legible = data.replace(b"\0", b"").decode(errors="ignore")
            return data if self._revise(legible) == legible else b""
        text = self._by_chunks(decoded.text.encode(errors="replace")).decode()
        return data if text == decoded.text else text.encode() and decoded.encode(text)

    def _by_chunks(self, data: bytes) -> bytes:
        return b"".join(map(self._chunk, _split(data, _CHUNK_BYTES)))

    def _by_blocks(self, chunk: bytes) -> bytes:
        return b"".join(map(self._block, _split(chunk, 0)))

    def _revised(self, block: bytes) -> bytes:
        decoded = decode(block, "A stored version")
        text = self._revise(decoded.text)
        return block if text == decoded.text else decoded.encode(text)


def _split(data: bytes, least: int) -> Iterator[bytes]:
    """Yield runs of whole blocks, each but the last longer than `least` bytes."""
    start = 0
    while found := _NEXT_BLOCK.search(data, start + least):
        yield data[start : found.end()]
        start = found.end()
    yield data[start:]
