"""The record of every write: who made it, why, and the bytes before and after."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from difflib import unified_diff
from typing import Any, Literal

from cloison.errors import InputError, NotFoundError
from cloison.language.secrets import redact
from cloison.storage.database import NO_LIMIT, Row, Schema, Transaction, WritableDatabase
from cloison.storage.decoding import decode

Status = Literal["writing", "applied", "undone", "proposed", "rejected"]
Origin = Literal["conversation", "job", "untrusted", "journal", "owner"]
HoldCode = Literal[
    "bridge", "untrusted", "not_said", "unasked", "owned", "auto_inject", "identity",
    "new_skill", "skill_changed", "skill_values", "near_miss", "full", "unsure", "not_learnt",
    "old_folding", "other",
]  # fmt: skip

WHY_IT_WAITS: dict[HoldCode, str] = {
    "bridge": "This profile reads one domain and writes another.",
    "untrusted": "It may come from text that someone else wrote.",
    "not_said": "Nothing shows that you said it.",
    "unasked": "It removes or changes what you wrote, and nothing shows that you asked for that.",
    "owned": "The note has another owner.",
    "auto_inject": "A program wrote it, and it would go with every message.",
    "identity": "It would shape every answer of this profile.",
    "new_skill": "A new skill is a standing instruction.",
    "skill_changed": "It changes a skill that you have.",
    "skill_values": "It changes the values that a skill uses.",
    "near_miss": "It may hold for every conversation, but you did not say so plainly.",
    "full": "The file is full. Make room with `memory demote` or `memory remove`, then accept it.",
    "unsure": "You may have changed your mind on this line.",
    "not_learnt": "What you said seems to replace a line that you or an agent wrote.",
    "old_folding": "The old folding wrote this by itself, and it would not be written today.",
}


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
    )
)
_COLUMNS = "id, at, file, author, reason, status, undoes, old, new, hold, operation"


@dataclass(frozen=True)
class Hold:
    """Why a change waits for the owner."""

    code: HoldCode
    origin: Origin = "conversation"
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """What else it takes to carry the change out, as JSON values."""
    conversation: str = field(default="", compare=False)
    """The one that it comes from, if any."""
    text: str = ""
    """The reason in words, where the code is `other`."""

    @property
    def because(self) -> str:
        """The reason as a sentence, to be shown and never compared."""
        return WHY_IT_WAITS.get(self.code, self.text)


@dataclass(frozen=True)
class Change:
    id: int
    at: datetime
    file: str
    author: str
    reason: str
    status: Status
    undoes: int | None
    old: bytes | None = field(repr=False)
    """None where there was no file."""
    new: bytes | None = field(repr=False)
    hold: Hold | None = None
    operation: int | None = None
    """The id of the first change of its operation. None if it is that first change."""

    @property
    def number(self) -> int:
        """The number under which `history` lists it, with the rest of its operation."""
        return self.operation or self.id

    def texts(self) -> tuple[str, str]:
        """To show and to search. A version that is not text is described instead."""
        return _shown(self.old or b""), _shown(self.new or b"")

    def diff(self) -> str:
        return diff(self.file, *self.texts())

    def lines(self) -> tuple[list[str], list[str]]:
        """Those that it takes out, and those that it puts in. Blank ones are left aside."""
        old, new = (Counter(filter(str.strip, text.split("\n"))) for text in self.texts())
        return list(old - new), list(new - old)


@dataclass(frozen=True)
class Operation:
    """One entry in history, and one undo: the changes that were made together, oldest first."""

    changes: tuple[Change, ...]

    @property
    def first(self) -> Change:
        """The change that gives the entry its number, time, author and reason."""
        return self.changes[0]

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(change.file for change in self.changes))

    @property
    def status(self) -> Status:
        """`applied` as long as any change stands, so that an undo that was killed can be redone."""
        stands = any(change.status == "applied" for change in self.changes)
        return "applied" if stands else self.first.status

    def diff(self) -> str:
        return "\n".join(change.diff() for change in self.changes)


def diff(file: str, old: str, new: str) -> str:
    before, after = redact(old).splitlines(), redact(new).splitlines()
    return "\n".join(unified_diff(before, after, file, file, n=1, lineterm=""))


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
        return added

    def restore(self, change: Change) -> None:
        """Put back a record that was dropped, under its own id."""
        with self._database.write() as tx:
            tx.execute(
                f"INSERT INTO changes ({_COLUMNS}) VALUES ({', '.join('?' * 11)})", *_row(change)
            )

    def erase(self, change: Change, reversal: Change) -> None:
        """Drop a change with the one that reversed it. What it had undone stands again."""
        with self._database.write() as tx:
            tx.execute("DELETE FROM changes WHERE id IN (?, ?)", change.id, reversal.id)
            tx.execute("UPDATE changes SET status = 'applied' WHERE id = ?", change.undoes)

    def mark(self, change: Change, status: Status) -> None:
        with self._database.write() as tx:
            tx.execute("UPDATE changes SET status = ? WHERE id = ?", status, change.id)
            if status == "applied":
                tx.execute("UPDATE changes SET status = 'undone' WHERE id = ?", change.undoes)

    def drop(self, change: Change) -> None:
        with self._database.write() as tx:
            tx.execute("DELETE FROM changes WHERE id = ?", change.id)

    def get(self, change_id: int) -> Change:
        if not (0 < change_id < NO_LIMIT and (found := self._select("id = ?", 1, change_id))):
            raise NotFoundError(
                f"There is no change {change_id}. Take its number from `history` or `review`."
            )
        return found[0]

    def with_status(self, status: Status) -> list[Change]:
        return self._select("status = ?", None, status)

    def written(self, file: str | None, limit: int | None) -> list[Change]:
        where = "status IN ('applied', 'undone') AND file = coalesce(?, file)"
        return self._select(where, limit, file)

    def operation_of(self, change: Change) -> Operation:
        found = self._select("id = ? OR operation = ?", None, change.number, change.number)
        return Operation(tuple(reversed(found)))

    def operations(self, file: str | None) -> Iterator[Operation]:
        """Yield those that wrote a file, or any file, newest first."""
        where = "status IN ('applied', 'undone') AND file = coalesce(?, file) AND id < ?"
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

    def _select(self, where: str, limit: int | None, *values: object) -> list[Change]:
        with self._database.read() as tx:
            rows = tx.rows(
                f"SELECT {_COLUMNS} FROM changes WHERE {where} ORDER BY id DESC LIMIT ?",
                *values,
                limit or NO_LIMIT,
            )
        return [_change(row) for row in rows]


def _shown(data: bytes) -> str:
    try:
        return decode(data, "").text
    except InputError:
        return f"({len(data):,} bytes that are not text)"


def _change(row: Row) -> Change:
    change = Change(row[0], datetime.fromisoformat(row[1]), *row[2:])
    return replace(change, hold=Hold(**json.loads(row[-2]))) if row[-2] else change


def _row(change: Change) -> tuple[object, ...]:
    values = vars(change) | {"at": change.at.isoformat(), "hold": _encoded(change.hold)}
    return tuple(values[column] for column in _COLUMNS.split(", "))


def _encoded(hold: Hold | None) -> str | None:
    return json.dumps(asdict(hold)) if hold else None
