"""Rewrite links, as Obsidian does, so that each means the same file after a note has moved."""

import posixpath
import re
from dataclasses import replace
from urllib.parse import quote

from cloison.language import frontmatter
from cloison.language.markdown import WrittenLink, outside_code, written_links
from cloison.wiki.catalog import Catalog, link_key
from cloison.wiki.note import NOTE_SUFFIX, is_note

_NOT_IN_ADDRESSES = re.compile(r"[\s%()<>#?]")


class Relinker:
    """Knows the wiki before and after one move. `title` is the note's, once it has moved."""

    def __init__(self, catalog: Catalog, old: str, new: str, title: str) -> None:
        self._old, self._new = old, new
        notes = {path: note for path, note in catalog.notes.items() if path != old}
        notes[new] = replace(catalog.notes[old], path=new, title=title)
        files = {new if path == old else path for path in catalog.files}
        self._before, self._after = catalog, Catalog(notes, files, catalog.mounts)
        # Obsidian knows a note by its file's name alone, so a title must not hide a dead link.
        self._files_before = Catalog({}, catalog.files, catalog.mounts)
        self._files_after = Catalog({}, files, catalog.mounts)
        self._keys = self._before.keys_of(old) | self._after.keys_of(new)

    def relinked(self, text: str, source: str | None) -> tuple[str, list[str]]:
        """Return a file's text with its links rewritten, and the targets that could not be.

        `source` is the note's path before the move, or None for a file outside the wiki.
        """
        found = [
            written
            for written in written_links(text)
            if source is not None or not written.is_markdown
            if source == self._old
            or any(link_key(r.target) in self._keys for r in written.link.readings())
        ]
        if not found:
            return text, []
        body, stuck = len(text) - len(frontmatter.parse(text).body), []
        for written in reversed(outside_code(text, found, body)):
            target = self._before.meant(written.link, source or "").target
            if (new := self.target(target, source or "", written.is_markdown)) is None:
                stuck.append(target)
            elif new != target:
                start, end = written.span
                text = text[:start] + _respelled(text[start:end], written, target, new) + text[end:]
        return text, stuck

    def target(self, target: str, source: str = "", is_markdown: bool = False) -> str | None:
        """Return what a link's target must become. None if no target would mean its note."""
        meanings = self._before.resolve(target, source)
        if not target or len(meanings) != 1:
            return None if target and self._old in meanings else target
        path, here = self._moved(meanings[0]), self._moved(source)
        is_relative = target.startswith(("./", "../"))
        is_relative |= is_markdown and _leads_to(source, target, meanings[0])
        by_name = self._files_before.resolve(target, source) == meanings
        catalogs = [self._after, self._files_after] if by_name else [self._after]

        def means_it(candidate: str) -> bool:
            return all(catalog.resolve(candidate, here) == [path] for catalog in catalogs)

        if means_it(target) and (not is_relative or _leads_to(here, target, path)):
            return target
        relative = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(here)}")
        if not relative.startswith("../") and (not is_markdown or target.startswith("./")):
            relative = f"./{relative}"
        candidates = [relative] if is_relative else [*self._shortest(path, here), relative]
        if is_note(path) and not is_note(target):
            candidates = [candidate[: -len(NOTE_SUFFIX)] for candidate in candidates]
        return next(filter(means_it, candidates), None)

    def _moved(self, path: str) -> str:
        return self._new if path == self._old else path

    def _shortest(self, path: str, here: str) -> list[str]:
        """List the file's name, if no other file of its vault has it, then its whole path."""
        mount = self._after.mount_of(path)
        namesakes = [p for p in self._files_after.named(path) if self._after.mount_of(p) == mount]
        whole = path.removeprefix(f"{mount}/") if mount and self._after.mount_of(here) else path
        return [posixpath.basename(path), whole] if namesakes == [path] else [whole]


def _leads_to(source: str, target: str, path: str) -> bool:
    """Whether a target is the way from the source's folder to a file."""
    reached = posixpath.normpath(posixpath.join(posixpath.dirname(source), target))
    return path.casefold() in (reached.casefold(), reached.casefold() + NOTE_SUFFIX)


def _respelled(old: str, written: WrittenLink, target: str, new: str) -> str:
    """Return what stands in a link, with another target before the same heading."""
    if not written.is_markdown:
        return old.replace(target, new, 1)
    _, mark, anchor = old.strip("<>").partition("#")
    if old.startswith("<"):
        return f"<{new.replace('%', '%25').replace('#', '%23')}{mark}{anchor}>"
    return _NOT_IN_ADDRESSES.sub(lambda found: quote(found[0]), new) + mark + anchor
