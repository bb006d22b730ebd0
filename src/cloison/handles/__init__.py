"""Everything that one profile can reach. What is not here does not exist for it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from cloison.clock import Clock
from cloison.handles.levels import Levels
from cloison.memory.journal import Journal
from cloison.search.embedder import Embedder
from cloison.settings import AgentSettings, Budget
from cloison.storage.background import Background
from cloison.storage.database import Databases
from cloison.storage.env import read_secret
from cloison.storage.history import Changes
from cloison.storage.paths import Folder

if TYPE_CHECKING:
    from cloison.conversations import Conversations
    from cloison.jobs import Jobs


@dataclass(frozen=True)
class Handles:
    levels: Levels
    journal: Journal
    changes: Changes
    budget: Budget
    embedder: Embedder | None
    clock: Clock
    background: Background
    folder: Folder
    databases: Databases
    agent: AgentSettings
    line_readings: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """How the judge read each resident line, since every new rule is compared with them all."""
    trusted: bool = True
    """If not, no past conversation can be searched or read through these handles."""

    def for_strangers(self) -> Handles:
        """With no recorded passage, journal search or past conversation."""
        return replace(self, levels=self.levels.for_strangers(), trusted=False)

    @property
    def conversations(self) -> Conversations:
        from cloison.conversations import Conversations

        return Conversations(self.folder, self.databases, self.clock)

    @property
    def jobs(self) -> Jobs:
        from cloison.jobs import Jobs

        return Jobs(self.databases, self.clock)

    def secret(self, name: str) -> str | None:
        """From the profile's .env, or else from the environment."""
        return read_secret(self.folder, name)
