"""One way in which a secret shows."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from cloison.text.patterns import LazyPattern

Finding = tuple[str, re.Match[str]]

_WORDS_BEFORE_REACH = 40


@dataclass(frozen=True)
class Rule:
    """`pattern` proposes a group named `value`, and `confirms` has the last word on the match.

    The pattern only runs on a text that holds one of the lower-case `clues`, if there are any.
    """

    kind: str
    pattern: LazyPattern
    confirms: Callable[[re.Match[str]], bool]
    clues: tuple[str, ...] = ("",)


def apply(rules: Iterable[Rule], text: str) -> Iterator[Finding]:
    lowered = text.lower()
    for rule in rules:
        for clue in rule.clues:
            if clue in lowered:
                yield from ((rule.kind, m) for m in rule.pattern.finditer(text) if rule.confirms(m))
                break


def by_value(judge: Callable[[str], bool]) -> Callable[[re.Match[str]], bool]:
    return lambda match: judge(match["value"])


def text_before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - _WORDS_BEFORE_REACH) : match.start()]
