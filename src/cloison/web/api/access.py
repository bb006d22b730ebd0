"""Who may come in: the tokens of programs, and the end of the owner's login."""

from dataclasses import dataclass

from fastapi import Request

from cloison.admin import settings
from cloison.home.access import Token
from cloison.web.api.shapes import PAGE_SIZE, Done, Given, Limit, Offset, Slice, home_router
from cloison.web.callers import Owner

router = home_router("Access")


@dataclass(frozen=True)
class IssuedToken(Token):
    token: str
    """The secret. It is not kept, so it cannot be had again."""


class NewToken(Given):
    profile: str
    channel: str = settings.DEFAULT_CHANNEL
    """Labels what its holder does."""
    read_only: bool = False
    local: bool = False
    """The program and its model run on the owner's own machines."""


@router.get("/tokens")
def list_tokens(home: Owner, offset: Offset = 0, limit: Limit = PAGE_SIZE) -> Slice[Token]:
    """Newest first."""
    found = home.access.tokens()[::-1][offset : offset + limit + 1]
    return Slice[Token].of(found, limit)


@router.post("/tokens")
def create_token(home: Owner, wanted: NewToken) -> IssuedToken:
    """The reply holds its secret, which is never shown again."""
    token, secret = settings.create_token(
        home, wanted.profile, wanted.channel, read_only=wanted.read_only, local=wanted.local
    )
    return IssuedToken(**vars(token), token=secret)


@router.delete("/tokens/{token}")
def revoke_token(home: Owner, token: str) -> Done:
    """It opens nothing from then on."""
    home.access.revoke(token)
    return Done(receipt="The token is revoked.")


class Leaving(Given):
    everywhere: bool = False
    """End every login and every link, not this one alone."""


@router.post("/logout", status_code=204)
def log_out(home: Owner, request: Request, leaving: Leaving) -> None:
    """End this login or, with `everywhere`, all of them."""
    if leaving.everywhere:
        home.access.log_out_everywhere()
    else:
        home.access.log_out(request.state.caller.secret)
