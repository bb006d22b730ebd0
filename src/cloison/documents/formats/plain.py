"""Plain text: paragraphs between blank lines, cited by line."""

from collections.abc import Iterator
from itertools import groupby

from cloison.documents.blocks import Paragraph, to_pieces
from cloison.documents.document import Document, InputFile


def read(source: InputFile) -> Document:
    return Document("", to_pieces(paragraphs(source.text()), source))


def paragraphs(text: str, line: int = 1) -> Iterator[Paragraph]:
    for is_filled, group in groupby(text.split("\n"), key=lambda text: bool(text.strip())):
        lines = list(group)
        if is_filled:
            yield Paragraph("\n".join(lines), line)
        line += len(lines)
