"""Joins the words that a printed line's end cut in two, and undoes ligatures."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_PDFIUM_HYPHEN = "\ufffe"
"""What PDFium puts for a hyphen and the line end after it, whether the hyphen is the word's."""
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_BULLETS = dict.fromkeys((0xF0A7, 0xF0B7), "•")  # Word draws them from its symbol fonts.
_TABLE = _LIGATURES | _BULLETS | dict.fromkeys([*range(9), 11, 12, *range(14, 32)], "")
_WORD = re.compile(r"\w+(?:-\w+)?")
_CUT = re.compile(rf"\b(\w+)(?:{_PDFIUM_HYPHEN}|[-‐]\n)(?=(\w+))")
_SOFT_HYPHEN = re.compile("\u00ad\n?")
_FIRST_HALVES = frozenset({"ci", "celui", "celle", "ceux", "peut", "après", "demi", "self", "well"})
_SECOND_HALVES = frozenset({"vous", "nous", "même", "mêmes", "il", "ils", "elle", "elles", "à"})


class Speller:
    """A hyphen is kept if the document itself writes the word with one elsewhere."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._words = Counter(_WORD.findall("\n".join(lines).translate(_TABLE).lower()))

    def mend(self, text: str) -> str:
        text = _CUT.sub(self._first_half, _SOFT_HYPHEN.sub("", text.translate(_TABLE)))
        return text.replace(_PDFIUM_HYPHEN, "-")

    def _first_half(self, cut: re.Match[str]) -> str:
        first, second = cut.groups()
        joined = self._words[f"{first}{second}".lower()]
        hyphenated = self._words[f"{first}-{second}".lower()]
        if joined or hyphenated:
            return first + "-" * (hyphenated > joined)
        is_name = not (first + second).isalpha() or (second[0].isupper() and not first.isupper())
        is_compound = len(first) == 1 or first.lower() in _FIRST_HALVES or second in _SECOND_HALVES
        return first + "-" * (is_name or is_compound)
