"""What an audit finds."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "leak", "link", "hard-link", "undeclared", "copied-bank", "grant", "closed", "inconclusive"
]


@dataclass(frozen=True)
class Fault:
    """A hole in the wall, or a part of it that could not be tested. Either fails the audit."""

    kind: Kind
    profile: str | None
    message: str
    fix: str


@dataclass(frozen=True)
class Spot:
    profile: str | None
    """None in a bank."""
    path: str
    """From the home. An episode is `banks/<bank>/<id>`."""
    line: int | None


@dataclass(frozen=True)
class Copy:
    text: str
    places: list[Spot]
    leak: bool
    """False if the wiring lets all who hold it read it in one of these places anyway."""
