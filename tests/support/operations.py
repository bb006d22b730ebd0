from cloison.ops import memory
from cloison.review_policy import Actor


def remember(profile, text, section=None, *, user=False, by="owner"):
    """Add a fact as the owner does or, under any other name, as a model does."""
    actor = Actor(by, "owner" if by == "owner" else "model")
    return memory.add(profile.handles(), actor, text, section, user=user)
