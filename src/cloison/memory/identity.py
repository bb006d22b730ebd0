"""Level 0: who the agent is. The owner edits the file; nothing here can write it."""

from dataclasses import dataclass

from cloison.storage.disk import read_text
from cloison.storage.paths import Folder

IDENTITY_FILE = "SOUL.md"


@dataclass(frozen=True)
class Identity:
    folder: Folder
    budget: int

    def read(self) -> str:
        return read_text(self.folder.resolve(IDENTITY_FILE)) or ""
