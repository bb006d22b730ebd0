"""What stands around a text, or within it, and makes its verdict unsure."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cloison.home.lifecycle import COMMON
from cloison.owner.placing.candidates import Candidate
from cloison.owner.placing.contest import Entry, Verdict, judge
from cloison.text.patterns import LazyPattern
from cloison.upkeep.lasting import states_a_fact
from cloison.upkeep.placement.shelf import (
    EPISODE,
    REFERENCE,
    SKILL,
    Shelf,
    is_general,
    is_rule,
    shelf_of,
)
from cloison.upkeep.placement.themes import NO_DOMAIN, WORD, Reading, read, themes, themes_of

_FEWEST_WORDS_OF_A_FACT = 4
_ITEM = LazyPattern(r"(?m) ^[\ \t]* (?: [-*+•] | \d{1,3}[.)] ) [\ \t]+ (\S.*)")
_TITLE = LazyPattern(r"\*\*[^*\n]*[^*\n.!]\*\* | __[^_\n]*[^_\n.!]__ | .*:\**")


def is_a_title(text: str) -> bool:
    return bool(_TITLE.fullmatch(text)) and not is_rule(text.strip("*_"))


def says_a_domain(heading: Reading) -> bool:
    """As "Invoices" does, and "Tone" does not."""
    said = heading.words_for(theme for theme in themes() if theme.domain != NO_DOMAIN)
    return any(weight >= WORD for weight in said.values())


def among_neighbours(verdicts: Sequence[Verdict], subjects: Sequence[str]) -> list[Verdict]:
    """A habit is not for all if it stands among one profile's facts, as on a client's card."""
    homes = defaultdict[str, Counter[str | None]](Counter)
    for verdict, subject in zip(verdicts, subjects, strict=True):
        if verdict.sure and verdict.profile != COMMON and subject:
            homes[subject][verdict.profile] += 1

    def doubted(verdict: Verdict, subject: str) -> Verdict:
        if verdict.profile != COMMON or len(homes[subject]) != 1 or _is_about_the_user(subject):
            return verdict
        [name] = homes[subject]
        return Verdict(name, False, f'Other entries under "{subject}" go to {name}.')

    return list(map(doubted, verdicts, subjects))


def items_of(text: str) -> list[str]:
    """Those of a list within it."""
    return [found[1] for found in _ITEM.finditer(text)] if "\n" in text else []


def across_items(
    verdict: Verdict,
    shelf: Shelf,
    entry: Entry,
    items: Sequence[Reading],
    field: Sequence[Candidate],
) -> Verdict:
    """A list goes whole to one place, so none of its items may belong in another."""
    if not verdict.sure:
        return verdict
    for item in items:
        own = judge(replace(entry, text=item), field)
        is_long = len(item.text.split()) >= _FEWEST_WORDS_OF_A_FACT
        # A step of a few words means little without the others.
        counts = own.sure and is_long if shelf.level == SKILL else own.sure or is_long
        if own.profile != verdict.profile and counts and not is_general(item):
            doubt = f"But one of its lines may belong in {own.profile or 'no profile'}."
        elif shelf.level == EPISODE and _lasts(item):
            doubt = "But one of its lines is a lasting fact."
        else:
            continue
        return replace(verdict, sure=False, reason=f"{verdict.reason} {doubt}")
    return verdict


def _lasts(item: Reading) -> bool:
    return shelf_of(item).level == REFERENCE and states_a_fact(item.text)


def _is_about_the_user(subject: str) -> bool:
    return bool(read([subject])[0].words_for(themes_of(NO_DOMAIN)))
