"""A profile's skills, in a scratch home beside another profile. All skills here are invented."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from cloison.clock import Clock
from cloison.search.query import Query
from cloison.skills import Skills, Switches
from cloison.storage.history import Changes
from cloison.storage.paths import AllowedPaths, Folder, real
from cloison.storage.sqlite import SqliteDatabases


@dataclass
class Place:
    outside: Path
    opened: list[Skills] = field(default_factory=list)

    def __post_init__(self):
        self.home = self.outside / "home"
        self.profile = self.home / "profiles/work"
        self.own, self.deployment = self.profile / "skills", self.home / "skills"
        self.own.mkdir(parents=True)
        self.folder = Folder(
            self.profile, AllowedPaths((self.profile,), (self.home,), self._is_used_by_others)
        )
        self.changes = Changes(self.folder, [], SqliteDatabases(self.folder), Clock())
        self.skills = self.open()

    def open(self, enabled=(), disabled=()):
        own, cache = self.folder.child("skills"), self.folder.child("cache")
        allowed_paths = replace(self.folder.allowed_paths, granted=(self.deployment,))
        deployment = Folder(self.deployment, allowed_paths, "home/")
        self.opened.append(
            Skills(
                own,
                deployment,
                Switches(enabled, disabled),
                self.changes,
                cache,
                SqliteDatabases(self.folder),
            )
        )
        return self.opened[-1]

    def write(self, folder, description="Does a thing.", *, head="", body="Step one.", under=None):
        text = f"---\nname: {Path(folder).name}\ndescription: {description}\n{head}---\n{body}\n"
        return self.put(f"{folder}/SKILL.md", text, under=under)

    def put(self, name, content, *, under=None):
        path = (under or self.own) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def loaded(self, message, embedder=None, skills=None):
        matches = (skills or self.skills).matching(Query(message, embedder))
        return [match.skill.name for match in matches if match.loaded]

    def _is_used_by_others(self, path, _granted):
        return path.is_relative_to(self.outside / "source/theirs")


@pytest.fixture
def place(tmp_path):
    place = Place(real(tmp_path))
    yield place
    for skills in place.opened:
        skills.close()
