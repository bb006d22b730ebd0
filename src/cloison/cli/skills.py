from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import click

from cloison.admin.skills import revealed, switch
from cloison.cli.common import Invocation, invoked, refusal, say, table, warn
from cloison.cli.history import change_data
from cloison.language.tokens import shorten
from cloison.ops import skills as skill_ops
from cloison.review_policy import AS_OWNER
from cloison.skills import Skill

_DESCRIPTION_IN_A_LIST = 100


@click.group()
def skills() -> None:
    """Procedures that enter a conversation when a task calls for them."""


@skills.command(name="list")
@invoked
def list_(run: Invocation) -> None:
    """List every skill by category, with the reason for any that cannot load."""
    found = run.handles.skills.all()

    def render() -> None:
        for category, members in groupby(found, key=lambda skill: skill.category):
            rows = [(s.name, s.origin, s.status, _about(s)) for s in members]
            table(("Skill", "Origin", "Status", "About"), rows, title=category)
            say()

    run.show([_summary(skill) for skill in found], render)


@skills.command()
@click.argument("name")
@invoked
def show(run: Invocation, name: str) -> None:
    """Print a skill, and all that the audit found in it."""
    skill = run.handles.skills.get(name)
    details = {
        "Description": skill.description,
        "Source": f"{skill.source} ({skill.origin}, in {skill.category})",
        "Status": f"{skill.status}. {skill.reason}" if skill.reason else skill.status,
        "Triggers": ", ".join(skill.triggers),
        "Wiki notes": ", ".join(skill.wiki),
        "Banks": ", ".join(skill.banks),
        "Stores": ", ".join(skill.stores),
        "Audit": _findings(skill),
    }
    lines = [f"{label}: {value}" for label, value in details.items() if value]
    run.show(skill, "\n".join([skill.name, *lines, "", revealed(skill.body)]).strip())


@skills.command()
@click.argument("path", type=click.Path(path_type=Path))
@invoked
def add(run: Invocation, path: Path) -> None:
    """Copy in a SKILL.md, a skill's folder, or every skill under a folder. Nothing is run."""
    additions = skill_ops.add(run.handles, AS_OWNER, path)
    present = {skill.source: skill for skill in run.handles.skills.all()}
    added = [present[addition.source] for addition in additions if addition.added]
    run.show(
        [_summary(skill) for skill in added],
        "\n".join(f"Added {_standing(skill)}" for skill in added) or "Nothing was added.",
    )
    for addition in additions:
        if addition.reason:
            warn(f"{addition.name}{'' if addition.added else ' was not added'}: {addition.reason}")
    if refused := len(additions) - len(added):
        raise refusal(f"{refused} of {len(additions)} could not be added, for the reasons above.")


@skills.command()
@click.argument("name")
@invoked
def remove(run: Invocation, name: str) -> None:
    """Delete one of this profile's own skills, with its files. `undo` brings it back."""
    skill = run.handles.skills.get(name)
    removed = skill_ops.remove(run.handles, AS_OWNER, skill.source)
    run.show(change_data(removed), f"Removed {skill.name} (change {removed.first.id}).")


@skills.command()
@click.argument("names", nargs=-1, required=True)
@invoked
def enable(run: Invocation, names: Sequence[str]) -> None:
    """Switch skills on in this profile. A name may be `category:NAME`."""
    _switch(run, names, on=True)


@skills.command()
@click.argument("names", nargs=-1, required=True)
@invoked
def disable(run: Invocation, names: Sequence[str]) -> None:
    """Switch skills off in this profile. A name may be `category:NAME`."""
    _switch(run, names, on=False)


@skills.command()
@click.argument("name")
@invoked
def approve(run: Invocation, name: str) -> None:
    """Let a withheld skill load, until any of its files changes. Read it first, with `show`."""
    skill = skill_ops.approve(run.handles, AS_OWNER, name)
    run.show(_summary(skill), f"{_standing(skill)}\nYou accepted:{_findings(skill)}")


def _switch(run: Invocation, names: Sequence[str], *, on: bool) -> None:
    concerned = switch(run.home, run.chosen_profile(), names, on=on)
    run.show([_summary(skill) for skill in concerned], "\n".join(map(_standing, concerned)))


def _summary(skill: Skill) -> dict[str, str]:
    keys = ("name", "category", "origin", "status", "reason", "description", "source")
    return {key: getattr(skill, key) for key in keys}


def _about(skill: Skill) -> str:
    return f"{shorten(skill.description, _DESCRIPTION_IN_A_LIST)}\n{skill.reason}".strip()


def _standing(skill: Skill) -> str:
    return f"{skill.name}: {skill.status}. {skill.reason}".strip()


def _findings(skill: Skill) -> str:
    return "".join(f"\n  {finding}" for finding in skill.findings)
