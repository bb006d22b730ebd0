"""What a skill's name and description say of the messages that should load it."""

from dataclasses import dataclass
from functools import cache

from cloison.levels.skills.skill import Skill
from cloison.search.analysis import content_terms
from cloison.text.patterns import LazyPattern

_KEYWORD_LETTERS = 6
"""Stems cut this short join cognates: itinerary and itinéraire."""
_WORDS_OF_A_PHRASE = 2

_EXCLUSION = LazyPattern(r"""(?i)
    (?: \b(?:do\ not|don['’]t|never)\ (?:use|trigger) | \bdoes\ not\ apply | \bnot\ for\b | ;\ not\b
      | \bne\ (?:pas|jamais)\ (?:l['’])?utiliser | \bpas\ pour\b )
    .*? (?:\.\s|$)
""")
_LOOKING_UP = LazyPattern(r"""(?i)\b(?:
    current | looks?\ ?up | search | query | status | asks?\ (?:about|wh\w+|how) | questions?\ about
    | actuel(?:le)?s? | consulte[rz]? | (?:re)?cherche[rz]? | interroge[rz]? | questions?\ sur
)\b""")
_PHRASE_END = LazyPattern(r"[.,;:!?](?:\s|$)")
_WORDS_OF_ANY_TASK = """
    use user skill ask want need help please make create write draft prepare give get do run work
    new set put tell show find check list step one two three day time today tomorrow thing via like
    utiliser utilisateur demande veux besoin aide fais faire crée écris écrire rédige prépare donne
    mets mettre trouve nouveau nouvelle liste étape deux trois jour aujourd'hui demain chose comment
"""


@dataclass(frozen=True)
class Cues:
    whole: str
    phrases: tuple[str, ...]
    """Each use that the description lists, so that one named late counts as much as the first."""
    keywords: frozenset[str]
    name_keywords: frozenset[str]
    looks_up: bool
    """Whether it fetches facts, such as the weather, so that a question is a task for it."""

    @classmethod
    def of(cls, skill: Skill) -> "Cues":
        name = skill.name.replace("-", " ")
        # What a skill is not for would attract the very messages that it turns down.
        uses = _EXCLUSION.sub("", skill.description).strip()
        parts = (part.strip() for part in _PHRASE_END.compiled.split(uses))
        phrases = [part for part in parts if len(part.split()) >= _WORDS_OF_A_PHRASE]
        whole = f"{name}: {uses}"
        return cls(
            whole,
            tuple(dict.fromkeys([name, *phrases])),
            frozenset(keywords(content_terms(whole))),
            frozenset(keywords(content_terms(name))),
            looks_up=bool(_LOOKING_UP.search(uses)),
        )


def keywords(terms: list[str]) -> set[str]:
    return {
        term[:_KEYWORD_LETTERS] if term.isalpha() else term
        for term in terms
        if term not in _of_any_task() and not term.isdigit()
    }


@cache
def _of_any_task() -> frozenset[str]:
    return frozenset(content_terms(_WORDS_OF_ANY_TASK))
