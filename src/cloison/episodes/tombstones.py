"""Wordings that a bank can recognise and cannot tell: salted hashes, and never the text.

One that belongs to an episode is another way in which it was said. When the episode is forgotten
its wordings become tombstones, which keep upkeep from learning it again from an old transcript.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from hashlib import blake2b

from cloison.episodes.episode import Record
from cloison.language.sentences import fragments
from cloison.search.terms import words
from cloison.storage.database import Transaction

TABLES = """
CREATE TABLE wordings (mark TEXT PRIMARY KEY, size INTEGER NOT NULL, episode TEXT, forgotten REAL);
CREATE TABLE salt (salt BLOB NOT NULL);
INSERT INTO salt VALUES (randomblob(16))
"""
FEWEST_WORDS_OF_A_PART = 4
"""A shorter wording is recognised only as a whole text, since it could be part of any."""


def episode_said_as(tx: Transaction, text: str) -> str | None:
    found: str | None = tx.value(
        "SELECT episode FROM wordings WHERE mark = ?", _mark(_salt(tx), words(text))
    )
    return found


def bury(tx: Transaction, record: Record, now: datetime) -> None:
    parts = (words(fragment) for fragment in fragments(record.text))
    buried = [words(record.text), *(part for part in parts if len(part) >= FEWEST_WORDS_OF_A_PART)]
    salt, moment = _salt(tx), now.timestamp()
    tx.execute_many(
        "INSERT INTO wordings VALUES (?, ?, NULL, ?) "
        "ON CONFLICT (mark) DO UPDATE SET episode = NULL, forgotten = excluded.forgotten",
        [(_mark(salt, wording), len(wording), moment) for wording in buried if wording],
    )
    tx.execute(
        "UPDATE wordings SET episode = NULL, forgotten = ? WHERE episode = ?", moment, record.id
    )


def forgotten_at(tx: Transaction, texts: Sequence[str]) -> dict[str, float]:
    """For each text that holds forgotten words, the last time that any of them was forgotten."""
    found: dict[str, float] = {}
    for text, _, moment in _tombstones_in(tx, texts):
        found[text] = max(moment, found.get(text, moment))
    return found


def is_forgotten_under(tx: Transaction, texts: Iterable[str], subjects: Iterable[str]) -> bool:
    """Whether one of the texts was forgotten with one of the subjects written before it."""
    select = "SELECT mark, size FROM wordings WHERE forgotten IS NOT NULL"
    buried: dict[str, int] = dict(tx.rows(select))
    if not buried:
        return False
    sizes, salt = set(buried.values()), _salt(tx)
    openings = {tuple(words(subject)) for subject in subjects}
    return any(
        _mark(salt, [*opening, *spoken]) in buried
        for spoken in map(words, texts)
        for opening in openings
        if len(opening) + len(spoken) in sizes
    )


def revive(tx: Transaction, texts: Iterable[str]) -> None:
    marks = [(mark,) for _, mark, _ in _tombstones_in(tx, texts)]
    tx.execute_many("DELETE FROM wordings WHERE mark = ?", marks)


def detach_all(tx: Transaction) -> None:
    tx.execute("DELETE FROM wordings WHERE forgotten IS NULL")


def _tombstones_in(tx: Transaction, texts: Iterable[str]) -> Iterator[tuple[str, str, float]]:
    rows = tx.rows("SELECT mark, size, forgotten FROM wordings WHERE forgotten IS NOT NULL")
    buried = {mark: moment for mark, _, moment in rows}
    sizes, salt = {size for _, size, _ in rows if size >= FEWEST_WORDS_OF_A_PART}, _salt(tx)
    for text in texts if rows else ():
        spoken = words(text)
        runs = (spoken[at : at + size] for size in sizes for at in range(len(spoken) - size + 1))
        marks = {_mark(salt, run) for run in (spoken, *runs)}
        yield from ((text, mark, buried[mark]) for mark in marks if mark in buried)


def _salt(tx: Transaction) -> bytes:
    return bytes(tx.value("SELECT salt FROM salt"))


def _mark(salt: bytes, spoken: Sequence[str]) -> str:
    return blake2b(" ".join(spoken).encode(), key=salt, digest_size=12).hexdigest()
