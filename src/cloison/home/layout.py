"""Where things are in a home, and what they may be called."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from cloison.errors import InputError, NotFoundError, choices
from cloison.files.disk import explaining
from cloison.files.fence import real
from cloison.search.analysis import fold

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")
BANK_DATABASE = "bank.sqlite"
NAME_RULE = "Use up to 63 lower-case letters, digits, - and _, starting with a letter or a digit"


def is_name(name: object) -> bool:
    return isinstance(name, str) and bool(_NAME.fullmatch(name))


def require_name(name: str, what: str) -> str:
    if not is_name(name):
        likely = re.sub(r"[^a-z0-9_]+", "-", fold(str(name))).strip("-_")[:63]
        example = f", such as {likely!r}" if likely else ""
        raise InputError(f"{name!r} cannot name a {what}. {NAME_RULE}{example}.")
    return name


@dataclass(frozen=True)
class Layout:
    root: Path

    @classmethod
    def at(cls, path: str | os.PathLike[str] | None) -> "Layout":
        if path == "":
            raise InputError("The path of the home is empty. Name a folder, or leave it out.")
        return cls(real(Path(path or os.environ.get("CLOISON_HOME") or "~/.cloison").expanduser()))

    @property
    def settings(self) -> Path:
        return self.root / "cloison.toml"

    def profile(self, name: str) -> Path:
        return self.root / "profiles" / name

    def wiring(self, name: str) -> Path:
        return self.root / "profiles" / name / "profile.toml"

    def bank(self, name: str) -> Path:
        return self.root / "banks" / name

    def profiles(self) -> list[str]:
        return self._names("profiles", "profile.toml")

    def banks(self) -> list[str]:
        return self._names("banks", "bank.toml")

    def require_profile(self, name: str) -> str:
        with explaining("read", self.root):
            known = is_name(name) and self.wiring(name).exists()
        if not known:
            raise NotFoundError(
                f"There is no profile {name!r}. {choices(str(name), self.profiles())}"
            )
        return name

    def require_bank(self, name: str) -> str:
        if name not in (known := self.banks()):
            raise NotFoundError(f"There is no bank {name!r}. {choices(name, known)}")
        return name

    def _names(self, kind: str, marker: str) -> list[str]:
        with explaining("list", self.root / kind):
            found = (path.parent.name for path in (self.root / kind).glob(f"*/{marker}"))
            return sorted(filter(is_name, found))
