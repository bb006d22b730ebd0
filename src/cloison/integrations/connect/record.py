"""The home's list of its connections, with what each has done to its client's files."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from cloison.home.connections import Connected, parsed, record_of
from cloison.integrations.connect.edits import Trace, Write
from cloison.storage import disk


@dataclass(frozen=True)
class Connection(Connected):
    memory_off: bool
    traces: tuple[Trace, ...] = ()


class ConnectionsFile:
    def __init__(self, home: Path) -> None:
        self._path = record_of(home)
        self._saved = disk.read_bytes(self._path)
        self.connections = parsed(self._path, self._saved, Connection)

    def find(self, client: str, scope: Path) -> Connection | None:
        return next((c for c in self.connections if (c.client, c.scope) == (client, scope)), None)

    def write_of(self, connections: Sequence[Connection]) -> Write:
        ordered = sorted(connections, key=lambda each: (each.client, each.scope))
        text = json.dumps([asdict(each) for each in ordered], indent=1, default=str)
        return Write(self._path, self._saved, text.encode() if ordered else None)
