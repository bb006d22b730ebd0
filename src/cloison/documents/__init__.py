"""Turns the bytes of a file into pieces that can be searched and cited."""

from cloison.documents.document import MAX_FILE_BYTES, Chunk, Document
from cloison.documents.reader import PACKED_SUFFIXES, READER_VERSION, SUFFIXES, read

__all__ = [
    "MAX_FILE_BYTES",
    "PACKED_SUFFIXES",
    "READER_VERSION",
    "SUFFIXES",
    "Chunk",
    "Document",
    "read",
]
