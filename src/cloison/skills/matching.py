"""Which skills a message calls for: by name, by declared trigger, then by description.

An embedding says what a message is about, and little of what it wants: "restore the backup" and
"when did the backup run?" lie side by side, and only the first needs a procedure.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache, partial
from itertools import accumulate
from math import log2

import numpy as np
from numpy.typing import NDArray

from cloison.errors import ModelError, choices, quoting
from cloison.language.patterns import LazyPattern, word_set
from cloison.search.calibration import normalised, without
from cloison.search.query import Query
from cloison.search.terms import content_terms, fold, terms, words
from cloison.skills.skill import Match, Skill, slug
from cloison.skills.vectors import VectorCache

MAX_LOADED = 2

# A word of its own, with nothing after it that would make it a path or a file.
_COMMAND = LazyPattern(r"""(?<![^\s(«"“]) / (\w[\w-]*) (?![\w/-]|\.\w)""")
_UNSPACED_LETTER = LazyPattern(r"[\u0e01-\u0e4e\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
_ROOT_FOLDERS = word_set("""
    api app bin boot data dev etc home lib media mnt opt proc root run sbin srv sys tmp usr var
""")

Call = tuple[Skill, str]
LOOKUP_FLOOR = 0.50
"""For a question, and a skill that looks facts up."""
FEW_SKILLS = 16
RISE_PER_DOUBLING = 0.02
"""Past a few skills the floors rise, since each is one more chance of a stray resemblance."""
BUNDLED_HANDICAP = 0.28
"""Bundled skills are on without anyone's choosing them, so they wait for a clear call."""
RUNNER_UP_SHARE = 0.8
"""A second skill loads if it scores this share of the first."""
KEYWORD_WEIGHT = 0.04
KEYWORD_WEIGHT_ALONE = 0.20
"""With no embedder: two shared words, or one of the name, load a skill for a task."""
NAME_WEIGHT = 2
MOST_KEYWORDS = 3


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


_WORDS_OF_AN_ORDER = 2

_LATIN_WORD = LazyPattern(r"(?<!\w)[a-z]+(?!\w)")
_REQUEST = LazyPattern(r"""\b(?:
    (?:can|could|would|will)\ (?:you|we) | please | help | let'?s | (?<!what\ )time\ to
    | (?:i|we)(?:\ \w+)?\ (?:need|want|must|have\ to) | (?:i|we)'d\ like | would\ like
    | (?:should|shall)\ (?:i|we) | how\ (?:to|(?:do|can)\ (?:i|we)) | steps
    | (?:peux|pourrais|pouvez|pourriez)[-\ ](?:tu|vous) | (?:tu|vous)\ (?:peux|pourrais|pouvez)
    | s'il\ (?:te|vous)\ plait | stp | svp | aidez? | besoin | faut | faudrait | etapes
    | (?:je|on|nous)\ (?:veux|veut|voudrais|dois|doit|devons|souhaite|cherche) | j'aimerais
    | dois-je | doit-on | (?:moment|temps|l'heure)\ de
    | (?:comment|ou|que|quoi)\ (?:(?:l[ea]|les|me|se|y|en)\ |[lms]')?\w+(?:er|ir|re)
    | comment\ (?:je|on) | qu'est-ce\ que\ je
)\b""")
_TROUBLE_OR_FUTURE = LazyPattern(r"""n't\b | \b(?:
    not | no\ (?:more|longer) | nothing | cannot | keeps | errors? | fail\w* | broken? | crash\w*
    | down | slow\w* | stuck | expired | lost | wrong | problem | issue | will
    | (?:ne\ |n')[\w'\ ]{1,30}\ (?:pas|plus|rien) | erreurs? | panne | plante | echoue | bloquee?
    | lente? | cassee? | expiree? | perdue? | probleme | souci | impossible | \w+ra-t-(?:il|elle|on)
)\b""")
_ASKING = LazyPattern(r"\W*(?:wh(?:at|en|ere|ich|o|y)|how|quel(?:le)?s?|qui?|quand|ou|combien)\b")
_CLAUSE_END = LazyPattern(r"[.,;:!](?:\s|$) | (?<=\?)\s | \n")
# What tells "restore the backup?" from "backup status?".
_VERB_AND_OBJECT = LazyPattern(r"""[\w-]+(?:\ (?:up|out|down|off|over))?\ (?:
    the|an?|my|our|this|that|these|those|it|them|me|us|l[ea]?|les|une?|mon|ma|mes|ce|cet|cette|ces|ca
)\b""")
_LEAD_IN = LazyPattern(r"""^\W*(?:(?:
    ok|okay|yes|no|so|now|then|and|but|also|just|hi|hello|hey|thanks|thank\ you|great
    |oui|non|bon|alors|maintenant|puis|et|mais|salut|bonjour|bonsoir|merci|super
)\b\W*)*""")
# Verbs are countless, so an order is known by what it does not start with.
_NO_ORDER = LazyPattern(r"""(?:
    i|we|you|he|she|it|they|there|that|this|these|those|the|an?|my|our|your|his|her|their|any|some
    |what|when|where|which|who|whose|why|how|is|are|was|were|did|does|has|have|had|can|will
    |do\ (?:i|we|you|they)|in|on|at|for|to|from|with|if|last|next|yesterday|today|tomorrow
    |je?|tu|ils?|elles?|nous|vous|ce?|ca|cela|cet|cette|ces|l[ea]?|les|une?|des?|du|mon|ma|mes
    |ton|ta|tes|son|sa|ses|notre|nos|votre|vos|leurs?|qui|que?|quoi|quel(?:le)?s?|quand|ou|combien
    |pourquoi|comment|est|y|aux?|en|dans|sur|pour|avec|chez|depuis|si|hier|aujourd'hui|demain
    |\d\w*
    # A name, then its verb.
    |[\w-]+\ (?:is|are|was|were|has|had|will|\w+n't|est|sont|etait|ont|ne|n|[lm]'a|a-t)
    # Dictation and recollection.
    |remember|note\ that|remind\ me\ (?:wh\w+|how)|retiens|note\ que?|souviens
)\b""")
# Read with its accents, which tell « Noa a payé » from "make a table".
_FRENCH_PAST = LazyPattern(r"\W*+[\w-]+\ a\ (?:\w+ée?s?|\w+[dlç]u|eu|vu|dit|fait|pris|mis|fini)\b")


Vectors = NDArray[np.float32]

PHRASE_SHARE = 0.3
"""Of the closeness, what the nearest phrase gives. The whole description gives the rest."""

# Any request resembles any description a little, as both speak of doing things. The direction in
# which these requests about nothing lie is taken out of every vector, which leaves the subject.
_GENERIC_REQUESTS = """
    Can you help me with this? | Write something for me | Make a list | Prepare it for tomorrow
    | I need this done | What should I do? | Explain it to me | Give me an example | Show me how
    | Check this | Tell me more | Find it for me | Change that | Do it again | Give me some ideas
    | Answer this question | Use this when the user asks for it | Thanks, that is all
    | Peux-tu m'aider ? | Écris-moi un texte | Fais-le pour moi | Prépare ça | Comment faire ?
    | Il me faut autre chose | Explique-moi ça | Donne-moi un exemple | Vérifie ça | Dis-m'en plus
    | Rédige une réponse | Propose quelque chose | À utiliser quand on le demande
    | Qu'en penses-tu ?
"""


class Matcher:
    def __init__(self, skills: Sequence[Skill], vectors: VectorCache) -> None:
        """Of two skills with the same name, the first is the one."""
        self.by_name = {skill.name: skill for skill in reversed(skills)}
        unasked = [s for s in skills if self.by_name[s.name] is s and not s.by_name_only]
        self._triggers = [(s, t, _spelled(t)) for s in unasked for t in s.triggers if terms(t)]
        self._descriptions = Descriptions([s for s in unasked if s.status == "active"], vectors)

    def match(self, query: Query) -> list[Match]:
        calls = [*self._named(query), *self._triggered(query)]
        # A skill that was asked for outright is the task: a guess beside it would be noise.
        if not any(skill.status == "active" for skill, _ in calls):
            calls += self._descriptions.matching(query)
        matches: dict[str, Match] = {}
        for skill, reason in calls:
            loaded = sum(match.loaded for match in matches.values())
            matches.setdefault(skill.name, _outcome(skill, reason, loaded))
        return sorted(matches.values(), key=lambda match: not match.loaded)

    def _named(self, query: Query) -> Iterator[Call]:
        text = query.gist.lstrip()
        for command in _COMMAND.finditer(text):
            name = slug(command[1])
            if name in self.by_name:
                yield self.by_name[name], f"named with /{name}"
            elif command.start() == 0 and name not in _ROOT_FOLDERS and not query.other_commands:
                query.warn(f"There is no skill /{command[1]}. {choices(name, self.by_name)}")

    def _triggered(self, query: Query) -> list[Call]:
        """The longest phrase first, since it says the most."""
        message = _spelled(query.gist) if self._triggers else ""
        found = [trigger for trigger in self._triggers if trigger[2] in message]
        found.sort(key=lambda trigger: -len(trigger[2]))
        return [(skill, f'its trigger "{phrase}" is in the message') for skill, phrase, _ in found]


def _spelled(text: str) -> str:
    """The stems in order, so that a phrase is found whatever its accents and endings."""
    stems = terms(_UNSPACED_LETTER.sub(r" \g<0> ", text))
    return f" {' '.join(stems)} "


def _outcome(skill: Skill, reason: str, loaded: int) -> Match:
    if skill.status != "active":
        return Match(skill, f"{reason}, but it is {skill.status}. {skill.reason}", loaded=False)
    if loaded >= MAX_LOADED:
        return Match(skill, f"{reason}, but only {MAX_LOADED} skills load in a turn", loaded=False)
    return Match(skill, reason, loaded=True)


class MessageKind(Enum):
    TASK = "asks for something to be done, or how to do it"
    HINT = "reports a trouble, or looks ahead"
    QUESTION = "asks for a fact"
    REMARK = "states one"


FLOORS = {
    MessageKind.TASK: 0.33,
    MessageKind.HINT: 0.42,
    MessageKind.QUESTION: 0.70,
    MessageKind.REMARK: 0.70,
}
"""The score that a skill needs. It is not a rank: a lone skill is the best for any message."""


@dataclass(frozen=True)
class MatchTexts:
    whole: str
    phrases: tuple[str, ...]
    """Each use that the description lists, so that one named late counts as much as the first."""
    keywords: frozenset[str]
    name_keywords: frozenset[str]
    looks_up: bool
    """Whether it fetches facts, such as the weather, so that a question is a task for it."""

    @classmethod
    def of(cls, skill: Skill) -> MatchTexts:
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


class Descriptions:
    def __init__(self, skills: Sequence[Skill], vectors: VectorCache) -> None:
        self._skills = skills
        self._vectors = vectors
        self._texts = [MatchTexts.of(skill) for skill in skills]
        self._holders = Counter(keyword for each in self._texts for keyword in each.keywords)
        self._meanings: dict[tuple[str, int], Meanings] = {}

    def matching(self, query: Query) -> list[tuple[Skill, str]]:
        """Best first, each with its reason."""
        if not self._skills or not query.terms:
            return []
        scores = self._scores(query)
        intent, least = intent_of(query.gist), RUNNER_UP_SHARE * max(scores)
        kept = sorted(
            (-score, place)
            for place, score in enumerate(scores)
            if score >= least and score >= self._floor(self._texts[place], intent)
        )
        return [(self._skills[place], _reason(self._texts[place], query)) for _, place in kept]

    def _scores(self, query: Query) -> list[float]:
        sought, closeness = keywords(query.terms), self._closeness(query)
        weight = KEYWORD_WEIGHT if closeness else KEYWORD_WEIGHT_ALONE
        return [
            (closeness[place] if closeness else 0)
            + weight * self._evidence(self._texts[place], sought)
            - (BUNDLED_HANDICAP if skill.origin == "bundled" else 0)
            for place, skill in enumerate(self._skills)
        ]

    def _floor(self, texts: MatchTexts, intent: MessageKind) -> float:
        floor = (
            LOOKUP_FLOOR if texts.looks_up and intent is MessageKind.QUESTION else FLOORS[intent]
        )
        return floor + RISE_PER_DOUBLING * log2(max(len(self._skills) / FEW_SKILLS, 1))

    def _evidence(self, texts: MatchTexts, sought: set[str]) -> float:
        """Shared keywords. One that several skills have says less about each."""
        weights = (
            (NAME_WEIGHT if keyword in texts.name_keywords else 1) / self._holders[keyword] ** 0.5
            for keyword in sought & texts.keywords
        )
        return float(min(sum(weights), MOST_KEYWORDS))

    def _closeness(self, query: Query) -> list[float] | None:
        if query.embedder is None or query.vector is None:
            return None
        space = query.embedder.name, len(query.vector)
        if space not in self._meanings:
            embed = partial(self._vectors.of, query.embedder, len(query.vector), query.warn)
            try:
                self._meanings[space] = Meanings.of(self._texts, embed)
            except ModelError as error:
                query.warn(quoting("Skills are matched by keywords only.", error))
                return None
        return self._meanings[space].closeness(query.vector)


def _reason(texts: MatchTexts, query: Query) -> str:
    shared = [w for w in dict.fromkeys(words(query.gist)) if keywords(terms(w)) & texts.keywords]
    evidence = ", ".join(shared[:MOST_KEYWORDS]) or "by meaning"
    return f"the message fits its description ({evidence})"


def keywords(terms: list[str]) -> set[str]:
    return {
        term[:_KEYWORD_LETTERS] if term.isalpha() else term
        for term in terms
        if term not in _of_any_task() and not term.isdigit()
    }


@cache
def _of_any_task() -> frozenset[str]:
    return frozenset(content_terms(_WORDS_OF_ANY_TASK))


def intent_of(message: str) -> MessageKind:
    text = fold(message)
    # The word lists do not know other scripts, and no verdict must mean no penalty.
    if not _LATIN_WORD.search(text):
        return MessageKind.TASK
    if _REQUEST.search(text) or any(map(_is_order, _CLAUSE_END.compiled.split(message))):
        return MessageKind.TASK
    if _TROUBLE_OR_FUTURE.search(text):
        return MessageKind.HINT
    return MessageKind.QUESTION if "?" in text or _ASKING.match(text) else MessageKind.REMARK


def _is_order(clause: str) -> bool:
    start = _LEAD_IN.sub("", fold(clause))
    if len(start.split()) < _WORDS_OF_AN_ORDER:
        return False
    if start.endswith("?") and not _VERB_AND_OBJECT.match(start):
        return False
    return not _NO_ORDER.match(start) and not _FRENCH_PAST.match(clause)


@dataclass(frozen=True)
class Meanings:
    generic: Vectors
    rows: Vectors
    """For each skill in turn: its whole description, then its phrases."""
    starts: Sequence[int]

    @classmethod
    def of(
        cls, skills: Sequence[MatchTexts], embed: Callable[[Sequence[str]], Vectors]
    ) -> Meanings:
        requests = [request.strip() for request in _GENERIC_REQUESTS.split("|")]
        texts = [text for each in skills for text in (each.whole, *each.phrases)]
        of_requests, of_texts = np.split(embed([*requests, *texts]), [len(requests)])
        generic = normalised(of_requests.mean(axis=0))
        starts = list(accumulate((1 + len(each.phrases) for each in skills[:-1]), initial=0))
        return cls(generic, without(of_texts, generic), starts)

    def closeness(self, message: Vectors) -> list[float]:
        # Not `@`: BLAS would wake its threads, which then spin against the embedder's.
        cosines = np.einsum("ij,j", self.rows, without(message, self.generic))
        wholes, nearest = cosines[self.starts], np.maximum.reduceat(cosines, self.starts)
        return [float(value) for value in wholes + PHRASE_SHARE * (nearest - wholes)]
