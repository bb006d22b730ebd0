"""Listing, making and erasing profiles."""

from cloison.errors import CloisonError, ConfigError, InputError
from cloison.home import Home
from cloison.web.api.shapes import (
    PAGE_SIZE,
    Done,
    ErrorMessage,
    Given,
    Limit,
    Offset,
    Shown,
    Slice,
    home_router,
)
from cloison.web.callers import Owner

router = home_router("Profiles")


class ProfileSummary(Shown):
    name: str
    problem: ErrorMessage = ""
    """Why it cannot be opened. The fields that follow are then empty."""
    recall: tuple[str, ...] = ()
    retain: str | None = None
    local_only: bool = False
    bridge: bool = False
    erased_with_it: dict[str, list[str]] = {}  # noqa: RUF012 - pydantic copies it
    """The banks that erasing it would erase, each with the other profiles that read it."""


class NewProfile(Given):
    name: str
    mission: str | None = None
    """What its bank is for."""


class ProfileClone(Given):
    name: str
    with_memory: bool = False
    """Copy its identity, memory, skills, notes and journal too."""


class ProfileErasure(Given):
    name: str
    """The profile's name again, to confirm."""


@router.get("/profiles")
def list_profiles(
    home: Owner, offset: Offset = 0, limit: Limit = PAGE_SIZE
) -> Slice[ProfileSummary]:
    """A summary of each profile of the home."""
    names = home.profiles()[offset : offset + limit + 1]
    return Slice[ProfileSummary].of([_summary(home, name) for name in names], limit)


@router.post("/profiles")
def create_profile(home: Owner, profile: NewProfile) -> ProfileSummary:
    """With a fresh bank, to which no other profile is wired."""
    return _summary(home, home.create_profile(profile.name, mission=profile.mission).name)


@router.post("/profiles/{profile}/clone")
def clone_profile(home: Owner, profile: str, clone: ProfileClone) -> ProfileSummary:
    """The same settings and mission, with no episodes, mounts or keys."""
    return _summary(
        home, home.clone_profile(profile, clone.name, with_memory=clone.with_memory).name
    )


@router.post("/profiles/{profile}/remove")
def remove_profile(home: Owner, profile: str, erasure: ProfileErasure) -> Done:
    """Erase it for good, with its bank unless another profile also retains into that."""
    if erasure.name != home.configs.layout.require_profile(profile):
        raise InputError(f"Nothing was erased. To confirm, type the profile's name: {profile}.")
    kept = (
        f" The bank {bank} is kept, as another profile may need it."
        for bank in home.remove_profile(profile)
    )
    return Done(receipt=f"Erased the profile {profile}.{''.join(kept)}")


def _summary(home: Home, name: str) -> ProfileSummary:
    try:
        config = home.configs.profile(home.profile(name).name)
    except CloisonError as error:
        return ProfileSummary(name=name, problem=str(error))
    return ProfileSummary(
        name=name,
        recall=config.recall,
        retain=config.retain,
        local_only=config.local_only,
        bridge=config.is_bridge,
        erased_with_it=_erased_with(home, name),
    )


def _erased_with(home: Home, name: str) -> dict[str, list[str]]:
    try:
        return home.erased_with(name)
    except ConfigError:  # Another profile's row says what is broken, and erasing is refused.
        return {}
