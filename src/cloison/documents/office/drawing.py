"""Paragraphs, charts and diagrams, whose XML is nearly the same in the three programs."""

from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

from cloison.documents.blocks import Block, Paragraph, Table
from cloison.documents.office.formats import shown
from cloison.documents.office.package import Link, Package

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_SHOWN = {"del", "moveFrom", "pPr", "rPr", "rPh", "rt"}
_FRAMES = ("inline", "anchor", "oneCellAnchor", "twoCellAnchor", "absoluteAnchor", "pic")
_CENTIMETRE = 360_000
_LOGO_AREA = 40 * _CENTIMETRE**2


def children(element: Element) -> list[Element]:
    """Without what tracked changes removed, and with one of the versions kept for old programs."""
    if element.tag == "AlternateContent":
        return list(element)[:1]
    return [child for child in element if child.tag not in _NOT_SHOWN]


def find(element: Element, *tags: str) -> Iterator[Element]:
    """The outermost elements of these names, whatever wraps them."""
    for child in children(element):
        if child.tag in tags:
            yield child
        else:
            yield from find(child, *tags)


def text(paragraph: Element) -> str:
    """Its own text, without that of the boxes anchored in it."""
    runs = find(paragraph, "t", "txbxContent", *_CHARACTERS)
    return "".join(
        run.text or "" if run.tag == "t" else _CHARACTERS.get(run.tag, "") for run in runs
    )


def lines(element: Element) -> str:
    return "\n".join(filter(str.strip, map(text, find(element, "p"))))


def graphic(element: Element, links: Mapping[str, Link], package: Package) -> Iterator[Block]:
    """The content of a `chart`, or of the `relIds` of a SmartArt diagram."""
    if link := links.get(element.get("r:dm") or element.get("r:id", "")):
        root = package.tree(link.part)
        yield Paragraph(lines(root))
        yield from _figures(root)


def unread_pictures(root: Element, place: str) -> list[str]:
    """The problem to report if there are pictures that may hold text. A logo is too small to."""
    frames = (frame for frame in find(root, *_FRAMES) if frame.find(".//blip") is not None)
    if not (count := sum(map(_is_large, frames))):
        return []
    return [
        f"{count:,} picture(s) in {place} were not read. If they hold text, "
        "save the file as PDF and run it through OCR (ocrmypdf, for one)."
    ]


def _is_large(frame: Element) -> bool:
    size = frame.find(".//*[@cx][@cy]")
    return size is None or float(size.attrib["cx"]) * float(size.attrib["cy"]) > _LOGO_AREA


def _figures(chart: Element) -> Iterator[Table]:
    """A chart keeps a copy of the cells that it draws."""
    series = list(chart.iter("ser"))
    columns = [_points(one, "val", "yVal") for one in series]
    if indexes := sorted({index for column in columns for index in column}):
        categories = _points(series[0], "cat", "xVal")
        header = ["", *(one.findtext("tx//v", "") for one in series)]
        rows = [[column.get(i, "") for column in (categories, *columns)] for i in indexes]
        yield Table([header, *rows], has_header=True)


def _points(series: Element, *tags: str) -> dict[int, str]:
    points: dict[int, str] = {}
    for axis in find(series, *tags):
        code = axis.findtext(".//formatCode")
        for point in axis.iter("pt"):
            stored = point.findtext("v", "")
            points.setdefault(int(point.get("idx", 0)), shown(stored, code) if code else stored)
    return points
