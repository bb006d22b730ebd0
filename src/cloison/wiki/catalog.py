"""Which note a name means."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from cloison.language.markdown import Link
from cloison.language.validation import as_key
from cloison.search.terms import fold
from cloison.wiki.note import NOTE_SUFFIX, is_note


@dataclass(frozen=True, slots=True)
class NoteInfo:
    """What is known of a note without opening it."""

    path: str
    title: str
    aliases: tuple[str, ...]
    modified: float
    excerpt: str | None
    """Only for a note that is marked for auto-inject."""
    problem: str | None


def link_key(target: str) -> str:
    """The same for every way of naming one file."""
    return as_key(fold(_without_suffix(posixpath.basename(target))))


class Catalog:
    def __init__(
        self, notes: Mapping[str, NoteInfo], files: Collection[str], mounts: Collection[str]
    ) -> None:
        self.notes = notes
        self.files = files
        """Notes and attachments."""
        self.mounts = mounts
        self._keyed: Mapping[str, list[str]] | None = None

    def revised(
        self, changed: Collection[str], notes: Mapping[str, NoteInfo], files: Collection[str]
    ) -> "Catalog":
        """A new one, at the cost of the `changed` files alone. `notes` are theirs."""
        kept = {path: note for path, note in self.notes.items() if path not in changed}
        revised = Catalog({**kept, **notes}, files, self.mounts)
        if self._keyed is not None:
            keyed = dict(self._keyed)
            for key in self._key(path for path in changed if path in self.files):
                keyed[key] = [path for path in keyed[key] if path not in changed]
            for key, paths in revised._key(path for path in changed if path in files).items():
                keyed[key] = keyed.get(key, []) + paths
            revised._keyed = keyed
        return revised

    def mount_of(self, path: str) -> str:
        """The mount's name, or nothing for the profile's own wiki."""
        top, slash, _ = path.partition("/")
        return top if slash and top in self.mounts else ""

    def resolve(self, target: str, source: str = "") -> list[str]:
        """The files that a link in `source` may mean: none, one, or several that are as likely.

        A path beats a file name, which beats an alias, then a title. The profile's own notes come
        before mounted ones, and a mounted note links only within its mount.
        """
        if not target:
            return [source] if source else []
        mount = self.mount_of(source)
        scopes: list[Callable[[str], bool]] = [lambda path: self.mount_of(path) == mount]
        if not mount:
            scopes.append(lambda _: True)
        for in_scope in scopes:
            for spelling in (_as_typed, fold):
                for candidates in self._readings(target, source, spelling):
                    if found := sorted(set(filter(in_scope, candidates))):
                        return [target] if target in found else found
        return []

    def meant(self, link: Link, source: str = "") -> Link:
        """Return the link with any `#` that is part of a note's name in its target."""
        if not link.written:
            return link
        return next((each for each in link.readings() if self.resolve(each.target, source)), link)

    def named(self, name: str) -> list[str]:
        """List the files whose name, title or alias is the last part of this name."""
        if self._keyed is None:
            self._keyed = self._key(self.files)
        return self._keyed.get(link_key(name), [])

    def keys_of(self, path: str) -> set[str]:
        note = self.notes.get(path)
        return set(map(link_key, (path, note.title, *note.aliases) if note else (path,)))

    @cached_property
    def problems(self) -> dict[str, str]:
        return {path: note.problem for path, note in self.notes.items() if note.problem}

    @cached_property
    def auto_injected(self) -> list[NoteInfo]:
        """The marked notes of the profile's own wiki, the most recently changed first."""
        marked = [note for note in self.notes.values() if note.excerpt is not None]
        own = [note for note in marked if not self.mount_of(note.path)]
        return sorted(own, key=lambda note: (-note.modified, note.path))

    def _readings(
        self, target: str, source: str, spelling: Callable[[str], str]
    ) -> Iterator[list[str]]:
        named = self.named(target)
        bare = {path: spelling(_without_suffix(path)) for path in named}
        wanted = spelling(_without_suffix(target))
        for base in (posixpath.dirname(source), self.mount_of(source)):
            full = posixpath.normpath(posixpath.join(spelling(base), wanted.lstrip("/")))
            yield [path for path in named if bare[path] == full]
        yield [path for path in named if f"/{bare[path]}".endswith(f"/{wanted}")]
        notes = [self.notes[path] for path in named if path in self.notes]
        yield [note.path for note in notes if spelling(target) in map(spelling, note.aliases)]
        yield [note.path for note in notes if spelling(target) == spelling(note.title)]

    def _key(self, files: Iterable[str]) -> Mapping[str, list[str]]:
        paths = defaultdict(list)
        for path in files:
            for key in self.keys_of(path):
                paths[key].append(path)
        return paths


def _as_typed(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _without_suffix(name: str) -> str:
    return name[: -len(NOTE_SUFFIX)] if is_note(name) else name
