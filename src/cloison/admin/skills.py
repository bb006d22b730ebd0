"""What only the owner does with skills: switch them, and read them to approve."""

from collections.abc import Sequence

from cloison.errors import InputError
from cloison.home import Home
from cloison.skills import Skill
from cloison.storage.decoding import decode


def switch(home: Home, profile: str, entries: Sequence[str], *, on: bool) -> list[Skill]:
    """Returns the skills concerned, as they now stand."""
    opened = home.profile(profile)
    switches = opened.handles().skills.switched(entries, on=on)
    home.configure(
        profile,
        {"skills.enabled": list(switches.enabled), "skills.disabled": list(switches.disabled)},
    )
    return [skill for entry in entries for skill in opened.handles().skills.under(entry)]


def revealed(text: str) -> str:
    """Whoever approves a skill must see the characters that only a model would read."""
    return "".join(c if c.isprintable() or c.isspace() else ascii(c)[1:-1] for c in text)


def legible(data: bytes) -> str | None:
    """A skill's file, revealed. None if it is not text."""
    try:
        return revealed(decode(data, "").text)
    except InputError:
        return None
