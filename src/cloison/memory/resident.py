"""Level 1: the few facts that shape every answer, under a hard budget."""

from collections.abc import Callable
from dataclasses import dataclass

from cloison.errors import BudgetError, ConflictError, InputError, NotFoundError
from cloison.language.outline import Fact, Outline
from cloison.language.secrets import redact
from cloison.language.tokens import shorten
from cloison.language.validation import require_text
from cloison.search.terms import fold
from cloison.storage.change import Change, Hold
from cloison.storage.history import OWNER, Changes, Snapshot


@dataclass(frozen=True)
class ResidentFile:
    name: str
    budget: int
    changes: Changes

    def read(self) -> Snapshot:
        return self.changes.read(self.name)

    def text(self) -> str:
        return self.read().text

    def find(self, match: str, section: str | None = None, line: int | None = None) -> Fact:
        """Return the one fact that contains `match`, or that is just that.

        `section` tells it from others that match. `line`, counted from 1, says where it was read.
        """
        facts = Outline(self.text()).facts
        if line is None:
            return self._one(facts, match, section)
        if found := [f for f in facts if (f.lines.start + 1, f.text) == (line, match)]:
            return found[0]
        raise self._moved()

    def lines_of(self, fact: Fact) -> list[str]:
        """Return a fact's lines, as the file has them."""
        return self.text().split("\n")[fact.lines.start : fact.lines.stop]

    def add(
        self,
        text: str,
        section: str | None = None,
        *,
        by: str = OWNER,
        propose: Hold | bool | None = None,
    ) -> Change | None:
        """None if the file says so already."""
        text = _without_bullet(text)
        title = (
            " ".join(require_text(section, "The section").lstrip("# ").split()) if section else ""
        )

        def add(current: str) -> str:
            outline = Outline(current)
            if any(_plain(fact.text) == _plain(text) for fact in outline.facts):
                return current
            headings = [h for h in outline.headings if _plain(h.title) == _plain(title)]
            return outline.adding(text, headings[-1] if headings else title or None)

        return self._edit(add, by, "add a fact", propose=propose)

    def replace(
        self,
        match: Fact | str,
        text: str,
        *,
        by: str = OWNER,
        version: str | None = None,
        propose: Hold | bool | None = None,
    ) -> Change | None:
        """Rewrite a whole fact: one that was found, or the one that contains `match`."""
        text = _without_bullet(text)

        def replace(current: str) -> str:
            outline = Outline(current)
            return outline.replacing(self._find(outline, match), text)

        return self._edit(replace, by, "replace a fact", version, propose=propose)

    def remove(
        self,
        match: Fact | str,
        *,
        by: str = OWNER,
        version: str | None = None,
        propose: Hold | bool | None = None,
    ) -> Change | None:
        def remove(current: str) -> str:
            outline = Outline(current)
            return outline.removing(self._find(outline, match))

        return self._edit(remove, by, "remove a fact", version, propose=propose)

    def save(self, text: str, version: str, *, by: str = OWNER) -> Change | None:
        """Replace the whole file, if it is still the `version` that `read` gave."""
        return self._edit(lambda _: text.replace("\r\n", "\n"), by, "edit the file", version)

    def _edit(
        self,
        revise: Callable[[str], str],
        by: str,
        why: str,
        version: str | None = None,
        *,
        propose: Hold | bool | None = None,
    ) -> Change | None:
        return self.changes.edit(
            self.name,
            revise,
            by=by,
            why=why,
            version=version,
            check=self.check_budget,
            propose=propose,
        )

    def check_budget(self, old: str, new: str) -> None:
        if len(new) > max(self.budget, len(old)):
            raise BudgetError(
                f"{self.name} would hold {len(new):,} characters, and its budget is "
                f"{self.budget:,}, so it was not changed.",
                "memory_full",
            )

    def _find(self, outline: Outline, match: Fact | str) -> Fact:
        if isinstance(match, str):
            return self._one(outline.facts, match, None)
        same = [f for f in outline.facts if (f.text, f.section) == (match.text, match.section)]
        if match not in same and len(same) != 1:
            raise self._moved()
        return match if match in same else same[0]

    def _moved(self) -> ConflictError:
        return ConflictError(
            f"{self.name} has changed since that fact was read, so it was left as it is. "
            "Read it again, then try again.",
            current=self.text(),
        )

    def _one(self, facts: list[Fact], match: str, section: str | None) -> Fact:
        sought = _plain(require_text(match, "The text to look for"))
        where = self.name
        if section is not None:
            facts = [f for f in facts if _plain(f.section) == _plain(section.lstrip("# "))]
            where += f", under {redact(section)!r},"
        exact = [fact for fact in facts if fact.text == match]
        exact = exact or [fact for fact in facts if _plain(fact.text) == sought]
        if len({fact.heading for fact in exact}) > 1:
            sections = " and ".join(repr(redact(fact.section)) for fact in exact[:5])
            raise ConflictError(
                f"{self.name} has that fact under {sections}, so it was left as it is. "
                "Name its section too, or edit the file.",
                current=self.text(),
            )
        found = exact[:1] or [fact for fact in facts if sought in _plain(fact.text)]
        if not found:
            raise NotFoundError(f"No fact in {where} contains {redact(match)!r}.", "no_fact")
        if len(found) > 1:
            listed = "; ".join(repr(shorten(redact(fact.text), 60)) for fact in found[:5])
            raise InputError(
                f"{len(found)} facts in {self.name} contain {redact(match)!r}: {listed}. "
                "Quote more of the one that you mean."
            )
        return found[0]


@dataclass(frozen=True)
class Resident:
    memory: ResidentFile
    user: ResidentFile

    @classmethod
    def of(cls, changes: Changes, memory_budget: int, user_budget: int) -> "Resident":
        return cls(
            ResidentFile("MEMORY.md", memory_budget, changes),
            ResidentFile("USER.md", user_budget, changes),
        )

    @property
    def files(self) -> tuple[ResidentFile, ResidentFile]:
        return self.memory, self.user

    def file(self, *, user: bool) -> ResidentFile:
        return self.user if user else self.memory


def _without_bullet(text: str) -> str:
    return require_text(require_text(text, "The fact").strip().removeprefix("- "), "The fact")


def _plain(text: str) -> str:
    return " ".join(fold(text).split())
