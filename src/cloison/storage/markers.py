"""Empty files in `state/` that tell a database which was deleted from one not yet made.

One that was deleted starts again empty, and leaves a note for the owner to remove.
"""

from collections.abc import Collection
from pathlib import Path

from cloison.storage import disk

_MADE, _LOST = ".made", ".lost"


class Marker:
    """That of one database. It appears after its database, so look at it first."""

    def __init__(self, state: Path, name: str) -> None:
        self._made, self._lost = state / f".{name}{_MADE}", state / f"{name}{_LOST}"

    def exists(self) -> bool:
        return bool(disk.signature(self._made))

    def make(self) -> None:
        if not self.exists() and disk.can_write(self._made):
            with disk.explaining("write", self._made):
                disk.make_folder(self._made.parent)
                self._made.touch(0o600)

    def note_loss(self) -> None:
        with disk.explaining("write", self._lost):
            self._lost.touch(0o600)

    def remove(self) -> None:
        with disk.explaining("erase", self._made):
            self._made.unlink(missing_ok=True)


def lost_in(state: Path, existing: Collection[str]) -> dict[str, Path]:
    """Return the databases that were deleted, each with the file that says so."""
    with disk.explaining("list", state):
        made = {path.stem[1:]: path for path in state.glob(f".*{_MADE}")}
        notes = {path.stem: path for path in state.glob(f"*{_LOST}")}
    missing = {name: path for name, path in made.items() if name not in existing}
    return dict(sorted((notes | missing).items()))
