"""Text files as people save them, and the way back to the same bytes."""

import codecs
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from cloison.errors import InputError

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_LINE_END = re.compile(r"\r\n?|\n")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_STRAY_RUN = re.compile(rb"[\x80-\xff]{4,}")
_SAMPLE_BYTES = 65536


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, only CR and LF end a line."""
    return _LINE.findall(text)


@dataclass(frozen=True)
class Decoded:
    """A file's text, with line ends read as LF, and what it takes to write it back."""

    name: str
    bom: bytes
    encoding: str
    stored: str
    """The text with its own line ends. Bytes that are not UTF-8 in a UTF-8 file stay escaped."""
    spellings: Mapping[str, bytes]
    """The lines' own bytes, if the encoding has two codes for a character and would swap them."""

    @cached_property
    def text(self) -> str:
        readable = _STRAY_BYTE.sub(_as_western, self.stored)
        return _LINE_END.sub("\n", readable) if "\r" in readable else readable

    def encode(self, text: str) -> bytes:
        """The new text in this file's encoding. Lines that did not change keep their bytes."""
        ends = Counter(_LINE_END.findall(self.stored)).most_common(1)
        end = ends[0][0] if ends else "\n"
        stored, lines = split_lines(self.stored), split_lines(_LINE_END.sub("\n", text))
        written = [line.replace("\n", end) for line in lines]
        matcher = SequenceMatcher(None, split_lines(self.text), lines)
        for old, new, size in matcher.get_matching_blocks():
            written[new : new + size] = stored[old : old + size]
        try:
            parts = written if self.spellings else ["".join(written)]
            return self.bom + b"".join(
                self.spellings.get(part) or part.encode(self.encoding, "surrogateescape")
                for part in parts
            )
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self.name} is saved as {self.encoding}, which cannot hold "
                f"{error.object[error.start]!r}. Save the file as UTF-8, then try again."
            ) from error


def is_utf8(data: bytes) -> bool:
    """Whether it is text in UTF-8 throughout, so that any of its lines can be read alone."""
    try:
        return "\0" not in data.decode()
    except UnicodeDecodeError:
        return False


def decode(data: bytes, name: str) -> Decoded:
    bom, encoding = next((pair for pair in _BOMS if data.startswith(pair[0])), (b"", ""))
    body = data[len(bom) :]
    encoding = encoding or _guess(body)
    try:
        stored = body.decode(encoding, "surrogateescape")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name} is not valid {encoding} at byte {error.start}. Save it again as UTF-8."
        ) from error
    if "\0" in stored:
        raise InputError(f"{name} holds binary data, not text. Save it again as UTF-8 text.")
    return Decoded(name, bom, encoding, stored, _spellings(body, stored, encoding))


def _spellings(body: bytes, stored: str, encoding: str) -> dict[str, bytes]:
    with suppress(UnicodeEncodeError):
        if encoding.startswith("utf") or stored.encode(encoding, "surrogateescape") == body:
            return {}
    return dict(zip(split_lines(stored), body.splitlines(keepends=True), strict=False))


def _guess(data: bytes) -> str:
    if b"\0" in data:
        even, odd = data[::2].count(0), data[1::2].count(0)
        if max(even, odd) > len(data) / 4 and min(even, odd) < len(data) / 20:
            return "utf-16-be" if even > odd else "utf-16-le"
        return "utf-8"
    text, strays = _STRAY_BYTE.subn("", data.decode("utf-8", "surrogateescape"))
    if not strays:
        return "utf-8"
    sample = data[:_SAMPLE_BYTES]
    high = sum(byte > 127 for byte in sample)
    high_in_runs = sum(map(len, _STRAY_RUN.findall(sample)))
    if high_in_runs > high / 2 and strays > high / 4:
        return _detect(sample)
    # Detectors misread short Western text, whose accents stand alone among plain letters.
    return "cp1252" if text.isascii() else "utf-8"


def _detect(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    best = from_bytes(sample).best()
    return best.encoding if best else "cp1252"


def _as_western(stray: re.Match[str]) -> str:
    byte = bytes([ord(stray[0]) - 0xDC00])
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1")
