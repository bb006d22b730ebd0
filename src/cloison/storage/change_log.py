"""The table in which changes are stored, each with its file's versions before and after.

A row's `old` is a patch on the `new` of the row that `base` names, and its `new` is a patch on its
`old`. So history grows with what changed, by cloison or by hand, and not with the file.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from datetime import datetime
from functools import cache, lru_cache, partial
from typing import Any

from cloison.errors import NotFoundError
from cloison.storage.change import Change, Hold, Operation, Progress, Status
from cloison.storage.database import NO_LIMIT, Row, Schema, Transaction, WritableDatabase
from cloison.storage.patches import Known, Version, damaged, versions_of
from cloison.storage.scrubbing import Scrubber


def _give_holds_codes(tx: Transaction) -> None:
    """Migration: a hold's sentence becomes a code, and a promotion names its episode."""
    openings = {
        "This profile reads one": "bridge",
        "It may come from text": "untrusted",
        "Nothing shows that you said": "not_said",
        "It removes or changes": "unasked",
        "The note has another": "owned",
        "A program wrote it": "auto_inject",
        "It would shape every": "identity",
        "A new skill is": "new_skill",
        "It changes a skill": "skill_changed",
        "It changes the values": "skill_values",
        "It may hold for every": "near_miss",
        "The file is full": "full",
        "You may have changed": "unsure",
        "What you said seems": "not_learnt",
        "The old folding wrote": "old_folding",
    }
    held = tx.rows("SELECT id, author, reason, hold FROM changes WHERE hold IS NOT NULL")
    for change, author, reason, stored in held:
        hold = dict(json.loads(stored))
        sentence = str(hold.pop("because"))
        code = next((code for start, code in openings.items() if sentence.startswith(start)), None)
        hold |= {"code": code} if code else {"code": "other", "text": sentence}
        if author == "owner" and reason.startswith("promote episode "):
            hold["details"] = {"promotes": reason.removeprefix("promote episode ")}
        tx.execute("UPDATE changes SET hold = ? WHERE id = ?", json.dumps(hold), change)


def _store_patches(tx: Transaction) -> None:
    """Migration: the whole copies of a file become patches."""
    for (file,) in tx.rows("SELECT DISTINCT file FROM changes"):
        chain = _Chain()
        for row, status in tx.rows(
            "SELECT id, status FROM changes WHERE file = ? ORDER BY id", file
        ):
            [(old, new)] = tx.rows("SELECT old, new FROM changes WHERE id = ?", row)
            chain.store(tx, row, status, old, new)


# No number is used twice: the proposal that the owner accepts is the one that they read.
SCHEMA = Schema(
    (
        """
        CREATE TABLE changes (
            id INTEGER PRIMARY KEY AUTOINCREMENT, at TEXT NOT NULL, file TEXT NOT NULL,
            author TEXT NOT NULL, reason TEXT NOT NULL, status TEXT NOT NULL, undoes INTEGER,
            old BLOB, new BLOB, hold TEXT
        );
        CREATE INDEX changes_by_status ON changes (status)
        """,
        _give_holds_codes,
        """
        ALTER TABLE changes ADD operation INTEGER;
        CREATE INDEX changes_by_operation ON changes (operation)
        """,
        """
        ALTER TABLE changes ADD base INTEGER;
        ALTER TABLE changes ADD progress TEXT;
        CREATE INDEX changes_by_file ON changes (file, id);
        CREATE INDEX changes_by_progress ON changes (progress)
        """,
        _store_patches,
        "ALTER TABLE changes ADD mode INTEGER",
    )
)
_COLUMNS = "id, at, file, author, reason, status, undoes, hold, operation, progress, mode"
_WRITTEN = "status IN ('applied', 'undone')"


def revise_dumped(
    rows: Iterable[Mapping[str, Any]], revise: Callable[[str, bytes], bytes]
) -> dict[int, dict[str, object]]:
    """Revise the versions in all the dumped rows of some files. Return their new columns, by id."""
    listed, revised = sorted(rows, key=lambda row: row["id"]), dict[int, dict[str, object]]()
    versions = _linked((row["id"], row["base"], row["old"], row["new"]) for row in listed)
    for row in listed:
        data = (version.read() if version else None for version in versions[row["id"]])
        old, new = (each and revise(row["file"], each) for each in data)
        before, after = (version and version.patch for version in versions_of(old, new))
        revised[row["id"]] = {"base": None, "old": before, "new": after}
    return revised


class Log:
    def __init__(self, database: WritableDatabase) -> None:
        self._database = database

    def exists(self) -> bool:
        return self._database.exists()

    def add(self, change: Change) -> int:
        """Record a change under a new id, and return that id."""
        columns = _COLUMNS.removeprefix("id, ")
        with self._database.write() as tx:
            added: int = tx.value(
                f"INSERT INTO changes ({columns}) VALUES ({', '.join('?' * 10)}) RETURNING id",
                *_row(change)[1:],
            )
            _store(tx, replace(change, id=added))
        return added

    def restore(self, change: Change) -> None:
        """Put back a record that was dropped, under its own id."""
        with self._database.write() as tx:
            tx.execute(
                f"INSERT INTO changes ({_COLUMNS}) VALUES ({', '.join('?' * 11)})", *_row(change)
            )
            _store(tx, change)

    def erase(self, change: Change, reversal: Change) -> None:
        """Drop a change with the one that reversed it. What it had undone stands again."""
        with self._database.write() as tx:
            _delete(tx, reversal)
            _delete(tx, change)
            tx.execute("UPDATE changes SET status = 'applied' WHERE id = ?", change.undoes)

    def mark(self, change: Change, status: Status) -> None:
        with self._database.write() as tx:
            tx.execute("UPDATE changes SET status = ? WHERE id = ?", status, change.id)
            if status == "applied":
                tx.execute("UPDATE changes SET status = 'undone' WHERE id = ?", change.undoes)

    def drop(self, change: Change) -> None:
        with self._database.write() as tx:
            _delete(tx, change)

    def set_progress(self, number: int, progress: Progress | None) -> None:
        with self._database.write() as tx:
            tx.execute("UPDATE changes SET progress = ? WHERE id = ?", progress, number)

    def files_to_scrub(self, revise: Callable[[str, str], str]) -> list[str]:
        return [scrub.file for scrub in self._scrubs(revise)]

    def scrub(self, revise: Callable[[str, str], str]) -> list[str]:
        if scrubs := list(self._scrubs(revise)):
            with self._database.write() as tx:
                for scrub in scrubs:
                    scrub.apply(tx)
                _renumber_operations(tx)
        self._database.compact()  # Even so: an earlier call may have been killed just before it.
        return [scrub.file for scrub in scrubs]

    def get(self, change_id: int) -> Change:
        if not (0 < change_id < NO_LIMIT and (found := self._select("id = ?", 1, change_id))):
            raise NotFoundError(
                f"There is no change {change_id}. Take its number from `history` or `review`."
            )
        return found[0]

    def with_status(self, status: Status) -> list[Change]:
        return self._select("status = ?", None, status)

    def unsettled(self) -> list[Change]:
        """List the writes and the operations that are under way, or were killed."""
        return self._select("status = 'writing' OR progress = 'open'", None)

    def deleted(self) -> list[str]:
        with self._database.read() as tx:
            rows = tx.rows(f"SELECT DISTINCT file FROM changes WHERE new IS NULL AND {_WRITTEN}")
        return sorted(file for (file,) in rows)

    def interrupted(self) -> list[Operation]:
        found = map(self.operation_of, self._select("progress = 'interrupted'", None))
        return [operation for operation in found if operation.interrupted]

    def written(self, file: str | None, limit: int | None) -> list[Change]:
        where = f"{_WRITTEN} AND file = coalesce(?, file)"
        return self._select(where, limit, file)

    def operation_of(self, change: Change) -> Operation:
        found = self._select("id = ? OR operation = ?", None, change.number, change.number)
        return Operation(tuple(reversed(found)))

    def operations(self, file: str | None) -> Iterator[Operation]:
        """Yield those that wrote a file, or any file, newest first."""
        where = f"{_WRITTEN} AND file = coalesce(?, file) AND id < ?"
        before = NO_LIMIT
        # An operation holds the lock throughout, so no other's change falls among its own.
        while found := self._select(where, 1, file, before):
            yield self.operation_of(found[0])
            before = found[0].number

    def by(self, author: str) -> list[Change]:
        return self._select("author = ? AND status <> 'writing'", None, author)

    def among(self, ids: Iterable[int]) -> list[Change]:
        return self._select(f"id IN ({', '.join(f'{each:d}' for each in ids)})", None)

    def last_undoable(self) -> Change | None:
        return next(iter(self._select("status = 'applied' AND undoes IS NULL", 1)), None)

    def _scrubs(self, revise: Callable[[str, str], str]) -> Iterator["_Scrub"]:
        by_file: dict[str, list[Change]] = {}
        for change in reversed(self._select("id > 0", None)):
            by_file.setdefault(change.file, []).append(change)
        for file, changes in by_file.items():
            if (scrub := _Scrub(file, changes, partial(revise, file))).is_needed():
                yield scrub

    def _select(self, where: str, limit: int | None, *values: object) -> list[Change]:
        with self._database.read() as tx:
            return _select(tx, where, limit, *values)


class _Chain:
    """Stores the versions of one file, oldest first, each as a patch on the last one written."""

    def __init__(self, last: Change | None = None) -> None:
        self._base = last.id if last else None
        self._known = (last.after, last.after.read()) if last and last.after else None

    def store(
        self, tx: Transaction, row: int, status: Status, old: bytes | None, new: bytes | None
    ) -> None:
        before, after = versions_of(old, new, self._known)
        base = self._base if before and before.base else None
        patches = (version.patch if version else None for version in (before, after))
        tx.execute(
            "UPDATE changes SET base = ?, old = ?, new = ? WHERE id = ?", base, *patches, row
        )
        if status in ("applied", "undone"):  # The others may be dropped, so none builds on them.
            self._base, self._known = row, (after, new or b"") if after else None


class _Scrub:
    """The rewriting of one file's records, which are given oldest first."""

    def __init__(self, file: str, changes: list[Change], revise: Callable[[str], str]) -> None:
        self.file = file
        self._changes = changes
        self._revise = cache(revise)
        self._scrubbed = Scrubber(self._revise)

    def is_needed(self) -> bool:
        worded = any(self._reworded(change) != _words(change) for change in self._changes)
        return worded or any(kept != stored for _, stored, kept in self._versions())

    def apply(self, tx: Transaction) -> None:
        chain = _Chain()
        for change, stored, (old, new) in self._versions():
            if [old, new] != stored and (old or b"") == (new or b""):
                tx.execute("DELETE FROM changes WHERE id = ?", change.id)
                continue
            chain.store(tx, change.id, change.status, old, new)
            if (words := self._reworded(change)) != _words(change):
                tx.execute(
                    "UPDATE changes SET reason = ?, hold = ? WHERE id = ?", *words, change.id
                )

    def _versions(self) -> Iterator[tuple[Change, list[bytes | None], list[bytes | None]]]:
        """Yield each change, with its bytes before and after: as stored, then as scrubbed."""
        last: Known | None = None
        scrubbed = lru_cache(maxsize=2)(self._scrubbed)
        for change in self._changes:
            known, stored = last, list[bytes | None]()
            for version in (change.before, change.after):
                known = (version, version.read(known)) if version else None
                stored.append(known[1] if known else None)
            if change.status in ("applied", "undone"):
                last = known
            yield change, stored, [data and scrubbed(data) for data in stored]

    def _reworded(self, change: Change) -> tuple[str, str | None]:
        hold = change.hold and replace(
            change.hold,
            details=_revised(change.hold.details, self._revise),
            text=_revised(change.hold.text, self._revise),
        )
        return self._revise(change.reason), _encoded(hold)


def _words(change: Change) -> tuple[str, str | None]:
    return change.reason, _encoded(change.hold)


def _revised(value: Any, revise: Callable[[str], str]) -> Any:
    """Return a JSON value with each of its strings revised."""
    if isinstance(value, Mapping):
        return {key: _revised(each, revise) for key, each in value.items()}
    if isinstance(value, list):
        return [_revised(each, revise) for each in value]
    return revise(value) if value and isinstance(value, str) else value


def _renumber_operations(tx: Transaction) -> None:
    """Give each operation whose first change is gone the number of the first that is left."""
    for number, first in tx.rows(
        "SELECT operation, min(id) FROM changes WHERE operation IS NOT NULL "
        "AND operation NOT IN (SELECT id FROM changes) GROUP BY operation"
    ):
        tx.execute("UPDATE changes SET operation = ? WHERE operation = ?", first, number)
        tx.execute("UPDATE changes SET operation = NULL WHERE id = ?", first)


def _store(tx: Transaction, change: Change) -> None:
    last = _select(tx, f"{_WRITTEN} AND file = ? AND id < ?", 1, change.file, change.id)
    _Chain(*last).store(tx, change.id, change.status, change.old, change.new)


def _delete(tx: Transaction, change: Change) -> None:
    built_on_it = _select(
        tx, "file = ? AND id > ? AND base = ?", None, change.file, change.id, change.id
    )
    tx.execute("DELETE FROM changes WHERE id = ?", change.id)
    for later in built_on_it:
        _Chain().store(tx, later.id, later.status, later.old, later.new)


def _select(tx: Transaction, where: str, limit: int | None, *values: object) -> list[Change]:
    """Return changes, newest first, each with all the patches that its versions are made of."""
    chosen = (
        f"FROM changes WHERE {where} ORDER BY id DESC LIMIT {min(limit or NO_LIMIT, NO_LIMIT):d}"
    )
    if not (rows := tx.rows(f"SELECT {_COLUMNS} {chosen}", *values)):
        return []
    patches = tx.rows(
        f"WITH RECURSIVE needed (id) AS (SELECT id FROM (SELECT id {chosen}) AS chosen "
        "UNION SELECT base FROM changes JOIN needed USING (id)) "
        "SELECT id, base, old, new FROM changes JOIN needed USING (id) ORDER BY id",
        *values,
    )
    versions = _linked(patches)
    return [_change(row, *versions[row[0]]) for row in rows]


def _linked(rows: Iterable[Row]) -> dict[int, tuple[Version | None, Version | None]]:
    """Return the versions before and after, from each row's id, base and patches, oldest first."""
    versions: dict[int, tuple[Version | None, Version | None]] = {}
    for row, base, old, new in rows:
        if base is not None and base not in versions:
            raise damaged()
        before = None if old is None else Version.stored(old, versions[base][1] if base else None)
        versions[row] = before, None if new is None else Version.stored(new, before)
    return versions


def _change(row: Row, before: Version | None, after: Version | None) -> Change:
    values = dict(zip(_COLUMNS.split(", "), row, strict=True))
    values["at"] = datetime.fromisoformat(values["at"])
    values["hold"] = Hold(**json.loads(values["hold"])) if values["hold"] else None
    return Change(**values, before=before, after=after)


def _row(change: Change) -> tuple[object, ...]:
    values = vars(change) | {"at": change.at.isoformat(), "hold": _encoded(change.hold)}
    return tuple(values[column] for column in _COLUMNS.split(", "))


def _encoded(hold: Hold | None) -> str | None:
    return json.dumps(asdict(hold)) if hold else None
