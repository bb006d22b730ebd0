"""Level 2: procedures in the Agent Skills format, loaded one by one when a task calls for them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cloison.errors import ConflictError, InputError, NotFoundError, choices
from cloison.search.query import Query
from cloison.skills import approvals
from cloison.skills.approvals import Approvals
from cloison.skills.folder import SkillDirectory, bundled, bundled_folder
from cloison.skills.importer import Addition, Importer
from cloison.skills.skill import Match, Skill, Switches, canonical, entries_of, slug
from cloison.skills.vectors import VectorCache
from cloison.storage.database import Databases
from cloison.storage.history import Changes
from cloison.storage.paths import Folder

if TYPE_CHECKING:
    from cloison.skills.matching import Matcher

__all__ = ["Addition", "Match", "Skill", "Skills", "Switches"]


@dataclass(frozen=True)
class _View:
    """What a profile makes of the skill folders. It stands until a skill or an approval changes."""

    found: tuple[Skill, ...]
    approvals: Approvals
    skills: tuple[Skill, ...]
    matcher: "Matcher"
    warnings: tuple[str, ...]


class Skills:
    def __init__(
        self,
        own: Folder,
        deployment: Folder,
        switches: Switches,
        changes: Changes,
        cache: Folder,
        databases: Databases,
    ) -> None:
        self._switches = switches
        self._folder = own
        self._own = SkillDirectory(own, "profile", cache)
        self._deployment = SkillDirectory(deployment, "deployment", cache)
        self._changes = changes
        self._vectors = VectorCache(databases)
        self._latest: _View | None = None

    def all(self) -> list[Skill]:
        """Whatever their status, by category and name."""
        return sorted(self._view().skills, key=lambda skill: (skill.category, skill.name))

    def get(self, name: str) -> Skill:
        """Whatever its status: check that it is active before giving it to a model."""
        skills = self._view().matcher.by_name
        if slug(name) not in skills:
            raise NotFoundError(f"There is no skill {name!r}. {choices(name, skills)}")
        return skills[slug(name)]

    def at(self, source: str) -> Skill:
        """By its file, which also tells it from a namesake."""
        skills = {skill.source: skill for skill in self._view().skills}
        if source not in skills:
            raise NotFoundError(f"There is no skill at {source!r}. {choices(source, skills)}")
        return skills[source]

    def opened(self, source: str) -> tuple[Skill, dict[str, bytes]]:
        """With all its files, to read before an approval."""
        return self._folder_of(skill := self.at(source)).opened(skill)

    def folders(self) -> dict[str, Path]:
        """Where each active skill's files are, links resolved."""
        return {
            skill.name: self._folder_of(skill).folder_of(skill)
            for skill in self._view().skills
            if skill.status == "active"
        }

    def matching(self, query: Query) -> list[Match]:
        """The skills that a message loads, then those that it called for in vain."""
        view = self._view()
        for warning in view.warnings:
            query.warn(warning)
        return view.matcher.match(query)

    def add(self, path: Path) -> list[Addition]:
        """Copy in a SKILL.md, a skill's folder, or every skill under a folder."""
        return Importer(self._folder, self._changes, self._own.skills()).add(path)

    def approve(self, name: str, digest: str | None = None) -> Skill:
        """Let a withheld skill load, until any of its files changes. `digest` is what was read."""
        skill = self.get(name)
        if skill.findings and digest not in (None, skill.digest):
            raise ConflictError(
                f"{skill.name} has changed since it was shown, so it was not approved. "
                "Read it again."
            )
        if not skill.findings:
            said = skill.reason or "The audit found nothing in it."
            raise InputError(f"{skill.name} is {skill.status}, and needs no approval. {said}")
        approvals.record(skill, self._changes)
        return self.get(name)

    def under(self, entry: str) -> list[Skill]:
        """The skills that a switch concerns: one by its name, or those of a `category:`."""
        skills = self.all()
        if found := [skill for skill in skills if canonical(entry) in entries_of(skill)]:
            return found
        known = {known for skill in skills for known in entries_of(skill)}
        raise NotFoundError(f"There is no skill or category {entry!r}. {choices(entry, known)}")

    def switched(self, entries: Iterable[str], *, on: bool) -> Switches:
        """The switches with these turned on or off. They are wiring: only the owner saves them."""
        switches = self._switches
        for entry in entries:
            self.under(entry)  # Refuses a misspelt one.
            switches = switches.switched(entry, on=on)
        return switches

    def close(self) -> None:
        self._own.close()
        self._deployment.close()

    def _folder_of(self, skill: Skill) -> SkillDirectory:
        folders = {"bundled": bundled_folder(), "deployment": self._deployment}
        return folders.get(skill.origin, self._own)

    def _view(self) -> _View:
        from cloison.skills.matching import Matcher  # It loads numpy.

        found = (*self._own.skills(), *self._deployment.skills(), *bundled())
        audited = any(skill.findings for skill in found)
        approved = Approvals.read(self._changes) if audited else Approvals()
        view = self._latest
        if view is None or (view.found, view.approvals) != (found, approved):
            skills = tuple(self._judged(map(approved.judge, found)))
            matcher = Matcher(skills, self._vectors)
            self._latest = view = _View(found, approved, skills, matcher, self._warnings(skills))
        return view

    def _judged(self, skills: Iterable[Skill]) -> Iterator[Skill]:
        first: dict[str, Skill] = {}
        for skill in skills:
            holder = first.setdefault(skill.name, skill)
            if skill.status == "broken":
                yield skill
            elif holder is not skill:
                yield skill.marked("disabled", f"Shadowed by {holder.source}, of the same name.")
            elif not self._switches.allow(skill):
                yield skill.marked(
                    "disabled", f"Off in this profile: `skills enable {skill.name}`."
                )
            else:
                yield skill

    def _warnings(self, skills: Iterable[Skill]) -> tuple[str, ...]:
        return tuple(
            f"The skill {skill.name} is broken. {skill.reason}"
            for skill in skills
            if skill.status == "broken" and self._switches.allow(skill)
        )
