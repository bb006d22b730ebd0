"""Paths outside the home. One that two profiles use is a hole in the wall, unless both say so."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cloison.files.disk import explaining
from cloison.files.fence import real, within
from cloison.home.config import Configs, ProfileConfig


@dataclass(frozen=True)
class _Use:
    target: Path
    link: Path | None = None
    """The symbolic link that leads there, if it is one."""


class Outside:
    """Judges one profile's outside paths against those of all the others."""

    def __init__(self, configs: Configs, name: str, config: ProfileConfig) -> None:
        self._configs = configs
        self._name = name
        self._shared = [real(path) for path in config.shared]
        self._cleared: set[tuple[Path, tuple[Path, ...]]] = set()

    def contested(self, path: Path, granted: tuple[Path, ...]) -> bool:
        """A path stays cleared: whoever reaches for it later is the one who is refused."""
        if any((folder, granted) in self._cleared for folder in (path, *path.parents)):
            return False
        if self.rival(path, granted):
            return True
        self._cleared.add((path, granted))
        return False

    def rival(self, path: Path, granted: tuple[Path, ...] = ()) -> str | None:
        """A profile that uses this path, or one above or below it, without it being shared."""
        layout = self._configs.layout
        if any(_overlap(path, real(layout.bank(bank))) for bank in self._banks_moved_out()):
            return "a bank"
        for other, config in self._configs.others(self._name).items():
            theirs = [real(shared) for shared in config.shared]
            for use in _uses(layout.profile(other), config, layout.root):
                common = _overlap(path, use.target)
                if not common or (use.link and within(use.link, granted)):
                    continue
                if not (within(common, self._shared) and within(common, theirs)):
                    return f"the profile {other!r}"
        return None

    def _banks_moved_out(self) -> list[str]:
        layout = self._configs.layout
        return [b for b in layout.banks() if not real(layout.bank(b)).is_relative_to(layout.root)]


def _overlap(one: Path, other: Path) -> Path | None:
    return one if one.is_relative_to(other) else other if other.is_relative_to(one) else None


def _uses(folder: Path, config: ProfileConfig, home: Path) -> Iterator[_Use]:
    from cloison.levels.reference.knowledge.manifest import outside_sources

    mounted = [path for mount in config.mounts for path in mount.outside_paths]
    named = map(real, [folder, *mounted, *outside_sources(folder)])
    uses = [*map(_Use, named), *_links(real(folder), home)]
    return (use for use in uses if not use.target.is_relative_to(home))


def _links(profile: Path, home: Path) -> Iterator[_Use]:
    """The links that a profile would follow, and the links in the folders that they lead to."""
    pending, seen = [profile], {profile, home}
    followed_only_as_a_whole = {profile / name for name in ("workspace", "cache", "state")}
    while pending:
        folder = pending.pop()
        with explaining("list", folder), os.scandir(folder) as entries:
            found = [entry for entry in entries if entry.is_symlink() or entry.is_dir()]
        for entry in found:
            path = target = Path(entry.path)
            if entry.is_symlink():
                target = real(path)
                yield _Use(target, path)
            skipped = path in followed_only_as_a_whole or entry.name.startswith(".")
            foreign = entry.is_symlink() and target.is_relative_to(home)
            if not (skipped or foreign or target in seen) and os.access(target / ".", os.R_OK):
                seen.add(target)
                pending += [target] if target.is_dir() else []
