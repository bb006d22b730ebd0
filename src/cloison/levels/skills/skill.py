"""What a skill is, and what switches it on."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from cloison.search.analysis import fold
from cloison.text.patterns import LazyPattern

Origin = Literal["bundled", "deployment", "profile", "learned"]
Status = Literal["active", "disabled", "withheld", "broken"]

CATEGORY_PREFIX = "category:"
DEFAULT_CATEGORY = "general"
MAX_NAME_CHARACTERS = 64

_WORD = LazyPattern(r"[^\W_]+")


def slug(name: str) -> str:
    """A name as the format wants it: « Relance client » is `relance-client`."""
    return "-".join(_WORD.findall(fold(name)))[:MAX_NAME_CHARACTERS].rstrip("-")


@dataclass(frozen=True)
class Finding:
    """Something that the owner should look at before a skill loads."""

    file: str
    line: int
    problem: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.problem}"


@dataclass(frozen=True)
class Skill:
    name: str
    category: str
    origin: Origin
    source: str
    status: Status = "active"
    reason: str = ""
    """Why it is not active, or what was noticed on reading it."""
    description: str = ""
    body: str = field(default="", repr=False)
    triggers: tuple[str, ...] = ()
    by_name_only: bool = False
    wiki: tuple[str, ...] = ()
    banks: tuple[str, ...] = ()
    stores: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    digest: str = ""
    """Of the names and the bytes of all its files. An approval holds for one digest."""

    def marked(self, status: Status, reason: str) -> "Skill":
        """The skill under another status. What was said of it before is kept."""
        return replace(self, status=status, reason=f"{reason} {self.reason}".strip())


@dataclass(frozen=True)
class Match:
    skill: Skill
    reason: str
    loaded: bool


@dataclass(frozen=True)
class Switches:
    """Each entry is a skill's name or `category:<name>`. A name beats a category, off beats on."""

    enabled: tuple[str, ...] = ()
    disabled: tuple[str, ...] = ()

    def allow(self, skill: Skill) -> bool:
        for entry in entries_of(skill):
            if entry in map(canonical, self.disabled):
                return False
            if entry in map(canonical, self.enabled):
                return True
        return skill.origin in ("profile", "learned")

    def switched(self, entry: str, *, on: bool) -> "Switches":
        entry = canonical(entry)
        enabled, disabled = _without(entry, self.enabled), _without(entry, self.disabled)
        if on:
            return Switches((*enabled, entry), disabled)
        return Switches(enabled, (*disabled, entry))


def entries_of(skill: Skill) -> tuple[str, str]:
    """The switch entries that concern a skill, the stronger first."""
    return skill.name, CATEGORY_PREFIX + skill.category


def canonical(entry: str) -> str:
    prefix = CATEGORY_PREFIX if entry.lower().startswith(CATEGORY_PREFIX) else ""
    return prefix + slug(entry[len(prefix) :])


def _without(entry: str, entries: Iterable[str]) -> tuple[str, ...]:
    return tuple(other for other in entries if canonical(other) != entry)
