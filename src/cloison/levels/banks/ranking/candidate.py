"""A hit while its place is still being decided."""

from dataclasses import dataclass, replace
from typing import Self

from cloison.levels.banks.episode import Hit
from cloison.levels.banks.restatement import Statement

_DELIBERATE_SIGNALS = ("date", "speaker")
_NOTICEABLE = 0.5


@dataclass(frozen=True)
class Candidate:
    hit: Hit
    seq: int
    statement: Statement
    times: int
    """Stands for the days that it names: "yesterday", said on two days, is two facts."""

    @property
    def score(self) -> float:
        return self.hit.score

    @property
    def recency(self) -> tuple[float, int]:
        return self.hit.at.timestamp(), self.seq

    def plus(self, signal: str, gain: float) -> Self:
        if gain <= 0:
            return self
        signals = {**self.hit.signals, signal: self.hit.signals.get(signal, 0) + gain}
        return replace(self, hit=replace(self.hit, score=self.score + gain, signals=signals))

    def repeats(self, other: Self) -> bool:
        return (
            self.statement.repeats(other.statement)
            and self.times == other.times
            and self.hit.bank == other.hit.bank
            and self.hit.speaker == other.hit.speaker
        )

    def revises(self, other: Self) -> bool:
        return self.hit.bank == other.hit.bank and self.statement.revises(other.statement)

    def may_stand_for(self, older: Self) -> bool:
        """A newer, current episode may, unless the older was asked for by its date or speaker."""
        if self.recency <= older.recency or self.hit.replaced_by:
            return False
        return all(
            older.hit.signals.get(name, 0) <= self.hit.signals.get(name, 0) + _NOTICEABLE
            for name in _DELIBERATE_SIGNALS
        )


def best_first(candidate: Candidate) -> float:
    return -candidate.score
