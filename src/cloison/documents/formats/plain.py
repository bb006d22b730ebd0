"""Plain text: paragraphs between blank lines, cited by line."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from cloison.documents.blocks import Paragraph, to_pieces
from cloison.documents.document import Document, InputFile
from cloison.documents.formats import delimited

_SAMPLE_CHARACTERS = 50_000
_QUOTED = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')


def read(source: InputFile) -> Document:
    text = source.text()
    if source.name.lower().endswith(".txt") and _is_a_table(text):
        return delimited.read(source)
    return Document("", to_pieces(paragraphs(text), source))


def _is_a_table(text: str) -> bool:
    """Whether a spreadsheet saved it as text, which gives each row the same number of tabs."""
    lines = _QUOTED.sub("x", text[:_SAMPLE_CHARACTERS]).split("\n")
    rows = [line.split("\t") for line in lines if line.strip()]
    widths = Counter(len(row) for row in rows if sum(map(bool, row)) > 1)
    usual, count = widths.most_common(1)[0] if widths else (0, 0)
    even = sum(len(row) == usual for row in rows)
    return count > max(len(rows) / 2, 1) and even >= 0.7 * len(rows)


def paragraphs(text: str, line: int = 1) -> Iterator[Paragraph]:
    for is_filled, group in groupby(text.split("\n"), key=lambda text: bool(text.strip())):
        lines = list(group)
        if is_filled:
            yield Paragraph("\n".join(lines), line)
        line += len(lines)
