"""Whether a bank knows already what someone has just said."""

from datetime import datetime

from cloison.episodes import store, tombstones
from cloison.episodes.duplicates import differ_in_value, is_repeat
from cloison.episodes.episode import Record
from cloison.language.dates import periods
from cloison.language.patterns import LazyPattern
from cloison.language.sentences import sentences
from cloison.search.terms import fold
from cloison.storage.database import Transaction

LOOKALIKES_COMPARED = 50

# "Yesterday" is another day each time that it is said, whereas « le mardi » is the same habit.
_FROM_TODAY = LazyPattern(r"""\b(?: yesterday | today | tonight | tomorrow | ago | last | next
    | this | hier | aujourd'hui | demain | derniere? | prochaine? | ce | cette | il\ y\ a )\b""")


def holding(tx: Transaction, bank: str, text: str, at: datetime) -> Record | None:
    """The episode that says the same, unless it had been corrected by then."""
    alike = store.alike(tx, bank, text, LOOKALIKES_COMPARED)
    same = {seq: record for seq, record in alike.items() if _says(record, text)}
    if (reworded := tombstones.episode_said_as(tx, text)) and (seq := store.seq_of(tx, reworded)):
        same |= store.records(tx, bank, [seq])
    for seq, record in same.items():
        revisions = [
            other
            for later, other in alike.items()
            if (other.at, later) > (record.at, seq) and differ_in_value(text, other.text)
        ]
        revisions += store.records(tx, bank, store.successors(tx, record.id)).values()
        stands = not any(other.at <= at and not other.withheld for other in revisions)
        if stands and not record.withheld and _means_the_same_days(text, record.at, at):
            return record
    return None


def _says(record: Record, text: str) -> bool:
    return any(is_repeat(part, text) for part in (record.text, *sentences(record.text)))


def _means_the_same_days(text: str, first: datetime, again: datetime) -> bool:
    is_relative = _FROM_TODAY.search(fold(text))
    return not is_relative or periods(text, first.date()) == periods(text, again.date())
