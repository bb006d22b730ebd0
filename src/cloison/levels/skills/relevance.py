"""Which descriptions a message fits: by meaning and keywords, if it sets a task."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import partial
from math import log2
from typing import TYPE_CHECKING

from cloison.errors import ModelError
from cloison.levels.skills.cues import Cues, keywords
from cloison.levels.skills.intent import Intent, intent_of
from cloison.levels.skills.skill import Skill
from cloison.levels.skills.vectors import VectorCache
from cloison.search.analysis import terms, words
from cloison.search.query import Query

if TYPE_CHECKING:
    from cloison.levels.skills.meaning import Meanings

FLOORS = {Intent.TASK: 0.33, Intent.HINT: 0.42, Intent.QUESTION: 0.70, Intent.REMARK: 0.70}
"""The score that a skill needs. It is not a rank: a lone skill is the best for any message."""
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


class Descriptions:
    def __init__(self, skills: Sequence[Skill], vectors: VectorCache) -> None:
        self._skills = skills
        self._vectors = vectors
        self._cues = [Cues.of(skill) for skill in skills]
        self._holders = Counter(keyword for cue in self._cues for keyword in cue.keywords)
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
            if score >= least and score >= self._floor(self._cues[place], intent)
        )
        return [(self._skills[place], _reason(self._cues[place], query)) for _, place in kept]

    def _scores(self, query: Query) -> list[float]:
        sought, closeness = keywords(query.terms), self._closeness(query)
        weight = KEYWORD_WEIGHT if closeness else KEYWORD_WEIGHT_ALONE
        return [
            (closeness[place] if closeness else 0)
            + weight * self._evidence(self._cues[place], sought)
            - (BUNDLED_HANDICAP if skill.origin == "bundled" else 0)
            for place, skill in enumerate(self._skills)
        ]

    def _floor(self, cues: Cues, intent: Intent) -> float:
        floor = LOOKUP_FLOOR if cues.looks_up and intent is Intent.QUESTION else FLOORS[intent]
        return floor + RISE_PER_DOUBLING * log2(max(len(self._skills) / FEW_SKILLS, 1))

    def _evidence(self, cues: Cues, sought: set[str]) -> float:
        """Shared keywords. One that several skills have says less about each."""
        weights = (
            (NAME_WEIGHT if keyword in cues.name_keywords else 1) / self._holders[keyword] ** 0.5
            for keyword in sought & cues.keywords
        )
        return float(min(sum(weights), MOST_KEYWORDS))

    def _closeness(self, query: Query) -> list[float] | None:
        if query.embedder is None or query.vector is None:
            return None
        from cloison.levels.skills.meaning import Meanings

        space = query.embedder.name, len(query.vector)
        if space not in self._meanings:
            embed = partial(self._vectors.of, query.embedder, len(query.vector), query.warn)
            try:
                self._meanings[space] = Meanings.of(self._cues, embed)
            except ModelError as error:
                query.warn(f"Skills are matched by keywords only. {error}")
                return None
        return self._meanings[space].closeness(query.vector)


def _reason(cues: Cues, query: Query) -> str:
    shared = [w for w in dict.fromkeys(words(query.gist)) if keywords(terms(w)) & cues.keywords]
    evidence = ", ".join(shared[:MOST_KEYWORDS]) or "by meaning"
    return f"the message fits its description ({evidence})"
