"""Builders of small, real PDF, DOCX, PPTX, XLSX and e-mail files. All content is invented."""

import io
import zipfile
from email.message import EmailMessage
from pathlib import Path
from xml.sax.saxutils import escape

SAVED = Path(__file__).parents[1] / "documents/saved"
"""Files as other programs save them."""
SCAN = object()
"""Stands for a page of a PDF that is only a picture."""

_OPEN_XML = "http://schemas.openxmlformats.org"
_RELATIONSHIPS = f"{_OPEN_XML}/officeDocument/2006/relationships"
_NAMESPACES = (
    f'xmlns:w="{_OPEN_XML}/wordprocessingml/2006/main" xmlns:a="{_OPEN_XML}/drawingml/2006/main" '
    f'xmlns:p="{_OPEN_XML}/presentationml/2006/main" xmlns:r="{_RELATIONSHIPS}" '
    f'xmlns:mc="{_OPEN_XML}/markup-compatibility/2006"'
)


def pdf(*pages, outline=(), header="", title="", encrypted=False, annotation=""):
    """Each page is its text, SCAN, or its drawing in bytes. A line that starts with `# ` is large.

    `outline` is (title, page number) pairs, `header` may hold `{page}`, and `annotation` is the
    entries of one on the first page.
    """
    first_page, first_mark = 6, 6 + 2 * len(pages)
    kids = " ".join(f"{first_page + 2 * index} 0 R" for index in range(len(pages)))
    last_mark = first_mark + len(outline) - 1
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /Outlines 4 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        f"<< /First {first_mark} 0 R /Last {last_mark} 0 R >>" if outline else "<< >>",
        f"<< /Title {_pdf_string(title)} >>",
    ]
    for number, page in enumerate(pages, 1):
        content = _pdf_content(page, header.format(page=number))
        notes = f"<< /Rect [0 0 9 9] {annotation} >>" if annotation and number == 1 else ""
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Annots [{notes}] "
            f"/Resources << /Font << /F 3 0 R >> >> /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        ]
    for mark, (name, number) in enumerate(outline, first_mark):
        following = f"/Next {mark + 1} 0 R" if mark < last_mark else ""
        target = f"[{first_page + 2 * (number - 1)} 0 R /Fit]"
        objects.append(f"<< /Title {_pdf_string(name)} /Parent 4 0 R /Dest {target} {following} >>")
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}> >>"
    return _pdf_file(objects, lock if encrypted else "")


def scanned_pdf():
    return pdf(SCAN, SCAN)


def half_scanned_pdf():
    return pdf("Le préavis est de trois mois.", "La caution est de 900 €.", SCAN, SCAN)


def encrypted_pdf():
    return pdf("Personne ne lira ceci.", encrypted=True)


def printed(text):
    """A picture of a few short lines."""
    import pypdfium2

    page = pypdfium2.PdfDocument(pdf(text))[0]
    return page.render(scale=2.5, crop=(35, 695, 355, 90)).to_pil().copy()


def saved_as(picture, form, **options):
    picture.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def _pdf_string(text):
    return f"<FEFF{text.encode('utf-16-be').hex()}>"


def _pdf_content(page, header):
    if isinstance(page, bytes):
        return page.decode()
    if page is SCAN:
        return "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q"
    placed = [(810, header), *((730 - 14 * i, line) for i, line in enumerate(page.split("\n")))]
    return "\n".join(
        f"BT /F {14 if line.startswith('# ') else 10} Tf 50 {y} Td "
        f"<{line.removeprefix('# ').encode('cp1252').hex()}> Tj ET"
        for y, line in placed
        if line
    )


def _pdf_file(objects, trailer):
    text, offsets = "%PDF-1.4\n", []
    for number, body in enumerate(objects, 1):
        offsets.append(f"{len(text):010} 00000 n \n")
        text += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    return (
        f"{text}xref\n0 {size}\n0000000000 65535 f \n{''.join(offsets)}trailer\n"
        f"<< /Size {size} /Root 1 0 R /Info 5 0 R /ID [<00> <00>] {trailer} >>\n"
        f"startxref\n{len(text)}\n%%EOF\n"
    ).encode("ascii")


def docx(*blocks, **parts):
    """A block is a paragraph's text (`# ` starts a heading), a table's rows, or raw `<w:` XML.

    `parts` gives the inner XML of others, by kind: `footnotes`, `numbering`, `header`.
    """
    styles = "".join(
        f'<w:style w:styleId="Titre{level}"><w:name w:val="heading {level}"/></w:style>'
        for level in (1, 2, 3)
    )
    parts = {"styles": styles, **parts}
    body = f"<w:body>{''.join(map(_word_block, blocks))}</w:body>"
    return archive(
        {
            "_rels/.rels": _links([("officeDocument", "word/document.xml")]),
            "word/document.xml": _xml("w:document", body),
            "word/_rels/document.xml.rels": _links((kind, f"{kind}.xml") for kind in parts),
            **{f"word/{kind}.xml": _xml(f"w:{kind}", xml) for kind, xml in parts.items()},
        }
    )


def docx_with_table():
    return docx(
        "# Tarifs",
        "Les prix sont donnés hors taxes.",
        [["Réf", "Désignation", "Prix"], ["TB-0417", "Théière", "12,50"], ["TB-0418", "Bol", "4"]],
    )


def corrupt_docx():
    whole = docx_with_table()
    return whole[: len(whole) // 2]


def _word_block(block):
    if not isinstance(block, str):
        return _table("w", block, _word_block)
    if block.startswith("<w:"):
        return block
    text = block.lstrip("#")
    level = len(block) - len(text)
    style = f'<w:pPr><w:pStyle w:val="Titre{level}"/></w:pPr>' if level else ""
    return f"<w:p>{style}<w:r><w:t>{escape(text.strip())}</w:t></w:r></w:p>"


def pptx(*slides):
    """Each slide is a dict with any of `title`, `body`, `table` (its rows), `notes` and `xml`."""
    ids = "".join(f'<p:sldId id="{256 + i}" r:id="r{i}"/>' for i in range(len(slides)))
    names = [f"slide{len(slides) - i}.xml" for i in range(len(slides))]  # as after reordering
    parts = {
        "_rels/.rels": _links([("officeDocument", "ppt/presentation.xml")]),
        "ppt/presentation.xml": _xml("p:presentation", f"<p:sldIdLst>{ids}</p:sldIdLst>"),
        "ppt/_rels/presentation.xml.rels": _links(("slide", f"slides/{name}") for name in names),
    }
    for name, slide in zip(names, slides, strict=True):
        shapes = "".join(_shape(role, slide.get(role, "")) for role in ("body", "title"))
        table = _table("a", slide.get("table", ()), lambda cell: _text_body("a", cell))
        parts[f"ppt/slides/{name}"] = _xml(
            "p:sld", shapes + _shape("sldNum", "7") + table + slide.get("xml", "")
        )
        parts[f"ppt/slides/_rels/{name}.rels"] = _links([("notesSlide", f"../notes/{name}")])
        parts[f"ppt/notes/{name}"] = _xml("p:notes", _shape("body", slide.get("notes", "")))
    return archive(parts)


def _shape(role, text):
    placeholder = f'<p:nvSpPr><p:nvPr><p:ph type="{role}"/></p:nvPr></p:nvSpPr>'
    return f"<p:sp>{placeholder}{_text_body('p', text)}</p:sp>"


def _text_body(prefix, text):
    lines = "".join(f"<a:p><a:r><a:t>{escape(one)}</a:t></a:r></a:p>" for one in text.split("\n"))
    return f"<{prefix}:txBody>{lines}</{prefix}:txBody>"


def xlsx(sheets, merges=()):
    """`sheets` gives rows by sheet name. A cell is a value, or a (value, number format) pair.

    `merges` are ranges of the first sheet, as in `A1:C1`.
    """
    from openpyxl import Workbook

    workbook = Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, code = cell if isinstance(cell, tuple) else (cell, None)
                written = sheet.cell(number, column, value)
                written.number_format = code or written.number_format
    for merge in merges:
        workbook.worksheets[0].merge_cells(merge)
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def eml(subject, body, attachments=None, html=None):
    """`attachments` gives bytes by file name."""
    message = EmailMessage()
    message["From"] = "Noémie Varenne <noemie@orvanne.example>"
    message["To"] = "moi@atelier.example"
    message["Date"] = "Tue, 03 Mar 2026 09:30:00 +0100"
    message["Subject"] = subject
    message.set_content(body)
    if html:
        message.add_alternative(html, subtype="html")
    for name, data in (attachments or {}).items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return bytes(message)


def archive(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in parts.items():
            zipped.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def _table(prefix, rows, render):
    def element(tag, contents):
        return f"<{prefix}:{tag}>{''.join(contents)}</{prefix}:{tag}>"

    return element("tbl", (element("tr", (element("tc", render(c)) for c in row)) for row in rows))


def _xml(root, inner):
    return f"<{root} {_NAMESPACES}>{inner}</{root}>"


def _links(targets):
    links = "".join(
        f'<Relationship Id="r{index}" Type="{_RELATIONSHIPS}/{kind}" Target="{target}"/>'
        for index, (kind, target) in enumerate(targets)
    )
    return f'<Relationships xmlns="{_OPEN_XML}/package/2006/relationships">{links}</Relationships>'
