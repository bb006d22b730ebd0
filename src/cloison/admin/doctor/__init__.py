"""Examines a home for mistakes and rot, and makes the fixes that are mechanical."""

import os
import posixpath
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cloison.admin import banks
from cloison.admin.doctor import home_checks, profile_checks
from cloison.admin.doctor.finding import Finding, RawFinding, unreadable
from cloison.errors import CloisonError, NotFoundError
from cloison.home import Home
from cloison.home.config import ProfileConfig
from cloison.language.markdown import WIKI
from cloison.language.secrets import redact
from cloison.language.validation import require_items
from cloison.search.embedder import Embedder

MOST_OF_A_KIND = 100
"""For one rule in one profile. A count stands for the rest."""


_Located = tuple[RawFinding, str, str | None]
"""With its path from the home, and its profile."""


@dataclass(frozen=True)
class FixResult:
    finding: Finding
    done: bool
    outcome: str
    """What was done, or why it could not be."""
    changes: list[int]
    """In the history of the finding's profile: one, or none if no file changed."""


def examine(home: Home, profile: str | None = None) -> list[Finding]:
    """The findings in the whole home, or in one profile and what concerns it.

    Only derived indexes are written.
    """
    return list(_capped([checked.finding for checked in _Checkup(home, profile).all_checked()]))


def fix_findings(
    home: Home, profile: str | None = None, only: Collection[str] | None = None
) -> list[FixResult]:
    """Make each mechanical move, or those of these finding ids. One that fails stops no other."""
    all_checked = {checked.finding.id: checked for checked in _Checkup(home, profile).all_checked()}
    if only is None:
        return [_fix(home, checked) for checked in all_checked.values() if checked.apply_fix]
    wanted = require_items(only, "`only`")
    if unknown := [name for name in wanted if name not in all_checked]:
        raise NotFoundError(
            f"There is no finding {unknown[0]!r} now, so nothing was changed. It may have been "
            "mended since: run `doctor` again."
        )
    return [_fix(home, checked) for name, checked in all_checked.items() if name in wanted]


@dataclass(frozen=True)
class _Checked:
    finding: Finding
    apply_fix: Callable[[], str] | None


def _fix(home: Home, checked: _Checked) -> FixResult:
    finding = checked.finding
    if checked.apply_fix is None:
        return FixResult(finding, False, f"This takes a decision of yours. {finding.fix}", [])
    try:
        if finding.profile is None or finding.level is None:
            return FixResult(finding, True, checked.apply_fix(), [])
        changes = home.profile(finding.profile).handles().changes
        before = changes.operations(limit=1)
        with changes.operation(f"fix {finding.rule}"):
            outcome = checked.apply_fix()
        made = [entry.first.id for entry in changes.operations(limit=1) if entry not in before]
    except CloisonError as error:
        return FixResult(finding, False, redact(str(error)), [])
    return FixResult(finding, True, outcome, made)


def _capped(findings: list[Finding]) -> Iterator[Finding]:
    totals = Counter((finding.profile, finding.rule) for finding in findings)
    seen = Counter[tuple[str | None, str]]()
    for finding in findings:
        seen[kind := (finding.profile, finding.rule)] += 1
        if seen[kind] == MOST_OF_A_KIND and (more := totals[kind] - MOST_OF_A_KIND):
            yield replace(finding, message=f"{finding.message} {more:,} more are not listed.")
        elif seen[kind] <= MOST_OF_A_KIND:
            yield finding


class _Checkup:
    def __init__(self, home: Home, profile: str | None) -> None:
        self._home = home
        self._only = profile if profile is None else home.configs.layout.require_profile(profile)
        self._configs: dict[str, ProfileConfig] = {}
        self._embedders: dict[str, Embedder | None] = {}
        """Of the profiles that were examined, and that open."""

    def all_checked(self) -> list[_Checked]:
        """A file that cannot be read is reported once, however many rules have tried it."""
        ignored = self._home.configs.home().doctor_ignores
        all_checked, repeats, reported = [], Counter[str](), set[object]()
        for raw, path, profile in self._raw_findings():
            first = raw.found(path, profile, 0)
            same = (path if raw.rule == "unreadable" else first.id, first.line)
            if raw.rule not in ignored and same not in reported:
                reported.add(same)
                repeat = repeats[first.id]
                repeats[first.id] += 1
                finding = raw.found(path, profile, repeat) if repeat else first
                all_checked.append(_Checked(finding, raw.apply_fix))
        return all_checked

    def _raw_findings(self) -> Iterator[_Located]:
        home = self._home
        yield from _tried(partial(home_checks.open_home, home.path), ".")
        yield from _tried(partial(home_checks.git_remote, home.path), ".")
        yield from _tried(partial(home_checks.settings, home), home_checks.SETTINGS)
        if self._only is None:
            yield from _tried(partial(home_checks.too_many_profiles, home), "profiles")
            yield from _tried(lambda: home_checks.records(home.storage.of_home(), "state"), "state")
            yield from _tried(partial(home_checks.orphaned_records, home), "state")
        for route in home.configs.home().routes.values():
            if self._only in (None, route.profile):
                fed = route.profile if route.profile in home.profiles() else None
                yield from _tried(
                    partial(home_checks.route, home, route), home_checks.SETTINGS, fed
                )
        for name in home.profiles():
            yield from self._of_profile(name)
        for bank in home.configs.layout.banks():
            yield from self._of_bank(bank)

    def _of_profile(self, name: str) -> Iterator[_Located]:
        home, wiring = self._home, f"profiles/{name}/profile.toml"
        wanted = self._only in (None, name)
        if wanted:
            yield from _tried(partial(home_checks.open_env, home.path, name), wiring, name)
            yield from _tried(partial(home_checks.secrets_in, home, wiring), wiring, name)
        try:
            self._configs[name] = home.configs.profile(name)
            if not wanted:
                return
            profile = home.profile(name)
            self._embedders[name] = profile.handles().embedder
        except CloisonError as error:
            yield from [(unreadable(wiring, None, error), wiring, name)] if wanted else []
            return
        state, databases = f"profiles/{name}/state", profile.handles().databases
        yield from _tried(partial(home_checks.records, databases, state), state, name)
        for raw in profile_checks.findings(profile):
            yield raw, self._from_home(name, raw.path), name

    def _of_bank(self, bank: str) -> Iterator[_Located]:
        """With one profile, another's episodes are not quoted, even if it may read them."""
        home, only, place = self._home, self._only, f"banks/{bank}"
        writers = [name for name, config in self._configs.items() if config.retain == bank]
        if only and not (only in self._configs and bank in self._configs[only].banks):
            return
        writer = only if only in writers else next(iter(writers), None)
        yield from _tried(partial(home_checks.bank, home, bank, writers), place, writer, 4)
        if only in (None, writer):
            embedder = self._embedders.get(writer or "")
            contents = partial(home_checks.contents, home, bank, writer or "", embedder)
            yield from _tried(contents, place, writer, 4)
            if writer in self._embedders:
                yield from _tried(partial(self._ready_to_promote, writer), place, writer, 4)

    def _ready_to_promote(self, name: str) -> Iterator[RawFinding]:
        if all(banks.has_database(self._home, bank) for bank in self._configs[name].banks):
            yield from profile_checks.ready_to_promote(self._home.profile(name))

    def _from_home(self, name: str, path: str) -> str:
        """A note of a mounted vault is named where it really is."""
        for mount in self._configs[name].mounts:
            if mount.path and path.startswith(label := f"{WIKI}{mount.name}/"):
                return _relative(mount.path / path.removeprefix(label), self._home.path)
        return posixpath.normpath(f"profiles/{name}/{path}")


def _relative(path: Path, home: Path) -> str:
    return Path(os.path.relpath(path, home) if path.drive == home.drive else path).as_posix()


def _tried(
    rule: Callable[[], Iterable[RawFinding]],
    place: str,
    profile: str | None = None,
    level: int | None = None,
) -> Iterator[_Located]:
    try:
        for raw in rule():
            yield raw, raw.path, profile
    except CloisonError as error:
        yield unreadable(place, level, error), place, profile
