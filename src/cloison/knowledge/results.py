"""What the knowledge base hands back."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from cloison.documents import PICTURE_SUFFIXES, ocr

FileState = Literal["indexed", "partial", "stale", "failed", "unsupported"]
SourceState = Literal["indexed", "partial", "failed", "unavailable", "unfinished"]


@dataclass(frozen=True)
class Passage:
    text: str
    source: str
    """A URL, or a file's path: from the profile's folder if it lies there, else absolute."""
    locator: str
    """Where in the source: `page 12`, `Install > Network`, `sheet Tarifs, row 418`."""
    score: float
    """Compares the passages of one search. Only a row that the query names scores 1 or more."""
    store: str = ""


@dataclass(frozen=True)
class FileStatus:
    path: str
    status: FileState
    """A `stale` file could not be read again, and is searched as it was before."""
    passages: int
    problems: tuple[str, ...]
    """Each with its remedy."""


@dataclass(frozen=True)
class FileChange:
    path: str
    change: Literal["added", "changed", "removed"]


@dataclass(frozen=True)
class Source:
    """A file, a folder or a URL that the owner added."""

    name: str
    store: str
    status: SourceState
    problem: str | None
    files: tuple[FileStatus, ...]
    updated: int = 0
    """How many files the `add` or `sync` that returned this had to read."""
    removed: int = 0
    changes: tuple[FileChange, ...] = ()
    """The same files, by name."""

    @property
    def passages(self) -> int:
        return sum(file.passages for file in self.files)

    def failures(self) -> list[str]:
        """The problems that kept a whole file out, or the whole source."""
        unread = (file.problems[0] for file in self.files if file.status in ("failed", "stale"))
        return [*filter(None, [self.problem]), *unread]

    def problems(self) -> Iterator[str]:
        if self.problem:
            yield self.problem
        for file in self.files:
            yield from file.problems
        skipped = Counter(_kind(f.path) for f in self.files if f.status == "unsupported")
        if skipped:
            kinds = ", ".join(f"{count:,} {kind}" for kind, count in skipped.most_common())
            needs_ocr = not (PICTURE_SUFFIXES.isdisjoint(skipped) or ocr.is_installed())
            yield (
                f"{self.name} holds files that were skipped ({kinds}): they hold no text that "
                "cloison reads, or look like keys, lock files or dumps. If one matters, add it by "
                f"name, or save it as PDF, DOCX, XLSX or text.{f' {ocr.INSTALL}' * needs_ocr}"
            )


def _kind(path: str) -> str:
    stem, _, suffix = path.rpartition("/")[2].rpartition(".")
    return f".{suffix.lower()}" if stem else "with no suffix"
