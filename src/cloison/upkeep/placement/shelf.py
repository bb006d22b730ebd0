"""The level of a text, from its grammar and from whether it belongs to a domain."""

from dataclasses import dataclass

from cloison.search.analysis import fold
from cloison.text.patterns import LazyPattern
from cloison.upkeep.placement.events import SIGNS_OF_AN_EPISODE, episode_signs
from cloison.upkeep.placement.facts import domain_fact, relation_in
from cloison.upkeep.placement.steps import SIGNS_OF_A_PROCEDURE, is_order, procedure_signs
from cloison.upkeep.placement.themes import (
    NO_DOMAIN,
    WORD,
    Reading,
    domains,
    read,
    themes,
    themes_of,
)

IDENTITY, RESIDENT, SKILL, REFERENCE, EPISODE = range(5)

# On the scale of `Reading.pull`.
_CLEAR_LEAD = 0.03
_WORTH_OF_A_HABIT = 0.1
# Resident memory is small, so a text with no sign of belonging there stays out.
_COST_OF_A_PLACE = 0.04

_CHARACTER = LazyPattern(r"""^(?:
    (?:you\ are|you're|tu\ es|vous\ etes)\ (?:an?|the|my|une?|mon|ma|l')
    | (?:your|ton|ta|tes|votre|vos)\ (?:tone|ton|voice|voix|values?|valeurs|role|personalit\w+)\b
    | (?:you|tu)\ (?:value|refuse|refuses|never\ lie|ne\ mens)\b )""")
_SIGNPOST = LazyPattern(r"""\b(?:see|in|under|voir|dans|cf)\b\W+\[\[ | (?:→|->|:)\ ?\[\[
    | \b(?:is|are|est|sont)\ (?:in|dans)\ (?:[\w']+\ ){1,2}wiki\b""")
_USER = r"(?: (?:i|je|the\ user|user|l'utilisat\w+|he|she|they|il|elle)\ | j' )?"
_RULE = LazyPattern(rf"""^{_USER} (?: (?:\w+ly\ )?prefer\w* | always | never | toujours | jamais
    | do\ not | don't | avoid | evite[rz]? | please | merci\ de | ne\ (?:pas|jamais|rien|plus)
    | (?:ne\ |n')[\w'\ ]+\ jamais | \w+\ toujours | by\ default | par\ defaut )\b""")
_TASTE = LazyPattern(rf"""^{_USER} (?: (?:dis)?likes? | loves? | hates? | wants? | expects?
    | values? | appreciates? | does\ not | doesn't | aime | n'aime | adore | deteste | veu[tx]
    | ne\ veu[tx] | would\ rather | finds | thinks | speaks | reads | writes | works | trouve
    | parle | lit | ecrit | souhaite | apprecie | no | pas\ d[e'] | \w+-moi )\b""")
_OCCUPATION = LazyPattern(r"""^(?: (?:the\ )?user\ is | i\ am | i'm | l'utilisat\w+\ est
    | je\ suis )
    \ (?:an?|une?)\ (?!bit|little|peu) | ^(?:\w+\ ){,2}(?:works?\ as|travaille\ comme)\ """)
_ABOUT_THE_USER = LazyPattern(
    r"\b(?: i | me | my | je | j | moi | user | utilisat\w+ | prefer\w* )\b"
)

_BETWEEN_WORDS = LazyPattern(r"[›*_:—–]")
_OVER_PREFERENCES = LazyPattern(r"\b(?: preferences? | style | user | utilisateur | about\ me )\b")
_OVER_PROCEDURES = LazyPattern(
    r"\b(?: procedure | how[\ -]?to | workflow | runbook | routine )s?\b"
)
_OVER_EVENTS = LazyPattern(
    r"\b(?: log | journal | history | historique | decisions | incidents )\b"
)


@dataclass(frozen=True)
class Shelf:
    level: int
    sure: bool
    reason: str
    about_user: bool
    """It describes the user, so at level 1 it goes to USER.md rather than MEMORY.md."""


def shelf_of(reading: Reading, heading: str = "") -> Shelf:
    text, folded = reading.text, fold(reading.text)
    if not any(map(str.isalpha, text)):
        return Shelf(REFERENCE, False, "It has no words to judge by.", False)
    datum = domain_fact(text)
    if _CHARACTER.match(folded) and not datum:
        return Shelf(IDENTITY, True, "It tells the agent who it is.", False)
    if _SIGNPOST.search(folded) and not datum:
        return Shelf(RESIDENT, True, "It is a signpost to the wiki.", False)
    lead = _generality(reading) + _WORTH_OF_A_HABIT * bool(_OVER_PREFERENCES.search(fold(heading)))
    if shelf := _task_or_event(text, fold(heading), lead):
        return shelf
    if datum:
        return Shelf(REFERENCE, True, datum, False)
    if (party := party_over(heading)) and not _is_a_rule_for_the_agent(text):
        return Shelf(REFERENCE, True, f"It is a lasting fact about {party}.", False)
    if _OCCUPATION.match(folded):
        return _resident(text, sure=True)
    if lead > 0 or is_rule(text):
        return _resident(text, sure=is_rule(text) or lead >= _CLEAR_LEAD)
    is_clear = lead <= -_COST_OF_A_PLACE or not reading.words_for(themes_of(NO_DOMAIN))
    return Shelf(REFERENCE, is_clear, "It is a lasting fact that only some tasks need.", False)


def is_rule(text: str) -> bool:
    """It opens with "always", "never", "prefers" or the like."""
    return bool(_RULE.match(fold(text)))


def party_over(heading: str) -> str | None:
    """Under "Client Orvanne", what has no subject is said of Orvanne, and not of the user."""
    return relation_in(" ".join(_BETWEEN_WORDS.sub(" ", heading).split()))


def is_general(reading: Reading) -> bool:
    """Whether something resident holds in every domain."""
    folded = fold(reading.text)
    return _generality(reading) > 0 or bool(_CHARACTER.match(folded) or _OCCUPATION.match(folded))


def of_one_domain(text: str) -> str | None:
    """Why the text is a single domain's, if its words plainly say so."""
    [reading] = read([text])
    if _SIGNPOST.search(fold(text)):
        return None
    if name := relation_in(text):
        return f'It names someone ("{name}") from one part of your life.'
    telling = {
        theme: word
        for theme in themes()
        for word, weight in reading.clues[theme].items()
        if weight >= WORD
    }
    if len({theme.domain for theme in telling}) != 1:
        return None
    theme, word = next(iter(telling.items()))
    return None if is_general(reading) else f'It is about {theme.title} ("{word}").'


def _task_or_event(text: str, heading: str, lead: float) -> Shelf | None:
    """A text that is plainly about how to answer needs one more sign."""
    more = int(lead >= _CLEAR_LEAD)
    steps = procedure_signs(text) + 2 * bool(_OVER_PROCEDURES.search(heading))
    event = episode_signs(text) + bool(_OVER_EVENTS.search(heading))
    if steps >= SIGNS_OF_A_PROCEDURE + more and steps > event:
        return Shelf(SKILL, True, "It gives the steps of a task.", False)
    if event >= SIGNS_OF_AN_EPISODE + more and not is_rule(text):
        return Shelf(EPISODE, True, "It tells of something that happened.", False)
    return None


def _generality(reading: Reading) -> float:
    """Above 0, the text is more about the user and how to answer than about any domain."""
    pulls = {domain: reading.pull(themes_of(domain)) for domain in domains()}
    folded = fold(reading.text)
    is_habit = is_rule(reading.text) or _TASTE.match(folded) or is_order(reading.text)
    leaning = _WORTH_OF_A_HABIT if is_habit else -_COST_OF_A_PLACE
    return pulls.pop(NO_DOMAIN) + leaning - max(pulls.values())


def _is_a_rule_for_the_agent(text: str) -> bool:
    return is_rule(text) and not _resident(text, sure=True).about_user


def _resident(text: str, *, sure: bool) -> Shelf:
    folded = fold(text)
    is_instruction = is_order(text) or is_rule(text)
    if is_instruction and not _ABOUT_THE_USER.search(" ".join(folded.split()[:2])):
        return Shelf(RESIDENT, sure, "It is a standing instruction, for every answer.", False)
    return Shelf(RESIDENT, sure, "It describes the user, and shapes most answers.", True)
