"""Ways through the wall that were made on the disk, beside the wiring. Nothing here writes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

from cloison.admin import banks
from cloison.admin.audit.owned_paths import HomeScan, Inode, OwnedPaths
from cloison.admin.audit.report import Fault
from cloison.errors import CloisonError
from cloison.storage.paths import real, within


@dataclass(frozen=True)
class _Holder:
    name: str
    profile: str | None
    owned: OwnedPaths
    shared: list[Path]


def disk_leaks(scan: HomeScan) -> Iterator[Fault]:
    """A fault for each link, shared path or copied bank that gets round the wiring."""
    shared = {name: list(map(real, config.shared)) for name, config in scan.configs.items()}
    holders = [
        *(_Holder(f"profile {n}", n, t, shared.get(n, [])) for n, t in scan.profiles.items()),
        *(_Holder(f"bank {n}", None, t, []) for n, t in scan.banks.items()),
    ]
    for holder in holders:
        yield from _links(scan, holder)
        for path in holder.owned.unlisted:
            message = f"{scan.shown(path)} cannot be listed, so its links were not checked."
            yield Fault("inconclusive", holder.profile, message, "Check its permissions.")
    for one, other in combinations([holder for holder in holders if holder.owned.outside], 2):
        yield from _undeclared(scan, one, other)
    yield from _hard_links(scan, holders)
    yield from _copied_banks(scan)


def _links(scan: HomeScan, holder: _Holder) -> Iterator[Fault]:
    deployment = scan.home.path / "skills"
    for link, target in holder.owned.links.items():
        wired = holder.profile is not None and scan.may_read(holder.profile, target)
        if holder.owned.is_foreign(target) and not (wired or within(target, [deployment])):
            yield Fault(
                "link",
                holder.profile,
                f"{scan.shown(link)} is a link to {scan.shown(target)}, beyond {holder.name}.",
                "Remove the link. To share what it leads to, wire that in profile.toml.",
            )


def _undeclared(scan: HomeScan, one: _Holder, other: _Holder) -> Iterator[Fault]:
    for ours, theirs in product(one.owned.outside, other.owned.outside):
        outer, inner = sorted((ours.path, theirs.path), key=lambda path: len(path.parts))
        # A link in a folder that both use stands or falls with that folder.
        same_link = ours.link is not None and ours.link == theirs.link
        if inner.is_relative_to(outer) and not same_link and not _declared(inner, one, other):
            yield Fault(
                "undeclared",
                one.profile,
                f"Both {one.name} ({ours.how}) and {other.name} ({theirs.how}) use "
                f"{scan.shown(inner)}, which they have not both declared shared.",
                "Give each its own, or list it under `shared` in the profile.toml of both.",
            )


def _declared(path: Path, *holders: _Holder) -> bool:
    return all(within(path, holder.shared) for holder in holders)


def _hard_links(scan: HomeScan, holders: list[_Holder]) -> Iterator[Fault]:
    names: dict[Inode, list[tuple[_Holder, Path]]] = defaultdict(list)
    for holder in holders:
        for inode, paths in holder.owned.hard_links.items():
            names[inode].append((holder, paths[0]))
    pairs: dict[tuple[str | None, str, str], list[tuple[Path, Path]]] = defaultdict(list)
    for sharers in names.values():
        for (one, ours), (other, theirs) in combinations(sharers, 2):
            if ours != theirs and not any(_declared(p, one, other) for p in (ours, theirs)):
                pairs[one.profile, one.name, other.name].append((ours, theirs))
    for (profile, first, second), [(ours, theirs), *more] in pairs.items():
        also = f" So are {len(more):,} more." if more else ""
        yield Fault(
            "hard-link",
            profile,
            f"{scan.shown(ours)} and {scan.shown(theirs)} are one file under two names, "
            f"in {first} and in {second}.{also}",
            "Replace one with a file of its own, and take out what belongs to the other.",
        )


def _copied_banks(scan: HomeScan) -> Iterator[Fault]:
    """An id is drawn at random, so two banks hold the same one only if a database was copied."""
    ids: dict[str, set[str]] = {}
    for name in banks.existing(scan.home):
        try:
            with banks.opened(scan.home, name).database.read() as tx:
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
