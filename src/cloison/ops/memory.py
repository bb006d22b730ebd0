"""Operations on identity, resident memory and the journal."""

import dataclasses
from dataclasses import dataclass
from datetime import date

from cloison.errors import BudgetError, InputError
from cloison.handles import Handles
from cloison.language.markdown import WIKI
from cloison.language.outline import Fact
from cloison.memory.identity import IDENTITY_FILE
from cloison.memory.resident import ResidentFile
from cloison.ops import notes
from cloison.review_policy import Actor, needs_review, takes_unasked
from cloison.storage.change import Change, Hold

_NOTE_FOR_FACTS_OF_NO_SECTION = "Facts"


@dataclass(frozen=True)
class Demoted:
    path: str
    """Of the note, from the wiki's root."""
    change: Change
    """To the resident file. Undoing it takes the fact back out of the note too."""


def add(
    handles: Handles,
    actor: Actor,
    text: str,
    section: str | None = None,
    *,
    user: bool = False,
    share: float = 1,
) -> Change | None:
    """Add a fact to resident memory or, if it is given no place, to today's journal.

    `share` is how much of its budget the file may then fill.
    """
    if section is None and not user:
        return add_to_journal(handles, actor, text)
    file = handles.memory.file(user=user)
    file = dataclasses.replace(file, budget=int(file.budget * share))
    hold = needs_review(handles, actor, "resident")
    try:
        return file.add(text, section, by=actor.name, propose=hold)
    except BudgetError as error:
        if actor.role == "owner":
            raise
        # The owner sees the refusal and still has the text. An agent's would be lost.
        if " ".join(text.split()) not in " ".join(handles.journal.read().split()):
            add_to_journal(handles, actor, text, f"park a fact that {file.name} had no room for")
        parked = f"{error.cause} The fact was parked in {handles.journal.file()}."
        raise BudgetError(parked, error.code) from error


def add_to_journal(
    handles: Handles, actor: Actor, text: str, why: str = "add an entry"
) -> Change | None:
    hold = needs_review(handles, actor, "journal")
    return handles.journal.add(text, by=actor.name, why=why, propose=hold)


def replace(
    handles: Handles,
    actor: Actor,
    match: str,
    text: str,
    *,
    user: bool = False,
    section: str | None = None,
    line: int | None = None,
    version: str | None = None,
) -> Change | None:
    """Rewrite the whole fact that contains `match`. See `ResidentFile.find`."""
    file = _file(handles, user, version)
    fact = file.find(match, section, line)
    hold = _hold_for_taking(handles, actor, file, fact)
    return file.replace(fact, text, by=actor.name, version=version, propose=hold)


def remove(
    handles: Handles,
    actor: Actor,
    match: str,
    *,
    user: bool = False,
    section: str | None = None,
    line: int | None = None,
    version: str | None = None,
) -> Change | None:
    """Remove the fact that contains `match`."""
    file = _file(handles, user, version)
    fact = file.find(match, section, line)
    hold = _hold_for_taking(handles, actor, file, fact)
    return file.remove(fact, by=actor.name, version=version, propose=hold)


def demote(
    handles: Handles,
    actor: Actor,
    match: str,
    note: str | None = None,
    *,
    user: bool = False,
    section: str | None = None,
    line: int | None = None,
    version: str | None = None,
) -> Demoted:
    """Move the fact that contains `match` into a note, and leave a signpost."""
    actor.require_owner("demote a fact")
    file, wiki = _file(handles, user, version), handles.wiki
    fact = file.find(match, section, line)
    name = note or fact.section or _NOTE_FOR_FACTS_OF_NO_SECTION
    existing, bullet = wiki.own(name), "- " + fact.text.replace("\n", "\n  ")
    if len(existing) > 1:
        raise InputError(f"{name!r} may mean {' or '.join(existing)}.", "ambiguous_note")
    with handles.changes.operation("demote a fact to the wiki"):
        if not existing:
            written = notes.create(handles, actor, name, bullet)
        elif f"\n{bullet}\n" in f"\n{wiki.read(existing[0]).text}\n":
            written = None
        else:
            written = notes.append(handles, actor, existing[0], bullet)
        path = written.file.removeprefix(WIKI) if written else existing[0]
        if written and written.status == "proposed":
            raise InputError(
                f"{path} has another owner, so the fact waits as proposal {written.id} and stays "
                f"in {file.name}. Accept it with `review accept {written.id}`, then remove the "
                "fact."
            )
        return Demoted(path, _leave_signpost(handles, actor, file, fact, path, version))


def save(
    handles: Handles, actor: Actor, text: str, version: str, *, user: bool = False
) -> Change | None:
    """Replace the whole of MEMORY.md or USER.md."""
    actor.require_owner("rewrite resident memory")
    return handles.memory.file(user=user).save(text, version, by=actor.name)


def save_journal(
    handles: Handles, actor: Actor, day: date, text: str, version: str
) -> Change | None:
    """Replace the whole of one day's page."""
    actor.require_owner(why := "edit the journal")
    file = handles.journal.file(day)
    return handles.changes.edit(file, lambda _: text, by=actor.name, why=why, version=version)


def save_identity(handles: Handles, actor: Actor, text: str, version: str) -> Change | None:
    """Replace the whole of SOUL.md."""
    actor.require_owner(f"edit {IDENTITY_FILE}")
    budget = handles.identity.budget

    def check(old: str, new: str) -> None:
        if len(new) > max(budget, len(old)):
            raise BudgetError(
                f"{IDENTITY_FILE} would hold {len(new):,} characters, and its budget is "
                f"{budget:,}. Move facts to memory or notes, or raise the budget under Wiring."
            )

    why = "edit the file"
    return handles.changes.edit(
        IDENTITY_FILE, lambda _: text, by=actor.name, why=why, version=version, check=check
    )


def _file(handles: Handles, user: bool, version: str | None) -> ResidentFile:
    """Checked before a fact is looked for, since in a changed file another one could match."""
    file = handles.memory.file(user=user)
    handles.changes.require_version(file.name, version)
    return file


def _hold_for_taking(handles: Handles, actor: Actor, file: ResidentFile, fact: Fact) -> Hold | None:
    unasked = takes_unasked(handles.changes, actor, file.name, file.lines_of(fact))
    return needs_review(handles, actor, "resident", unasked=unasked)


def _leave_signpost(
    handles: Handles, actor: Actor, file: ResidentFile, fact: Fact, path: str, version: str | None
) -> Change:
    catalog = handles.wiki.catalog()
    others = handles.wiki.targets_in(file.text().replace(fact.text, "", 1))
    try:
        if any(catalog.resolve(target) == [path] for target in others):
            change = file.remove(fact, by=actor.name, version=version)
        else:
            signpost = f"See [[{path.removesuffix('.md')}]]."
            change = file.replace(fact, signpost, by=actor.name, version=version)
    except BudgetError as error:
        raise BudgetError(
            f"A signpost to {path} is longer than this fact, and {file.name} has no room for it. "
            "Demote a longer fact first."
        ) from error
    if change is None:
        raise InputError(f"That is the signpost to {path} itself. Quote the fact to demote.")
    return change
