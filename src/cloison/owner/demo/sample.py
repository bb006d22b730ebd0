"""An invented life, and how it is put into a profile."""

import tomllib
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

from cloison.errors import CloisonError
from cloison.levels.banks.episode import Episode
from cloison.profile import Profile
from cloison.text import frontmatter
from cloison.text.outline import Outline

_AUTHOR = "demo"


@dataclass(frozen=True)
class Domain:
    name: str
    user: list[str]
    memory: list[str]
    journal: list[str]
    episodes: list[Episode]
    notes: dict[str, str]
    skills: dict[str, dict[str, str]]
    workspace: dict[str, str]

    @classmethod
    def load(cls, name: str, now: datetime) -> Self:
        data = tomllib.loads((Path(__file__).with_name("life") / f"{name}.toml").read_text("utf-8"))
        dated = [Episode(e["text"], now - timedelta(e["days_ago"])) for e in data.pop("episodes")]
        return cls(name, episodes=dated, **data)

    def facts(self) -> list[str]:
        """All that the domain knows, one line at a time, wherever it is kept."""
        steps = [skill["steps"] for skill in self.skills.values()]
        bodies = [frontmatter.parse(note).body for note in self.notes.values()]
        written = [fact.text for text in (*steps, *bodies) for fact in Outline(text).facts]
        return [*self.user, *self.memory, *self.journal, *written, *(e.text for e in self.episodes)]

    def fill(self, profile: Profile) -> None:
        for fact in self.user:
            profile.remember(fact, user=True, by=_AUTHOR)
        for fact in self.memory:
            profile.remember(fact, "Signposts", by=_AUTHOR)
        for entry in self.journal:
            profile.remember(entry, by=_AUTHOR)
        for title, text in self.notes.items():
            profile.wiki.create(title, text, by=_AUTHOR)
        files = {f"workspace/{name}": text for name, text in self.workspace.items()}
        files |= {f"skills/{name}/SKILL.md": _skill(name, s) for name, s in self.skills.items()}
        for file, text in files.items():
            profile.changes.create(file, text.encode(), by=_AUTHOR, why="add sample data")
        for receipt in profile.retain(self.episodes) if self.episodes else ():
            if not receipt.stored:
                raise CloisonError(f"The sample data could not be stored. {receipt.reason}")


def _skill(name: str, skill: dict[str, str]) -> str:
    pointers = {"cloison-triggers": skill["triggers"], "cloison-wiki": skill["wiki"]}
    head = {"name": name, "description": skill["description"]}
    return f"{frontmatter.render({**head, 'metadata': pointers})}\n{skill['steps']}"
