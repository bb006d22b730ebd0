"""Cuts French, English or Chinese text into sentences."""

from collections.abc import Iterator

from cloison.language.patterns import LazyPattern

# The classifiers were trained on what this gives, and the vectors of stores follow it. A change
# needs `make train`, and a migration like `_WINDOWS_RECUT` in knowledge/tables.py.
SENTENCE_END = LazyPattern(r"""(?<=[.!?…]) (?<!\b[A-Zp]\.) (?<!\b(?:Dr|Mr|Ms|St|Me|cf|ex|vs|av)\.)
    (?<!\b(?:Mrs|Mme|env|e\.g|i\.e)\.) (?<!\bapprox\.) (?<!^\d\.) (?<!\n\d\.) (?<!:\ \d\.)
    (?! (?<=\b(?:etc|art|t[ée]l|r[ée]f|min|max|Ltd|Inc)\.) \ [a-zà-ÿ\d] )
    \s++ (?![?!»]) | (?<=[。？！]) | \n""")
_FRAGMENT = LazyPattern(r"(?: [^.!?\n] | [.!?](?=\S) )+")


def sentences(text: str) -> list[str]:
    """Returns each sentence with its closing mark. A line end also ends one."""
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yields where each sentence starts and ends, without the space around it."""
    start = 0
    for end, following in (*(m.span() for m in SENTENCE_END.finditer(text)), (len(text), 0)):
        if (part := text[start:end]).strip():
            yield end - len(part.lstrip()), start + len(part.rstrip())
        start = following


def fragments(text: str) -> list[str]:
    """Cuts at every stop, even after "Dr" or "plan B", and drops the mark.

    Stored tombstones are digests of these, so what it gives must never change.
    """
    return [found.strip() for found in _FRAGMENT.findall(text)]
