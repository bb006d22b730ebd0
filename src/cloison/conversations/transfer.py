"""Takes in a conversation from another profile, with its id, its dates and its verdicts."""

import json
from collections.abc import Sequence
from dataclasses import asdict, astuple

from cloison.conversations import tables
from cloison.conversations.transcript import Conversation, Entry
from cloison.search.terms import terms
from cloison.storage import postings
from cloison.storage.database import Databases, Transaction


def read_up_to(databases: Databases, conversation: str) -> tuple[int, int]:
    """Return the last seq that learning has recorded, and the last that a chat model has read."""
    with databases.records("conversations", tables.SCHEMA).read() as tx:
        select = "SELECT recorded, distilled FROM conversations WHERE id = ?"
        [(recorded, distilled)] = tx.rows(select, conversation)
    return recorded, distilled


def adopt(
    databases: Databases, header: Conversation, entries: Sequence[Entry], read: tuple[int, int]
) -> dict[int, int]:
    """Store those of the entries that are not here yet. Returns each one's seq, by its old seq.

    `read` is what `read_up_to` gave where they come from.
    """
    with databases.records("conversations", tables.SCHEMA).write() as tx:
        _start(tx, header)
        select = "SELECT seq FROM entries WHERE conversation = ? ORDER BY seq"
        here = [seq for (seq,) in tx.rows(select, header.id)]
        here += [_insert(tx, header.id, entry) for entry in entries[len(here) :]]
        seqs = {entry.seq: seq for entry, seq in zip(entries, here, strict=False)}
        asked = (seqs[entry.seq] for entry in entries if entry.message.role == "user")
        cursors = (max((seqs[old] for old in seqs if old <= last), default=0) for last in read)
        tx.execute(
            "UPDATE conversations SET messages = ?, last_seq = ?, heard = ?, recorded = ?, "
            "distilled = ? WHERE id = ?",
            len(here),
            max(here, default=0),
            max(asked, default=0),
            *cursors,
            header.id,
        )
    return seqs


def _start(tx: Transaction, header: Conversation) -> None:
    """It gets no key: an outside session stays with the profile that its client is connected to."""
    tx.execute(
        "INSERT INTO conversations (id, title, channel, started, updated, moment, requests, "
        "input_tokens, output_tokens, cost, stores, view, untrusted, read_only) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        header.id,
        header.title,
        header.channel,
        header.started.isoformat(),
        header.updated.isoformat(),
        header.updated.timestamp(),
        *astuple(header.usage),
        json.dumps(header.stores),
        json.dumps(asdict(header.view)),
        header.untrusted,
        header.read_only,
    )


def _insert(tx: Transaction, conversation: str, entry: Entry) -> int:
    seq: int = tx.value(tables.INSERT_ENTRY, conversation, *tables.to_row(entry))
    judged = None if entry.judged is None else json.dumps(list(map(asdict, entry.judged)))
    tx.execute("UPDATE entries SET judged = ?, hidden = ? WHERE seq = ?", judged, entry.hidden, seq)
    postings.add(tx, {seq: terms(entry.message.text)})
    return seq
