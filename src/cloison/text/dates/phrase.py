"""A way of naming a date, and how a sentence is searched for them."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from cloison.text.dates.period import Anchor, Period, if_on_the_calendar
from cloison.text.patterns import LazyPattern

Match = re.Match[str]
Reader = Callable[[Match, Anchor], list[Period]]

DIRECTIONS = {"last": -1, "this": 0, "next": 1}


@dataclass(frozen=True)
class Phrase:
    pattern: LazyPattern
    reader: Reader
    clues: tuple[str, ...]
    leads: tuple[str, ...]

    def find(self, sentence: str) -> Iterator[Match]:
        for match in self.pattern.finditer(sentence):
            if sentence.endswith(self.leads, 0, match.start()):
                yield match


@dataclass(frozen=True)
class Mention:
    """A phrase found in a sentence. A range reads one end again, as seen from the other."""

    match: Match
    reader: Reader
    anchor: Anchor

    @property
    def is_open_ended(self) -> bool:
        """Does it leave its year or its week to be guessed, as "8 May" and "Friday" do?"""
        named = {name for name, said in self.match.groupdict().items() if said}
        is_pinned = named & {"year", "relative_year"} or DIRECTIONS.keys() & self.match[0].split()
        return bool(named & {"month", "other", "weekday"}) and not is_pinned

    def periods(self, anchor: Anchor | None = None) -> list[Period]:
        with if_on_the_calendar():
            return self.reader(self.match, anchor or self.anchor)
        return []


def phrase(reader: Reader, pattern: str, *, clues: str, after: str = "") -> Phrase:
    """A pattern over whole words of the `wording` vocabulary.

    It is tried only on a sentence that holds one of the `clues`. If `after` lists words,
    separated by commas, one of them must come just before.
    """
    leads = tuple(f" {lead.strip()}" for lead in after.split(",")) if after else ("",)
    return Phrase(LazyPattern(rf"\ (?:{pattern}) (?=\ )"), reader, tuple(clues.split()), leads)


def read(phrases: Iterable[Phrase], sentence: str, anchor: Anchor) -> list[Mention]:
    """The mentions from left to right. Of two that overlap, the earlier, then the longer, wins."""
    holds = sentence.__contains__
    candidates = [
        Mention(match, phrase.reader, anchor)
        for phrase in phrases
        if any(map(holds, phrase.clues))
        for match in phrase.find(sentence)
    ]
    mentions: list[Mention] = []
    for mention in sorted(candidates, key=lambda one: (one.match.start(), -one.match.end())):
        if not mentions or mention.match.start() >= mentions[-1].match.end():
            mentions.append(mention)
    return mentions


def direction_of(words: str) -> int:
    """-1, 0 or 1, for words that hold "last", "this" or "next"."""
    return sum(DIRECTIONS.get(word, 0) for word in words.split())
