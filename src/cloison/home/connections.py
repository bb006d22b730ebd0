"""The clients that `connect` has given a profile. The list outlives it, so each can be undone."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cloison.errors import ConfigError
from cloison.storage import disk
from cloison.storage.paths import real


@dataclass(frozen=True)
class Connected:
    client: str
    scope: Path
    profile: str
    local: bool
    read_only: bool


_C = TypeVar("_C", bound=Connected)


def record_of(home: Path) -> Path:
    return real(home / "state" / "connections.json")


def connected(home: Path) -> list[Connected]:
    return parsed(path := record_of(home), disk.read_bytes(path), Connected)


def parsed(path: Path, saved: bytes | None, kind: type[_C]) -> list[_C]:
    if not saved:
        return []
    from pydantic import TypeAdapter

    try:
        return TypeAdapter(list[kind]).validate_python(json.loads(saved))  # type: ignore[valid-type]
    except (ValueError, RecursionError) as error:
        raise ConfigError(
            f"{path} is damaged. Restore it from a backup; or delete it, and remove cloison's "
            "entries from each client by hand."
        ) from error
