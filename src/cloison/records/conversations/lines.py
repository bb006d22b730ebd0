"""Which exchange each learnt line of a file came from. It holds digests, and never the text."""

from collections.abc import Iterable
from hashlib import blake2b

from cloison.storage.database import WritableDatabase


class Lines:
    def __init__(self, database: WritableDatabase) -> None:
        self._database = database

    def add(self, change: int, file: str, text: str, conversation: str, ref: str) -> None:
        with self._database.write() as tx:
            row = (change, file, digest(text), conversation, ref)
            tx.execute("INSERT INTO lines VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", *row)

    def in_file(self, file: str, conversation: str | None = None) -> dict[str, int]:
        """The digest of each line, with the last change that wrote or proposed it."""
        if not self._database.exists():
            return {}
        with self._database.read() as tx:
            select = "SELECT digest, change FROM lines WHERE file = ?"
            if conversation is None:
                return dict(tx.rows(f"{select} ORDER BY change", file))
            return dict(tx.rows(f"{select} AND conversation = ?", file, conversation))

    def changes_from(self, ref: str) -> list[int]:
        """Newest first."""
        with self._database.read() as tx:
            found = tx.rows("SELECT DISTINCT change FROM lines WHERE ref = ? ORDER BY 1 DESC", ref)
        return [change for (change,) in found]

    def drop(self, ref: str) -> None:
        with self._database.write() as tx:
            tx.execute("DELETE FROM lines WHERE ref = ?", ref)

    def drop_after(self, change: int) -> None:
        with self._database.write() as tx:
            for table in ("lines", "news"):
                tx.execute(f"DELETE FROM {table} WHERE change > ?", change)

    def announce(self, changes: Iterable[int]) -> None:
        """Keep changes that were made while nobody was looking, for the user's next turn."""
        if rows := [(change,) for change in changes]:
            with self._database.write() as tx:
                tx.execute_many("INSERT INTO news VALUES (?) ON CONFLICT DO NOTHING", rows)

    def take_news(self) -> list[int]:
        with self._database.read() as tx:
            if not tx.rows("SELECT 1 FROM news LIMIT 1"):
                return []
        with self._database.write() as tx:
            return sorted(change for (change,) in tx.rows("DELETE FROM news RETURNING change"))


def digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=10).hexdigest()
