"""What only the owner does with skills: switch them, write them, and read them to approve."""

import json
from collections.abc import Sequence

from cloison.errors import ConflictError, InputError, WallError
from cloison.home import Home
from cloison.language.validation import require_text
from cloison.profile import Profile
from cloison.skills import Skill
from cloison.skills.folder import MANIFEST
from cloison.skills.skill import slug
from cloison.storage.decoding import decode
from cloison.storage.history import OWNER


def switch(home: Home, profile: str, entries: Sequence[str], *, on: bool) -> list[Skill]:
    """Returns the skills concerned, as they now stand."""
    opened = home.profile(profile)
    switches = opened.skills.switched(entries, on=on)
    home.configure(
        profile,
        {"skills.enabled": list(switches.enabled), "skills.disabled": list(switches.disabled)},
    )
    return [skill for entry in entries for skill in opened.skills.under(entry)]


def write(profile: Profile, title: str, description: str, instructions: str) -> Skill:
    if not (name := slug(title)):
        raise InputError("The skill has no name. Give it a few words, such as 'Chase an invoice'.")
    is_taken = any(skill.name == name and is_own(skill) for skill in profile.skills.all())
    if is_taken or profile.changes.exists(f"skills/{name}"):
        raise ConflictError(
            f"This profile has a skill or a category {name!r}. Choose another name."
        )
    when = " ".join(require_text(description, "The description").split())
    steps = require_text(instructions, "The text of the instructions").strip()
    # A JSON string is a YAML one, whatever it holds.
    quoted = json.dumps(when, ensure_ascii=False)
    text = f"---\nname: {name}\ndescription: {quoted}\n---\n\n{steps}\n"
    file, why = f"skills/{name}/{MANIFEST}", f"write the skill {name}"
    profile.changes.edit(file, lambda _: text, by=OWNER, why=why, version="absent")
    return profile.skills.at(file)


def is_own(skill: Skill) -> bool:
    return skill.origin in ("profile", "learned")


def own_file(profile: Profile, source: str) -> str:
    if not is_own(skill := profile.skills.at(source)):
        raise WallError(
            f"{skill.name} is not this profile's own, so it is not edited here. Write a skill of "
            "the same name, which then takes its place."
        )
    return skill.source


def revealed(text: str) -> str:
    """Whoever approves a skill must see the characters that only a model would read."""
    return "".join(c if c.isprintable() or c.isspace() else ascii(c)[1:-1] for c in text)


def legible(data: bytes) -> str | None:
    """A skill's file, revealed. None if it is not text."""
    try:
        return revealed(decode(data, "").text)
    except InputError:
        return None
