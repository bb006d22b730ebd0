"""What the doctor finds, the rules that it finds it by, and the files that it reads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Literal

from cloison.errors import CloisonError, ErrorText, InputError, edited
from cloison.handles import Handles
from cloison.language.secrets import redact
from cloison.language.validation import storable
from cloison.memory.identity import IDENTITY_FILE
from cloison.storage.disk import read_text
from cloison.storage.paths import Folder
from cloison.storage.tree import Tree

Severity = Literal["error", "warning", "advice"]

_BY_SEVERITY: dict[Severity, str] = {
    "error": """unreadable secret skill-secret open-home open-env git-remote skill-broken
        bad-setting broken-route""",
    "warning": """identity-fact identity-full resident-full resident-domain-fact resident-document
        skill-table skill-withheld dead-pointer unwired-pointer broken-link ambiguous-link overdue
        bad-date contradiction against-mission bank-no-mission bank-many-writers backlog
        interrupted""",
    "advice": "orphan ripe-episode profile-zoo",
}
RULES = {rule: severity for severity, rules in _BY_SEVERITY.items() for rule in rules.split()}


ALWAYS_LOADED = {IDENTITY_FILE: 0, "MEMORY.md": 1, "USER.md": 1}
LARGEST_PAGE_BYTES = 2 * 2**20

Unreadable = Callable[[str, int, str], None]
"""Told a file, its level, and why it cannot be read."""


@dataclass(frozen=True)
class Finding:
    rule: str
    level: int | None
    """None for the home, or a profile, as a whole."""
    path: str
    """From the home."""
    line: int | None
    message: str
    fix: str
    profile: str | None
    severity: Severity
    fixable: bool
    id: str
    """The same from one examination to the next, though lines move."""


@dataclass(frozen=True)
class RawFinding:
    """A finding as a rule gives it."""

    rule: str
    level: int | None
    path: str
    """From the folder that was examined, or else absolute."""
    line: int | None
    message: str
    fix: str
    subject: str = ""
    """Tells it from the others of its rule in its file. By default the message does."""
    apply_fix: Callable[[], str] | None = None
    """Makes the mechanical move, and says what it did."""

    def found(self, path: str, profile: str | None, repeat: int) -> Finding:
        """Whatever a rule quotes, no secret gets into a message, or into an id."""
        message, fix = (edited(edited(t, storable), redact) for t in (self.message, self.fix))
        key = "\0".join(map(storable, (self.rule, path, redact(self.subject) or message)))
        digest = blake2b(f"{key}\0{repeat}".encode(), digest_size=6).hexdigest()
        return Finding(
            self.rule,
            self.level,
            storable(path),
            self.line,
            message,
            fix,
            profile,
            RULES[self.rule],
            self.apply_fix is not None,
            digest,
        )


def unreadable(path: str, level: int | None, why: Exception | str) -> RawFinding:
    message = why if isinstance(why, str) else str(why)
    return RawFinding("unreadable", level, path, None, message, ErrorText("", "unreadable"))


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


@dataclass(frozen=True)
class TextFile:
    file: str
    """From the profile's folder."""
    level: int
    path: Path
    text: str


def always_loaded_files(handles: Handles, unreadable: Unreadable) -> Iterator[TextFile]:
    for file, level in ALWAYS_LOADED.items():
        try:
            path = handles.folder.resolve(file)
            yield TextFile(file, level, path, read_text(path) or "")
        except CloisonError as error:
            unreadable(file, level, str(error))


def files_under(handles: Handles, name: str, unreadable: Unreadable) -> Iterator[TextFile]:
    """`name` is skills, wiki, journal or workspace. Pictures and programs are passed over."""
    folder, level = handles.folder.child(name), 2 if name == "skills" else 3
    try:
        if name != "workspace":
            yield from _pages(folder, level, unreadable)
        else:  # Links that leave it are never followed, and any virtual environment has some.
            yield from _pages(folder.sealed(), level, lambda _file, _level, _why: None)
    except CloisonError as error:
        unreadable(name, level, str(error))


def _pages(folder: Folder, level: int, unreadable: Unreadable) -> Iterator[TextFile]:
    listing = Tree(folder).list()
    for name, problem in listing.problems.items():
        unreadable(folder.label + name, level, problem)
    for name, entry in sorted(listing.files.items()):
        file, is_markdown = folder.label + name, name.lower().endswith(".md")
        if entry.size > LARGEST_PAGE_BYTES and not is_markdown:
            continue
        try:
            yield TextFile(file, level, Path(entry.path), read_text(Path(entry.path)) or "")
        except CloisonError as error:
            if is_markdown or not isinstance(error, InputError):
                unreadable(file, level, str(error))
