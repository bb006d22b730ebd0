"""Ranking the episodes of several banks as one."""

from collections.abc import Sequence

from cloison.clock import Clock
from cloison.levels.banks import store
from cloison.levels.banks.bank import Bank
from cloison.levels.banks.episode import Hit, Selection
from cloison.search.keywords import best
from cloison.search.query import Query
from cloison.search.reranker import LocalReranker
from cloison.storage import postings


def ranked(
    banks: Sequence[Bank],
    query: Query,
    clock: Clock,
    k: int,
    selection: Selection,
    reranker: LocalReranker | None,
) -> list[Hit]:
    hits = []
    for bank in banks:
        with bank.database.read() as tx:
            scores = dict(best(postings.fetch(tx, query.terms), k))
            records = store.records(tx, bank.name, list(scores))
        hits += [Hit(**vars(record), score=scores[seq]) for seq, record in records.items()]
    return sorted(hits, key=lambda hit: -hit.score)[:k]


def relevant(banks: Sequence[Bank], query: Query, clock: Clock, k: int) -> list[Hit]:
    hits = ranked(banks, query, clock, k, Selection(), None)
    return [hit for hit in hits if not hit.replaced_by]
