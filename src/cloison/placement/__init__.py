"""The placement rule: each piece goes to the shallowest level whose trigger matches its need."""

from cloison.placement.level import Shelf, domain_fact, shelf_of
from cloison.placement.themes import read
from cloison.search.embedder import Embedder

__all__ = ["Shelf", "domain_fact", "level_of"]


def level_of(text: str, embedder: Embedder | None = None) -> Shelf:
    """An embedder helps to tell what shapes every answer from what serves one domain."""
    return shelf_of(read([text], embedder)[0])
