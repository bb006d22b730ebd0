"""Parses a file into passages without its secrets, and cuts a passage into windows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import PurePosixPath

from cloison import documents
from cloison.knowledge import keys
from cloison.language.secrets import REDACTED, redact
from cloison.language.sentences import sentences

MOST_ROWS_EMBEDDED = 2000
"""A longer table is a catalogue: it is asked by key or by word, and vectors would take hours."""


# In bytes, which follow the amount of meaning across scripts better than characters do.
SHORTEST_WINDOW = 140


@dataclass(frozen=True, slots=True)
class ParsedPassage:
    text: str
    locator: str
    context: str
    """The file's name, its title and the headings above. They are searched with the text."""
    cells: str
    """For a row of a table, the keys that it answers to."""
    digest: bytes | None
    """Names its vectors, which thus outlive a rename or an edit elsewhere. None if it gets none."""


@dataclass(frozen=True)
class ParsedFile:
    passages: Sequence[ParsedPassage] = ()
    problems: Sequence[str] = ()


def parse_file(data: bytes, name: str, pause: Callable[[], None] = lambda: None) -> ParsedFile:
    document = documents.read(data, name, pause)
    is_catalogue = sum(piece.row is not None for piece in document.pieces) > MOST_ROWS_EMBEDDED
    clean, passages, redacted = cache(redact), [], []
    for piece, text in zip(document.pieces, _without_secrets(document.pieces), strict=True):
        pause()
        labels = dict.fromkeys([PurePosixPath(name).stem, document.title, *piece.headings])
        cells = keys.of_row(cell for cell in (piece.row or {}).values() if cell in text)
        digest = None if piece.row and is_catalogue else sha256(text.encode()).digest()[:16]
        locator = clean(piece.locator) if piece.headings else piece.locator
        passages.append(ParsedPassage(text, locator, "\n".join(map(clean, labels)), cells, digest))
        if text != piece.text:
            redacted.append(locator)
    problems = [redact(f"{name}: {problem}") for problem in document.problems]
    if redacted:
        problems.append(
            f"{name}: secrets were left out of {len(redacted):,} passage(s), the first at "
            f"{redacted[0]}. The file still holds them: move them to a password manager."
        )
    return ParsedFile(passages, problems)


def _without_secrets(pieces: Sequence[documents.Chunk]) -> Iterator[str]:
    """A secret that ends a piece may go on in the next, as a private key does."""
    before = ""
    for piece in pieces:
        whole = f"{before}\n{piece.text}" if before else piece.text
        text = redact(whole)
        yield (text.removeprefix(redact(before)).lstrip() or REDACTED) if before else text
        before = whole if text != whole and text.endswith(REDACTED) and not piece.row else ""


def windows(text: str) -> list[str]:
    runs = [""]
    for sentence in sentences(text):
        if len(runs[-1].encode()) >= SHORTEST_WINDOW:
            runs.append("")
        runs[-1] = f"{runs[-1]} {sentence}".strip()
    if len(runs) > 1 and len(runs[-1].encode()) < SHORTEST_WINDOW / 2:
        runs[-2:] = [" ".join(runs[-2:])]
    return runs
