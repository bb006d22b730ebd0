"""A hit while its place is still being decided."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from cloison.levels.banks.episode import Hit, Record
from cloison.levels.banks.restatement import Statement

_DELIBERATE_SIGNALS = ("date", "speaker")
_NOTICEABLE = 0.5


@dataclass(frozen=True)
class Candidate:
    record: Record
    score: float
    signals: Mapping[str, float]
    seq: int
    statement: Statement
    times: int
    """Stands for the days that it names: "yesterday", said on two days, is two facts."""

    def hit(self) -> Hit:
        signals = {name: share for name, share in self.signals.items() if share}
        return Hit(**vars(self.record), score=self.score, signals=signals)

    @property
    def recency(self) -> tuple[float, int]:
        return self.record.at.timestamp(), self.seq

    @property
    def is_companion(self) -> bool:
        """It ranks where it does because of another episode, which it corrects or completes."""
        return self.signals["correction"] > 0

    def plus(self, signal: str, gain: float) -> Self:
        if gain <= 0:
            return self
        signals = {**self.signals, signal: self.signals.get(signal, 0) + gain}
        return replace(self, score=self.score + gain, signals=signals)

    def less(self, signal: str, loss: float) -> Self:
        if loss <= 0:
            return self
        return replace(self, score=self.score - loss, signals={**self.signals, signal: -loss})

    def repeats(self, other: Self) -> bool:
        return (
            self.statement.repeats(other.statement)
            and self.times == other.times
            and self.record.bank == other.record.bank
            and self.record.speaker == other.record.speaker
            and (self.record.voice or "user") == (other.record.voice or "user")
        )

    def revises(self, other: Self) -> bool:
        """An assistant's guess, or a pasted text, never outdates anything."""
        return (
            self.record.voice in (None, "user")
            and self.record.bank == other.record.bank
            and self.statement.revises(other.statement)
        )

    def may_stand_for(self, older: Self) -> bool:
        """A newer, current episode may, unless the older was asked for by its date or speaker."""
        if self.recency <= older.recency or self.record.replaced_by:
            return False
        return all(
            older.signals[name] <= self.signals[name] + _NOTICEABLE for name in _DELIBERATE_SIGNALS
        )


def best_first(candidate: Candidate) -> float:
    return -candidate.score
