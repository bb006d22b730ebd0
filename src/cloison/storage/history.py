"""The one way in which cloison writes a user's files: locked, checked, atomic and recorded."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import islice
from pathlib import Path

from cloison.clock import Clock
from cloison.errors import (
    CloisonError,
    ConflictError,
    InputError,
    NotFoundError,
    StorageError,
    WallError,
    quoting,
    warn_of,
)
from cloison.language.validation import refuse_new_secrets, require_text
from cloison.storage import disk
from cloison.storage.change import Change, Hold, Operation, Status
from cloison.storage.change_log import SCHEMA, Log
from cloison.storage.database import Databases
from cloison.storage.decoding import decode
from cloison.storage.merging import rebased, same_edit, was_made
from cloison.storage.paths import Folder

OWNER = "owner"
_ATTEMPTS = 5


@dataclass(frozen=True)
class Snapshot:
    text: str
    version: str
    """Hand it back with a save, which is refused if the file has changed in between."""


@dataclass
class _Underway:
    """The operation that a thread has open."""

    why: str
    made: list[Change] = field(default_factory=list)
    accepted: list[Change] = field(default_factory=list)
    """The proposals that it has carried out, which wait again if it fails."""
    writing: Change | None = None
    """The change that is recorded and not yet among `made`. Its file may be written already."""


class _PerThread(threading.local):
    underway: _Underway | None = None


class Changes:
    """Files are named by their folder's label and their path in it: `wiki/NAS.md`."""

    def __init__(
        self, own: Folder, others: Sequence[Folder], databases: Databases, clock: Clock
    ) -> None:
        self._databases = databases
        self._own = own
        self._folders = sorted([own, *others], key=lambda folder: -len(folder.label))
        self._clock = clock
        self._thread = _PerThread()

    @contextmanager
    def operation(self, why: str) -> Iterator[None]:
        """Make the writes of a block one entry in history and one undo, with one reason.

        Other writers wait for it. If the block raises, what it wrote is taken back and leaves no
        record. If the process is killed, what it wrote so far stands, as an entry that is
        reported as interrupted and can be undone: so write the new place of a text before removing
        the old one. An operation inside another is part of it.
        """
        if self._thread.underway:
            yield
            return
        with self._locked() as log:
            self._thread.underway = underway = _Underway(why)
            try:
                yield
            except BaseException:
                self._roll_back(log, underway)
                raise
            else:
                with suppress(StorageError):  # It is whole, and at worst will be reported as not.
                    for first in underway.made[:1]:
                        log.set_progress(first.id, None)
            finally:
                self._thread.underway = None

    def read(self, file: str) -> Snapshot:
        data = disk.read_bytes(self._path(file))
        return Snapshot(decode(data or b"", file).text, _version(data))

    def require_version(self, file: str, version: str | None) -> None:
        """Refuse if a version is given, and the file has changed since that was read."""
        if version is not None and (current := self.read(file)).version != version:
            raise ConflictError(
                f"{file} has changed since it was read, so it was left as it is. "
                "Read it again, then try again.",
                current=current.text,
            )

    def is_writable(self, file: str) -> bool:
        return self._folder_of(file).writable

    def exists(self, file: str) -> bool:
        return disk.signature(self._path(file)) is not None

    def require_removable(self, file: str) -> None:
        """Refuse a file of a read-only mount, and a link to a file that is kept elsewhere."""
        self._writable_path(file)
        self._refuse_link(file)

    def edit(
        self,
        file: str,
        revise: Callable[[str], str],
        *,
        by: str,
        why: str,
        version: str | None = None,
        check: Callable[[str, str], None] | None = None,
        propose: Hold | bool | None = None,
    ) -> Change | None:
        """Rewrite a file from its current text, or propose to. None if nothing would change.

        `check` sees the old text and the new one, and raises to refuse the edit. A proposal that
        waits already is returned, and not made twice.
        """

        def plan(old: bytes | None) -> Change | None:
            current = decode(old or b"", file)
            text = require_text(revise(current.text), "The text", may_be_empty=True)
            if version is not None and version != _version(old):
                raise ConflictError(
                    f"{file} has changed since it was opened, so it was not saved. "
                    "Compare the two versions, then save again.",
                    current=current.text,
                    draft=text,
                )
            _require_readable(file, len(text))  # At once, before the slower checks.
            refuse_new_secrets(current.text, text)
            if check:
                check(current.text, text)
            if (new := current.encode(text)) == (old or b""):
                return None
            _require_readable(file, len(new))
            change = self._change(file, by, why, _first_status(propose), old, new)
            return replace(change, hold=propose) if isinstance(propose, Hold) else change

        with self._locked() as log:
            return self._carry_out(log, file, plan)

    def create(
        self, file: str, data: bytes, *, by: str, why: str, mode: int | None = None
    ) -> Change | None:
        """Add a file that does not exist yet, byte for byte."""

        def plan(old: bytes | None) -> Change | None:
            if old is not None:
                raise ConflictError(f"{file} exists already. Remove it, or choose another name.")
            return replace(self._change(file, by, why, "writing", None, data), mode=mode)

        with self._locked() as log:
            return self._carry_out(log, file, plan)

    def copy(self, file: str, to: str, *, by: str, why: str) -> Change | None:
        """Add a file that does not exist yet, with the bytes and permissions of another."""
        if (data := disk.read_bytes(path := self._path(file))) is None:
            raise NotFoundError(f"There is no file {file}. Check its name.")
        return self.create(to, data, by=by, why=why, mode=disk.mode_of(path))

    def record(self, name: str, old: bytes, new: bytes, *, by: str, why: str) -> None:
        """Record a change to an episode's link, which the caller makes, and makes again on undo."""
        with self._locked() as log:
            self._record_link(log, self._change(name, by, why, "applied", old, new))

    def remove(
        self,
        file: str,
        *,
        by: str,
        why: str,
        version: str | None = None,
        propose: Hold | bool | None = None,
    ) -> Change | None:
        """Delete a file, or propose to. The history keeps its bytes."""
        status = _first_status(propose)

        def plan(old: bytes | None) -> Change | None:
            self.require_version(file, version)
            self._refuse_link(file)
            if old is None:
                return None
            change = self._change(file, by, why, status, old, None)
            return replace(change, hold=propose) if isinstance(propose, Hold) else change

        with self._locked() as log:
            return self._carry_out(log, file, plan)

    def erase(self, file: str, revise: Callable[[str], str | None]) -> bool:
        """Edit a file and keep no record, so there is no undo. Return whether it changed.

        `revise` returns None to delete the file. Its stored versions are left to `scrub`.
        """
        path = self._writable_path(file)
        with self._locked(), disk.folder_locked(path):
            disk.sweep(path)
            for _ in range(_ATTEMPTS):
                if (old := disk.read_bytes(path)) is None:
                    return False
                current = decode(old, file)
                if (text := revise(current.text)) == current.text:
                    return False
                if text is None:
                    self._refuse_link(file)
                with suppress(ConflictError):
                    disk.replace(path, old, None if text is None else current.encode(text))
                    return True
        raise _keeps_changing(file)

    def scrub(self, revise: Callable[[str, str], str]) -> list[str]:
        """Rewrite all the text that history holds, and return the files whose records changed.

        `revise(file, text)` is given each distinct paragraph or list item of a file's versions and
        proposals, with its line ends, and each reason and text of a hold. A change that no longer
        changes anything is dropped, and the others can still be undone. No old byte stays in the
        database. The files themselves are left to `erase`.
        """
        if not self._has_log():
            return []
        with self._locked() as log:
            return log.scrub(revise)

    def files_to_scrub(self, revise: Callable[[str, str], str]) -> list[str]:
        """List the files whose records `scrub` would change, and change nothing."""
        return self._settled().files_to_scrub(revise) if self._has_log() else []

    def remove_empty_folders(self, file: str) -> None:
        """Remove those that held a file which is gone, but for `wiki/`, `skills/` and the like."""
        top = self._folder_of(file).label or file.partition("/")[0]
        disk.remove_empty_folders(self._path(file).parent, self._path(top))

    def history(self, file: str | None = None, limit: int | None = None) -> list[Change]:
        """List each write to a file, or to any file, newest first."""
        if not self._has_log():
            return []
        return self._settled().written(file and require_text(file, "The file's name"), limit)

    def operations(self, file: str | None = None, limit: int | None = None) -> list[Operation]:
        """List the entries of history, newest first: all, or those that touched a file."""
        if not self._has_log():
            return []
        found = self._settled(operations=True).operations(
            file and require_text(file, "The file's name")
        )
        return list(islice(found, limit))

    def deleted(self, folder: str) -> list[str]:
        """List the files of a folder that a change has deleted. Some may be there again."""
        return [f for f in self._log().deleted() if f.startswith(folder)] if self._has_log() else []

    def interrupted(self) -> list[Operation]:
        """List the operations that stand although they were killed, newest first."""
        return self._settled(operations=True).interrupted() if self._has_log() else []

    def operation_of(self, change: Change) -> Operation:
        return self._log().operation_of(change)

    def find(self, change_id: int) -> Change | None:
        """None for a proposal that was accepted, since that leaves a change of its own."""
        try:
            return self._log().get(change_id) if self._has_log() else None
        except NotFoundError:
            return None

    def find_all(self, ids: Collection[int]) -> list[Change]:
        """Newest first."""
        return self._log().among(ids) if ids and self._has_log() else []

    def made_by(self, author: str) -> list[Change]:
        """Newest first, with those that wait, and those that were undone or rejected."""
        return self._log().by(author) if self._has_log() else []

    def provenance(self, file: str) -> dict[str, list[Change]]:
        """The changes that put each line in, newest first. Any other line was written by hand."""
        found: dict[str, list[Change]] = {}
        for change in self.history(file):
            if not change.undoes:
                for line in change.lines()[1]:
                    found.setdefault(line.strip(), []).append(change)
        return found

    def undo(
        self,
        change_id: int | None = None,
        *,
        by: str = OWNER,
        check: Callable[[Change], None] | None = None,
    ) -> Operation:
        """Take back the whole operation of a change, by default the last that stands, or refuse.

        Later edits are kept. Returns the undo, which is an operation too.
        """
        with self.operation("undo"), self._locked() as log:
            change = log.last_undoable() if change_id is None else log.get(change_id)
            if change is None:
                raise NotFoundError("There is nothing to undo. `history` lists what was changed.")
            if (operation := log.operation_of(change)).status != "applied":
                raise InputError(f"Change {change.number} is {change.status}: see `history`.")
            standing = [c for c in reversed(operation.changes) if c.status == "applied"]
            if standing[1:]:
                self._rehearse_undo(standing)
            assert self._thread.underway
            self._thread.underway.why = f"undo {change.number}"
            return Operation(tuple(self._reverse(log, each, by, check) for each in standing))

    def revert(
        self,
        file: str,
        changes: Sequence[Change],
        restored: Callable[[bytes | None], bytes | None],
        *,
        by: str,
    ) -> bool:
        """Undo some changes of a file in one write, whose bytes the caller works out.

        They count as undone even if nothing is left to write. Returns whether anything was.
        """

        def plan(old: bytes | None) -> Change | None:
            if (new := restored(old)) == old:
                return None
            first = min((change.id for change in changes), default=None)
            return replace(self._change(file, by, "undo", "writing", old, new), undoes=first)

        with self._locked() as log:
            made = self._carry_out(log, file, plan)
            for change in changes:
                log.mark(change, "undone")
        return made is not None

    def proposals(self) -> list[Change]:
        return self._settled().with_status("proposed") if self._has_log() else []

    def proposal(self, change_id: int) -> Change:
        return _waiting(self._log().get(change_id))

    def accept(
        self, change_id: int, check: Callable[[str, str], None] | None = None
    ) -> Change | None:
        with self._locked() as log:
            proposal = _waiting(log.get(change_id))

            def plan(old: bytes | None) -> Change:
                change = rebased(replace(proposal, at=self._clock.now(), status="writing"), old)
                if check:
                    check(*change.texts())
                return change

            return self._carry_out(log, proposal.file, plan, proposal)

    def discard(self, proposal: Change) -> None:
        """Leave no trace of a proposal that was carried out elsewhere."""
        with self._locked() as log:
            log.drop(proposal)

    def reject(self, change_id: int) -> None:
        with self._locked() as log:
            log.mark(_waiting(log.get(change_id)), "rejected")

    def _carry_out(
        self,
        log: Log,
        file: str,
        plan: Callable[[bytes | None], Change | None],
        accepted: Change | None = None,
    ) -> Change | None:
        path = self._writable_path(file)
        # A shared file has other profiles for writers, and they do not take this one's lock.
        with disk.folder_locked(path):
            for _ in range(_ATTEMPTS):
                if (change := plan(disk.read_bytes(path))) is None:
                    return None
                if change.status == "proposed" and (twin := _twin(log, change)):
                    return twin
                if change.new is None:
                    change = replace(change, mode=disk.mode_of(path))
                # Recorded first: if the process dies next, the previous bytes are already safe.
                change = self._recorded(log, change)
                if change.status == "proposed":
                    return change
                if made := self._write(log, change, path, accepted):
                    return made
        raise _keeps_changing(file)

    def _write(
        self, log: Log, change: Change, path: Path, accepted: Change | None
    ) -> Change | None:
        """Write a recorded change to its file. None if another program came first."""
        underway = self._thread.underway or _Underway(change.reason)
        underway.writing, made = change, None
        if _swapped(log, change, path):
            if change.old is None and change.mode is not None:
                with suppress(OSError):  # Some disks keep no permissions.
                    path.chmod(change.mode)
            if change.new is None and change.undoes:
                self.remove_empty_folders(change.file)
            with suppress(StorageError):  # It is made: `_settle` can finish its record.
                _conclude(log, change, accepted)
            underway.made.append(made := replace(change, status="applied"))
            underway.accepted += [accepted] if accepted else []
        underway.writing = None
        return made

    def _recorded(self, log: Log, change: Change) -> Change:
        if (underway := self._thread.underway) and change.status != "proposed":
            first = underway.made[0].id if underway.made else None
            change = replace(change, reason=underway.why, operation=first)
            change = change if first else replace(change, progress="open")
        return replace(change, id=log.add(change))

    def _record_link(self, log: Log, change: Change) -> Change:
        log.mark(made := self._recorded(log, replace(change, status="applied")), "applied")
        if underway := self._thread.underway:
            underway.made.append(made)
        return made

    def _reversal(self, change: Change, by: str) -> Change:
        reverse = self._change(change.file, by, "undo", "writing", change.new, change.old)
        return replace(reverse, undoes=change.id, mode=change.mode)

    def _reverse(
        self, log: Log, change: Change, by: str, check: Callable[[Change], None] | None = None
    ) -> Change:
        if change.is_link:
            return self._record_link(log, self._reversal(change, by))

        def plan(old: bytes | None) -> Change:
            undoing = rebased(self._reversal(change, by), old)
            if check:
                check(undoing)
            return undoing

        made = self._carry_out(log, change.file, plan)
        assert made
        return made

    def _rehearse_undo(self, changes: Sequence[Change]) -> None:
        """Raise the conflict that undoing these would meet, before any file is touched."""
        changes = [change for change in changes if not change.is_link]
        files = {change.file: disk.read_bytes(self._path(change.file)) for change in changes}
        deleted = {change.old for change in changes if not change.after}
        for change in changes:
            files[change.file] = rebased(self._reversal(change, OWNER), files[change.file]).new
            # To keep the later lines alone would leave a file that was moved in two parts.
            if not change.before and change.new in deleted and files[change.file] is not None:
                raise ConflictError(
                    f"{change.file} has changed since it was moved, so nothing was undone. "
                    "Undo the later change first, or move it back."
                )

    def _roll_back(self, log: Log, underway: _Underway) -> None:
        # To take back the earlier writes and leave the last one could leave a text in no file.
        if (last := underway.writing) and self._was_made(last) is not False:
            _mark_interrupted(log, last)
            warn_of([f"Part of change {last.number} may stand: see `history`."])
            return
        for change in underway.made[::-1]:
            try:
                log.erase(change, self._reverse(log, change, change.author))
                for proposal in [p for p in underway.accepted if p.file == change.file]:
                    log.restore(proposal)
                    underway.accepted.remove(proposal)
            except CloisonError as error:
                _mark_interrupted(log, change)
                warn_of([quoting(f"Part of change {change.number} stands: see `history`.", error)])
                return

    @contextmanager
    def _locked(self) -> Iterator[Log]:
        if self._thread.underway:  # It holds the lock.
            yield self._log()
            return
        log, lock = self._log(), self._own.resolve("state/changes.lock")
        disk.make_folder(lock.parent)
        with disk.locked(lock):
            for change in log.unsettled():
                if change.status == "writing" and not self._settle(log, change):
                    continue
                if change.progress == "open":
                    log.set_progress(change.id, "interrupted")
                    warn_of([half_done(change)])
            yield log

    def _settled(self, *, operations: bool = False) -> Log:
        """Return the log for a reader, whom a disk that is full or read-only does not stop.

        With `operations`, it waits for one that is open, to know whether it was interrupted.
        """
        log = self._log()
        if log.unsettled() if operations else log.with_status("writing"):
            with suppress(StorageError), self._locked():
                pass
        return log

    def _settle(self, log: Log, change: Change) -> bool:
        """Finish the record of a write that was killed, and return whether the record stays."""
        with suppress(CloisonError), disk.folder_locked(path := self._path(change.file)):
            disk.sweep(path)  # A leftover is harmless, and must not keep the record unsettled.
            if not change.before or change.undoes:
                self.remove_empty_folders(change.file)  # A skill's would keep its name taken.
        if (made := self._was_made(change)) is False:
            log.drop(change)
        else:  # When in doubt, keep the record with its bytes, and the proposal too.
            _conclude(log, change, _twin(log, change) if made else None)
        return made is not False

    def _was_made(self, change: Change) -> bool | None:
        """None if that cannot be told."""
        try:
            return was_made(change, disk.read_bytes(self._path(change.file)))
        except CloisonError:
            return None

    def _has_log(self) -> bool:
        """Reading makes none, so that it works in a read-only home."""
        return self._log().exists()

    def _log(self) -> Log:
        return Log(self._databases.records("changes", SCHEMA))

    def _path(self, file: str) -> Path:
        folder = self._folder_of(file)
        return folder.resolve(file.removeprefix(folder.label))

    def _writable_path(self, file: str) -> Path:
        folder = self._folder_of(file)
        if not folder.writable:
            raise WallError(
                f"{folder.label} is mounted read-only, so {file} was not changed. "
                "Write it from the profile that owns it, or make the mount writable."
            )
        if disk.signature(folder.root) is None:
            raise NotFoundError(
                f"The folder {folder.root} is missing, so {file} was not changed. "
                "Connect its disk, or mend it."
            )
        return self._path(file)

    def _refuse_link(self, file: str) -> None:
        folder = self._folder_of(file)
        if (folder.root / file.removeprefix(folder.label)).is_symlink():
            raise InputError(
                f"{file} is a link to a file that is kept elsewhere, so it was not deleted. "
                "Remove the link with a file manager."
            )

    def _folder_of(self, file: str) -> Folder:
        return next(folder for folder in self._folders if file.startswith(folder.label))

    def _change(
        self, file: str, by: str, why: str, status: Status, old: bytes | None, new: bytes | None
    ) -> Change:
        return Change(0, self._clock.now(), file, by, why, status, None).between(old, new)


def half_done(change: Change) -> str:
    return (
        f"Change {change.number} ({change.reason}) was interrupted, and may be half done. "
        f"Take it back with `undo {change.number}`, then make it again."
    )


def _mark_interrupted(log: Log, change: Change) -> None:
    with suppress(StorageError):  # Or else the next writer does.
        log.set_progress(change.number, "interrupted")


def _require_readable(file: str, size: int) -> None:
    if size > disk.MAX_TEXT_BYTES:
        raise InputError(
            f"{file} would be too large to read: the limit is {disk.MAX_TEXT_BYTES >> 20} MB. "
            "Write less, or split it into smaller files."
        )


def _keeps_changing(file: str) -> ConflictError:
    return ConflictError(f"Another program keeps changing {file}. Try again when it is done.")


def _first_status(propose: Hold | bool | None) -> Status:
    return "proposed" if propose else "writing"


def _version(data: bytes | None) -> str:
    return "absent" if data is None else sha256(data).hexdigest()[:16]


def _waiting(change: Change) -> Change:
    if change.status != "proposed":
        raise InputError(f"Change {change.id} is {change.status}, not waiting: see `review`.")
    return change


def _swapped(log: Log, change: Change, path: Path) -> bool:
    """False if another program came first. A change that is not made loses its record."""
    try:
        disk.replace(path, change.old, change.new)
    except ConflictError:
        log.drop(change)
        return False
    except StorageError:
        with suppress(StorageError):  # Or else `_settle` judges, on less evidence.
            if disk.read_bytes(path) == change.old:
                log.drop(change)
        raise
    return True


def _conclude(log: Log, change: Change, accepted: Change | None) -> None:
    """The proposal goes first: once the change is marked, nothing would come back for it."""
    if accepted:
        log.drop(accepted)
    log.mark(change, "applied")


def _twin(log: Log, proposal: Change) -> Change | None:
    others = (other for other in log.with_status("proposed") if other.file == proposal.file)
    return next((other for other in others if same_edit(other, proposal)), None)
