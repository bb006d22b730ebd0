"""Rows are looked up, not approximated: a key is a whole cell, whatever its case and accents."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cloison.knowledge.results import Passage
from cloison.search.terms import fold, terms

LONGEST_KEY = 200
MOST_ROWS_NAMED = 5
"""A value that more rows hold is a category, and gives them no right to lead a search."""
MOST_MENTIONS = 15
"""An identifier that more passages hold is a word of the trade, as UTF-8 or IPv6 is."""
EXACT_SCORE = 1.0

_MOST_WORDS_IN_A_BARE_KEY = 4
_MOST_KEYS_IN_A_QUERY = 8
_DASH = re.compile("[\u2010-\u2015\u2212]")
_DECORATION = "*_`[]\"'«»“” "
_WORD = re.compile(r"[a-z0-9]+(?:[-_./:@][a-z0-9]+)*")
# Letters with digits, or more digits than a year or a price has.
_IDENTIFIER = re.compile(r"(?=.*\d)(?=.*[a-z]).{3,}|\d{5,}|\d+(?:[-./]\d+){2,}")


@dataclass(frozen=True)
class KeyedRow:
    passage: Passage
    cells: str


def normalised(cell: str) -> str:
    return " ".join(_DASH.sub("-", fold(cell)).split()).strip(_DECORATION)


def of_row(cells: Iterable[str]) -> str:
    """One key on each line, in the order of the columns."""
    return "\n".join(normalised(cell) if len(cell) <= LONGEST_KEY else "" for cell in cells)


def named_in(query: str) -> list[str]:
    """The identifiers in a query, and the query itself if it is short enough to be a key."""
    whole = normalised(query).rstrip("?! ")
    bare = [whole] if len(whole.split()) <= _MOST_WORDS_IN_A_BARE_KEY else []
    found = [*bare, *filter(_IDENTIFIER.fullmatch, _WORD.findall(whole))]
    return list(dict.fromkeys(filter(None, found)))[:_MOST_KEYS_IN_A_QUERY]


def is_meant(key: str, sought: Sequence[str], mentions: int) -> bool:
    """Whether a query that holds this key asks for its row: it is rare, or most of the query."""
    return mentions <= MOST_MENTIONS or 2 * len(terms(key)) >= len(sought)


def telling_term(key: str) -> str:
    """A term that each row with this key holds, and probably few others."""
    return max(terms(key), key=len, default="")


def answering(key: str, rows: Iterable[KeyedRow]) -> Sequence[Passage]:
    """The rows that start with the key; then, of tables that have none, those that hold it."""
    holders = [(row.passage, cells[0]) for row in rows if key in (cells := row.cells.split("\n"))]
    leading = [passage for passage, first in holders if first == key]
    answered = set(map(_table_of, leading))
    return [*leading, *(passage for passage, _ in holders if _table_of(passage) not in answered)]


def _table_of(row: Passage) -> tuple[str, str]:
    return row.source, row.locator.rpartition("row ")[0]
