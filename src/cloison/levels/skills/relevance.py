"""How well a message fits each description."""

from collections.abc import Sequence

from cloison.levels.skills.skill import Skill
from cloison.levels.skills.vectors import VectorCache
from cloison.search.analysis import content_terms
from cloison.search.query import Query

FLOOR = 0.5
KEYWORD_WEIGHT = 0.1


class Descriptions:
    def __init__(self, skills: Sequence[Skill], vectors: VectorCache) -> None:
        self._skills = skills
        self._vectors = vectors

    def matching(self, query: Query) -> list[tuple[Skill, str]]:
        if not self._skills:
            return []
        texts = [skill.description for skill in self._skills]
        scores = [KEYWORD_WEIGHT * len({*content_terms(t)} & {*query.terms}) for t in texts]
        if query.embedder and query.vector is not None:
            rows = self._vectors.of(texts, query.embedder, len(query.vector), query.warn)
            scores = list(rows @ query.vector + scores)
        score, skill = max(zip(scores, self._skills, strict=True), key=lambda pair: pair[0])
        return [(skill, "the message fits its description")] if score >= FLOOR else []
