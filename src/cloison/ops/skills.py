"""Operations on a profile's own skills. Switching one is wiring: see `admin.skills`."""

import json
from pathlib import Path, PurePosixPath

from cloison.errors import ConflictError, InputError, WallError, warn_of
from cloison.handles import Handles
from cloison.language.validation import require_text
from cloison.review_policy import Actor, needs_review
from cloison.skills import Addition, Skill
from cloison.skills.folder import MANIFEST
from cloison.skills.skill import slug
from cloison.storage.change import Change, Operation
from cloison.wiki.note import with_body


def add(handles: Handles, actor: Actor, path: Path) -> list[Addition]:
    """Copy in a SKILL.md, a skill's folder, or a folder of them. Each skill is one undo."""
    actor.require_owner("add a skill")
    return handles.skills.add(path)


def write(handles: Handles, actor: Actor, title: str, description: str, instructions: str) -> Skill:
    """Write a new skill from its parts."""
    if not (name := slug(title)):
        raise InputError("The skill has no name. Give it a few words, such as 'Chase an invoice'.")
    when = " ".join(require_text(description, "The description").split())
    steps = require_text(instructions, "The text of the instructions").strip()
    # A JSON string is a YAML one, whatever it holds.
    quoted = json.dumps(when, ensure_ascii=False)
    text = f"---\nname: {name}\ndescription: {quoted}\n---\n\n{steps}\n"
    return create(handles, actor, name, text)


def create(handles: Handles, actor: Actor, name: str, text: str) -> Skill:
    """Write a new skill from the whole text of its SKILL.md."""
    actor.require_owner("write a skill")
    own = filter(is_own, handles.skills.all())
    if any(skill.name == name or skill.source.startswith(f"skills/{name}/") for skill in own):
        raise ConflictError(
            f"This profile has a skill or a category {name!r}. Choose another name."
        )
    file, why = f"skills/{name}/{MANIFEST}", f"write the skill {name}"
    handles.changes.edit(file, lambda _: text, by=actor.name, why=why, version="absent")
    return handles.skills.at(file)


def save(
    handles: Handles, actor: Actor, source: str, text: str, version: str, *, file: str = ""
) -> Change | None:
    """Replace the whole SKILL.md of one of the profile's own skills, or another `file` of it."""
    manifest, hold = own_file(handles, source), needs_review(handles, actor, "skill")
    path = PurePosixPath(file := file or manifest)
    if ".." in path.parts or not path.is_relative_to(PurePosixPath(manifest).parent):
        raise InputError(f"{file} is no file of that skill. Name one in its folder.")
    return handles.changes.edit(
        file, lambda _: text, by=actor.name, why="edit the skill", version=version, propose=hold
    )


def rewrite(handles: Handles, actor: Actor, source: str, instructions: str) -> Change | None:
    """Replace a skill's instructions, under its frontmatter."""
    return handles.changes.edit(
        own_file(handles, source),
        lambda current: with_body(current, instructions),
        by=actor.name,
        why="rewrite a skill",
        propose=needs_review(handles, actor, "skill"),
    )


def remove(handles: Handles, actor: Actor, source: str, digest: str | None = None) -> Operation:
    """Delete one of the profile's own skills, with its files. `digest` is what was read."""
    actor.require_owner("remove a skill")
    skill, changes = handles.skills.at(source), handles.changes
    if not is_own(skill):
        raise WallError(
            f"{skill.name} is not this profile's own, so it is not removed here. "
            f"Switch it off instead, with `skills disable {skill.name}`."
        )
    folder = source.rpartition("/")[0]
    inside = (folder, *map(str, PurePosixPath(folder).parents[:-2]))
    if link := next((f for f in inside if (handles.folder.root / f).is_symlink()), None):
        raise InputError(
            f"{link} is a link to a folder that is kept elsewhere, so nothing was deleted. "
            "Remove the link with a file manager, or switch the skill off."
        )
    with changes.operation(why := f"remove the skill {skill.name}"):
        opened, contents = handles.skills.opened(source)
        if digest not in (None, opened.digest):
            raise ConflictError(
                f"{skill.name} has changed since it was shown, so it was not removed. "
                "Read it again."
            )
        # Its SKILL.md goes first: what an interruption leaves is no skill.
        removed = [changes.remove(file, by=actor.name, why=why) for file in contents or [source]]
        for file in contents:
            changes.remove_empty_folders(file)
    if folder != "skills" and changes.exists(folder):
        warn_of([f"{folder} stays, since it holds files that were no part of the skill."])
    return Operation(tuple(filter(None, removed)))


def approve(handles: Handles, actor: Actor, name: str, digest: str | None = None) -> Skill:
    """Let a withheld skill load, until any of its files changes. `digest` is what was read."""
    actor.require_owner("approve a skill")
    return handles.skills.approve(name, digest)


def is_own(skill: Skill) -> bool:
    return skill.origin in ("profile", "learned")


def has_own(handles: Handles, source: str) -> bool:
    return any(skill.source == source and is_own(skill) for skill in handles.skills.all())


def own_file(handles: Handles, source: str) -> str:
    if not is_own(skill := handles.skills.at(source)):
        raise WallError(
            f"{skill.name} is not this profile's own, so it is not edited here. Write a skill of "
            "the same name, which then takes its place."
        )
    return skill.source
