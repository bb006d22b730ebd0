"""Chooses a file's reader, and puts whatever goes wrong into words."""

from collections.abc import Callable
from importlib import import_module
from pathlib import PurePosixPath

from cloison.documents.document import (
    MAX_FILE_BYTES,
    MAX_TEXT_BYTES,
    MB,
    Chunk,
    Document,
    InputFile,
)
from cloison.errors import CloisonError, InputError
from cloison.language.validation import storable

READER_VERSION = 4
"""Raise it when the same bytes would give other pieces, so that stores read their files again."""

_FORMATS = {
    "delimited": (".csv", ".tsv"),
    "docx": (".docx", ".docm"),
    "eml": (".eml",),
    "html": (".html", ".htm", ".xhtml"),
    "json": (".json", ".jsonl", ".ndjson"),
    "markdown": (".md", ".markdown", ".mdx"),
    "pdf": (".pdf",),
    "plain": (".txt", ".text", ".rst", ".adoc", ".org", ".log"),
    "pptx": (".pptx", ".pptm", ".ppsx"),
    "xlsx": (".xlsx", ".xlsm"),
}
_FORMAT_OF = {suffix: name for name, suffixes in _FORMATS.items() for suffix in suffixes}
_TEXT_FORMATS = {"delimited", "json", "markdown", "plain"}
_SAVE_AS = {
    "DOCX": (".doc", ".odt", ".rtf", ".pages"),
    "XLSX": (".xls", ".xlsb", ".ods", ".numbers"),
    "PPTX": (".ppt", ".odp"),
    "EML": (".msg", ".mbox"),
}

SUFFIXES = frozenset(_FORMAT_OF)
"""In lower case, with the dot."""
PACKED_SUFFIXES = frozenset(
    suffix for form in ("docx", "eml", "pdf", "pptx", "xlsx") for suffix in _FORMATS[form]
)
"""Those whose bytes cannot be taken as text."""


def read(data: bytes, name: str, pause: Callable[[], None] = lambda: None) -> Document:
    """Read a file by the suffix of its name, or raise `InputError`.

    `pause` is called between pages, sheets and runs of rows. What it raises passes through.
    """

    def pause_apart() -> None:
        try:
            pause()
        except Exception as error:
            raise _Interrupted(error) from error

    try:
        return read_source(InputFile(data, name, pause_apart))
    except _Interrupted as interrupted:
        raise interrupted.error from None


def read_source(source: InputFile) -> Document:
    path = PurePosixPath(source.name)
    form = _FORMAT_OF.get(path.suffix.lower())
    if form is None:
        raise _unsupported(source.name, path.suffix.lower())
    _check_size(source, MAX_TEXT_BYTES if form in _TEXT_FORMATS else MAX_FILE_BYTES)
    reader: Callable[[InputFile], Document] = import_module(f"{__package__}.formats.{form}").read
    try:
        document = reader(source)
    except (CloisonError, ImportError):
        raise
    except RecursionError:
        raise InputError(
            f"{source.name} is nested too deeply to be read. Save it as PDF or as text."
        ) from None
    except Exception as error:  # Parsers raise errors of every type on damaged input.
        raise InputError(
            f"{source.name} is damaged, or is not the {path.suffix} file that its name says "
            f"({storable(str(error)) or type(error).__name__}). Open it in the program that made "
            "it, and save a new copy."
        ) from error
    problems = [*document.problems, *source.reported]
    if not document.pieces:
        remedy = " ".join(problems) or "Check that it is the file you meant."
        raise InputError(f"{source.name} holds no text. {remedy}")
    return Document(
        storable(" ".join(document.title.split()) or path.stem),
        list(map(_storable, document.pieces)),
        list(map(storable, problems)),
    )


def _storable(piece: Chunk) -> Chunk:
    """Most formats have an escape that spells a NUL, or half of a character."""
    if storable(whole := "".join([piece.text, piece.locator, *piece.headings])) == whole:
        return piece
    row = piece.row and {storable(name): storable(cell) for name, cell in piece.row.items()}
    headings = tuple(map(storable, piece.headings))
    return Chunk(storable(piece.text), storable(piece.locator), headings, row)


class _Interrupted(BaseException):
    """Carries the caller's own error past the handlers that blame the file."""

    def __init__(self, error: Exception) -> None:
        self.error = error


def _check_size(source: InputFile, limit: int) -> None:
    if not source.data:
        raise InputError(f"{source.name} is empty. Check that it was saved or downloaded whole.")
    source.check(-(-len(source.data) // MB), limit // MB, "MB")


def _unsupported(name: str, suffix: str) -> InputError:
    target = next((form for form, suffixes in _SAVE_AS.items() if suffix in suffixes), None)
    target = target or "PDF, DOCX, PPTX, XLSX, CSV, HTML, Markdown, text, JSON or EML"
    return InputError(f"{name} is not in a format that cloison reads. Save it as {target}.")
