"""Brings the index of one source up to date, reading only what has changed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path, PurePosixPath

from cloison import documents
from cloison.errors import InputError, StorageError
from cloison.knowledge import drafts, tables
from cloison.knowledge.drafts import Reading
from cloison.knowledge.manifest import is_url
from cloison.knowledge.paths import Found
from cloison.knowledge.tables import File
from cloison.language.secrets import redact
from cloison.storage.database import WritableDatabase
from cloison.storage.disk import read_bytes
from cloison.storage.tree import FileInfo

Progress = Callable[[str, int, int], None]
"""Told what is being indexed, how much of it is done, and how much there is."""

_WORK_PER_COMMIT = 1000  # files and passages
_RETRY = ""  # A version that no file has.

_Update = tuple[File, Reading | None]


def unreported(*_: object) -> None:
    """The progress of work that nobody is watching."""


@dataclass(frozen=True)
class Sync:
    cache: WritableDatabase
    source: str
    pause: Callable[[], None]
    keeps_old_text: bool
    """Whether a file that can no longer be read is still searched as it was."""

    def run(self, found: Found | None, problem: str | None, progress: Progress) -> tuple[int, int]:
        """Returns how many files were read, and how many removed. None leaves all as they are."""
        if found is None:
            with self.cache.write() as tx:
                tables.mark(tx, self.source, "read", problem)
            return 0, 0
        with self.cache.read() as tx:
            known, before = tables.files(tx, self.source), tables.stage_of(tx, self.source)
        updates = [*self._troubles(found, known)]
        versions = {path: file.version for path, file in known.items()}
        changed = [path for path, seen in found.files.items() if versions.get(path) != seen.version]
        gone = [path for path in known if not self._stays(path, found)]
        if not (updates or changed or gone) and before == ("read", problem):
            return 0, 0
        with self.cache.write() as tx:
            tables.mark(tx, self.source, "reading")
            tables.set_folder(tx, self.source, found.folder)
        read = self._commit(updates) + self._commit(self._updates(changed, found, known, progress))
        with self.cache.write() as tx:
            tables.drop_files(tx, self.source, gone)
            tables.drop_unused_vectors(tx)  # Last, so that a renamed file has found its own.
            tables.mark(tx, self.source, "read", problem)
        return read, sum(known[path].size > 0 for path in gone)

    def _stays(self, path: str, found: Found) -> bool:
        if path in found.files or path in found.refused or path in found.unlisted:
            return True
        return self.keeps_old_text and any(path.startswith(f"{top}/") for top in found.unlisted)

    def _troubles(self, found: Found, known: dict[str, File]) -> Iterator[_Update]:
        for path, why in {**found.unlisted, **found.refused}.items():
            if path not in known or known[path].failure != why:
                file, reading = self._failed(path, _RETRY, why)
                yield file, Reading() if path in found.refused else reading

    def _updates(
        self, paths: list[str], found: Found, known: dict[str, File], progress: Progress
    ) -> Iterator[_Update]:
        label = PurePosixPath(self.source).name
        for done, path in enumerate(sorted(paths)):
            progress(label, done, len(paths))
            self.pause()
            entry = found.files[path]
            try:
                yield self._read(path, entry, known[path].digest if path in known else "")
            except InputError as error:
                yield self._failed(path, entry.version, str(error))
            except StorageError as error:
                yield self._failed(path, _RETRY, str(error))
        if paths:
            progress(label, len(paths), len(paths))

    def _read(self, path: str, entry: FileInfo, known_digest: str) -> _Update:
        name = PurePosixPath(entry.path if is_url(path) else path)
        if name.suffix.lower() not in documents.SUFFIXES and path != self.source:
            return File(path, entry.version, ""), None
        data = read_bytes(Path(entry.path), documents.MAX_FILE_BYTES)
        if data is None:
            raise StorageError(f"{path} vanished while it was being read. Sync again.")
        file = File(path, entry.version, sha256(data).hexdigest())
        if file.digest == known_digest:
            return file, None
        if not (self.keeps_old_text or data.strip()):
            return file, Reading()
        return file, drafts.read(data, name.name, self.pause)

    def _failed(self, path: str, version: str, why: str) -> _Update:
        return File(path, version, "", redact(why)), None if self.keeps_old_text else Reading()

    def _commit(self, updates: Iterable[_Update]) -> int:
        """A file changes in one step, and an interruption loses one batch at most."""
        read = 0
        for batch in _batches(updates):
            with self.cache.write() as tx:
                for file, reading in batch:
                    tables.put_file(tx, self.source, file, reading, self.pause)
            read += sum(bool(reading and reading.drafts) for _, reading in batch)
        return read


def _batches(updates: Iterable[_Update]) -> Iterator[list[_Update]]:
    batch, work = [], 0
    for file, reading in updates:
        batch.append((file, reading))
        work += 1 + (len(reading.drafts) if reading else 0)
        if work >= _WORK_PER_COMMIT:
            yield batch
            batch, work = [], 0
    if batch:
        yield batch
