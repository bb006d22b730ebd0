"""Recognises the sentences that say a fact or echo it, and cuts sentences out of a text.

Sentences are compared by their terms, so case, accents, endings and order do not matter.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal, Self

from cloison.episodes.duplicates import NEVER_A_HEAD
from cloison.language import split
from cloison.language.patterns import LazyPattern
from cloison.language.sentences import sentence_spans
from cloison.search.terms import content_terms, fold, terms

GAP = "[…]"
"""What a conversation shows in place of an erased sentence. It has no terms."""

Exposure = Literal["none", "in view", "given"]
"""Whether a turn's model was `given` a fact for that turn, or had it `in view` from earlier."""

_TERMS_OF_A_FRAGMENT = 6
_LONG_TERM = 6
_WORDS_OF_A_SIGNPOST = 3
_SHORTEST_NAME = 3
_SHORTEST_WRAPPED_LINE = 60

_BULLET = LazyPattern(r"[ \t]*+ (?: (?: [-*+•] | \d{1,3}[.)] ) [ \t]++ )? (?: \d\d:\d\d [ \t]++ )?")
# What the product writes around a fact: a label before it, and its date and source after it.
_LABEL = LazyPattern(r"\A [^\W\d]++ :\ ")
_SOURCE = LazyPattern(r"\( \d{4}-\d\d-\d\d (?: ,\ [^()]*+ )? \)")
_CAPITALISED_OR_FIGURE = LazyPattern(r"(?<!\w) (?: [A-ZÀ-Þ] | \w*?\d ) [\w.-]*+")
_FIRST_WORD = LazyPattern(r"(?: \A | :\ ) \W*+ [A-ZÀ-Þ] [a-zß-ÿ]*+ \b (?![\d-])")
_SOFT_BREAK = LazyPattern(r"""(?<=[\w,]) \n (?= [ \t]*+ [a-zà-ÿ] )
    | (?: (?<=,) | (?<=\ [a-zà]) | (?<=\ [a-z]{2}) | (?<=\ [a-z]{3}) ) \n (?= [ \t]*+ \w\w )""")
_BLOCK_END = LazyPattern(r"\n (?= \n | -\  )")
_ESCAPE = LazyPattern(r"\\+ u ([0-9a-f]{4})")


@dataclass(frozen=True)
class Wording:
    """The terms of one sentence."""

    terms: frozenset[str]
    names: frozenset[str]
    """Those of its figures and capitalised words."""
    specific: frozenset[str]
    """The same, without the capital that only opens the sentence."""
    own: frozenset[str] = frozenset()
    """Those that nothing else which the profile knows has, and so give the fact away."""
    episode: str = ""
    ref: str = ""
    """The turn that it was said in."""
    anywhere: bool = True
    """If not, it is sought only where its provenance leads: others may say the like."""
    repeated: bool = False
    """Another episode states it too."""

    @classmethod
    def of(cls, sentence: str) -> Self:
        bare = _SOURCE.sub("", sentence)
        content = frozenset(content_terms(bare) or terms(bare))

        def named_in(text: str) -> frozenset[str]:
            return content.intersection(terms(" ".join(_CAPITALISED_OR_FIGURE.findall(text))))

        return cls(content, named_in(bare), named_in(_FIRST_WORD.sub(" ", bare)))

    def with_terms(self, change: Callable[[str], str]) -> Self:
        return replace(
            self,
            terms=frozenset(map(change, self.terms)),
            names=frozenset(map(change, self.names)),
            specific=frozenset(map(change, self.specific)),
            own=frozenset(map(change, self.own)),
        )

    def is_said_by(self, sentence: "Sentence") -> bool:
        """Whether the sentence holds all of it, is a part of it, or rewords it around its names."""
        shared = self.terms & sentence.every_term
        if len(self.terms) == 1:
            return sentence.unlabelled == self.terms
        if shared == self.terms:
            return True
        is_most = len(shared) >= max(len(self.terms) / 2, 2) and self.specific <= shared
        if sentence.unlabelled <= self.terms and not sentence.asks:
            is_cut_short = sentence.text.rstrip('"').endswith("…") and len(shared) > 2
            if is_most or is_cut_short or len(shared) >= _TERMS_OF_A_FRAGMENT:
                return not self.own or bool(self.own & shared)
        # A first word may be a name too, so only one of the two may open with a word of its own.
        other = sentence.wording
        has_its_names = (self.names < shared and other.specific <= self.terms) or (
            self.specific < shared and other.names <= self.terms
        )
        return is_most and has_its_names and self.is_named_by(sentence)

    def is_asked_about_by(self, sentence: "Sentence") -> bool:
        return len(self.terms & sentence.every_term) >= max(len(self.terms) / 2, 2)

    def is_named_by(self, sentence: "Sentence", asked: Collection[str] = ()) -> bool:
        """Whether the sentence has a name or a code that is known from this fact alone."""
        named = self.own & self.names & (self.specific | sentence.wording.specific)
        return any(
            len(term) >= _SHORTEST_NAME and term not in asked and term not in _no_names()
            for term in named & sentence.every_term
        )

    def is_echoed_by(
        self, sentence: "Sentence", exposure: Exposure, asked: Collection[str] = ()
    ) -> bool:
        """Whether a model took the sentence from this fact. `asked` is what the user supplied."""
        if exposure == "none":
            return self.anywhere and (
                self.is_said_by(sentence) or self.is_named_by(sentence, asked)
            )
        if exposure == "in view" and not self.anywhere:
            return self.is_said_by(sentence)
        if self.is_said_by(sentence) or self.is_named_by(sentence):
            return True
        shared = self.terms & sentence.every_term
        if not (telling := (shared & self.own).difference(asked)):
            return False
        return exposure == "given" or len(shared) > 1 or self._rarest in telling

    def long_terms_in(self, sentence: "Sentence") -> set[str]:
        """Return those of its own that may be a name in lower case, as a drug's is."""
        shared = (self.own - self.names) & sentence.every_term
        return {term for term in shared if len(term) >= _LONG_TERM}

    @property
    def _rarest(self) -> str:
        """The term that stands in for a name, where the fact has none."""
        longest = max(sorted(self.own), key=len, default="")
        return longest if len(longest) >= _LONG_TERM and not self.own & self.specific else ""


@dataclass(frozen=True)
class Sentence:
    """A sentence of some text, prepared to be compared with many wordings."""

    text: str

    @cached_property
    def wording(self) -> Wording:
        return Wording.of(self.text)

    @cached_property
    def every_term(self) -> frozenset[str]:
        return frozenset(terms(_SOURCE.sub("", self.text)))

    @cached_property
    def unlabelled(self) -> frozenset[str]:
        return Wording.of(_LABEL.sub("", self.text)).terms or self.wording.terms

    @property
    def asks(self) -> bool:
        return self.text.endswith(("?", "？"))

    @property
    def is_a_pointer(self) -> bool:
        """Whether it is a heading, a link or a file's name, which names a subject and no more."""
        return self.text.startswith("#") or "[[" in self.text or self.text.endswith(".md")


class Matcher:
    """Compares texts with many wordings, and each distinct text once."""

    def __init__(self, wordings: Iterable[Wording]) -> None:
        self.wordings = list(wordings)
        self._by_term: dict[str, list[Wording]] = defaultdict(list)
        for wording in self.wordings:
            for term in wording.terms:
                self._by_term[term].append(wording)
        self._read: dict[str, list[tuple[Sentence, set[Wording]]]] = {}

    def near(self, text: str) -> list[tuple[Sentence, set[Wording]]]:
        """Return each sentence that shares a term with any wording, with those wordings."""
        return [pair for pair in self.read(text) if pair[1]]

    def read(self, text: str) -> Iterator[tuple[Sentence, set[Wording]]]:
        """Yield every sentence. Prefixes and versions share most blocks, which are read once."""
        for block in _BLOCK_END.compiled.split(text):
            if block not in self._read:
                self._read[block] = [
                    (s, {w for term in s.every_term for w in self._by_term.get(term, ())})
                    for s in map(Sentence, sentences(block))
                ]
            yield from self._read[block]

    def saying(self, text: str) -> list[str]:
        """Return the sentences that say one of the wordings that are sought anywhere."""
        return [
            sentence.text
            for sentence, near in (self.near(text) if self.may_match(text) else ())
            if any(wording.anywhere and wording.is_said_by(sentence) for wording in near)
        ]

    def may_match(self, text: str) -> bool:
        """A quick look for the wordings that are sought anywhere. The text may be JSON."""
        return bool(self._needles and self._needles.search(fold(unescaped(text))))

    @cached_property
    def _needles(self) -> re.Pattern[str] | None:
        """The start of a stem, which each form of its word has."""
        needles = {
            re.escape(term[: max(len(term) - 1, _SHORTEST_NAME)][:_LONG_TERM])
            for w in self.wordings
            if w.anywhere
            for term in (*w.names, *sorted(sorted(w.terms), key=len)[(len(w.terms) - 1) // 2 :])
        }
        return re.compile("|".join(sorted(needles))) if needles else None


def unescaped(stored: str) -> str:
    """Return JSON with its accents as letters."""
    return _ESCAPE.compiled.sub(lambda escape: chr(int(escape[1], 16)), stored)


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in spans(text)]


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield where each sentence lies, without its bullet. One may be wrapped over several lines."""

    def unwrapped(found: re.Match[str]) -> str:
        line = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
        return " " if len(line) >= _SHORTEST_WRAPPED_LINE and not line.startswith("#") else "\n"

    for start, end in sentence_spans(_SOFT_BREAK.compiled.sub(unwrapped, text)):
        if bullet := _BULLET.compiled.match(text, start, end):
            start = bullet.end()
        if end - start > split.PASSAGE_CHARACTERS:  # Learning records it in parts too.
            yield from ((start + s.start, start + s.end) for s in split.sentences(text[start:end]))
        elif start < end:
            yield start, end


def with_gaps(text: str, erased: Collection[str]) -> str:
    """Return a message with a gap in place of each of these sentences."""
    for start, end in reversed([span for span in spans(text) if text[slice(*span)] in erased]):
        text = text[:start] + GAP + text[end:]
    return text


def without(text: str, erased: Collection[str]) -> str:
    """Return a file's text without these sentences, or any line that they leave with no word."""
    for start, end in reversed([span for span in spans(text) if text[slice(*span)] in erased]):
        first, stop = text.rfind("\n", 0, start) + 1, text.find("\n", end) + 1 or len(text)
        before, after = text[first:start], text[end:stop]
        if _BULLET.fullmatch(before):
            line = before + after.lstrip(" ") if terms(_SOURCE.sub("", after)) else ""
        else:
            line = before.rstrip(" ") + after
        text = text[:first] + line + text[stop:]
    return text


def without_links(text: str, notes: Collection[str]) -> str:
    """Return a text without its links to these notes, or a signpost that had no other."""
    for link in (f"[[{note}]]" for note in notes if f"[[{note}]]" in text):
        lines = []
        for line in text.splitlines(keepends=True):
            shorter = line.replace(f"{link}, ", "").replace(f", {link}", "")
            bare = (s for s in sentences(shorter) if link in s)
            signposts = [s for s in bare if len(terms(s.replace(link, ""))) <= _WORDS_OF_A_SIGNPOST]
            lines.append(without(shorter, signposts))
        text = "".join(lines)
    return text


@cache
def _no_names() -> frozenset[str]:
    """The terms of days, months and units, which are capitalised and name nothing."""
    return Sentence(" ".join(NEVER_A_HEAD)).every_term
