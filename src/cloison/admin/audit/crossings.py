"""Ways through the wall that were made on the disk, beside the wiring. Nothing here writes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

from cloison.admin import banks
from cloison.admin.audit.report import Fault
from cloison.admin.audit.wiring import Inode, Survey, Territory
from cloison.errors import CloisonError
from cloison.storage.paths import real, within


@dataclass(frozen=True)
class _Party:
    name: str
    profile: str | None
    territory: Territory
    shared: list[Path]


def crossings(survey: Survey) -> Iterator[Fault]:
    shared = {name: list(map(real, config.shared)) for name, config in survey.configs.items()}
    parties = [
        *(_Party(f"profile {n}", n, t, shared.get(n, [])) for n, t in survey.profiles.items()),
        *(_Party(f"bank {n}", None, t, []) for n, t in survey.banks.items()),
    ]
    for party in parties:
        yield from _links(survey, party)
        for path in party.territory.unlisted:
            message = f"{survey.shown(path)} cannot be listed, so its links were not checked."
            yield Fault("inconclusive", party.profile, message, "Check its permissions.")
    for one, other in combinations([party for party in parties if party.territory.outside], 2):
        yield from _undeclared(survey, one, other)
    yield from _hard_links(survey, parties)
    yield from _copied_banks(survey)


def _links(survey: Survey, party: _Party) -> Iterator[Fault]:
    deployment = survey.home.path / "skills"
    for link, target in party.territory.links.items():
        wired = party.profile is not None and survey.may_read(party.profile, target)
        if party.territory.is_foreign(target) and not (wired or within(target, [deployment])):
            yield Fault(
                "link",
                party.profile,
                f"{survey.shown(link)} is a link to {survey.shown(target)}, beyond {party.name}.",
                "Remove the link. To share what it leads to, wire that in profile.toml.",
            )


def _undeclared(survey: Survey, one: _Party, other: _Party) -> Iterator[Fault]:
    for ours, theirs in product(one.territory.outside, other.territory.outside):
        outer, inner = sorted((ours.path, theirs.path), key=lambda path: len(path.parts))
        # A link in a folder that both use stands or falls with that folder.
        same_link = ours.link is not None and ours.link == theirs.link
        if inner.is_relative_to(outer) and not same_link and not _declared(inner, one, other):
            yield Fault(
                "undeclared",
                one.profile,
                f"Both {one.name} ({ours.how}) and {other.name} ({theirs.how}) use "
                f"{survey.shown(inner)}, which they have not both declared shared.",
                "Give each its own, or list it under `shared` in the profile.toml of both.",
            )


def _declared(path: Path, *parties: _Party) -> bool:
    return all(within(path, party.shared) for party in parties)


def _hard_links(survey: Survey, parties: list[_Party]) -> Iterator[Fault]:
    names: dict[Inode, list[tuple[_Party, Path]]] = defaultdict(list)
    for party in parties:
        for inode, paths in party.territory.twins.items():
            names[inode].append((party, paths[0]))
    pairs: dict[tuple[str | None, str, str], list[tuple[Path, Path]]] = defaultdict(list)
    for holders in names.values():
        for (one, ours), (other, theirs) in combinations(holders, 2):
            if ours != theirs and not any(_declared(p, one, other) for p in (ours, theirs)):
                pairs[one.profile, one.name, other.name].append((ours, theirs))
    for (profile, first, second), [(ours, theirs), *more] in pairs.items():
        also = f" So are {len(more):,} more." if more else ""
        yield Fault(
            "hard-link",
            profile,
            f"{survey.shown(ours)} and {survey.shown(theirs)} are one file under two names, "
            f"in {first} and in {second}.{also}",
            "Replace one with a file of its own, and take out what belongs to the other.",
        )


def _copied_banks(survey: Survey) -> Iterator[Fault]:
    """An id is drawn at random, so two banks hold the same one only if a database was copied."""
    ids: dict[str, set[str]] = {}
    for name in banks.existing(survey.home):
        try:
            with banks.opened(survey.home, name).database.read() as tx:
                ids[name] = {episode for (episode,) in tx.rows("SELECT id FROM episodes")}
        except CloisonError as error:
            yield Fault("inconclusive", None, str(error), f"Mend bank {name}, then audit again.")
    yield from _overlapping(ids)


def _overlapping(ids: Mapping[str, set[str]]) -> Iterator[Fault]:
    for one, other in combinations(ids, 2):
        if both := ids[one] & ids[other]:
            yield Fault(
                "copied-bank",
                None,
                f"banks/{one} and banks/{other} hold {len(both):,} of the very same episodes, "
                f"such as {min(both)}: one database is a copy of the other.",
                "Restore the bank that was overwritten from a backup, or `bank purge` it.",
            )
