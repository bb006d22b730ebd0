"""Recognises text that was forgotten, from salted digests of its words and never the text.

Tombstones keep a forgotten episode from being learnt again out of an old transcript. They are the
rows of `wordings` that are `forgotten`. A row that names an episode instead is another way in
which that episode was said, and becomes a tombstone with it.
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
"""A shorter text is recognised only as a whole, since it could be part of any."""


def episode_said_as(tx: Transaction, text: str) -> str | None:
    found: str | None = tx.value(
        "SELECT episode FROM wordings WHERE mark = ?", _digest(_salt(tx), words(text))
    )
    return found


def add(tx: Transaction, record: Record, now: datetime) -> None:
    parts = (words(fragment) for fragment in fragments(record.text))
    digests = [words(record.text), *(part for part in parts if len(part) >= FEWEST_WORDS_OF_A_PART)]
    salt, moment = _salt(tx), now.timestamp()
    tx.execute_many(
        "INSERT INTO wordings VALUES (?, ?, NULL, ?) "
        "ON CONFLICT (mark) DO UPDATE SET episode = NULL, forgotten = excluded.forgotten",
        [(_digest(salt, spoken), len(spoken), moment) for spoken in digests if spoken],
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
    digests: dict[str, int] = dict(tx.rows(select))
    if not digests:
        return False
    sizes, salt = set(digests.values()), _salt(tx)
    openings = {tuple(words(subject)) for subject in subjects}
    return any(
        _digest(salt, [*opening, *spoken]) in digests
        for spoken in map(words, texts)
        for opening in openings
        if len(opening) + len(spoken) in sizes
    )


def remove_matching(tx: Transaction, texts: Iterable[str]) -> None:
    marks = [(mark,) for _, mark, _ in _tombstones_in(tx, texts)]
    tx.execute_many("DELETE FROM wordings WHERE mark = ?", marks)


def detach_all(tx: Transaction) -> None:
    tx.execute("DELETE FROM wordings WHERE forgotten IS NULL")


def _tombstones_in(tx: Transaction, texts: Iterable[str]) -> Iterator[tuple[str, str, float]]:
    rows = tx.rows("SELECT mark, size, forgotten FROM wordings WHERE forgotten IS NOT NULL")
    digests = {mark: moment for mark, _, moment in rows}
    sizes, salt = {size for _, size, _ in rows if size >= FEWEST_WORDS_OF_A_PART}, _salt(tx)
    for text in texts if rows else ():
        spoken = words(text)
        runs = (spoken[at : at + size] for size in sizes for at in range(len(spoken) - size + 1))
        marks = {_digest(salt, run) for run in (spoken, *runs)}
        yield from ((text, mark, digests[mark]) for mark in marks if mark in digests)


def _salt(tx: Transaction) -> bytes:
    return bytes(tx.value("SELECT salt FROM salt"))


def _digest(salt: bytes, spoken: Sequence[str]) -> str:
    return blake2b(" ".join(spoken).encode(), key=salt, digest_size=12).hexdigest()
