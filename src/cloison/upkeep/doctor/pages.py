"""The text files of one profile, read through its fence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from cloison.errors import CloisonError, InputError
from cloison.files.disk import read_text
from cloison.files.fence import Folder
from cloison.files.tree import Tree
from cloison.handles import Handles
from cloison.levels.identity import IDENTITY_FILE

STANDING = {IDENTITY_FILE: 0, "MEMORY.md": 1, "USER.md": 1}
LARGEST_PAGE_BYTES = 2 * 2**20

Unreadable = Callable[[str, int, str], None]
"""Told a file, its level, and why it cannot be read."""


@dataclass(frozen=True)
class Page:
    file: str
    """From the profile's folder."""
    level: int
    path: Path
    text: str


def standing(handles: Handles, unreadable: Unreadable) -> Iterator[Page]:
    for file, level in STANDING.items():
        try:
            path = handles.folder.resolve(file)
            yield Page(file, level, path, read_text(path) or "")
        except CloisonError as error:
            unreadable(file, level, str(error))


def under(handles: Handles, name: str, unreadable: Unreadable) -> Iterator[Page]:
    """`name` is skills, wiki, journal or workspace. Pictures and programs are passed over."""
    folder, level = handles.folder.child(name), 2 if name == "skills" else 3
    try:
        if name != "workspace":
            yield from _pages(folder, level, unreadable)
        else:  # Links that leave it are never followed, and any virtual environment has some.
            yield from _pages(folder.sealed(), level, lambda _file, _level, _why: None)
    except CloisonError as error:
        unreadable(name, level, str(error))


def _pages(folder: Folder, level: int, unreadable: Unreadable) -> Iterator[Page]:
    listing = Tree(folder).list()
    for name, problem in listing.problems.items():
        unreadable(folder.label + name, level, problem)
    for name, entry in sorted(listing.files.items()):
        file, is_markdown = folder.label + name, name.lower().endswith(".md")
        if entry.size > LARGEST_PAGE_BYTES and not is_markdown:
            continue
        try:
            yield Page(file, level, Path(entry.path), read_text(Path(entry.path)) or "")
        except CloisonError as error:
            if is_markdown or not isinstance(error, InputError):
                unreadable(file, level, str(error))
