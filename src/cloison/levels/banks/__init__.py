"""Level 4: dated episodes, in banks. A profile reads some banks and writes at most one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cloison.clock import Clock
from cloison.errors import NotFoundError, WallError, choices
from cloison.levels.banks.bank import Bank
from cloison.levels.banks.episode import Hit, Selection
from cloison.levels.banks.writer import BankWriter
from cloison.search.query import Query
from cloison.search.reranker import LocalReranker


@dataclass(frozen=True)
class Banks:
    readable: Sequence[Bank]
    writable: BankWriter | None
    reranker: LocalReranker
    clock: Clock

    def recall(self, query: Query, k: int, selection: Selection, *, deep: bool) -> list[Hit]:
        """The best `k` episodes of all readable banks, relevant or not."""
        from cloison.levels.banks.recall import ranked

        reranker = self.reranker if deep else None
        return ranked(self.readable, query, self.clock, k, selection, reranker)

    def relevant(self, query: Query, k: int, only: Collection[str] = ()) -> list[Hit]:
        """Up to `k` current episodes that clear the floor. `only` narrows and never widens."""
        from cloison.levels.banks.recall import relevant

        banks = [bank for bank in self.readable if not only or bank.name in only]
        return relevant(banks, query, self.clock, k)

    def named(self, name: str) -> Bank:
        banks = {bank.name: bank for bank in self.readable}
        if name not in banks:
            raise NotFoundError(f"This profile reads no bank {name!r}. {choices(name, banks)}")
        return banks[name]

    def writer(self) -> BankWriter:
        if self.writable is None:
            raise WallError(
                "This profile retains into no bank, so nothing was stored or erased. "
                "Use the profile that the episode belongs to, or set `retain` in profile.toml."
            )
        return self.writable
