"""The knowledge base: named stores of documents, searched on purpose and cited."""

from cloison.knowledge.results import Passage, Source

__all__ = ["Passage", "Source"]
