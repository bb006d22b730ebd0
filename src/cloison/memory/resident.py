"""Level 1: the few facts that shape every answer, under a hard budget."""

from collections.abc import Callable
from dataclasses import dataclass

from cloison.errors import BudgetError, InputError, NotFoundError
from cloison.language.outline import Fact, Outline
from cloison.language.secrets import redact
from cloison.language.tokens import shorten
from cloison.language.validation import require_text
from cloison.search.terms import fold
from cloison.storage.change_log import Change, Hold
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

    def find(self, match: str) -> Fact:
        return self._find(Outline(self.text()), match)

    def lines_of(self, match: str) -> list[str]:
        """Those of the fact that contains `match`, as the file has them."""
        text = self.text()
        lines = self._find(Outline(text), match).lines
        return text.split("\n")[lines.start : lines.stop]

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
        match: str,
        text: str,
        *,
        by: str = OWNER,
        version: str | None = None,
        propose: Hold | bool | None = None,
    ) -> Change | None:
        """Rewrite the whole fact that contains `match`."""
        text = _without_bullet(text)

        def replace(current: str) -> str:
            outline = Outline(current)
            return outline.replacing(self._find(outline, match), text)

        return self._edit(replace, by, "replace a fact", version, propose=propose)

    def remove(
        self,
        match: str,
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

    def _find(self, outline: Outline, match: str) -> Fact:
        sought = _plain(require_text(match, "The text to look for"))
        exact = [fact for fact in outline.facts if _plain(fact.text) == sought]
        found = exact[:1] or [fact for fact in outline.facts if sought in _plain(fact.text)]
        if not found:
            raise NotFoundError(f"No fact in {self.name} contains {redact(match)!r}.", "no_fact")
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
