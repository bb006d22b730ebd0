"""Copies skills into a profile. Nothing is run, and nothing is overwritten."""

import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from cloison.errors import CloisonError, ConflictError, NotFoundError
from cloison.skills.folder import MANIFEST, SkillFiles, gather, is_manifest
from cloison.skills.skill import Skill, parse_skill, slug
from cloison.storage.disk import explaining, read_bytes, signature
from cloison.storage.history import OWNER, Changes
from cloison.storage.paths import AllowedPaths, Folder
from cloison.storage.tree import FileInfo, Listing, Tree

_ALONE = f"Only {MANIFEST} was copied: name its folder to take the files beside it too."


@dataclass(frozen=True)
class Addition:
    """What became of one skill of the source."""

    name: str
    added: bool
    reason: str = ""
    """Why it was not added, or what was left out of it."""
    source: str = ""
    """Where it now is."""


@dataclass(frozen=True)
class Importer:
    own: Folder
    changes: Changes
    present: tuple[Skill, ...]

    def add(self, path: Path) -> list[Addition]:
        source = self.own.allowed_paths.admit(path, str(path))
        if signature(source) is None:
            raise NotFoundError(
                f"{path} does not exist. Name a skill's folder, or a folder of them."
            )
        if source.is_dir():
            label = f"{source.name}/"
            packages, rest = gather(self._list(source, label))
        else:
            label, packages, rest = f"{source.parent.name}/", [self._around(source)], Listing()
        if not packages and not rest.problems:
            raise NotFoundError(
                f"{path} holds no {MANIFEST}. Name a skill's folder, or a folder of them."
            )
        unlisted = [Addition(name or label, False, why) for name, why in rest.problems.items()]
        return [*self._add_each(packages, label), *unlisted]

    def _list(self, source: Path, label: str) -> Listing:
        return Tree(
            Folder(source, AllowedPaths((source,), self.own.allowed_paths.denied), label)
        ).list()

    def _around(self, file: Path) -> SkillFiles:
        """A file comes with its folder only if that is the skill's own, and not Downloads."""
        label, status = f"{file.parent.name}/", file.stat()
        entry = FileInfo(str(file), "", status.st_mtime, status.st_size)
        alone = SkillFiles("", file.name, {file.name: entry})
        placed = replace(alone.placed(label, "profile"), name="")
        name = parse_skill(alone.contents(label)[file.name], placed).name
        if not is_manifest(file.name):
            return alone
        if name != slug(file.parent.name):
            return replace(alone, problems=(_ALONE,))
        listed = gather(self._list(file.parent, label))[0]
        return next((package for package in listed if not package.folder), alone)

    def _add_each(self, packages: list[SkillFiles], label: str) -> Iterator[Addition]:
        taken = {skill.name: skill.source for skill in self.present}
        for package in packages:
            skill = package.placed(label, "profile")
            try:
                contents = self._admitted(package, label)
                skill = parse_skill(contents[package.manifest], skill)
                folder = f"{package.group}/{skill.name}/".lstrip("/")
                self._require_room(skill.name, folder, taken)
                self._copy(package, contents, folder, why=f"add the skill {skill.name}")
            except CloisonError as error:
                yield Addition(skill.name, False, str(error))
            else:
                taken[skill.name] = self.own.label + folder + MANIFEST
                yield Addition(skill.name, True, " ".join(package.problems), taken[skill.name])

    def _admitted(self, package: SkillFiles, label: str) -> dict[str, bytes]:
        """A folder that is free to take may still hold one that another profile uses."""
        for name, entry in package.files.items():
            self.own.allowed_paths.admit(Path(entry.path), f"{label}{package.folder}{name}")
        return package.contents(label)

    def _require_room(self, name: str, folder: str, taken: Mapping[str, str]) -> None:
        if name in taken:
            raise ConflictError(
                f"{taken[name]} already has the name {name!r}, and was kept. "
                "Remove its folder first, or rename one of them."
            )
        # A skill around another one, or inside it, would make one skill of the two.
        wanted = self.own.label + folder
        for source in filter(is_manifest, taken.values()):
            held = source[: -len(MANIFEST)]
            if held != self.own.label and (held.startswith(wanted) or wanted.startswith(held)):
                raise ConflictError(f"{wanted} would overlap {source}. Rename one of them.")

    def _copy(
        self, package: SkillFiles, contents: Mapping[str, bytes], folder: str, why: str
    ) -> None:
        # SKILL.md goes last: an interrupted copy is no skill yet, and adding again completes it.
        targets = {file: folder + file for file in contents if file != package.manifest}
        targets[package.manifest] = folder + MANIFEST
        lacking = [file for file, target in targets.items() if self._lacks(target, contents[file])]
        with self.changes.operation(why):
            for file, target in targets.items():
                if file in lacking:
                    self.changes.create(self.own.label + target, contents[file], by=OWNER, why=why)
                _keep_executable(Path(package.files[file].path), self.own.resolve(target))

    def _lacks(self, target: str, data: bytes) -> bool:
        existing = read_bytes(self.own.resolve(target))
        if existing not in (None, data):
            raise ConflictError(f"{self.own.label}{target} exists already. Move it away first.")
        return existing is None


def _keep_executable(original: Path, copy: Path) -> None:
    with explaining("write", copy):
        if original.stat().st_mode & stat.S_IXUSR:
            copy.chmod(copy.stat().st_mode | stat.S_IXUSR)
