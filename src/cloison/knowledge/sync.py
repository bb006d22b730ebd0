"""Finds the files of one source and brings its index up to date, reading only what changed."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path, PurePosixPath

from cloison import documents
from cloison.documents import images, ocr, text_files
from cloison.errors import CloisonError, InputError, NotFoundError, StorageError, WallError
from cloison.knowledge import passages, tables
from cloison.knowledge.manifest import is_url
from cloison.knowledge.passages import ParsedFile
from cloison.knowledge.results import FileChange
from cloison.knowledge.tables import FileRow, stamp
from cloison.language.secrets import redact
from cloison.storage.background import Progress
from cloison.storage.database import WritableDatabase
from cloison.storage.disk import explaining, read_bytes
from cloison.storage.paths import Folder, real, within
from cloison.storage.tree import FileInfo, Tree, file_info

WORKSPACE = "workspace"
_NEVER_INDEXED = (".env", "state", "cache")
# Hidden on Windows, with no dot to say so. Office keeps a `~$` file beside each open document.
_LITTER = re.compile(r"(?:^|/)(?:~\$[^/]*|thumbs\.db|desktop\.ini)$", re.IGNORECASE)


_WORK_PER_COMMIT = 1000  # files and passages
_SECONDS_PER_COMMIT = 10
_RETRY = ""  # A version that no file has.
_WITHOUT_OCR = " without OCR"
"""Ends the version of a file that was not read whole, so that it is read again with OCR."""

_Update = tuple[FileRow, ParsedFile | None]


@dataclass(frozen=True)
class SourceFiles:
    """The files of a source, by the paths that cite them."""

    files: dict[str, FileInfo] = field(default_factory=dict)
    unlisted: dict[str, str] = field(default_factory=dict)
    """What could not be looked into, and why. It may well be there still."""
    refused: dict[str, str] = field(default_factory=dict)
    folder: str | None = None
    """Its device and inode, which tell a folder that was emptied from a bare mount point."""


class SourcePaths:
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

    def find(self, source: str) -> SourceFiles:
        path = self.admit(source)
        with explaining("read", source):
            if not path.is_dir():
                return SourceFiles({source: file_info(str(path))})
            status = path.stat()
        folder = self._folder(source)
        listing = Tree(folder, required=True).list()
        is_a_tools = text_files.in_tool_folders(listing.files)
        files = {
            folder.label + name: entry
            for name, entry in listing.files.items()
            if not (_LITTER.search(name) or is_a_tools(name))
        }
        found = SourceFiles(files, folder=f"{status.st_dev}-{status.st_ino}")
        for name, problem in listing.problems.items():
            if is_a_tools(name):
                continue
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


def unreported(*_: object) -> None:
    """The progress of work that nobody is watching."""


@dataclass(frozen=True)
class Sync:
    cache: WritableDatabase
    source: str
    pause: Callable[[], None]
    keeps_old_text: bool
    """Whether a file that can no longer be read is still searched as it was."""
    takes_images: bool = False
    """Whether an image is welcome though no text is found in it, as an attached one is."""

    def run(
        self, found: SourceFiles | None, problem: str | None, progress: Progress
    ) -> list[FileChange]:
        """Returns the files that were read or removed. None leaves all as they are."""
        if found is None:
            with self.cache.write() as tx:
                tables.mark(tx, self.source, "read", problem)
            return []
        with self.cache.read() as tx:
            known, before = tables.files(tx, self.source), tables.stage_of(tx, self.source)
        updates = [*self._troubles(found, known)]
        mark = "" if ocr.is_installed() else _WITHOUT_OCR
        versions = {path: file.version.removesuffix(mark) for path, file in known.items()}
        changed = [p for p, seen in found.files.items() if versions.get(p) != stamp(seen.version)]
        gone = [path for path in known if not self._stays(path, found)]
        if not (updates or changed or gone) and before == ("read", problem):
            return []
        with self.cache.write() as tx:
            tables.mark(tx, self.source, "reading")
            tables.set_folder(tx, self.source, found.folder)
        fresh = (
            _marked(*update, mark) for update in self._updates(changed, found, known, progress)
        )
        read = self._commit(updates) + self._commit(fresh)
        with self.cache.write() as tx:
            tables.drop_files(tx, self.source, gone)
            tables.drop_unused_vectors(tx)  # Last, so that a renamed file has found its own.
            tables.mark(tx, self.source, "read", problem)
        had = {path for path, file in known.items() if file.size}
        return [
            *(FileChange(path, "changed" if path in had else "added") for path in read),
            *(FileChange(path, "removed") for path in gone if path in had),
        ]

    def _stays(self, path: str, found: SourceFiles) -> bool:
        if path in found.files or path in found.refused or path in found.unlisted:
            return True
        return self.keeps_old_text and any(path.startswith(f"{top}/") for top in found.unlisted)

    def _troubles(self, found: SourceFiles, known: dict[str, FileRow]) -> Iterator[_Update]:
        for path, why in {**found.unlisted, **found.refused}.items():
            if path not in known or known[path].failure != why:
                file, parsed = self._failed(path, _RETRY, why)
                yield file, ParsedFile() if path in found.refused else parsed

    def _updates(
        self, paths: list[str], found: SourceFiles, known: dict[str, FileRow], progress: Progress
    ) -> Iterator[_Update]:
        label = PurePosixPath(self.source).name
        for done, path in enumerate(sorted(paths)):
            progress(label, done, len(paths))
            self.pause()
            entry = found.files[path]
            version = known[path].version if path in known else _RETRY
            awaits_ocr = version.endswith(_WITHOUT_OCR)
            is_current = version.startswith(stamp()) and not (awaits_ocr and ocr.is_installed())
            try:
                file, parsed = self._read(path, entry, known[path].digest if is_current else "")
                if awaits_ocr and parsed is None:  # It was only touched.
                    file = file._replace(version=file.version + _WITHOUT_OCR)
                yield file, parsed
            except InputError as error:
                yield self._failed(path, stamp(entry.version), str(error))
            except StorageError as error:
                yield self._failed(path, _RETRY, str(error))
        if paths:
            progress(label, len(paths), len(paths))

    def _read(self, path: str, entry: FileInfo, known_digest: str) -> _Update:
        name = PurePosixPath(entry.path if is_url(path) else path)
        skipped = FileRow(path, stamp(entry.version), ""), ParsedFile()
        if path != self.source and not self._suits_a_walk(name, entry):
            return skipped
        data = read_bytes(Path(entry.path), documents.MAX_FILE_BYTES)
        if data is None:
            raise StorageError(f"{path} vanished while it was being read. Sync again.")
        file = FileRow(path, stamp(entry.version), sha256(data).hexdigest())
        if file.digest == known_digest:
            return file, None
        if not (self.keeps_old_text or data.strip()):
            return file, ParsedFile()
        try:
            return file, passages.parse_file(data, name.name, self.pause)
        except InputError as error:
            if error.code == "no_text_in_picture" and path != self.source:
                return skipped
            if not (self.takes_images and images.is_image(path)):
                raise
        images.suffix_of(data, name.name)  # It raises if the image is damaged.
        return file, ParsedFile()

    def _suits_a_walk(self, name: PurePosixPath, entry: FileInfo) -> bool:
        def start(size: int) -> bytes:
            with explaining("read", name.name), Path(entry.path).open("rb") as file:
                return file.read(size)

        # A store that keeps no old text is read as it is searched, and OCR takes seconds a picture.
        if not self.keeps_old_text and name.suffix.lower() in documents.PICTURE_SUFFIXES:
            return False
        return documents.suits_a_walk(name.name, entry.size, start)

    def _failed(self, path: str, version: str, why: str) -> _Update:
        return FileRow(
            path, version, "", redact(why)
        ), None if self.keeps_old_text else ParsedFile()

    def _commit(self, updates: Iterable[_Update]) -> list[str]:
        """A file changes in one step, and an interruption loses one batch at most."""
        read = list[str]()
        for batch in _batches(updates):
            with self.cache.write() as tx:
                for file, parsed in batch:
                    tables.put_file(tx, self.source, file, parsed, self.pause)
            read += (file.path for file, parsed in batch if parsed and parsed.passages)
        return read


def _marked(file: FileRow, parsed: ParsedFile | None, mark: str) -> _Update:
    is_whole = file.digest and not (parsed and parsed.problems)
    is_left = is_whole or file.version == _RETRY
    return file if is_left else file._replace(version=file.version + mark), parsed


def _batches(updates: Iterable[_Update]) -> Iterator[list[_Update]]:
    batch, work, since = [], 0, time.monotonic()
    for file, parsed in updates:
        batch.append((file, parsed))
        work += 1 + (len(parsed.passages) if parsed else 0)
        if work >= _WORK_PER_COMMIT or time.monotonic() - since > _SECONDS_PER_COMMIT:
            yield batch
            batch, work, since = [], 0, time.monotonic()
    if batch:
        yield batch
