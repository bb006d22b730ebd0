"""Photos and scans of documents, read by OCR."""

from collections.abc import Iterator
from io import BytesIO

from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from cloison.documents import ocr
from cloison.documents.blocks import Block, to_pieces
from cloison.documents.document import MAX_OCR_PAGES, Document, InputFile
from cloison.documents.images import MAX_PIXELS
from cloison.documents.ocr.page import read_page, report_blank
from cloison.errors import InputError

_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP")
_THUMBNAIL = 254
"""The TIFF tag whose lowest bit marks a smaller copy of another page."""


def read(source: InputFile) -> Document:
    with _open(source) as image:
        if not ocr.can_read(source):
            raise InputError(f"{source.name} is a picture. {ocr.INSTALL}", "no_ocr")
        blocks: list[Block] = []
        blank = []
        for number, page in enumerate(_pages(image, source), 1):
            found = read_page(_upright(page, source), number, source)
            blocks += found
            blank += [] if found else [number]
    if not blocks:
        raise InputError(
            f"{source.name} holds no text that OCR can read. If it is a document, "
            "photograph it again, closer and in good light.",
            "no_text_in_picture",
        )
    report_blank(blank, source)
    return Document("", to_pieces(blocks, source))


def _open(source: InputFile) -> Image.Image:
    try:
        return Image.open(BytesIO(source.data), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise _too_large(source) from None
    except UnidentifiedImageError:
        raise ValueError("it is not a picture") from None


def _pages(image: Image.Image, source: InputFile) -> Iterator[Image.Image]:
    """Only a TIFF has pages. The other frames of a photo or an animation show the same scene."""
    if image.format != "TIFF":
        yield image
        return
    source.check(getattr(image, "n_frames", 1), MAX_OCR_PAGES, "scanned pages")
    yield from (p for p in ImageSequence.Iterator(image) if not p.getexif().get(_THUMBNAIL, 0) & 1)


def _upright(page: Image.Image, source: InputFile) -> Image.Image:
    """On white, as the camera was held, and with square pixels, which a fax does not have."""
    if page.width * page.height > MAX_PIXELS:
        raise _too_large(source)
    across, down = map(float, page.info.get("dpi") or (1, 1))
    if page.mode.startswith("I"):  # Its 16 bits would be clipped to white.
        page = page.point(lambda value: value / 256)
    page = ImageOps.exif_transpose(page)
    if page.has_transparency_data:
        page = Image.alpha_composite(Image.new("RGBA", page.size, "white"), page.convert("RGBA"))
    if down and 1.5 < across / down < 2.5:
        page = page.convert("L").resize((round(page.width * down / across), page.height))
    return page


def _too_large(source: InputFile) -> InputError:
    return InputError(
        f"{source.name} has more than {MAX_PIXELS:,} pixels, which is the limit. Make it smaller."
    )
