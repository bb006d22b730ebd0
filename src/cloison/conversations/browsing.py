"""Conversations and their turns, a page at a time."""

from collections.abc import Sequence

from cloison.conversations import tables
from cloison.conversations.transcript import Conversation, Entry
from cloison.search.terms import fold, query_terms
from cloison.storage import postings
from cloison.storage.database import NO_LIMIT, Row, Transaction, WritableDatabase, placeholders

_MOST_MESSAGES_MATCHED = 1000
_TITLES = (
    "SELECT id, title FROM conversations WHERE (messages > 0 OR stores != '[]') "
    "AND channel = coalesce(?, channel) ORDER BY moment DESC, last_seq DESC"
)


class Browsing:
    def __init__(self, database: WritableDatabase) -> None:
        self._database = database

    def listed(
        self, channel: str | None, query: str, offset: int, limit: int
    ) -> list[Conversation]:
        """Newest first. With a query, those whose title has it, then by their best message."""
        with self._database.read() as tx:
            titles = {row[0]: row[1] for row in tx.rows(_TITLES, channel)}
            ids = (_matching(tx, titles, query) if query.strip() else list(titles))[offset:][:limit]
            found = _among(tx, f"SELECT {tables.CONVERSATION} FROM conversations WHERE id", ids)
        return [tables.conversation(found[chosen]) for chosen in ids]

    def turns(self, conversation: str, before: int | None, limit: int) -> list[list[Entry]]:
        """Newest first. Each opens with a message of the user's, whose seq names the turn."""
        asked = "FROM entries WHERE conversation = ? AND role = 'user' AND seq"
        bound = NO_LIMIT if before is None else before
        with self._database.read() as tx:
            openings = tx.rows(
                f"SELECT seq {asked} < ? ORDER BY seq DESC LIMIT ?", conversation, bound, limit
            )
            end = tx.value(f"SELECT min(seq) {asked} >= ?", conversation, bound)
            found = tx.rows(
                f"SELECT {tables.ENTRY} FROM entries "
                "WHERE conversation = ? AND seq >= ? AND seq < ? ORDER BY seq",
                *(conversation, openings[-1][0] if len(openings) == limit else 0, end or NO_LIMIT),
            )
        turns: list[list[Entry]] = []
        for entry in map(tables.entry, found):
            if entry.message.role == "user" or not turns:
                turns.append([])
            turns[-1].append(entry)
        return turns[::-1][:limit]

    def last_turn(self, conversation: str) -> int:
        """0 if the user has said nothing yet."""
        with self._database.read() as tx:
            return tx.value("SELECT heard FROM conversations WHERE id = ?", conversation) or 0

    def opened_by(self, channel: str, text: str, limit: int) -> list[tuple[str, int]]:
        """The turns with this very message, by conversation: last turns first, then the newest."""
        with self._database.read() as tx:
            found = tx.rows(
                "SELECT id, seq FROM conversations JOIN entries ON conversation = id "
                "WHERE channel = ? AND role = 'user' AND text = ? "
                "ORDER BY seq = heard DESC, seq DESC LIMIT ?",
                *(channel, text, limit),
            )
        return [(conversation, seq) for conversation, seq in found]

    def with_passage(self, conversation: str, number: int) -> list[Entry]:
        with self._database.read() as tx:
            found = tx.rows(
                f"SELECT {tables.ENTRY} FROM entries WHERE conversation = ? AND pieces LIKE ?",
                *(conversation, f'%"source": "[{number}] %'),
            )
        return [tables.entry(row) for row in found]


def _matching(tx: Transaction, titles: dict[str, str], query: str) -> list[str]:
    from cloison.search.keywords import best

    words = fold(query).split()
    folded = ((found, fold(title)) for found, title in titles.items())
    by_title = [found for found, title in folded if all(word in title for word in words)]
    seqs = [seq for seq, _ in best(postings.fetch(tx, query_terms(query)), _MOST_MESSAGES_MATCHED)]
    holders = _among(tx, "SELECT seq, conversation FROM entries WHERE seq", seqs)
    by_message = (holders[seq][1] for seq in seqs)
    return [found for found in dict.fromkeys([*by_title, *by_message]) if found in titles]


def _among(tx: Transaction, select: str, keys: Sequence[object]) -> dict[object, Row]:
    found = tx.rows(f"{select} IN ({placeholders(keys)})", *keys) if keys else []
    return {row[0]: row for row in found}
