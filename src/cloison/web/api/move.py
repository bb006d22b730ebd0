"""Moving an episode, a conversation or a note to another profile."""

from cloison.home.moving import Moved
from cloison.web.api.shapes import Done, Given, profile_router
from cloison.web.callers import Owner

router = profile_router("Profiles")


class Move(Given):
    id: str
    """An episode's id, a conversation's id, or a note's path."""
    to: str
    """The profile where it belongs."""
    override: bool = False
    """Move it even against that profile's mission, or out of a `local_only` profile."""


class MoveReceipt(Done):
    moved: Moved


@router.post("/move")
def move_to_profile(home: Owner, profile: str, move: Move) -> MoveReceipt:
    """Move an episode, a conversation or a note, and leave nothing of it in this profile."""
    moved = home.move(move.id, source=profile, to=move.to, override=move.override)
    return MoveReceipt(receipt=str(moved), moved=moved)
