"""What tells a profile from an earlier or a later one of the same name."""

from pathlib import Path
from secrets import token_hex

from cloison.storage import disk

FILE = "profile.id"
"""The name that it was made under, and a random id. A profile made by hand has none."""


def record(name: str, draft: Path) -> None:
    disk.replace(draft / FILE, None, f"{name} {token_hex(16)}\n".encode())


def name_in(folder: Path) -> str | None:
    return next(iter((disk.read_text(folder / FILE) or "").split()), None)


class Birth:
    """That of the profile which a folder holds now."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE
        self._seen = disk.signature(self._path)
        self._id = disk.read_bytes(self._path)

    def still_holds(self) -> bool:
        """One stat, unless the file was touched, as by a change of mode."""
        if (seen := disk.signature(self._path)) != self._seen:
            if disk.read_bytes(self._path) != self._id:
                return False
            self._seen = seen
        return True
