"""What holds for every format: refusals, limits and pauses."""

import io
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloison.documents import read
from cloison.errors import InputError
from tests.support import documents as build
from tests.support.archives import members


def undated(workbook):
    parts = members(io.BytesIO(workbook)).items()
    return build.archive({name: re.sub(rb"20[\d-]+T[\d:]+Z", b"", xml) for name, xml in parts})


# With no date and no random boundary, they take the same damage on every run.
SAMPLES = {
    "a.csv": b'a;b\n1;"x"\n2;y\n',
    "a.docx": build.docx_with_table(),
    "a.eml": re.sub(rb"=+\d+==", b"part", build.eml("Objet", "Corps.", {"a.txt": b"joint"})),
    "a.html": b"<h1>A</h1><table><tr><td>1<td>2<tr><td>3<td>4</table>",
    "a.json": b'{"a": [{"b": 1}, {"b": 2}, {"b": 3}]}',
    "a.md": b"# A\n\n|a|b|\n|-|-|\n|1|2|\n",
    "a.pdf": build.pdf("Un.", "Deux.", "Trois.", outline=[("Un", 1)]),
    "a.pptx": build.pptx({"title": "A"}, {"title": "B"}, {"title": "C"}),
    "a.xlsx": undated(build.xlsx({"A": [["a", "b"], [1, 2]], "B": [[3]]})),
    **{
        f"a{path.suffix}": path.read_bytes()
        for stem in ("bail", "tarifs", "revue", "loyer")
        for path in build.SAVED.glob(f"{stem}.*")
        if not path.suffix.startswith(".fod")
    },
}
REFUSED = {
    "empty.txt": (b"", "is empty"),
    "blank.md": (b" \n\n", "holds no text"),
    "binary.csv": (bytes(range(256)), "binary data"),
    "old.ppt": (b"\xd0\xcf\x11\xe0\0", "Save it as PPTX"),
    "photo.heic": (b"\0\0\0\x18ftypheic", "Save it as JPEG"),
    "plan.dwg": (b"AC1032\0\0\1", "not in a format"),
    "photo.jpg": (b"x", "damaged"),
    "scan.pdf": (build.scanned_pdf(), "OCR"),
    "locked.pdf": (build.encrypted_pdf(), "encrypted.*password"),
    "login.pdf": (b"<html>Sign in</html>", "damaged"),
    "cut.docx": (build.corrupt_docx(), "damaged.*save a new copy"),
    "slides.docx": (SAMPLES["a.pptx"], "is not the .docx"),
    "locked.xlsx": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "encrypted"),
    "app.html": (b"<div id=app></div><script>draw()</script>", "print it to PDF"),
    "comment.html": (b"<!-- -->", "holds no text"),
    "deep.json": (b"[" * 150 + b"]" * 150, "levels of nesting"),
    "deeper.json": (b"[" * 100_000, "levels of nesting"),
    "notes.eml": (b"just some words", "no sender"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_an_unreadable_file_is_refused_by_name_with_its_cause(name):
    data, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"^{name} .*{cause}"):
        read(data, name)


@pytest.mark.parametrize(
    ("limit", "name", "things"),
    [
        ("reader.MAX_FILE_BYTES", "a.pdf", "MB"),
        ("formats.pdf.MAX_PAGES", "a.pdf", "pages"),
        ("formats.pptx.MAX_PAGES", "a.pptx", "slides"),
        ("tables.MAX_ROWS", "a.csv", "rows"),
        ("tables.MAX_CELLS", "a.md", "cells"),
        ("tables.MAX_CHARACTERS", "a.csv", "characters"),
        ("formats.xlsx.MAX_ROWS", "a.xlsx", "rows"),
        ("formats.sheets.MAX_ROWS", "a.ods", "rows"),
        ("formats.sheets.MAX_CELLS", "a.xls", "cells"),
        ("formats.odf.MAX_PAGES", "a.odp", "slides"),
        ("ooxml.MAX_ARCHIVE_PARTS", "a.epub", "parts"),
        ("formats.html.MAX_CELLS", "a.html", "cells"),
        ("formats.json.MAX_ROWS", "a.json", "records"),
        ("ooxml.MAX_ARCHIVE_PARTS", "a.docx", "parts"),
    ],
)
def test_limits(monkeypatch, limit, name, things):
    monkeypatch.setattr(f"cloison.documents.{limit}", 2)
    with pytest.raises(InputError, match=rf"more than \d {things}.*Split it"):
        read(SAMPLES[name], name)


@pytest.mark.parametrize(
    ("form", "name"), [("delimited", "a.csv"), ("json", "a.jsonl"), ("xlsx", "a.xlsx")]
)
def test_too_many_rows_are_refused_before_any_is_read(monkeypatch, form, name):
    monkeypatch.setattr(f"cloison.documents.formats.{form}.MAX_ROWS", 300)
    data = build.xlsx({"A": [["TB", 1]] * 301}) if form == "xlsx" else b"[1,2]\n" * 301
    with pytest.raises(InputError, match=r"more than 300 (rows|records)"):
        read(data, name, pause=lambda: pytest.fail("Rows were read."))


def test_blank_rows_and_lines_within_a_cell_do_not_count_as_rows(monkeypatch):
    for form in ("delimited", "xlsx"):
        monkeypatch.setattr(f"cloison.documents.formats.{form}.MAX_ROWS", 2)
    assert len(read(b'Nom;Prix\n;\n\n"Bol\nbleu";4\n', "a.csv").pieces) == 1
    rows = [["Nom", "Prix"], ["Bol", 4], [(None, "0.00")], ["=A1"]]
    assert len(read(build.xlsx({"A": rows}), "a.xlsx").pieces) == 1


@pytest.mark.parametrize("name", ["a.docx", "a.epub", "a.odp", "a.ods", "a.odt"])
def test_an_archive_that_would_unpack_too_far_is_refused_by_its_declared_size(name):
    data = bytearray(SAMPLES[name])
    for entry in re.finditer(b"PK\x01\x02", SAMPLES[name]):
        data[entry.start() + 24 : entry.start() + 28] = (2**31).to_bytes(4, "little")
    with pytest.raises(InputError, match="unpacked"):
        read(bytes(data), name)


@given(st.sampled_from(sorted(SAMPLES)), st.integers(0, 9999), st.integers(0, 40), st.binary())
def test_damage_gives_pieces_or_a_refusal(name, position, removed, inserted):
    data = SAMPLES[name]
    position %= len(data)
    try:
        outcome = [
            p.text
            for p in read(data[:position] + inserted + data[position + removed :], name).pieces
        ]
    except InputError as refusal:
        outcome = [str(refusal).partition(name)[1]]
    assert outcome
    assert all(text.strip().encode() for text in outcome)


@pytest.mark.parametrize(
    ("name", "data"),
    [*((name, SAMPLES[name]) for name in ("a.pdf", "a.pptx", "a.xlsx")), ("a.csv", b"a,1\n" * 999)],
    ids=["pages", "slides", "sheets", "rows"],
)
def test_a_pause_can_stop_the_reading_with_its_own_error(name, data):
    def stop():
        raise TimeoutError("closing")

    with pytest.raises(TimeoutError, match="closing"):
        read(data, name, stop)


def test_the_suffix_may_be_in_capitals():
    assert read(b"Bonjour.", "dossier/LISEZ.MOI.TXT").title == "LISEZ.MOI"


def test_importing_loads_no_parser():
    code = "import sys, cloison.documents; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "cloison.documents" in loaded
    assert not {"pypdfium2", "lxml", "markdown_it", "httpx2", "PIL", "rapidocr", "xlrd"} & set(
        loaded
    )


@pytest.mark.parametrize("suffix", ["fodt", "fods", "fodp"])
def test_a_flat_file_is_refused_since_its_xml_keeps_deleted_words(suffix):
    with pytest.raises(InputError, match=f"Save it as {suffix[1:].upper()}"):
        read(b"<office:document><text:deletion>520</text:deletion>580", f"a.{suffix}")
