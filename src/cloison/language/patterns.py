"""What the text scanners share: patterns that cost nothing until used, and word lists."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class LazyPattern:
    """A verbose-mode pattern, compiled on first use so that commands start quickly."""

    source: str

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.source, re.VERBOSE)

    def search(self, text: str) -> re.Match[str] | None:
        return self.compiled.search(text)

    def match(self, text: str, start: int = 0) -> re.Match[str] | None:
        return self.compiled.match(text, start)

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return self.compiled.fullmatch(text)

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return self.compiled.finditer(text)

    def findall(self, text: str) -> list[str]:
        return self.compiled.findall(text)

    def sub(self, replacement: str, text: str) -> str:
        return self.compiled.sub(replacement, text)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ACCENT = LazyPattern(r"[\u0300-\u036f]")


def unaccented(text: str) -> str:
    """The text without accents, and with plain spaces for no-break ones. Case is kept."""
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", text))
