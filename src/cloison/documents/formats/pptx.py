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
from cloison.documents.ooxml import OfficePackage

_TITLES = ("title", "ctrTitle")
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
    shapes = list(ooxml.find(root, "sp", "tbl", "chart", "relIds"))
    yield HeadingBlock(
        1, " ".join(ooxml.lines(shape) for shape in shapes if _role(shape) in _TITLES)
    )
    links = package.links(part)
    for shape in shapes:
        if shape.tag == "tbl":
            yield _table(shape)
        elif shape.tag != "sp":
            yield from ooxml.graphic(shape, links, package)
        elif _role(shape) not in (*_TITLES, *_ON_EVERY_SLIDE):
            yield Paragraph(ooxml.lines(shape))
    for notes in package.trees(part, "notesSlide"):
        for shape in ooxml.find(notes, "sp"):
            if _role(shape) not in _ON_EVERY_SLIDE and (text := ooxml.lines(shape)):
                yield Paragraph(f"Notes: {text}")
    for comments in package.trees(part, "comments"):
        for comment in comments:
            yield Paragraph(f"[Comment: {comment.findtext('text') or ooxml.lines(comment)}]")


def _role(shape: Element) -> str:
    placeholder = shape.find("nvSpPr/nvPr/ph")
    return "" if placeholder is None else placeholder.get("type", "")


def _table(table: Element) -> TableBlock:
    grid: list[list[str]] = []
    for row in table.iter("tr"):
        texts: list[str] = []
        for column, cell in enumerate(row.iter("tc")):
            if cell.get("vMerge") in ("1", "true") and grid:
                texts.append(grid[-1][column])
            elif cell.get("hMerge") in ("1", "true") and texts:
                texts.append(texts[-1])
            else:
                texts.append(ooxml.lines(cell))
        grid.append(texts)
    return TableBlock(grid)
