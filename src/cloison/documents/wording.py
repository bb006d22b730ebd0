"""The small phrases of locators and problems."""

from collections.abc import Sequence
from itertools import groupby

from cloison.documents.limits import LABEL_CHARACTERS
from cloison.text.tokens import shorten

_MOST_RUNS_LISTED = 12


def label(text: str) -> str:
    """A heading or a column name on one line."""
    return shorten(" ".join(text.split()), LABEL_CHARACTERS)


def within(*places: str) -> str:
    return ", ".join(filter(None, places))


def span(unit: str, first: int, last: int) -> str:
    return f"{unit} {first}" if first == last else f"{unit}s {first}-{last}"


def spans(unit: str, numbers: Sequence[int]) -> str:
    """Ascending numbers as `page 3` or `pages 3-4, 9`."""
    groups = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in group] for _, group in groups]
    listed = [f"{r[0]}-{r[-1]}" if len(r) > 1 else str(r[0]) for r in runs[:_MOST_RUNS_LISTED]]
    unlisted = sum(map(len, runs[_MOST_RUNS_LISTED:]))
    more = f" and {unlisted:,} more" if unlisted else ""
    return f"{unit}{'s' if len(numbers) > 1 else ''} {', '.join(listed)}{more}"
