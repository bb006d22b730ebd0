"""Puts the runs of text that OCR found in reading order: columns, then paragraphs and rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import linear_regression, median

Corners = Sequence[tuple[float, float]]
"""Clockwise from the top left, in pixels."""

# Distances are in heights of a line.
_SAME_ROW = 0.5
_CELL_GAP = 0.8
_LONG_BOX = 4
_PARAGRAPH_GAP = 1.35
"""Times the usual distance between lines."""
_PROSE_WORDS = 4
_COLUMN_LINES = 4


@dataclass(frozen=True)
class TextBox:
    text: str
    corners: Corners


@dataclass(frozen=True)
class _Run:
    """A box on a page that was set level."""

    text: str
    left: float
    right: float
    middle: float
    height: float

    @property
    def is_prose(self) -> bool:
        return sum(word[0].isalpha() for word in self.text.split()) >= _PROSE_WORDS


def paragraphs(boxes: Sequence[TextBox]) -> list[str]:
    """Return the page's paragraphs. The cells of a row stay on one line, with bars between."""
    return [text for column in _columns(_levelled(boxes)) for text in _paragraphs(_rows(column))]


def _levelled(boxes: Sequence[TextBox]) -> list[_Run]:
    """Undo the page's tilt, then the fanning of its lines that a photo's perspective adds."""
    long = [b for b in boxes if _extent(b, 1) > _LONG_BOX * _extent(b, 3)] or boxes
    if not long:
        return []
    tilt = median(math.atan(_slope(box.corners)) for box in long)
    cos, sin = math.cos(tilt), math.sin(tilt)

    def turned(box: TextBox) -> Corners:
        return [(x * cos + y * sin, y * cos - x * sin) for x, y in box.corners]

    guides = list(map(turned, long))
    heights = [corners[0][1] for corners in guides]
    fan = offset = 0.0
    if len(set(heights)) > _COLUMN_LINES:
        fan, offset = linear_regression(heights, list(map(_slope, guides)))
    runs = []
    for box in boxes:
        xs, ys = zip(*turned(box), strict=True)
        x, y = sum(xs) / 4, sum(ys) / 4
        runs.append(_Run(box.text, min(xs), max(xs), y - (fan * y + offset) * x, _extent(box, 3)))
    return runs


def _extent(box: TextBox, corner: int) -> float:
    return math.dist(box.corners[0], box.corners[corner])


def _slope(corners: Corners) -> float:
    (left, top), (right, other_top) = corners[:2]
    return (other_top - top) / ((right - left) or 1)


def _rows(runs: Sequence[_Run]) -> list[list[_Run]]:
    rows: list[list[_Run]] = []
    for run in sorted(runs, key=lambda run: run.middle):
        last = rows[-1][-1] if rows else None
        if last and run.middle - last.middle < _SAME_ROW * min(run.height, last.height):
            rows[-1].append(run)
        else:
            rows.append([run])
    return [sorted(row, key=lambda run: run.left) for row in rows]


def _columns(runs: Sequence[_Run]) -> Iterator[Sequence[_Run]]:
    """Cut at a gutter that has prose on both sides. A table's columns stay together."""
    if (gutter := _gutter(runs)) is None:
        yield runs
        return
    ordered = sorted(runs, key=lambda run: run.middle)
    for _, group in groupby(
        ordered, lambda run: run.left < gutter - run.height < run.right - run.height
    ):
        band = list(group)
        left = [run for run in band if run.left + run.right < 2 * gutter]
        right = [run for run in band if run.left + run.right >= 2 * gutter]
        if all(sum(run.is_prose for run in side) > len(side) / 2 for side in (left, right)):
            yield from _columns(left)
            yield from _columns(right)
        else:
            yield band


def _gutter(runs: Sequence[_Run]) -> float | None:
    """The place that most often lies between two lines of prose that stand side by side."""
    prose = sorted((run for run in runs if run.is_prose), key=lambda run: run.middle)
    gaps = [
        (min(one.right, other.right), max(one.left, other.left))
        for one, other in pairwise(prose)
        if other.middle - one.middle < one.height
    ]
    places = [(start + end) / 2 for start, end in gaps if start < end]
    count, place = max(
        ((sum(start <= place <= end for start, end in gaps), place) for place in places),
        default=(0, 0),
    )
    return place if count >= _COLUMN_LINES else None


def _paragraphs(rows: Sequence[Sequence[_Run]]) -> Iterator[str]:
    if not rows:
        return
    steps = [below[0].middle - above[0].middle for above, below in pairwise(rows)]
    usual = sorted(steps)[len(steps) // 4] if steps else 0
    text = _line(rows[0])
    for (above, below), step in zip(pairwise(rows), steps, strict=True):
        if step > _PARAGRAPH_GAP * usual:
            yield text
            text = ""
        else:
            is_prose = len(above) == len(below) == 1 and above[0].is_prose
            goes_on = is_prose and below[0].text[0].islower() and not text.endswith("-")
            text += " " if goes_on else "\n"
        text += _line(below)
    yield text


def _line(row: Sequence[_Run]) -> str:
    """Two figures that stand apart never read as one, however close their boxes are."""
    text = row[0].text
    for before, run in pairwise(row):
        are_figures = before.text[-1].isdigit() and run.text[0].isdigit()
        is_apart = are_figures or run.left - before.right > _CELL_GAP * run.height
        text += (" | " if is_apart else " ") + run.text
    return text
