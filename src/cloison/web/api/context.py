"""What a message would bring into a profile's context."""

from pydantic import Field

from cloison.context.items import ContextItem
from cloison.web.api.shapes import Given, Shown, profile_router
from cloison.web.callers import Reading

router = profile_router("Context")


class ContextWanted(Given):
    message: str
    history: list[str] = Field(default_factory=list)
    """Earlier turns, oldest first."""
    max_tokens: int | None = Field(None, ge=1)


class Assembled(Shown):
    items: list[ContextItem]
    omitted: list[ContextItem]
    warnings: list[str]
    tokens: int
    text: str
    """As a model reads it."""


@router.post("/context")
def assemble_context(visit: Reading, wanted: ContextWanted) -> Assembled:
    """Nothing is stored, and no chat model is called."""
    found = visit.profile.context(
        wanted.message, history=wanted.history, max_tokens=wanted.max_tokens
    )
    return Assembled.model_validate(found)
