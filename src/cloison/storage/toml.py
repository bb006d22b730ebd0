"""TOML settings, read so that a mistake names its file, its key and the remedy."""

import math
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path
from typing import Any

from cloison.errors import ConfigError, choices
from cloison.storage.decoding import decode
from cloison.storage.disk import read_bytes

MAX_NESTING = 100

# The parser takes quadratic time over the parts of a key, so they are counted before it runs.
_DEEP_KEY = re.compile(
    rf"""(?:^|[\[{{,])(?:[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.){{{MAX_NESTING}}}""",
    re.MULTILINE,
)
_BARE = re.compile(r"""[^"'“”«»\[\]{},=#\s][^"“”«»\[\]{},=#]*(?<!['\s])""")
_LONGEST_STATEMENT = 50
_NO_BREAK_SPACE = re.compile(r"^[\w. \t-]*+(?:=[ \t]*+)?[\u00a0\u202f]", re.MULTILINE)


@dataclass(frozen=True)
class TomlTable:
    """One table of a settings file, whose values are checked as they are read."""

    path: Path
    values: Mapping[str, Any]
    prefix: str = ""

    @classmethod
    def read(cls, path: Path) -> "TomlTable":
        return cls.parse(read_bytes(path), path)

    @classmethod
    def parse(cls, data: bytes | str | None, path: Path) -> "TomlTable":
        if data is None:
            raise _unreadable(path, "is missing. Restore it from a backup, or write it again.")
        text = data if isinstance(data, str) else decode(data, str(path)).text
        try:
            values = None if _DEEP_KEY.search(text) else tomllib.loads(text)
        except RecursionError:
            values = None
        except ValueError as error:  # A number of thousands of digits is no TOMLDecodeError.
            raise _unreadable(path, f"is not valid TOML: {error}. {_remedy(text)}") from error
        if values is None or _is_too_deep(values):
            raise _unreadable(path, f"is nested more than {MAX_NESTING} levels deep. Flatten it.")
        return cls(path, values)

    @classmethod
    def salvage(cls, text: str) -> list[dict[str, Any]]:
        """Return each table of a broken file, with what can be read of its values.

        Tables come flat and unnamed, the top one first. A line that cannot be read gives a table
        of its own, in which its value is bare text.
        """
        sections: list[dict[str, Any]] = [{}]
        loose: list[dict[str, Any]] = []
        lines = [line.strip() for line in text.splitlines()]
        while lines := list(dropwhile(lambda line: not line or line[0] == "#", lines)):
            values, length = _statement(lines)
            if "=" not in lines[0] and (lines[0][0] == "[" or lines[0][-1] == "]"):
                sections.append({})
            if values is None:
                key, _, value = lines[0].partition("=") if "=" in lines[0] else ("", "", lines[0])
                loose += [{key.strip(): word.strip()} for word in _BARE.findall(value)]
            elif "=" in lines[0] and not _merged(sections[-1], values):
                loose.append(values)
            del lines[:length]
        return [table for top in (*sections, *loose) for table in _flattened(top)]

    def only(self, *keys: str) -> "TomlTable":
        """Refuse any other key: a misspelt setting must not pass for an absent one."""
        for key in self.values:
            if key not in keys:
                raise self.mistake(key, f"is not a setting. {choices(key, keys)}")
        return self

    def mistake(self, key: str, problem: str, code: str = "") -> ConfigError:
        detail = f"`{self.prefix}{key}` {problem}"
        return ConfigError(f"{self.path}: {detail}", code, self.path, detail)

    def text(self, key: str, default: str = "") -> str:
        value = self.values.get(key, default)
        if not isinstance(value, str):
            raise self._wrong(key, 'text in quotes, such as "name"')
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        value = self.values.get(key, [])
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise self._wrong(key, 'a list of texts, such as ["one", "two"]')
        return tuple(dict.fromkeys(value))

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.values.get(key, default)
        if not isinstance(value, bool):
            raise self._wrong(key, "true or false, without quotes")
        return value

    def count(self, key: str, default: int) -> int:
        value = self.values.get(key, default)
        if isinstance(value, bool) or not isinstance(value, int) or value < 0:
            meant = value if isinstance(value, str) and value.isdecimal() else default
            raise self._wrong(key, f"a whole number without quotes, such as {meant}")
        return value

    def amount(self, key: str, default: float) -> float:
        value = self.values.get(key, default)
        if type(value) not in (int, float) or not 0 <= value < math.inf:
            raise self._wrong(key, f"a number without quotes, such as {default}")
        return float(value)

    def table(self, key: str) -> "TomlTable":
        value = self.values.get(key, {})
        if not isinstance(value, dict):
            raise self._wrong(key, f"a section headed [{self.prefix}{key}]")
        return TomlTable(self.path, value, f"{self.prefix}{key}.")

    def path_of(self, key: str, written: str) -> Path:
        """`~` is the user's home folder, and a relative path starts from this file's folder."""
        try:
            expanded = Path(written).expanduser()
        except RuntimeError as error:
            raise self.mistake(key, "starts with an unknown user. Write `~/folder`.") from error
        if not written.strip() or "\0" in written:
            raise self.mistake(key, f"holds {written!r}, which is no path. Name a folder.")
        return self.path.parent / expanded

    def _wrong(self, key: str, expected: str) -> ConfigError:
        return self.mistake(key, f"is {self.values[key]!r}. Write {expected}.")


def _statement(lines: list[str]) -> tuple[dict[str, Any] | None, int]:
    """Parse the statement that starts these lines, and count its lines. None if it is broken."""
    for length in range(1, min(len(lines), _LONGEST_STATEMENT) + 1):
        with suppress(ConfigError):
            return dict(TomlTable.parse("\n".join(lines[:length]), Path()).values), length
    return None, 1


def _merged(table: dict[str, Any], values: Mapping[str, Any]) -> bool:
    """Add a statement's one key to a table. False if the table has a value there already."""
    [(key, value)] = values.items()
    if key not in table:
        table[key] = value
        return True
    is_dotted = isinstance(value, dict) and len(value) == 1 and isinstance(table[key], dict)
    return is_dotted and _merged(table[key], value)


def _flattened(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield table
    for value in table.values():
        if isinstance(value, dict):
            yield from _flattened(value)


def _unreadable(path: Path, problem: str) -> ConfigError:
    return ConfigError(f"{path} {problem}", file=path)


def _remedy(text: str) -> str:
    if _NO_BREAK_SPACE.search(text):
        return "A no-break space stands by a key or its `=`. Type a plain space in its place."
    return (
        'Mend that line; text goes in straight "quotes", and a path with backslashes in '
        "'single' ones."
    )


def _is_too_deep(values: Mapping[str, Any]) -> bool:
    level: list[Any] = [values]
    for _ in range(MAX_NESTING + 1):
        held = (v.values() if isinstance(v, dict) else v for v in level)
        if not (level := [v for items in held for v in items if isinstance(v, dict | list)]):
            return False
    return True
