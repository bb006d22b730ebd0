"""Tells a web page's menus from its content. In doubt, it is content."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

_TAGS = {"nav", "select"}
_ROLES = {"navigation", "search", "menu", "menubar"}
_CLASSES = {"navheader", "navfooter", "headerlink", "mw-editsection", "linenos", "skip-link"}
_MARGIN_TAGS = {"header", "footer", "aside"}
_MARGIN_NAME = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|breadcrumbs?|toc|sidebar|sphinxsidebar|footer"
    r"|pagination|cookies?|contentinfo|banner|list-of-\w+)(?:$|[\s_-])"
)
_CONTENT_TAGS = {"main", "article", "h1", "pre"}
_LINKED_SHARE = 0.6


def find(root: Element) -> set[Element]:
    main = next(filter(_is_main, root.iter()), None)
    return set(_within(root, beside_main=main is not None))


def _within(parent: Element, *, beside_main: bool) -> Iterator[Element]:
    for element in parent:
        if _is_navigation(element, beside_main=beside_main):
            yield element
        else:
            yield from _within(element, beside_main=beside_main and not _is_main(element))


def _is_navigation(element: Element, *, beside_main: bool) -> bool:
    classes, role = element.get("class", ""), element.get("role", "")
    names = f"{classes} {element.get('id', '')} {role}".lower()
    if element.tag in _TAGS or role in _ROLES or not _CLASSES.isdisjoint(classes.split()):
        return not any(map(_is_main, element.iter()))  # An unclosed menu swallows the page.
    is_margin = element.tag in _MARGIN_TAGS or (
        element.tag in ("div", "ul", "section") and _MARGIN_NAME.search(names)
    )
    if not is_margin or any(e.tag in _CONTENT_TAGS or _is_main(e) for e in element.iter()):
        return False
    linked = sum(_length(link) for link in element.iter("a") if link.get("href"))
    return beside_main or linked > _LINKED_SHARE * _length(element)


def _is_main(element: Element) -> bool:
    return element.tag == "main" or element.get("role") == "main"


def _length(element: Element) -> int:
    return sum(len(text.strip()) for text in element.itertext())
