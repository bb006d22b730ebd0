"""Carrying out a plan, deepest level first, so that nothing points to what is not there yet."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cloison.admin.migration import planning, writing
from cloison.admin.migration.entries import (
    AUTHOR,
    BANKS,
    IDENTITY,
    LEVELS,
    REFERENCE,
    RESIDENT,
    SKILLS,
    Applied,
    EntryOutcome,
    Made,
    Plan,
    PlanEntry,
    reason_for,
)
from cloison.admin.migration.headings import worded
from cloison.admin.migration.log import MigrationLog
from cloison.admin.migration.planning import without_secrets
from cloison.admin.migration.undoing import settings_of
from cloison.errors import InputError, choices
from cloison.home import Home
from cloison.language.secrets import redact
from cloison.language.tokens import shorten
from cloison.language.validation import refuse_new_secrets, require_name, require_text
from cloison.profile import Profile
from cloison.starter import COMMON
from cloison.wiki.note import file_stem

_MOST_MISTAKES_LISTED = 10
_FORGOTTEN = "You have had it forgotten."


def apply(home: Home, plan: Plan, *, override: bool = False) -> Applied:
    """Write what is sure, and leave the rest in the inbox. `override` waives the missions."""
    return apply_as_part_of(home, plan, plan.source, override=override)


def apply_as_part_of(home: Home, plan: Plan, source: Path | None, *, override: bool) -> Applied:
    """Apply a plan so that the undo of that source's migration takes it back."""
    check(home, plan)
    log = MigrationLog(home)
    with log.locked():
        run = _Run(home, log, source)
        sure = run.sort_out(plan.entries)
        new = sorted({e.profile for e in sure if e.profile} - {*home.profiles()})
        for name in new:
            home.create_profile(name, mission=plan.new_profiles[name] or None)
            run.begin(Made("profile", name, settings_of(home, name)))
        run.write(planning.titled(home, sure), override)
    outcomes = tuple(run.outcomes[entry.id] for entry in plan.entries)
    in_inbox = sum(logged.state == "waiting" for logged in log.rows().values())
    return Applied(outcomes, tuple(new), tuple(_to_review(home)), in_inbox)


def _to_review(home: Home) -> Iterator[str]:
    for name in home.profiles():
        if any(
            waiting.author == AUTHOR for waiting in home.profile(name).handles().changes.proposals()
        ):
            yield name


class _Run:
    def __init__(self, home: Home, log: MigrationLog, source: Path | None) -> None:
        self.outcomes: dict[str, EntryOutcome] = {}
        self._home = home
        self._log = log
        self._source = source
        self._why = reason_for(source)
        self._remarks: dict[str, str] = {}

    def begin(self, *profiles: Made) -> None:
        if self._source:
            self._log.begin(self._source, self._home.clock.now(), profiles)

    def sort_out(self, entries: Sequence[PlanEntry]) -> list[PlanEntry]:
        """Deal with all that is not to be written, and return the rest."""
        rows, sure, unsure, dropped = self._log.rows(), [], [], []
        for given in entries:
            entry = without_secrets(given)
            if (logged := rows.get(entry.id)) and logged.settles(entry):
                self.outcomes[entry.id] = EntryOutcome(entry, "known", str(logged))
            elif entry.skip:
                self.outcomes[entry.id] = EntryOutcome(entry, "skipped", entry.skip)
                dropped += [replace(entry, chosen=False)] if given.skip and given.chosen else []
            elif entry.sure and not entry.is_settled:
                sure.append(replace(entry, earlier=""))
            else:
                unsure.append(EntryOutcome(entry, "waiting", entry.reason))
        if sure or unsure or dropped:
            self.begin()
        self._log.record(dropped, "dropped", self._source)
        self._settle(unsure)
        forgotten = self._forgotten(sure)
        self._settle(EntryOutcome(e, "skipped", _FORGOTTEN) for e in sure if e.id in forgotten)
        return [entry for entry in sure if entry.id not in forgotten]

    def _forgotten(self, entries: Sequence[PlanEntry]) -> set[str]:
        """Return the ids of those that the owner has had forgotten, and has not asked for again."""
        ids = set[str]()
        for name in self._home.profiles():
            texts = {e.id: worded(e) for e in entries if e.profile == name and not e.chosen}
            if texts and (bank := self._home.profile(name).handles().banks.writable):
                gone = bank.forgotten_among(list(texts.values()))
                ids |= {entry_id for entry_id, text in texts.items() if text in gone}
        return ids

    def write(self, entries: Sequence[PlanEntry], override: bool) -> None:
        # A run that is killed leaves these, and the next one takes them to the same places.
        # What comes from the inbox stays there meanwhile, since its source may be gone.
        waiting = {logged.id for logged in self._log.rows().values() if logged.state == "waiting"}
        self._log.record([e for e in entries if e.id not in waiting], "started", self._source)
        why = self._why
        overflow: list[PlanEntry] = []
        for profile, group in self._by_profile(entries, BANKS):
            self._settle(writing.retain(profile, group, override))
        self._offer_everywhere(entries)
        for profile, group in self._by_profile(entries, RESIDENT):
            self._settle(writing.remember(profile, group, overflow, why))
        for profile, group in self._by_profile(entries, IDENTITY):
            self._settle(writing.offer_identity(profile, group, why))
        for profile, group in self._by_profile([*entries, *overflow], REFERENCE):
            self._settle(writing.write_notes(profile, group, why))
        for profile, group in self._by_profile(entries, SKILLS):
            self._settle(writing.write_skills(profile, [e for e in group if not e.job], why))
            self._settle(writing.write_jobs(profile, [entry for entry in group if entry.job]))

    def _offer_everywhere(self, entries: Sequence[PlanEntry]) -> None:
        facts = [e for e in entries if (e.profile, e.level) == (COMMON, RESIDENT)]
        others = [name for name in self._home.profiles() if facts and name != COMMON]
        unfit = {
            n: writing.offer_to_user_file(self._home.profile(n), facts, self._why) for n in others
        }
        for fact in facts:
            if full := [name for name in others if worded(fact) in unfit[name]]:
                self._remarks[fact.id] = f". Not offered to {', '.join(full)}: USER.md is full."

    def _by_profile(
        self, entries: Sequence[PlanEntry], level: int
    ) -> Iterator[tuple[Profile, list[PlanEntry]]]:
        for name in self._home.profiles():
            if group := [e for e in entries if (e.profile, e.level) == (name, level)]:
                yield self._home.profile(name), group

    def _settle(self, outcomes: Iterable[EntryOutcome]) -> None:
        waiting, done, refused = list[PlanEntry](), list[PlanEntry](), list[PlanEntry]()
        made = dict[str, Made]()
        for outcome in outcomes:
            made |= {outcome.entry.id: outcome.made} if outcome.made else {}
            detail = outcome.detail + self._remarks.get(outcome.entry.id, "")
            self.outcomes[outcome.entry.id] = replace(outcome, detail=detail)
            if outcome.status == "waiting":
                waiting.append(replace(outcome.entry, sure=False, reason=outcome.detail))
            else:
                (refused if outcome.status == "skipped" else done).append(outcome.entry)
        self._log.record(waiting, "waiting", self._source)
        self._log.record(done, "done", self._source, made)
        self._log.erase(refused)


def check(home: Home, plan: Plan) -> None:
    for name, mission in plan.new_profiles.items():
        require_name(name, "profile")
        refuse_new_secrets("", mission)
    has_bank = dict.fromkeys(plan.new_profiles, True)
    has_bank |= {name: bool(config.retain) for name, config in home.configs.profiles().items()}
    ids = Counter(entry.id for entry in plan.entries)
    refuse(
        [
            f"{quoted(entry.text)}: {problem}"
            for entry in plan.entries
            for problem in _problems(entry, has_bank, ids[entry.id])
        ]
    )


def refuse(mistakes: list[str]) -> None:
    if mistakes:
        listed = "".join(f"\n- {mistake}" for mistake in mistakes[:_MOST_MISTAKES_LISTED])
        more = len(mistakes) - _MOST_MISTAKES_LISTED
        rest = f"\nThere are {more} more." if more > 0 else ""
        raise InputError(f"Nothing was written. Mend this first:{listed}{rest}")


def quoted(text: str) -> str:
    return repr(shorten(redact(text), 50))


def _problems(entry: PlanEntry, has_bank: Mapping[str, bool], copies: int) -> Iterator[str]:
    if copies > 1:
        yield "It is in the plan more than once. Keep one copy."
    if entry.skip or not entry.sure or entry.is_settled:
        return
    if not entry.profile or entry.profile not in has_bank:
        named = f"There is no profile {entry.profile!r}." if entry.profile else "It has no profile."
        yield f"{named} {choices(entry.profile or '', has_bank)}"
    elif entry.level == BANKS and not has_bank[entry.profile]:
        yield f"{entry.profile} retains into no bank. Choose Notes (level 3), or another profile."
    if entry.level not in range(len(LEVELS)):
        yield f"There is no level {entry.level}. Choose from 0 to 4."
    elif entry.level != SKILLS and not entry.is_movable:
        yield f"A {entry.kind} stays at level {SKILLS}. Change only its profile."
    if (entry.kind == "job") != bool(entry.job):
        yield "Its schedule is missing. Add the job with `jobs add`, and skip this entry."
    try:
        require_text(entry.text, "Its text")
        file_stem(entry.note or "note")
    except InputError as error:
        yield str(error)
