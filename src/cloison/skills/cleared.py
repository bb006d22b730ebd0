"""The skills in which the audit found nothing, so that each new process need not read them again.

A hook starts a process for every prompt, and the audit is most of what loading a skill costs.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path

from cloison.errors import CloisonError
from cloison.storage import disk
from cloison.storage.paths import Folder

_CODE_OF_THE_AUDIT = ("skills", "language", "storage")


class Cleared:
    """By the digest of a skill's files. A cache that cannot be used costs time, and no more."""

    def __init__(self, folder: Folder, file: str) -> None:
        self._folder = folder
        self._file = file

    def __contains__(self, digest: str) -> bool:
        return _seal(digest) in self._seals

    def keep_only(self, digests: Iterable[str]) -> None:
        if (seals := set(map(_seal, digests))) != self._seals:
            self._seals = seals
            with suppress(CloisonError):
                path = self._folder.resolve(self._file)
                disk.replace(path, disk.read_bytes(path), b"\n".join(sorted(seals)))

    @cached_property
    def _seals(self) -> set[bytes]:
        with suppress(CloisonError):
            return set((disk.read_bytes(self._folder.resolve(self._file)) or b"").split())
        return set()


def _seal(digest: str) -> bytes:
    return sha256(f"{_installation()}{digest}".encode()).hexdigest().encode()


@cache
def _installation() -> str:
    """No verdict outlives an upgrade, or comes with a home from elsewhere."""
    package = Path(__file__).parents[1]
    code = sorted(file for part in _CODE_OF_THE_AUDIT for file in (package / part).rglob("*.py"))
    return sha256(repr([disk.signature(file) for file in code]).encode()).hexdigest()
