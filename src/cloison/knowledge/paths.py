"""From a source's name to its files, through `AllowedPaths`."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from cloison.errors import CloisonError, InputError, NotFoundError, WallError
from cloison.storage.disk import explaining
from cloison.storage.paths import Folder, real, within
from cloison.storage.tree import FileInfo, Tree, file_info

WORKSPACE = "workspace"
_NEVER_INDEXED = (".env", "state", "cache")
# Hidden on Windows, with no dot to say so. Office keeps a `~$` file beside each open document.
_LITTER = re.compile(r"(?:^|/)(?:~\$[^/]*|thumbs\.db|desktop\.ini)$", re.IGNORECASE)


@dataclass(frozen=True)
class Found:
    """The files of a source, by the paths that cite them."""

    files: dict[str, FileInfo] = field(default_factory=dict)
    unlisted: dict[str, str] = field(default_factory=dict)
    """What could not be looked into, and why. It may well be there still."""
    refused: dict[str, str] = field(default_factory=dict)
    folder: str | None = None
    """Its device and inode, which tell a folder that was emptied from a bare mount point."""


class Places:
    def __init__(self, own: Folder) -> None:
        self._root = own.root
        self._private = [real(own.root / name) for name in _NEVER_INDEXED]
        self._own = _barring(own, *self._private)

    def name(self, given: str) -> str:
        """How a path is written down: relative inside the profile, so that the home can move."""
        path = Path(os.path.abspath(os.path.expanduser(given)))  # noqa: PTH100, PTH111 - keep links
        anchors = {self._root: "", real(self._root / WORKSPACE): WORKSPACE}
        for above in reversed([path, *path.parents]):
            for anchor, label in anchors.items():
                if (resolved := real(above)).is_relative_to(anchor):
                    inside = resolved.relative_to(anchor) / path.relative_to(above)
                    return (label / inside).as_posix()
        return (real(path.parent) / path.name).as_posix()

    def admit(self, source: str) -> Path:
        """Where a source leads, if this profile may read it and it is there."""
        path = self._root / source
        if real(path) == self._root or within(real(path), self._private):
            raise WallError(
                f"{path} is or holds this profile's own .env, state or cache, which are never "
                "indexed. Name documents, such as a folder in its workspace."
            )
        if source != source.strip() or len(source.splitlines()) > 1:
            raise InputError(f"{source!r} has a line break, or ends with a space. Rename it.")
        if source.startswith("#"):
            raise InputError(f"{source} would be a comment in the list of sources. Rename it.")
        resolved = self._folder(source).allowed_paths.admit(path, source)
        with explaining("read", source):
            if not resolved.exists():
                raise NotFoundError(f"{source} is missing. Check its name, or connect its disk.")
        return resolved

    def find(self, source: str) -> Found:
        path = self.admit(source)
        with explaining("read", source):
            if not path.is_dir():
                return Found({source: file_info(str(path))})
            status = path.stat()
        folder = self._folder(source)
        listing = Tree(folder, required=True).list()
        files = {folder.label + n: e for n, e in listing.files.items() if not _LITTER.search(n)}
        found = Found(files, folder=f"{status.st_dev}-{status.st_ino}")
        for name, problem in listing.problems.items():
            kind = found.refused if _is_beyond_the_wall(folder, name) else found.unlisted
            kind[(folder.label + name).rstrip("/")] = problem
        return found

    def _folder(self, source: str) -> Folder:
        """No other walk may enter the workspace, where it would follow the links that leave it."""
        if PurePosixPath(source).parts[:1] == (WORKSPACE,):
            allowed_paths = self._own.child(WORKSPACE).sealed().allowed_paths
        else:
            allowed_paths = _barring(self._own, real(self._root / WORKSPACE)).allowed_paths
        return Folder(self._root / source, allowed_paths, f"{source.rstrip('/')}/", writable=False)


def _barring(folder: Folder, *paths: Path) -> Folder:
    return replace(
        folder,
        allowed_paths=replace(folder.allowed_paths, denied=(*folder.allowed_paths.denied, *paths)),
    )


def _is_beyond_the_wall(folder: Folder, name: str) -> bool:
    """A link to nothing fails too, but is only out of reach."""
    try:
        folder.resolve(name)
    except CloisonError as error:
        return isinstance(error, WallError)
    return False
