"""Splits a statement into its subject and the values that it gives to that subject."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from cloison.search.analysis import terms
from cloison.text.patterns import LazyPattern, word_set

# How far a text that announces a change may stray from the wording of the one that it changes.
MOST_EXTRA_WORDS = 2
FEWEST_SHARED_WORDS = 2
MOST_REPLACED_WORDS = 2

_DATES = word_set("""
    monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays
    fridays saturdays sundays lundi mardi mercredi jeudi vendredi samedi dimanche lundis mardis
    mercredis jeudis vendredis samedis dimanches january february march april may june july august
    september october november december janvier fevrier mars avril mai juin juillet aout septembre
    octobre novembre decembre noon midnight midi minuit
""")
_NUMBERS = word_set("""two three four five six seven eight nine ten eleven twelve deux trois quatre
    cinq sept huit dix onze douze quinze vingt trente""")
_UNITS = word_set("""€ $ £ % k h am pm st nd rd th er ht ttc gb tb mb go mo kg km w day days week
    weeks month months year years hour hours minutes min jour jours semaine semaines mois an ans
    heure heures""")
_NEGATIONS = word_set("not never t pas jamais")
_VERBS = word_set(": = is are was were has have costs est sont etait ont coute vaut")
_PREPOSITIONS = word_set("at on in to by a au en sur dans vers")
_CHANGES = word_set("""
    now new moved moves changed switched raised lowered increased decreased rose dropped went
    postponed rescheduled pushed updated update correction actually instead longer anymore
    desormais maintenant dorenavant finalement nouveau nouvel nouvelle passe passee passent
    devient change deplace deplacee reporte reportee decale decalee avance avancee augmente baisse
""")
_GLUE = word_set("""the an of s for from up down back been be will do does don doesn isn no it we
    per le la les l de d du des ete ne n plus par pour nous ok so bon""")

IGNORED_IN_SUBJECT = _UNITS | _NEGATIONS | _VERBS | _PREPOSITIONS | _CHANGES | _GLUE

_NAMED_VALUE = LazyPattern(r"-?\d | \w+[-.]?\d | \w+\.\w")


@dataclass(frozen=True)
class Claim:
    subject: tuple[str, ...]
    """Stems, in order, with the numbers that say which one is meant: "invoice 41"."""
    values: tuple[str, ...]
    announces_change: bool
    is_denied: bool
    is_question: bool

    @classmethod
    def of(cls, words: Sequence[str]) -> Claim:
        verb = next((at for at, word in enumerate(words) if word in _VERBS), 0)
        subject: list[str] = []
        values: list[str] = []
        for at, word in enumerate(words):
            if not is_value(word):
                subject += () if word in IGNORED_IN_SUBJECT else terms(word)
            elif at > verb and subject and _is_given(words, at):
                values.append(word)
            else:
                subject.append(word)
        said = set(words)
        ends = "longer" in said or {"ne", "n"} & said and "plus" in said
        denies = bool(ends or said & _NEGATIONS)
        return cls(
            tuple(subject), tuple(values), bool(ends or said & _CHANGES), denies, "?" in said
        )

    def contradicts(self, other: Claim) -> bool:
        if self.is_question or other.is_question or not self.subject or not other.subject:
            return False
        is_change = self.announces_change or other.announces_change
        mine, theirs = set(self.subject), set(other.subject)
        if mine == theirs and self.is_denied != other.is_denied:
            return sorted(self.values) == sorted(other.values)
        if mine == theirs:
            return self._has_other_value(other, is_change)
        return is_change and (self._rewords(other) or self._replaces_ending(other))

    def _has_other_value(self, other: Claim, is_change: bool) -> bool:
        dropped, added = (
            {_kind(value) for value in set(one.values) - set(another.values)}
            for one, another in ((self, other), (other, self))
        )
        # "Moved from 520 to 580" repeats the old value beside the new one.
        both_given = bool(self.values and other.values)
        return bool(dropped & added) or (is_change and both_given and bool(dropped | added))

    def _rewords(self, other: Claim) -> bool:
        """« Les sauvegardes tournent à 03:00 », then « on passe les sauvegardes à 04:00 »."""
        fewer, more = sorted((set(self.subject), set(other.subject)), key=len)
        extra = more - fewer
        is_close = fewer < more and len(extra) <= min(MOST_EXTRA_WORDS, len(fewer))
        return is_close and not any(map(is_value, extra)) and self._has_other_value(other, False)

    def _replaces_ending(self, other: Claim) -> bool:
        """The NAS runs Unraid, then the NAS now runs TrueNAS."""
        pairs = zip(self.subject, other.subject, strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        endings = (self.subject[shared:], other.subject[shared:])
        return (
            shared >= FEWEST_SHARED_WORDS
            and not (self.values or other.values)
            and all(0 < len(ending) <= MOST_REPLACED_WORDS for ending in endings)
            and not any(is_value(word) for ending in endings for word in ending)
        )


def is_value(word: str) -> bool:
    """Could it be a value: a number, a date, a time or a host?"""
    return (
        word in _DATES
        or word in _NUMBERS
        or (not word.isalpha() and bool(_NAMED_VALUE.match(word)))
    )


def _kind(value: str) -> str:
    if value in _DATES:
        return "date"
    return "number" if value in _NUMBERS or not value[0].isalpha() else "name"


def _is_given(words: Sequence[str], at: int) -> bool:
    """Is the word a value ("runs on hv-02"), or does it name a thing ("rebooted hv-02")?"""
    word, before, after = words[at], words[at - 1], words[at + 1 : at + 2]
    if word in _DATES or before in _UNITS or before in _DATES or before in _VERBS:
        return True
    if _kind(word) == "number":
        is_measure = not word.isdigit() or not (_UNITS | _DATES).isdisjoint(after)
        if is_measure or before in _PREPOSITIONS | _CHANGES | {"de", "from", "port"}:
            return True
    is_last = all(
        later in IGNORED_IN_SUBJECT or is_value(later) for later in words[at + 1 : at + 4]
    )
    return is_last and not (_PREPOSITIONS | _CHANGES).isdisjoint(words[max(0, at - 3) : at])
