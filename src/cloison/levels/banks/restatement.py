"""Whether two episodes say the same thing, or give one subject two values. No model is involved.

Both answers lean towards no: a missed repeat costs a few tokens, and a wrong one hides a fact.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from cloison.levels.banks.claims import IGNORED_IN_SUBJECT, Claim, is_value
from cloison.search.analysis import fold
from cloison.text.patterns import LazyPattern, word_set

_WORD = LazyPattern(r"""
    [a-z]++ (?! [\w+\#] | [-.]\w )                             # the common case, first for speed
  | [1-9]\d{0,2} (?:[ ,]\d{3})++ (?!\d)                        # 1 250
  | (?:(?<!\S)-)? \d++ (?:[-.,:/]\d++)*+                       # -5, 12,50, 04:00, 2026-03-04
  | [a-z]++ -? \d \w*+ (?:[-.:]\w++)*+                         # hv-02
  | \w++ (?:\.[a-z]\w++)*+ (?:\+\+|\#)?                        # nas.lan, c++
  | [^\s\w.,;!'"`*«»“”()\[\]–—。，、-]                          # a colon, a currency, an emoji
""")

_FILLER = word_set("""
    the a an le la les l du de d des of s is are est sont at on au : ok okay so well just actually
    basically really please fyi btw note reminder rappel bon alors donc ben euh voila bref now
    desormais maintenant dorenavant
""")
# Moving one of these changes what it applies to: "tea, not coffee" and "not tea, coffee".
_BINDING = word_set("""not no never t without only from to before after than for by pas jamais sans
    non seulement vers avant apres pour par""")
_SAME_WORD = {"euro": "€", "euros": "€", "eur": "€", "dollar": "$", "dollars": "$", "usd": "$"}


@dataclass(frozen=True)
class Statement:
    """A text parsed once, to be compared with many others."""

    words: tuple[str, ...]
    content: frozenset[str]
    head: str
    """The first word of its subject. Most pairs are told apart by this alone."""

    @classmethod
    def of(cls, text: str) -> Statement:
        words = _WORD.findall(fold(text))
        if not text.isalpha():
            words = [word if word in _FILLER else _respelled(word) for word in words]
        head = next((w for w in words if w not in IGNORED_IN_SUBJECT and not is_value(w)), "")
        return cls(tuple(words), frozenset(words) - _FILLER, head)

    def repeats(self, other: Statement) -> bool:
        """Is it the same but for case, accents, punctuation, filler, or one phrase moved?"""
        if self.content != other.content:
            return False
        if self.words == other.words or not self.content:
            return self.words == other.words
        mine, theirs = Counter(self.words), Counter(other.words)
        shared = {word for word in mine if mine[word] == theirs[word]} - {":"}
        return self.content <= shared and _same_but_for_one_move(
            [word for word in self.words if word in shared],
            [word for word in other.words if word in shared],
        )

    def revises(self, other: Statement) -> bool:
        """Do they give the same subject different values? It does not say which is the newer."""
        if self.head not in other.content and other.head not in self.content:
            return False
        return self.content != other.content and self._claim.contradicts(other._claim)

    @cached_property
    def _claim(self) -> Claim:
        return Claim.of(self.words)


def is_repeat(a: str, b: str) -> bool:
    return Statement.of(a).repeats(Statement.of(b))


def differ_in_value(a: str, b: str) -> bool:
    return Statement.of(a).revises(Statement.of(b))


def _respelled(word: str) -> str:
    return _SAME_WORD.get(word, word).replace(" ", "")


def _same_but_for_one_move(one: Sequence[str], other: Sequence[str]) -> bool:
    """Moving a phrase keeps the sense. Exchanging two around a third ("A pays B") does not."""
    differing = [at for at, (a, b) in enumerate(zip(one, other, strict=True)) if a != b]
    if not differing:
        return True
    before, after = (words[differing[0] : differing[-1] + 1] for words in (one, other))
    is_rotation = f" {' '.join(after)} " in f" {' '.join([*before, *before])} "
    return is_rotation and _bonds(one) == _bonds(other) and _numbers(one) == _numbers(other)


def _bonds(words: Sequence[str]) -> set[tuple[str, str]]:
    return {pair for pair in zip(words, [*words[1:], ""], strict=True) if pair[0] in _BINDING}


def _numbers(words: Sequence[str]) -> list[str]:
    return [word for word in words if not word.isalpha() and word[-1].isdigit()]
