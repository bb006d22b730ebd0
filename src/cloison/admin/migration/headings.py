"""What the headings above an entry say of it: its subject, and what it must not be parted from."""

import re

from cloison.admin.migration.entries import BANKS, PlanEntry
from cloison.admin.migration.sources.blocks import HEADING_SEPARATOR, title_of
from cloison.language.dates import periods
from cloison.language.patterns import LazyPattern, word_set
from cloison.placement.level import is_rule
from cloison.search.terms import fold, function_words, words
from cloison.search.themes import domains, themes

_LONGEST_TITLE = 60
_MARKUP = re.compile(r"\b_+|_+\b|[*`\[\]#|]|\A[\W\d]+\s|\.md\b")
_EMPTY_WORDS = word_set("""
    memory memories memoire long term long-term notes note facts fact faits misc divers
    miscellaneous other autres general generale important info infos information informations
    context contexte user tools agents claude local workspace journal daily log summary session
    todo things stuff remember index auto project agent history historique events decisions
    related directives retenir morning afternoon evening night today day week weekend month matin
    matinee midi apres apres-midi soir soiree nuit aujourd hui jour journee semaine week-end mois
""")
_OF_A_WHOLE_MEMORY = word_set("memory memories memoire notes facts faits journal user about")
_SAYS_NOTHING = (_EMPTY_WORDS - {"todo"}) | word_set("""
    a the my our your of and me about de du des la le les l d mes mon ma et moi sur propos md
""")
_SAYS_NOTHING_OF_A_RULE = word_set("preferences preference style tone ton rules regles profile")
_NO_LONGER_TRUE = LazyPattern(r"""\b(?: outdated | out\ of\ date | obsoletes? | deprecated | stale
    | superseded | archive[ds]? | old | former | previous | no\ longer | retired | rejected | wrong
    | abandon\w* | cancell?ed | perime\w* | ancien\w* | depasse\w* | caduc\w* | annule\w* )\b""")
_STARTS_A_BLOCK = re.compile(r"\s*(?:1[.)] |```|~~~|\||#+ )")


def titles_of(entry: PlanEntry) -> list[str]:
    """Return its headings as plain text, from the top down."""
    return [_MARKUP.sub("", h).strip(" :-–—") for h in entry.heading.split(HEADING_SEPARATOR)]


def worded(entry: PlanEntry, place: str = "") -> str:
    """Return its text, after each heading that neither it nor the title of its `place` repeats.

    A heading can turn a line round ("Dislikes", "Never") or say whose it is, so it is kept unless
    it is known to say nothing.
    """
    lost = [
        capitalised(title)
        for title in dict.fromkeys(map(title_of, entry.heading.split(HEADING_SEPARATOR)))
        if _says_something(title, entry) and not mentions(f"{place} | {entry.text}", title)
    ]
    gap = "\n" if _STARTS_A_BLOCK.match(entry.text) else " "
    return f"{' - '.join(lost)}:{gap}{entry.text}" if lost else entry.text


def outdating(entry: PlanEntry) -> str | None:
    """Return the heading that may say that it no longer holds, if there is one."""
    return next((t for t in titles_of(entry) if _NO_LONGER_TRUE.search(fold(t))), None)


def is_a_subject(title: str, entry: PlanEntry) -> bool:
    """Whether a file's title names one thing, as "Trip to Lisbon" does and "Noa's notes" not."""
    return _is_telling(title, entry) and _OF_A_WHOLE_MEMORY.isdisjoint(words(title))


def _says_something(title: str, entry: PlanEntry) -> bool:
    """A date says nothing of an episode, which takes it for its own."""
    is_dated = entry.level == BANKS
    said = [word for word in words(title) if not (is_dated and word[0].isdigit())]
    rest = set(said) - _SAYS_NOTHING - {entry.profile or ""}
    rest -= {name for names in domains().values() for name in names.among(said)}
    rest -= _SAYS_NOTHING_OF_A_RULE if is_rule(entry.text) else set()
    is_a_date = is_dated and entry.day and len(rest) <= 2 and periods(title, entry.day)
    return bool(rest) and not is_a_date


def subject_of(entry: PlanEntry) -> str:
    """The nearest heading that says what it is about, after any name that stands above that."""
    *above, nearest = [title for title in titles_of(entry) if _is_telling(title, entry)] or [""]
    names = [title for title in above[-1:] if _is_a_name(title) and not mentions(nearest, title)]
    return " - ".join(map(capitalised, [*names, nearest]))


def _is_telling(title: str, entry: PlanEntry) -> bool:
    """ "Notes", "Work", "Morning" or a date says nothing."""
    said = [word for word in words(title) if not word[0].isdigit()]
    telling = set(said) - _EMPTY_WORDS - function_words(said) - {entry.profile or ""}
    telling -= {name for names in domains().values() for name in names.among(said)}
    is_a_date = entry.day and len(telling) <= 2 and periods(title, entry.day)
    return bool(telling) and not is_a_date and len(title) <= _LONGEST_TITLE


def _is_a_name(title: str) -> bool:
    """As "Orvanne" is above "Contacts", and "Clients" is not above "Orvanne"."""
    said = set(words(title))
    kinds = {name for theme in themes() for name in theme.names.among(said)}
    iscapitalised = not any(word.islower() and word.isalpha() for word in title.split())
    return iscapitalised and said.isdisjoint(_EMPTY_WORDS) and bool(said - kinds)


def mentions(text: str, title: str) -> bool:
    return bool(words(title)) and f" {' '.join(words(title))} " in f" {' '.join(words(text))} "


def capitalised(title: str) -> str:
    return title[:1].upper() + title[1:]
