"""Turns the bytes of a file into pieces that can be searched and cited."""

from cloison.documents.document import MAX_FILE_BYTES, Chunk, Document
from cloison.documents.reader import (
    PACKED_SUFFIXES,
    PICTURE_SUFFIXES,
    READER_VERSION,
    SUFFIXES,
    check,
    read,
    suits_a_walk,
)

__all__ = [
    "MAX_FILE_BYTES",
    "PACKED_SUFFIXES",
    "PICTURE_SUFFIXES",
    "READER_VERSION",
    "SUFFIXES",
    "Chunk",
    "Document",
    "check",
    "read",
    "suits_a_walk",
]
