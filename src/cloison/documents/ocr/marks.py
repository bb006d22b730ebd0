"""Finds in the ink of a line what the model does not see: struck-out words and raised figures."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from cloison.documents.typography import scripted

Pixels = NDArray[np.uint8]

# In heights of the line's picture.
_SHORTEST_STRIKE = 0.85
_THICKEST_STRIKE = 0.16
_SHORTEST_DASH, _LONGEST_WITH_DASH = 0.36, 2.5
"""A dash and the bars of its neighbours also make a stroke, as in `1654–47`."""
_SMALLEST_LETTER = 0.3
_CROSSED_SHARE = 0.2
"""Of a stroke's length, how much has ink above it and below it, if it crosses letters."""
_BARE_SHARE = 0.08
"""How much has neither. Blurred letters that touch also make a stroke, but with no such place."""
_INK_ABOVE = (0.42, 0.74)
_WITH_A_BAR = "4eéèêëtfAEÉFH€£¥-–—−+=±#→←"
"""Where these touch, their own bars make a stroke, as in `1944`."""
# In heights of the figure before.
_LEAST_RISE, _SMALLEST_EXPONENT = 0.36, 0.4
_FIGURES = re.compile(r"\d(?:[-−⁻]?[\d⁰¹²³⁴-⁹])++(?![°'’\"”*])")


def erase_struck(line: Pixels, text: str, places: Sequence[float]) -> list[float]:
    """Paint over the words that a straight stroke crosses, and return the x of each gap.

    `text` is what the model read in the line, and `places` the x of each character but the spaces.
    """
    letters = zip("".join(text.split()), places, strict=True)
    barless = [place for letter, place in letters if letter not in _WITH_A_BAR]
    ink = _ink(line)
    height, width = ink.shape
    length = int(_SHORTEST_STRIKE * height) | 1
    strokes = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((1, length), np.uint8), borderValue=0)
    struck = [
        (left, right)
        for left, top, right, bottom in _blots(strokes)
        # A fold or a ruled line runs through both ends.
        if (left > 0 or right < width)
        and _crosses(ink[:, left:right], top, bottom)
        and any(left < place < right for place in barless)
    ]
    for left, right in struck:
        line[:, left:right] = np.median(line[ink == 0], axis=0)
    return [(left + right) / 2 for left, right in struck]


def _crosses(ink: Pixels, top: int, bottom: int) -> bool:
    height = len(ink)
    reach = max(round(_SMALLEST_LETTER * height / 2), 2)
    if bottom - top > _THICKEST_STRIKE * height or top < reach or bottom + reach > height:
        return False
    above, below = ink[top - reach : top - 1].any(0), ink[bottom + 1 : bottom + reach].any(0)
    ink_above, ink_below = int(ink[:top].sum()), int(ink[bottom:].sum())
    bare = max(map(len, (above | below).tobytes().split(b"\1")))
    is_dash = bare > _SHORTEST_DASH * height and ink.shape[1] < _LONGEST_WITH_DASH * height
    return bool(
        not is_dash
        and min(above.mean(), below.mean()) > _CROSSED_SHARE
        and 1 - (above | below).mean() > _BARE_SHARE
        and _INK_ABOVE[0] < ink_above / (ink_above + ink_below) < _INK_ABOVE[1]
    )


def mend(text: str, places: Sequence[float], gaps: Sequence[float], line: Pixels) -> str:
    """Return what the model read, with its exponents raised and a space in each gap."""
    indexes = [index for index, character in enumerate(text) if not character.isspace()]
    place_of = dict(zip(indexes, places, strict=True))
    letters = list(_with_exponents(text, place_of, line) if _FIGURES.search(text) else text)
    for before, after in pairwise(indexes):
        if any(place_of[before] < gap <= place_of[after] for gap in gaps):
            letters[before] += " "
    return " ".join("".join(letters).split())


def _with_exponents(text: str, place_of: Mapping[int, float], line: Pixels) -> str:
    """`10⁶` for `106`, character for character."""
    ink = _ink(line)
    blots = [blot for blot in _blots(ink) if blot[3] - blot[1] > len(ink) * _SMALLEST_LETTER / 2]

    def extent(index: int) -> tuple[int, int]:
        nearest = min(blots, key=lambda blot: abs((blot[0] + blot[2]) / 2 - place_of[index]))
        return nearest[1], nearest[3]

    def raised(found: re.Match[str]) -> str:
        top, bottom = extent(found.start())
        size, start = bottom - top, found.end()
        while start - 1 > found.start():
            own_top, own_bottom = extent(start - 1)
            is_raised = bottom - own_bottom > _LEAST_RISE * size and own_top < top + size / 8
            is_figure = own_bottom - own_top > _SMALLEST_EXPONENT * size
            if text[start - 1].isdigit() and not (is_raised and is_figure):
                break
            start -= 1
        exponent = unicodedata.normalize("NFKC", text[start : found.end()])
        return text[found.start() : start] + scripted(exponent, "super")

    return _FIGURES.sub(raised, text) if blots else text


def _ink(line: Pixels) -> Pixels:
    """Ones where the line is inked, which is the lesser part, whether dark or light."""
    grey = cv2.cvtColor(line, cv2.COLOR_BGR2GRAY)
    light = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1]
    return np.asarray(1 - light if light.mean() > 0.5 else light, np.uint8)


def _blots(ink: Pixels) -> list[tuple[int, int, int, int]]:
    """The left, top, right and bottom of each connected mark."""
    found = cv2.connectedComponentsWithStats(ink)[2][1:].tolist()
    return [(x, y, x + width, y + height) for x, y, width, height, _ in found]
