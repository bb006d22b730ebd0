"""Layered knowledge for AI agents, with a wall between the parts of a person's life."""

from cloison.errors import CloisonError, CloisonWarning

__all__ = ["CloisonError", "CloisonWarning"]
