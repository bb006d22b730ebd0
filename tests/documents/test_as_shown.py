"""Each reader gives what the document shows: exponents, equations, symbols, and nothing struck."""

import io
from pathlib import Path

import pytest

from cloison.documents import read
from cloison.documents.typography import STRUCK_OUT
from tests.support.archives import members
from tests.support.documents import archive, docx, pdf, pptx, xlsx

SAMPLES = Path(__file__).parent / "samples"
"""Invented documents, printed by the programs that they are named after."""


def said(data, name):
    document = read(data.encode() if isinstance(data, str) else data, name)
    return "\n".join(piece.text for piece in document.pieces)


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def field(inner):
    return f"<w:r><w:fldChar><w:ffData>{inner}</w:ffData></w:fldChar></w:r>"


def math(tag, **parts):
    inner = "".join(f"<w:{name}>{run(text)}</w:{name}>" for name, text in parts.items())
    return f"<w:oMath><w:{tag}>{inner}</w:{tag}></w:oMath>"


UP, DOWN = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'
OLD = '<w:rStyle w:val="Old"/>'


@pytest.mark.parametrize(
    ("runs", "shown"),
    [
        (run(10) + run("-", UP) + run(6, UP), "10⁻⁶"),
        (run("$19") + run(99, '<w:position w:val="8"/>'), "$19⁹⁹"),
        (run("H") + run(2, DOWN) + run("O, 1") + run("er", UP), "H₂O, 1er"),
        (run(2) + run("n", UP) + run(", 10") + run("0.5", UP), "2^n, 10^(0.5)"),
        (run(2) + math("f", num=1, den=3), "2 1/3"),
        (math("f", num="a+b", den=2), "(a+b)/2"),
        (math("sSup", e=10, sup=6), "10⁶"),
        (math("rad", deg=3, e=27), "³√27"),
        (run(520, "<w:strike/>") + run(5, "<w:dstrike/>") + run(580), "580"),
        (run(520, OLD) + run(580, f'{OLD}<w:strike w:val="0"/>'), "580"),
        (run(520, "<w:vanish/>") + run(580), "580"),
        (run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "5 µg"),
        ('<w:r><w:sym w:font="Symbol" w:char="F02D"/></w:r>' + run(20), "−20"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>' + run("yes"), "☑yes"),
        (run("plain", '<w:rFonts w:ascii="Segoe UI Symbol"/>'), "plain"),
        (
            field('<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>')
            + run("yes")
            + field("<w:checkBox><w:checked/></w:checkBox>")
            + run("no"),
            "☐yes☒no",
        ),
        (
            field(
                '<w:ddList><w:result w:val="1"/><w:listEntry w:val="A"/>'
                '<w:listEntry w:val="B"/></w:ddList>'
            ),
            "B",
        ),
    ],
    ids=lambda value: value[-12:],
)
def test_word(runs, shown):
    styles = '<w:style w:styleId="Old"><w:rPr><w:strike/></w:rPr></w:style>'
    assert said(docx(f"<w:p>{runs}</w:p>", styles=styles), "a.docx") == shown


def test_powerpoint():
    runs = [
        ("", "10"),
        ('baseline="30000"', "6"),
        ('strike="sngStrike"', "520"),
        ('strike="noStrike"', " 580"),
    ]
    first = "".join(f"<a:r><a:rPr {style}/><a:t>{text}</a:t></a:r>" for style, text in runs)
    second = '<a:r><a:rPr><a:sym typeface="Symbol"/></a:rPr><a:t>5 \uf06dg</a:t></a:r>'
    number = '<a:pPr><a:buAutoNum type="alphaLcParenR"/></a:pPr>'
    shape = f"<p:sp><a:p>{number}{first}</a:p><a:p>{number}{second}</a:p></p:sp>"
    assert said(pptx({"xml": shape}), "a.pptx") == "a) 10⁶ 580\nb) 5 µg"


def test_excel():
    from openpyxl import Workbook
    from openpyxl.cell.rich_text import CellRichText, TextBlock
    from openpyxl.cell.text import InlineFont
    from openpyxl.styles import Font

    sheet = (workbook := Workbook()).active
    raised, struck = InlineFont(vertAlign="superscript"), InlineFont(strike=True)
    sheet.append(["Alpha", "Beta", "Gamma", "Delta"])
    sheet.append(
        [
            CellRichText("10", TextBlock(raised, "6")),
            CellRichText(TextBlock(struck, "520"), "580"),
            77,
            "ü",
        ]
    )
    sheet["C2"].font, sheet["D2"].font = Font(strike=True), Font(name="Wingdings")
    for cell in sheet[1]:
        cell.font = Font(bold=True)
    workbook.save(file := io.BytesIO())
    document = read(file.getvalue(), "a.xlsx")
    assert document.pieces[0].row == {"Alpha": "10⁶", "Beta": "580", "Delta": "✓"}
    assert document.problems == [STRUCK_OUT]


def test_the_zero_that_a_library_saves_for_a_formula_is_no_result():
    parts = members(io.BytesIO(xlsx({"S": [["Nom", "Total"], ["Bol", "=6*7"], ["Pot", 0]]})))
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = (
        parts[sheet].replace(b"</f><v></v>", b"</f><v>0</v>").replace(b"<v/>", b"<v>0</v>")
    )
    assert b"</f><v>0</v>" in parts[sheet]
    document = read(archive(parts), "a.xlsx")
    assert [piece.text for piece in document.pieces] == ["Nom: Bol", "Nom: Pot | Total: 0"]
    assert "no saved result in sheet S, row 2" in document.problems[0]


def test_a_check_box_drawn_on_a_sheet():
    parts = members(io.BytesIO(xlsx({"S": [["Form"]]})))
    parts["xl/worksheets/_rels/sheet1.xml.rels"] = (
        '<Relationships><Relationship Id="v" Type="a/vmlDrawing" Target="../v.vml"/>'
        "</Relationships>"
    )
    parts["xl/v.vml"] = (
        '<xml xmlns:v="v" xmlns:x="x"><v:shape><v:textbox><div>Pets</div></v:textbox>'
        '<x:ClientData ObjectType="Checkbox"><x:Anchor>0, 1, 2, 3</x:Anchor>'
        "<x:Checked>1</x:Checked></x:ClientData></v:shape></xml>"
    )
    assert said(archive(parts), "a.xlsx") == "Form\nRow 3: ☒ Pets"


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("10<sup>6</sup> H<sub>2</sub>O<sup>[1]</sup>", "10⁶ H₂O[1]"),
        ("<style>.c{vertical-align:super}</style>$19<b class=c>99</b>", "$19⁹⁹"),
        ("2<math><mfrac><mn>1</mn><mn>3</mn></mfrac></math>", "2 1/3"),
        ("<math><msup><mn>10</mn><mi>n</mi></msup></math>", "10^n"),
        ("<del>49</del><ins>39</ins><s>1</s><strike>2</strike>", "39"),
        ("<b style='TEXT-DECORATION: line-through red'>49</b>39", "39"),
        (
            "<style>p > .was{text-decoration-line:line-through}</style><p><i class=was>49</i>39",
            "39",
        ),
        ("<style>a:hover{text-decoration:line-through}</style><a href=x>39</a>", "39"),
        ("<style>s{text-decoration:none}</style><s>39</s>", "39"),
        ("<span class=line-through>49</span><span hidden>1</span>39", "39"),
        ("5 <font face=Symbol>m</font>g", "5 µg"),
        ("<input type=checkbox>yes<input type=checkbox checked>no", "☐ yes ☒ no"),
        ("<ol type=a reversed><li>x<li>y</ol>", "b. x\na. y"),
        ("<main>Plug it.</main><aside>Mind the cable.</aside>", "Plug it.\n\nMind the cable."),
        ("<main>Plug it.</main><aside><a href=x>Other pages</a></aside>", "Plug it."),
    ],
)
def test_html(page, shown):
    assert said(page, "a.html") == shown


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("~~520~~580 <del>49</del>39 10<sup>6</sup>", "580 39 10⁶"),
        ("| A | B |\n|-|-|\n| x | ~~5~~6 |", "A: x | B: 6"),
        *(
            (text, text)
            for text in ("`~~a~~`", "```\n~~a~~\n```", "~~a\n\nb~~", "~5 or ~~ 6 ~~", "\\~~a~~")
        ),
    ],
)
def test_markdown(text, shown):
    assert said(text, "a.md") == shown


def test_what_follows_a_struck_paragraph_is_cited_by_its_own_line():
    document = read(b"~~One\ntwo~~\n\nThree", "a.md")
    assert [(piece.locator, piece.text) for piece in document.pieces] == [("line 4", "Three")]
    assert document.problems == [STRUCK_OUT]


PRICES = b"BT /F 10 Tf 50 700 Td (520580) Tj ET "


@pytest.mark.parametrize(
    ("drawing", "shown"),
    [
        (b"BT /F 10 Tf 50 700 Td (10) Tj /F 6 Tf 5 Ts (6) Tj /F 10 Tf 0 Ts ( m) Tj ET", "10⁶ m"),
        (b"BT /F 30 Tf 50 700 Td ($19) Tj /F 12 Tf 14 Ts (99) Tj ET", "$19⁹⁹"),
        (PRICES + b"50 703 m 66.7 703 l S", "580"),
        (PRICES + b"50 698 m 66.7 698 l S", "520580"),
        (PRICES + b"10 703 m 500 703 l S", "520580"),
        (b"BT /F 10 Tf 50 700 Td (100) Tj 0 -14 Td (300) Tj ET 50 696 m 67 696 l S", "100\n300"),
    ],
    ids=["exponent", "cents", "struck", "underlined", "a chart's grid", "a sum"],
)
def test_pdf(drawing, shown):
    assert said(pdf(drawing), "a.pdf") == shown


def test_what_a_reviewer_struck_out_of_a_pdf():
    mark = "/Subtype /StrikeOut /QuadPoints [50 710 66.7 710 50 698 66.7 698]"
    assert said(pdf(PRICES, annotation=mark), "a.pdf") == "580"


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        (
            "libreoffice.pdf",
            [
                "10⁶ litres of H₂O at $19⁹⁹ on the 2nd, or 10⁻³ of 2^(n+1).",
                "The rent is 580 a month, not .\nThis is underlined 44",
                "Dose 5 µg at −20 ☑ done",
                "The share is 2 1/3 of the total",
                "Tracked 39 euros.",
            ],
        ),
        ("chromium.pdf", ["10⁶ litres of H₂O at $19⁹⁹, 39, 580", "Share 2 1/3 of", "Cost\nBowl 4"]),
    ],
)
def test_a_printed_document(name, lines):
    text = said((SAMPLES / name).read_bytes(), name).replace("\n\n", "\n")
    assert [line for line in lines if line not in text] == []


def test_what_a_wide_screen_shows_is_read_however_deep_the_page():
    style = "<style>div .w{display:none} @media (min-width:9em){div .w{display:inline}}</style>"
    assert said(f"{style}<div><b class=w>39</b>", "a.html") == "39"
    assert said(f"{style}{'<div>' * 1500}<b class=w>39</b>", "a.html") == "39"
