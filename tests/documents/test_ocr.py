"""Scans and photos, read by the real models. The pages are small, since each line takes time."""

import io

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image

from cloison.documents import check, read
from cloison.documents.ocr.layout import TextBox, paragraphs
from cloison.documents.ocr.marks import erase_struck
from cloison.documents.typography import STRUCK_OUT
from cloison.errors import InputError
from tests.support import documents as build
from tests.support.documents import printed, saved_as

RENT = "Le loyer révisé s'élève à 1 250,50 €."
NOTICE = "Notice is due by 30 June."


def cited(document):
    return [(piece.locator, piece.text) for piece in document.pieces]


def box(text, x, y, width, tilt=0.0):
    corners = [(x, y), (x + width, y), (x + width, y + 20), (x, y + 20)]
    return TextBox(text, [(x - y * tilt, y + x * tilt) for x, y in corners])


@pytest.mark.parametrize(
    ("name", "form", "angle"),
    [("a.png", "PNG", 0), ("a.jpg", "JPEG", 82), ("a.webp", "WEBP", 184), ("a.tif", "TIFF", 278)],
)
def test_a_picture_is_read_whichever_way_up_and_cited_as_ocr(name, form, angle):
    page = printed(f"{RENT}\n{NOTICE}").rotate(angle, Image.BICUBIC, True, fillcolor="white")
    assert cited(read(saved_as(page, form), name)) == [("page 1 (OCR)", f"{RENT}\n{NOTICE}")]


def test_a_photo_is_turned_as_its_camera_says():
    exif = Image.Exif()
    exif[0x0112] = 5  # mirrored, which only the tag can tell
    photo = saved_as(printed(NOTICE).transpose(Image.TRANSPOSE), "JPEG", exif=exif)
    assert read(photo, "a.jpeg").pieces[0].text == NOTICE


def test_exponents_and_struck_out_figures_are_read_as_shown():
    drawing = b"""BT /F 10 Tf 50 730 Td (Seuil de 10) Tj /F 6.5 Tf 4 Ts (12) Tj /F 10 Tf 0 Ts ET
        BT 50 714 Td (Lot 12 520 580 euros, 1900) Tj ET .6 w 80 717 m 97.5 717 l S
        120 712.5 m 170 712.5 l S"""
    document = read(saved_as(printed(drawing), "PNG"), "a.png")
    assert document.pieces[0].text == "Seuil de 10¹²\nLot 12 580 euros, 1900"
    assert document.problems == [STRUCK_OUT]


def test_bars_and_dashes_that_touch_strike_nothing():
    line = np.full((38, 120, 3), 255, np.uint8)
    line[8:31, 22:26] = line[8:31, 28:31] = line[8:31, 58:62] = line[8:31, 64:68] = 0
    line[21:23, 20:70] = 0
    assert erase_struck(line, "5–7", [26, 45, 62]) == []
    line[8:31, 42:46] = 0
    assert erase_struck(line, "1944", [0, 12, 33, 57]) == []
    assert erase_struck(line, "520", [26, 45, 62]) == [45]


def test_ink_on_a_clear_ground_is_read():
    page = printed(NOTICE).convert("L")
    clear = Image.merge("LA", (Image.new("L", page.size), page.point(lambda grey: 255 - grey)))
    assert read(saved_as(clear, "PNG"), "a.png").pieces[0].text == NOTICE


def test_each_page_of_a_tiff_is_read_and_one_with_no_text_is_reported():
    others = [Image.new("RGB", (99, 99), "white"), printed("Page trois")]
    document = read(
        saved_as(printed(NOTICE), "TIFF", save_all=True, append_images=others), "a.tiff"
    )
    assert cited(document) == [("page 1 (OCR)", NOTICE), ("page 3 (OCR)", "Page trois")]
    assert "page 2" in document.problems[0]


def test_only_the_scanned_pages_of_a_pdf_are_read_by_ocr():
    mixed = pdfium.PdfDocument(build.pdf("La caution est de 900 €."))
    mixed.import_pages(pdfium.PdfDocument(saved_as(printed(NOTICE), "PDF")))
    mixed.save(file := io.BytesIO())
    document = read(file.getvalue(), "a.pdf")
    assert cited(document) == [("page 1", "La caution est de 900 €."), ("page 2 (OCR)", NOTICE)]
    assert document.problems == []


def test_a_long_stamp_in_the_margin_does_not_hide_a_scan(monkeypatch):
    monkeypatch.setattr("cloison.documents.ocr.is_installed", lambda: False)
    stamp = "Signed with Orvanne Sign, envelope 1234-5678-9012, on 3 March 2026, page {page} of 1"
    drawing = f"{build._pdf_content(build.SCAN, '')}\n{build._pdf_content('', stamp)}".encode()
    assert "page 1, and were not read" in read(build.pdf(drawing), "a.pdf").problems[0]


@pytest.mark.parametrize("form", ["PDF", "PNG"])
def test_without_the_extra_the_refusal_names_its_command(monkeypatch, form):
    scan, name = saved_as(printed(NOTICE), form), f"a.{form}"
    check(scan, name)
    monkeypatch.setattr("cloison.documents.ocr.is_installed", lambda: False)
    for attempt in (read, check):
        with pytest.raises(InputError, match=r"pipx install --force '\.\[ocr\]'") as refusal:
            attempt(scan, name)
        assert refusal.value.code == "no_ocr"


def test_a_picture_that_would_unpack_too_far_is_refused():
    with pytest.raises(InputError, match="80,000,000 pixels"):
        read(saved_as(Image.new("1", (9000, 9000)), "PNG"), "a.png")


@pytest.mark.parametrize("tilt", [0, 0.06])
def test_the_cells_of_a_row_stay_together(tilt):
    rows = [("Audit du site web principal", "2", "900,00"), ("Hébergement", "12", "144,00")] * 3
    boxes = [
        box(text, x, 30 * number, 10 * len(text), tilt)
        for number, row in enumerate(rows)
        for text, x in zip(row, (0, 700, 900), strict=True)
    ]
    assert paragraphs(boxes[::-1]) == ["\n".join(" | ".join(row) for row in rows)]


def test_columns_of_prose_are_read_one_after_the_other():
    left, right = ([f"ligne {n} du texte de {side}" for n in range(5)] for side in "AB")
    boxes = [box("Un titre qui traverse la page", 200, -60, 400)]
    for x, column in ((0, left), (420, right)):
        boxes += [box(text, x, 25 * number, 380) for number, text in enumerate(column)]
    assert paragraphs(boxes) == [boxes[0].text, " ".join(left), " ".join(right)]
