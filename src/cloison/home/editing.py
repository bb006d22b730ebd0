"""Changing a settings file and keeping its comments and order."""

from collections.abc import Mapping
from typing import Any

Edits = Mapping[str, object]
"""New values by dotted key. None removes the key."""


def edited(text: str, edits: Edits) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    for dotted, value in edits.items():
        *sections, key = dotted.split(".")
        table: Any = document
        for section in sections:
            table = table.setdefault(section, {}) if value is not None else table.get(section, {})
        if value is None:
            table.pop(key, None)
        else:
            table[key] = value
    return tomlkit.dumps(document)
