"""Writes a migration's entries, each to its level, through the profile that gets them.

Each write looks first for what it would add, so that a run that was killed can be made again.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import count

from cloison.admin.migration.entries import (
    AUTHOR,
    REFERENCE,
    EntryOutcome,
    EntryStatus,
    ForeignJob,
    Made,
    PlanEntry,
    digest,
    job_digest,
)
from cloison.admin.migration.headings import mentions, subject_of, worded
from cloison.admin.migration.sources.blocks import HEADING_SEPARATOR
from cloison.admin.migration.sources.reader import secret_in
from cloison.episodes.episode import Episode
from cloison.episodes.writer import LARGEST_BATCH_EMBEDDED_AT_ONCE
from cloison.errors import (
    BudgetError,
    CloisonError,
    ConflictError,
    InputError,
    SecretError,
    StorageError,
)
from cloison.handles import Handles
from cloison.language.dates import periods
from cloison.language.markdown import WIKI
from cloison.language.outline import Outline
from cloison.learn.procedures import skill_text
from cloison.memory.identity import IDENTITY_FILE
from cloison.ops import jobs as job_ops
from cloison.ops import memory as memory_ops
from cloison.ops import notes as note_ops
from cloison.ops import skills as skill_ops
from cloison.ops.facts import NO_SUBJECT, point_to
from cloison.ops.promote import MIGRATED
from cloison.profile import Profile
from cloison.review_policy import Actor
from cloison.storage.change import Change, Hold
from cloison.storage.disk import read_text
from cloison.wiki.note import Properties

SHARE_FOR_FACTS = 0.75
"""Of a budget. The rest is for signposts, and for what the agent learns next."""

_ABOUT_THE_USER = "About the user"
_IDENTITY_SECTION = "From the earlier agent"
_OFF_MISSION = " File it in the profile where it belongs, or override the mission."
_ACTOR = Actor(AUTHOR, "owner")
_HOLD = Hold("identity", "owner")


WriteResult = tuple[EntryStatus, str] | tuple[EntryStatus, str, Made | None]


_OWN_PARAGRAPH = re.compile(r"\A(?:.*:\n)?1[.)] |^[^\S\n]*(?:```|~~~|\|)", re.MULTILINE)


def remember(
    profile: Profile, entries: Sequence[PlanEntry], overflow: list[PlanEntry], why: str
) -> Iterator[EntryOutcome]:
    """What finds no room gets no outcome yet: it is added to `overflow`, bound for the wiki."""
    handles = profile.handles()
    for entry in sorted(entries, key=lambda entry: not entry.chosen):
        file = handles.memory.file(user=entry.about_user)
        section = _ABOUT_THE_USER if entry.about_user else subject_of(entry) or NO_SUBJECT
        text = worded(entry, section)
        try:
            with handles.changes.operation(why):
                memory_ops.add(
                    handles,
                    _ACTOR,
                    text,
                    section,
                    user=entry.about_user,
                    share=SHARE_FOR_FACTS,
                )
        except BudgetError:
            reason = f"{file.name} has no room left, so it goes to the wiki, behind a signpost."
            overflow.append(replace(entry, level=REFERENCE, note=section, reason=reason))
        except InputError as error:
            yield EntryOutcome(entry, "waiting", str(error))
        else:
            yield EntryOutcome(entry, "written", file.name)


def offer_to_user_file(profile: Profile, entries: Sequence[PlanEntry], why: str) -> list[str]:
    """Returns the texts that it has no room for."""
    file, texts = profile.handles().memory.user, list(map(worded, entries))
    budget = int(file.budget * SHARE_FOR_FACTS)
    return _offer(profile, file.name, _ABOUT_THE_USER, texts, budget, why)[1]


def offer_identity(
    profile: Profile, entries: Sequence[PlanEntry], why: str
) -> Iterator[EntryOutcome]:
    budget, texts = profile.handles().identity.budget, list(map(worded, entries))
    proposal, unfit = _offer(profile, IDENTITY_FILE, _IDENTITY_SECTION, texts, budget, why)
    for entry in entries:
        if worded(entry) in unfit:
            full = f"{IDENTITY_FILE} would pass its budget of {budget:,} characters."
            yield EntryOutcome(entry, "waiting", f"{full} Make room, or file it at another level.")
        else:
            yield EntryOutcome(entry, *result_of(proposal, IDENTITY_FILE))


def _offer(
    profile: Profile, file: str, section: str, texts: Sequence[str], budget: int, why: str
) -> tuple[Change | None, list[str]]:
    """One proposal that only adds, in the place of this migration's last. Also, the rest."""
    changes, unfit = profile.handles().changes, list[str]()
    earlier = [
        p for p in changes.proposals() if (p.author, p.file, p.reason) == (AUTHOR, file, why)
    ]
    offered = [text for proposal in reversed(earlier) for text in _added(proposal)]

    def add(current: str) -> str:
        unfit.clear()
        for text in (*offered, *texts):
            if len(longer := _adding(current, text, section)) <= max(budget, len(current)):
                current = longer
            else:
                unfit.append(text)
        return current

    proposal = changes.edit(file, add, by=AUTHOR, why=why, propose=_HOLD)
    for outdated in earlier:
        if proposal and outdated.id != proposal.id:
            changes.discard(outdated)
    return proposal, unfit


def _added(proposal: Change) -> list[str]:
    before, after = ([fact.text for fact in Outline(text).facts] for text in proposal.texts())
    return [text for text in after if text not in before]


def _adding(current: str, text: str, section: str) -> str:
    outline = Outline(current)
    if any(digest(fact.text) == digest(text) for fact in outline.facts):
        return current
    return outline.adding(text, next((h for h in outline.headings if h.title == section), section))


def attempt(entries: Sequence[PlanEntry], write: Callable[[], WriteResult]) -> list[EntryOutcome]:
    """A failing disk is no refusal: it ends the run, which can be made again."""
    result: WriteResult
    try:
        result = write()
    except StorageError:
        raise
    except CloisonError as error:
        result = "skipped" if isinstance(error, SecretError) else "waiting", str(error)
    return [EntryOutcome(entry, *result) for entry in entries]


def _marked(
    profile: Profile, why: str, write: Callable[[], WriteResult]
) -> Callable[[], WriteResult]:
    """Make a write one entry of history, with the reason by which an undo finds it."""
    return profile.handles().changes.operation(why)(write)


def result_of(change: Change | None, file: str) -> tuple[EntryStatus, str]:
    if change and change.status == "proposed":
        return "proposed", f"{file}, as proposal {change.id}"
    return "written", file


def retain(
    profile: Profile, entries: Sequence[PlanEntry], override: bool
) -> Iterator[EntryOutcome]:
    """In small batches: a larger one is stored first, and judged by the mission only later."""
    today, size = profile.handles().clock.now().date(), LARGEST_BATCH_EMBEDDED_AT_ONCE
    for start in range(0, len(entries), size):
        batch: dict[PlanEntry, Episode] = {}
        for entry in entries[start : start + size]:
            try:
                batch[entry] = _episode(entry, today)
            except InputError as error:
                yield EntryOutcome(entry, "waiting", str(error))
        receipts = profile.retain(batch.values(), override=override)
        for (entry, episode), receipt in zip(batch.items(), receipts, strict=True):
            if receipt.stored:
                bank = profile.handles().banks.writer().name
                where = f"banks/{bank}/{receipt.id}, dated {episode.at}"
                yield EntryOutcome(entry, "written", where, Made("episode", receipt.id or "", bank))
            else:
                remedy = _OFF_MISSION if receipt.code == "mission" else ""
                yield EntryOutcome(entry, "waiting", receipt.reason + remedy)


def _episode(entry: PlanEntry, today: date) -> Episode:
    return Episode(
        worded(entry), _day(entry, entry.day or today), ref=entry.source.name, tags=(MIGRATED,)
    )


def _day(entry: PlanEntry, written: date) -> date:
    if entry.kind == "journal":
        return written
    for heading in entry.heading.split(HEADING_SEPARATOR):
        written = next((p.first for p in periods(heading, written) if p.days == 1), written)
    for stated in periods(entry.text, written):
        # Recall reads "yesterday" from the episode's date, which must then stay the day of writing.
        if stated.first <= written and stated in periods(entry.text, stated.first):
            return stated.first
    return written


def write_jobs(profile: Profile, entries: Sequence[PlanEntry]) -> Iterator[EntryOutcome]:
    for entry in entries:
        assert entry.job
        yield from attempt([entry], partial(_add_job, profile, entry.text, entry.job))


def _add_job(profile: Profile, prompt: str, job: ForeignJob) -> WriteResult:
    handles, wanted = profile.handles(), (prompt, job.schedule)
    taken = {j.name: (j.prompt, j.schedule) for j in handles.jobs.all()}
    names = (job.name if n == 1 else f"{job.name[:58]}-{n}" for n in count(1))
    name = next(name for name in names if taken.get(name, wanted) == wanted)
    lacks = ", ".join(_lacking(profile, job))
    if name not in taken:
        job_ops.add(handles, _ACTOR, name, prompt, job.schedule, paused=True, lacks=lacks)
    made = Made("job", name, job_digest(prompt, job.schedule))
    return "written", f"job {name}, paused" + (f". It lacks: {lacks}." if lacks else ""), made


def _lacking(profile: Profile, job: ForeignJob) -> list[str]:
    from cloison.agent.tools import offered
    from cloison.agent.tools.context import ToolContext

    skills = [
        f"/{skill.name}" for skill in profile.handles().skills.all() if skill.status == "active"
    ]
    delegation = ["delegate"]  # Off in this context only, which belongs to no turn.
    at_hand = {*offered(ToolContext(profile)), *delegation, *skills}
    return [need for need in job.needs if need not in at_hand]


def write_notes(profile: Profile, entries: Sequence[PlanEntry], why: str) -> Iterator[EntryOutcome]:
    """A signpost comes after its note, and before the note's entries count as done."""
    for title in dict.fromkeys(entry.note for entry in entries):
        group = [entry for entry in entries if entry.note == title]
        yield from attempt(group, _marked(profile, why, partial(_file, profile, title, group)))


def _file(profile: Profile, title: str, entries: Sequence[PlanEntry]) -> WriteResult:
    sources = Properties(sources=tuple(dict.fromkeys(entry.source.name for entry in entries)))
    status, file = _add_note(
        profile.handles(), title, [_block(worded(entry, title)) for entry in entries], sources
    )
    if status == "written":
        point_to(profile.handles(), file.removeprefix(WIKI), by=AUTHOR)
    return status, file


def _block(text: str) -> str:
    return text if _OWN_PARAGRAPH.search(text) else "- " + text.replace("\n", "\n  ")


def _add_note(
    handles: Handles, title: str, blocks: Sequence[str], properties: Properties
) -> tuple[EntryStatus, str]:
    wiki = handles.wiki
    if len(existing := wiki.own(title)) > 1:
        raise InputError(f"{title!r} may mean {' or '.join(existing)}. Name the note by its path.")
    if existing and wiki.read(existing[0]).auto_inject:  # It would put them in every conversation.
        return _add_note(handles, f"{title.removesuffix('.md')} facts", blocks, properties)
    present = f"\n{wiki.read(existing[0]).text}\n" if existing else ""
    text = ""
    for block in dict.fromkeys(block for block in blocks if f"\n{block}\n" not in present):
        runs_on = block.startswith("- ") and text.rpartition("\n\n")[2].startswith("- ")
        text += ("\n" if runs_on else "\n\n") + block
    if existing:
        change = note_ops.append(handles, _ACTOR, existing[0], text) if text else None
        return result_of(change, WIKI + existing[0])
    created = note_ops.create(handles, _ACTOR, title, text, properties)
    assert created
    return result_of(created, created.file)


def write_skills(
    profile: Profile, entries: Sequence[PlanEntry], why: str
) -> Iterator[EntryOutcome]:
    for entry in entries:
        write = partial(_copy if entry.kind == "skill" else _draft, profile, entry)
        yield from attempt([entry], _marked(profile, why, write))


def _copy(profile: Profile, entry: PlanEntry) -> WriteResult:
    if why := secret_in(entry.source, profile.handles().folder.allowed_paths):
        raise SecretError(why)
    name, text = entry.text.partition(":")[0], read_text(entry.source)
    same = [
        s.source
        for s in profile.handles().skills.all()
        if s.name == name and s.source.startswith("skills/")
    ]
    if not any(profile.handles().changes.read(source).text == text for source in same):
        addition, *_ = skill_ops.add(profile.handles(), _ACTOR, entry.source.parent)
        if not addition.added:
            raise ConflictError(addition.reason)
        name = addition.name
    return _as_audited(profile, name)


def _draft(profile: Profile, entry: PlanEntry) -> WriteResult:
    procedure, catalog = worded(entry), profile.handles().wiki.catalog()
    notes = [
        path.removesuffix(".md")
        for path, card in catalog.notes.items()
        if not catalog.mount_of(path) and "," not in path and mentions(procedure, card.title)
    ]
    base, _ = skill_text(procedure)
    taken = {skill.name for skill in profile.handles().skills.all()}
    names = (base if n == 1 else f"{base[:58]}-{n}" for n in count(1))
    exists = profile.handles().changes.exists  # A category's folder takes a name too.
    name = next(
        n
        for n in names
        if _holds(profile, n, procedure) or not (n in taken or exists(f"skills/{n}"))
    )
    if name not in taken:
        _, text = skill_text(procedure, notes=notes, name=name)
        skill_ops.create(profile.handles(), _ACTOR, name, text)
    return _as_audited(profile, name)


def _holds(profile: Profile, name: str, procedure: str) -> bool:
    return (
        f"\n{procedure.strip()}\n" in profile.handles().changes.read(f"skills/{name}/SKILL.md").text
    )


def _as_audited(profile: Profile, name: str) -> WriteResult:
    skill = profile.handles().skills.get(name)
    state = "" if skill.status == "active" else f", {skill.status}. {skill.reason}"
    return "written", skill.source + state
