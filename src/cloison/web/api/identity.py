"""SOUL.md: who a profile's agent is."""

from cloison.memory.identity import IDENTITY_FILE
from cloison.ops import memory as memory_ops
from cloison.web.api.shapes import Document, Draft, Saved, profile_router
from cloison.web.callers import Owning

router = profile_router("Identity")


class IdentityFile(Document):
    budget: int
    """In characters."""


@router.get("/identity")
def read_identity(visit: Owning) -> IdentityFile:
    handles = visit.handles
    saved, budget = handles.changes.read(IDENTITY_FILE), handles.identity.budget
    return IdentityFile(text=saved.text, version=saved.version, budget=budget)


@router.put("/identity")
def save_identity(visit: Owning, draft: Draft) -> Saved:
    return Saved.of(memory_ops.save_identity(visit.handles, visit.actor, draft.text, draft.version))
