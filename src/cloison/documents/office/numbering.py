"""Word writes "Article 4" nowhere in the file: it counts while it draws. So does this."""

import re
from collections import defaultdict
from collections.abc import Iterable
from xml.etree.ElementTree import Element

from cloison.documents.office.package import value

_COUNTER = re.compile(r"%(\d)")
_ROMAN = (
    *((1000, "M"), (900, "CM"), (500, "D"), (400, "CD"), (100, "C"), (90, "XC")),
    *((50, "L"), (40, "XL"), (10, "X"), (9, "IX"), (5, "V"), (4, "IV"), (1, "I")),
)
_MOST_SPELLED = 4000


class Numbering:
    def __init__(self, roots: Iterable[Element]) -> None:
        self._scheme_of: dict[str, str] = {}
        self._levels: dict[tuple[str, int], Element] = {}
        self._restarts: dict[tuple[str, int], int] = {}
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
        for root in roots:
            self._load(root)

    def next_label(self, list_id: str, depth: int) -> str:
        """What stands before the next paragraph of this list, or nothing if it is in none."""
        level = self._levels.get((list_id, depth))
        if level is None or value(level, "numFmt") == "none":
            return ""
        if value(level, "numFmt") == "bullet":
            return "-"
        scheme = self._scheme_of[list_id]  # Lists of one scheme go on from each other.
        counts = {above: n for above, n in self._counts[scheme].items() if above <= depth}
        following = counts[depth] + 1 if depth in counts else int(value(level, "start", "1"))
        counts[depth] = self._restarts.pop((list_id, depth), following)
        self._counts[scheme] = counts

        def counter(match: re.Match[str]) -> str:
            above = int(match[1]) - 1
            its_level = self._levels.get((list_id, above), level)
            style = "decimal" if level.find("isLgl") is not None else value(its_level, "numFmt")
            return _spelled(counts.get(above, int(value(its_level, "start", "1"))), style)

        return _COUNTER.sub(counter, value(level, "lvlText"))

    def _load(self, root: Element) -> None:
        schemes = {one.get("abstractNumId"): one.findall("lvl") for one in root.iter("abstractNum")}
        for listing in root.iter("num"):
            list_id, scheme = listing.get("numId", ""), value(listing, "abstractNumId")
            self._scheme_of[list_id] = scheme
            for level in [*schemes.get(scheme, ()), *listing.iter("lvl")]:
                self._levels[list_id, int(level.get("ilvl", 0))] = level
            for override in listing.iter("lvlOverride"):
                if start := value(override, "startOverride"):
                    self._restarts[list_id, int(override.get("ilvl", 0))] = int(start)


def _spelled(number: int, style: str) -> str:
    if not 0 < number < _MOST_SPELLED or not style.endswith(("Letter", "Roman")):
        return str(number).zfill(2 if style == "decimalZero" else 1)
    rounds, letter = divmod(number - 1, 26)
    text = _roman(number) if style.endswith("Roman") else chr(ord("A") + letter) * (rounds + 1)
    return text.lower() if style.startswith("lower") else text


def _roman(number: int) -> str:
    text = ""
    for worth, letters in _ROMAN:
        times, number = divmod(number, worth)
        text += letters * times
    return text
