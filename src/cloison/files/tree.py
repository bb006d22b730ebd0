"""The files under a folder, as they are right now."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from cloison.errors import CloisonError, NotFoundError, StorageError
from cloison.files.disk import explaining, sign, signature
from cloison.files.fence import Folder
from cloison.files.watch import Watch

WATCHED_FROM = 300
"""With fewer files than this, looking at each one costs about a millisecond."""

# File times move in ticks, so a file this fresh could change again and keep the same ones.
_SETTLING_NANOSECONDS = 20_000_000


@dataclass(frozen=True, slots=True)
class Entry:
    path: str
    """Resolved, and admitted by the fence."""
    version: str
    """Differs after any change. It may also differ without one: compare content to be sure."""
    modified: float
    size: int


@dataclass(frozen=True)
class Listing:
    files: Mapping[str, Entry] = field(default_factory=dict)
    """By path from the root, with `/`. Hidden files and folders are left out."""
    problems: Mapping[str, str] = field(default_factory=dict)
    """What could not be listed, by path, and why."""


class Tree:
    def __init__(
        self, folder: Folder, *, only: tuple[str, ...] = ("",), required: bool = False
    ) -> None:
        """`only` names the subfolders to list. A missing folder is empty, unless `required`."""
        self.folder = folder
        self._only = only
        self._required = required
        self._listing = Listing()
        self._links: dict[Path, object] = {}
        self._watch: Watch | None = None
        self._lock = threading.Lock()

    def list(self) -> Listing:
        """The very same object for as long as nothing changes."""
        with self._lock:
            if self._watch and self._watch.quiet() and self._links_hold():
                return self._listing
            self.close()
            watch = Watch.start() if len(self._listing.files) >= WATCHED_FROM else None
            walk = _Walk(self.folder, watch.add if watch else lambda _: None)
            for subfolder in self._only:
                walk.start(subfolder, self._required)
            self._watch, self._links = watch, walk.links
            if (listing := Listing(walk.files, walk.problems)) != self._listing:
                self._listing = listing
            return self._listing

    def close(self) -> None:
        if self._watch:
            self._watch.close()
            self._watch = None

    def _links_hold(self) -> bool:
        return all(_target(link) == target for link, target in self._links.items())


class _Walk:
    def __init__(self, folder: Folder, entering: Callable[[Path], None]) -> None:
        self.files: dict[str, Entry] = {}
        self.problems: dict[str, str] = {}
        self.links: dict[Path, object] = {}
        self._folder = folder
        self._entering = entering
        self._seen: set[Path] = set()
        self._linked_folders: list[tuple[Path, str]] = []

    def start(self, subfolder: str, required: bool) -> None:
        root = self._folder.root / subfolder
        self.links[root] = _target(root)
        try:
            resolved = self._folder.resolve(subfolder)
            if signature(resolved) and resolved.is_dir():
                self._linked_folders.append((resolved, f"{subfolder}/" if subfolder else ""))
            elif required:
                raise NotFoundError(f"The folder {root} is missing. Connect its disk, or mend it.")
        except CloisonError as error:
            self.problems[subfolder] = str(error)
        # Links go last, so that a folder reached both ways is listed under its real name.
        while self._linked_folders:
            self._descend(*self._linked_folders.pop(0))

    def _descend(self, top: Path, top_prefix: str) -> None:
        pending = [(top, top_prefix)]
        while pending:
            folder, prefix = pending.pop()
            if folder in self._seen:
                continue
            self._seen.add(folder)
            self._entering(folder)
            try:
                with explaining("list", f"{self._folder.label}{prefix}"):
                    pending += self._visit(folder, prefix)
            except StorageError as error:
                self.problems[prefix.rstrip("/")] = str(error)

    def _visit(self, folder: Path, prefix: str) -> Iterator[tuple[Path, str]]:
        with os.scandir(folder) as found:
            entries = [entry for entry in found if not entry.name.startswith(".")]
        for entry in entries:
            name = prefix + entry.name
            if not name.isascii() and name != (shown := name.encode(errors="replace").decode()):
                self.problems[shown] = f"The name of {shown} is not UTF-8. Rename it."
            elif entry.is_symlink():
                self._follow(Path(entry.path), name)
            elif entry.is_dir():
                if self._folder.fence.lets_walk_enter(path := Path(entry.path)):
                    yield path, f"{name}/"
            elif entry.is_file():
                self._add(name, entry.path)

    def _follow(self, link: Path, name: str) -> None:
        label = f"{self._folder.label}{name}"
        try:
            self.links[link] = _target(link)
            target = self._folder.fence.admit(link, label)
            if signature(target) is None:
                raise NotFoundError(f"{label} is a link to nothing. Mend it or remove it.")
        except CloisonError as error:
            self.problems[name] = str(error)
            return
        if target.is_dir():
            self._linked_folders.append((target, f"{name}/"))
        elif target.is_file():
            self._add(name, str(target))

    def _add(self, name: str, path: str) -> None:
        try:
            self.files[name] = entry_of(path)
        except FileNotFoundError:
            return  # Removed since the folder was read, as editors do with their drafts.


def entry_of(path: str) -> Entry:
    status = os.stat(path)  # noqa: PTH116 - a Path for each of 10,000 notes costs more
    settled = abs(time.time_ns() - status.st_ctime_ns) > _SETTLING_NANOSECONDS
    version = "{}-{}-{}-{}".format(*sign(status)) if settled else uuid4().hex
    return Entry(path, version, status.st_mtime, status.st_size)


def _target(link: Path) -> object:
    """What a link leads to. A watch on the folder that holds the link does not see it change."""
    try:
        return signature(link)
    except StorageError as error:
        return str(error)
