"""One way in which a secret shows."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from cloison.text.patterns import LazyPattern

Finding = tuple[str, re.Match[str]]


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
    holds = text.lower().__contains__
    for rule in rules:
        if any(map(holds, rule.clues)):
            yield from ((rule.kind, m) for m in rule.pattern.finditer(text) if rule.confirms(m))
