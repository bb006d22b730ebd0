"""The placement rule: each piece goes to the shallowest level whose trigger matches its need."""

from cloison.placement.level import LevelChoice, choose_level, domain_fact
from cloison.search.embedder import Embedder
from cloison.search.themes import read

__all__ = ["LevelChoice", "domain_fact", "level_of"]


def level_of(text: str, embedder: Embedder | None = None) -> LevelChoice:
    """The level that a text belongs at.

    An embedder helps to tell what shapes every answer from what serves one domain.
    """
    return choose_level(read([text], embedder)[0])
