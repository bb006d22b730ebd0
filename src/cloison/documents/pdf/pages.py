"""All that calls PDFium, which is not thread-safe: it is locked page by page, never in a pause."""

import ctypes
import math
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import pypdfium2 as pdfium
from pypdfium2 import raw

from cloison.documents.document import Source
from cloison.documents.limits import MAX_CHARACTERS, MAX_PAGES
from cloison.errors import InputError

_LOCK = threading.Lock()
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\ue000-\uf8ff\ufffd]")
_MOST_NOT_TEXT = 0.4
_CAPTION_CHARACTERS = 60
_SCAN_COVER = 0.6
_OUTLINED_TEXT_PATHS = 100
_DEEPEST_OUTLINE = 50


@dataclass(frozen=True)
class Line:
    text: str
    top: float
    bottom: float
    """The baselines of its two ends, up from the foot of the page. A hyphen joins two lines."""
    right: float
    size: float


@dataclass(frozen=True)
class Page:
    number: int
    lines: Sequence[Line] = ()
    height: float = 0
    annotations: Sequence[str] = ()
    is_unreadable: bool = False
    """A scan, or a font that does not say which letters it draws."""
    is_damaged: bool = False


@dataclass(frozen=True)
class Bookmark:
    level: int
    title: str
    page: int


@dataclass(frozen=True)
class Contents:
    title: str
    pages: Sequence[Page]
    outline: Sequence[Bookmark]
    attachments: int


def extract(source: Source) -> Contents:
    with _LOCK:
        document = _open(source)
        count = len(document)
    try:
        source.check(count, MAX_PAGES, "pages")
        pages, characters = [], 0
        for index in range(count):
            with _LOCK:
                pages.append(_page(document, index))
            characters += sum(len(line.text) for line in pages[-1].lines)
            source.check(characters, MAX_CHARACTERS, "characters")
            source.pause()
        with _LOCK:
            title = _text(raw.FPDF_GetMetaText, document, b"Title")
            return Contents(title, pages, list(_outline(document)), document.count_attachments())
    finally:
        with _LOCK:
            document.close()


def _open(source: Source) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(source.data)
    except pdfium.PdfiumError as error:
        if error.err_code not in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise
        raise InputError(
            f"{source.name} is encrypted. Open it with its password, and save a copy without one."
        ) from error


def _page(document: pdfium.PdfDocument, index: int) -> Page:
    try:
        with closing(document[index]) as page, closing(page.get_textpage()) as glyphs:
            text = glyphs.get_text_range(errors="replace")
            length = len("".join(text.split()))
            if len(_NOT_TEXT.findall(text.replace("\r", ""))) > _MOST_NOT_TEXT * length:
                return Page(index + 1, is_unreadable=True)
            lines, notes = list(_lines(glyphs, text)), list(_annotations(page))
            is_scan = length < _CAPTION_CHARACTERS and _is_picture(page, has_text=length > 0)
            return Page(index + 1, lines, page.get_height(), notes, is_unreadable=is_scan)
    except pdfium.PdfiumError:
        return Page(index + 1, is_damaged=True)


def _lines(glyphs: pdfium.PdfTextPage, text: str) -> Iterator[Line]:
    wide = 0  # PDFium counts in UTF-16, where an emoji is two characters.
    for line in _LINE.finditer(text):
        _, top, first_size = _glyph(glyphs, line.start() + wide)
        wide += len(line[0].encode("utf-16-le")) // 2 - len(line[0])
        right, bottom, last_size = _glyph(glyphs, line.end() + wide - 1)
        yield Line(line[0], top, bottom, right, min(first_size, last_size))


def _glyph(glyphs: pdfium.PdfTextPage, position: int) -> tuple[float, float, float]:
    """Where a character stands, and its size as drawn."""
    index = raw.FPDFText_GetCharIndexFromTextIndex(glyphs, position)
    x, y, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_MATRIX()
    raw.FPDFText_GetCharOrigin(glyphs, index, x, y)
    raw.FPDFText_GetMatrix(glyphs, index, matrix)
    size = abs(raw.FPDFText_GetFontSize(glyphs, index)) * math.hypot(matrix.c, matrix.d)
    return x.value, y.value, round(size, 1)


def _is_picture(page: pdfium.PdfPage, *, has_text: bool) -> bool:
    """A scan may bear a page number or a stamp as text."""
    drawn = list(page.get_objects())
    boxes = [one.get_bounds() for one in drawn if one.type == raw.FPDF_PAGEOBJ_IMAGE]
    if not has_text:
        return bool(boxes) or len(drawn) > _OUTLINED_TEXT_PATHS
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > _SCAN_COVER * page.get_width() * page.get_height())


def _annotations(page: pdfium.PdfPage) -> Iterator[str]:
    """Comments, and what was typed into a form."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        name, value, comment = (
            _text(raw.FPDFAnnot_GetStringValue, annotation, key)
            for key in (b"T", b"V", b"Contents")
        )
        raw.FPDFPage_CloseAnnot(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET and value not in ("", "Off"):
            yield f"{name}: {value}" if name else value
        elif comment and kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            yield f"[Comment: {comment}]"


def _outline(document: pdfium.PdfDocument) -> Iterator[Bookmark]:
    for bookmark in document.get_toc(max_depth=_DEEPEST_OUTLINE):
        target = bookmark.get_dest()
        if target and (index := target.get_index()) is not None:
            title = _text(raw.FPDFBookmark_GetTitle, bookmark)
            yield Bookmark(bookmark.level + 1, title, index + 1)


def _text(getter: Callable[..., int], *arguments: object) -> str:
    """PDFium's getters are called twice: for the size, then for the text."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").replace("\r", "\n").strip("\0 \n")
