"""PowerPoint slides, with their tables, charts and speaker notes."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from cloison.documents import ooxml
from cloison.documents.blocks import (
    Block,
    HeadingBlock,
    PageStart,
    Paragraph,
    TableBlock,
    to_pieces,
)
from cloison.documents.document import MAX_PAGES, Chunk, Document, InputFile, spans
from cloison.documents.formats.office_text import OfficeText, find
from cloison.documents.ooxml import OfficePackage
from cloison.documents.tables import Repeated
from cloison.documents.typography import spelled

_TITLES = ("title", "ctrTitle")
_NUMBERS = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
}
_ON_EVERY_SLIDE = ("sldNum", "dt", "ftr", "hdr", "sldImg")


def read(source: InputFile) -> Document:
    package = OfficePackage(source)
    part, root = package.main("presentation")
    links = package.links(part)
    slides = [links[slide.attrib["r:id"]].part for slide in root.iterfind("sldIdLst/sldId")]
    source.check(len(slides), MAX_PAGES, "slides")
    pieces: list[Chunk] = []
    problems, pictures = [], []
    for number, slide in enumerate(slides, 1):
        tree, place = package.tree(slide), f"slide {number}"
        found = to_pieces([PageStart(place), *_slide(package, slide, tree)], source)
        if not found and tree.find(".//blip") is not None:
            pictures.append(number)
        else:
            problems += ooxml.unread_pictures(tree, place)
        pieces += found
        problems += package.unread(slide, place)
        source.pause()
    if pictures:
        problems.append(
            f"There are only pictures on {spans('slide', pictures)}. "
            "Put what they say in the speaker notes."
        )
    opening = pieces[0].headings if pieces else ()
    return Document(opening[0] if opening else package.title(), pieces, problems)


def _slide(package: OfficePackage, part: str, root: Element) -> Iterator[Block]:
    reader = OfficeText(package.source)
    shapes = list(find(root, "sp", "tbl", "chart", "relIds"))
    yield HeadingBlock(
        1, " ".join(reader.lines(shape) for shape in shapes if _role(shape) in _TITLES)
    )
    links = package.links(part)
    for shape in shapes:
        if shape.tag == "tbl":
            yield _table(shape, reader)
        elif shape.tag != "sp":
            yield from ooxml.graphic(shape, links, package)
        elif _role(shape) not in (*_TITLES, *_ON_EVERY_SLIDE):
            yield Paragraph("\n".join(_numbered(shape, reader)))
    for notes in package.trees(part, "notesSlide"):
        for shape in find(notes, "sp"):
            if _role(shape) not in _ON_EVERY_SLIDE and (text := reader.lines(shape)):
                yield Paragraph(f"Notes: {text}")
    for comments in package.trees(part, "comments"):
        for comment in comments:
            yield Paragraph(f"[Comment: {comment.findtext('text') or reader.lines(comment)}]")


def _numbered(shape: Element, reader: OfficeText) -> Iterator[str]:
    """Its paragraphs, each after its automatic number."""
    counts: dict[int, int] = {}
    for paragraph in find(shape, "p"):
        if not (text := reader.paragraph(paragraph)).strip():
            continue
        depth = next((int(one.get("lvl", 0)) for one in paragraph.findall("pPr")), 0)
        before = counts.get(depth, 0)
        counts = {above: count for above, count in counts.items() if above < depth}
        for number in paragraph.findall("pPr/buAutoNum"):
            counts[depth] = before + 1
            kind = number.get("type", "")
            style = next((style for start, style in _NUMBERS.items() if kind.startswith(start)), "")
            label = spelled(before + int(number.get("startAt", 1)), style)
            text = f"{label}{')' if 'Paren' in kind else '.'} {text}"
        yield text


def _role(shape: Element) -> str:
    placeholder = shape.find("nvSpPr/nvPr/ph")
    return "" if placeholder is None else placeholder.get("type", "")


def _table(table: Element, reader: OfficeText) -> TableBlock:
    grid: list[list[str]] = []
    for row in table.iter("tr"):
        texts: list[str] = []
        for column, cell in enumerate(row.iter("tc")):
            if cell.get("vMerge") in ("1", "true") and grid:
                texts.append(Repeated(grid[-1][column]))
            elif cell.get("hMerge") in ("1", "true") and texts:
                texts.append(Repeated(texts[-1]))
            else:
                texts.append(reader.lines(cell))
        grid.append(texts)
    is_marked = any(one.get("firstRow") in ("1", "true") for one in table.findall("tblPr"))
    # A new table has that mark, even if it is then filled with labels and values.
    return TableBlock(grid, emphasised={1} if is_marked and grid and len(grid[0]) > 2 else set())
