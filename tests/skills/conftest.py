"""A profile's skills, in a scratch home beside another profile. All skills here are invented."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from cloison.clock import Clock
from cloison.search.query import Query
from cloison.skills import Skills, Switches
from cloison.storage.history import Changes
from cloison.storage.paths import Fence, Folder, real
from cloison.storage.sqlite import Files


@dataclass
class Place:
    outside: Path
    opened: list[Skills] = field(default_factory=list)

    def __post_init__(self):
        self.home = self.outside / "home"
        self.profile = self.home / "profiles/work"
        self.own, self.deployment = self.profile / "skills", self.home / "skills"
        self.own.mkdir(parents=True)
        self.folder = Folder(self.profile, Fence((self.profile,), (self.home,), self._contested))
        self.changes = Changes(self.folder, [], Files(self.folder), Clock())
        self.skills = self.open()

    def open(self, enabled=(), disabled=()):
        own, cache = self.folder.child("skills"), self.folder.child("cache")
        fence = replace(self.folder.fence, granted=(self.deployment,))
        deployment = Folder(self.deployment, fence, "home/")
        self.opened.append(
            Skills(
                own,
                deployment,
                Switches(enabled, disabled),
                self.changes,
                cache,
                Files(self.folder),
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

    def _contested(self, path, _granted):
        return path.is_relative_to(self.outside / "source/theirs")


@pytest.fixture
def place(tmp_path):
    place = Place(real(tmp_path))
    yield place
    for skills in place.opened:
        skills.close()
