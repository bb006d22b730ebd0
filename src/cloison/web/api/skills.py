"""A profile's skills. One is named by its `source`, since a broken one may share its name."""

from cloison.admin import skills
from cloison.errors import InputError, warn_of
from cloison.ops import skills as skill_ops
from cloison.skills import Skill, Switches
from cloison.skills.skill import AuditFinding
from cloison.storage.history import Snapshot
from cloison.web.api.shapes import ChangeRecord, Done, Draft, Given, Saved, Shown, profile_router
from cloison.web.callers import Owner, Owning
from cloison.web.files import typed_path

router = profile_router("Skills")


class SkillSummary(Shown):
    name: str
    category: str
    origin: str
    source: str
    status: str
    """`active`, `disabled`, `withheld` or `broken`."""
    reason: str
    description: str
    findings: list[AuditFinding]


class SwitchedSkill(SkillSummary):
    on: bool
    """Its switch. One that is on may still be withheld, broken or shadowed."""


class SkillFile(Shown):
    file: str
    text: str | None
    """With hidden characters spelt out. Null if it is not text."""


class SkillContent(SkillSummary):
    files: list[SkillFile]
    digest: str
    """Of these very files. An approval hands it back."""


class Switching(Given):
    names: list[str]
    """Each is a skill's name, or `category:NAME`. A name beats a category."""
    on: bool


class Approval(Given):
    name: str
    digest: str


class NewSkill(Given):
    name: str
    description: str
    instructions: str


class SkillFolder(Given):
    path: str
    """On the server's machine: a SKILL.md, a skill's folder, or a folder of them."""


@router.get("/skills")
def list_skills(home: Owner, visit: Owning) -> list[SwitchedSkill]:
    """By category and name."""
    config = home.configs.profile(visit.profile.name)
    switches = Switches(config.skills_enabled, config.skills_disabled)
    return [
        SwitchedSkill(**dict(SkillSummary.model_validate(skill)), on=switches.allow(skill))
        for skill in visit.handles.skills.all()
    ]


@router.post("/skills")
def write_skill(visit: Owning, skill: NewSkill) -> Done:
    """Make a new skill from a name, a description and instructions."""
    written = skill_ops.write(
        visit.handles, visit.actor, skill.name, skill.description, skill.instructions
    )
    return Done(receipt=f"Added {_standing(written)}.")


@router.delete("/skills")
def remove_skill(visit: Owning, source: str, digest: str | None = None) -> Saved:
    """Delete one of the profile's own, unless it is no longer what was read. It can be undone."""
    name = visit.handles.skills.at(source).name
    removed = skill_ops.remove(visit.handles, visit.actor, source, digest)
    return Saved(receipt=f"Removed {name}.", change=ChangeRecord.of(removed))


@router.post("/skills/import")
def import_skills(visit: Owning, folder: SkillFolder) -> Done:
    """Copy them in. Nothing is run, and nothing is overwritten."""
    additions = skill_ops.add(visit.handles, visit.actor, typed_path(folder.path))
    notes = [
        f"{each.name}{'' if each.added else ' was not added'}: {each.reason}"
        for each in additions
        if each.reason
    ]
    if not (added := [visit.handles.skills.at(each.source) for each in additions if each.added]):
        raise InputError(" ".join(notes))
    warn_of(notes)
    return Done(receipt=f"Added {', '.join(map(_standing, added))}.")


@router.post("/skills/switch")
def switch_skills(home: Owner, visit: Owning, switching: Switching) -> Done:
    """Turn the named skills on or off for this profile."""
    skills.switch(home, visit.profile.name, switching.names, on=switching.on)
    return Done(receipt=f"Switched {'on' if switching.on else 'off'}.")


@router.post("/skills/approve")
def approve_skill(visit: Owning, approval: Approval) -> Done:
    """Refused with 409 if the skill is no longer what was read."""
    skill = skill_ops.approve(visit.handles, visit.actor, approval.name, approval.digest)
    return Done(receipt=f"Approved {skill.name}, until any of its files changes.")


@router.get("/skills/content")
def read_skill(visit: Owning, source: str) -> SkillContent:
    """One skill, with its files."""
    skill, contents = visit.handles.skills.opened(source)
    files = [SkillFile(file=file, text=skills.legible(data)) for file, data in contents.items()]
    summary = dict(SkillSummary.model_validate(skill))
    return SkillContent(**summary, files=files, digest=skill.digest)


@router.get("/skills/text")
def read_own_skill(visit: Owning, source: str) -> Snapshot:
    """The SKILL.md of one of the profile's own skills, with the version that a save needs."""
    file = skill_ops.own_file(visit.handles, source)
    return visit.handles.changes.read(file)


@router.put("/skills/text")
def save_own_skill(visit: Owning, source: str, draft: Draft) -> Saved:
    """Replace its whole SKILL.md, unless that has changed since `version` was read."""
    return Saved.of(skill_ops.save(visit.handles, visit.actor, source, draft.text, draft.version))


def _standing(skill: Skill) -> str:
    return skill.name if skill.status == "active" else f"{skill.name} ({skill.status})"
