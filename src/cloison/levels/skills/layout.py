"""Which files of a folder make which skill."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import TypeVar

from cloison.errors import InputError
from cloison.files.disk import read_bytes
from cloison.files.tree import Entry, Listing
from cloison.levels.skills.skill import DEFAULT_CATEGORY, Origin, Skill, slug

MANIFEST = "SKILL.md"
MAX_FILES = 500
MAX_BYTES = 20 * 2**20

T = TypeVar("T")


@dataclass(frozen=True)
class Package:
    """One skill's files, and what could not be listed among them."""

    folder: str
    """From the root of the listing, with its final `/`. Empty for the root itself."""
    manifest: str
    files: Mapping[str, Entry] = field(default_factory=dict)
    """By path from `folder`."""
    problems: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        """Its category folder, if any. In a repository, those start below `skills/`."""
        above = f"/{self.folder}".rpartition("/skills/")[2].strip("/").split("/")[:-1]
        return slug(above[0]) if above else ""

    def placed(self, label: str, origin: Origin) -> Skill:
        """The skill as far as its place tells."""
        source = PurePosixPath(label + self.folder + self.manifest)
        name = slug(source.parent.name if is_manifest(self.manifest) else source.stem)
        return Skill(name or "unnamed", self.group or DEFAULT_CATEGORY, origin, str(source))

    def contents(self, label: str) -> dict[str, bytes]:
        size = sum(entry.size for entry in self.files.values())
        if len(self.files) > MAX_FILES or size > MAX_BYTES:
            raise InputError(
                f"{label}{self.folder} holds {len(self.files):,} file(s) and "
                f"{size / 2**20:.1f} MB, and a skill may hold {MAX_FILES} files and "
                f"{MAX_BYTES // 2**20} MB. Move its data to a store or to the workspace."
            )
        return {
            name: read_bytes(Path(entry.path), MAX_BYTES) or b""
            for name, entry in sorted(self.files.items())
        }


def is_manifest(path: str) -> bool:
    return path.rpartition("/")[2].lower() == MANIFEST.lower()


def gather(listing: Listing) -> tuple[list[Package], Listing]:
    """The skills of a listing, and what belongs to none. A skill holds no other skill."""
    manifests: dict[str, str] = {}
    for path in sorted(filter(is_manifest, listing.files), key=lambda path: (len(path), path)):
        if _holder(path, manifests) is None:
            manifests[path[: -len(MANIFEST)]] = path[-len(MANIFEST) :]
    files, problems = _by_holder(listing.files, manifests), _by_holder(listing.problems, manifests)
    packages = [
        Package(folder, manifest, files[folder], tuple(problems[folder].values()))
        for folder, manifest in sorted(manifests.items())
    ]
    return packages, Listing(files[None], problems[None])


def _by_holder(items: Mapping[str, T], folders: Collection[str]) -> dict[str | None, dict[str, T]]:
    held: dict[str | None, dict[str, T]] = {folder: {} for folder in (None, *folders)}
    for path, item in items.items():
        holder = _holder(path, folders)
        held[holder][path.removeprefix(holder or "")] = item
    return held


def _holder(path: str, folders: Collection[str]) -> str | None:
    above = accumulate((f"{part}/" for part in path.split("/")[:-1]), initial="")
    return next((folder for folder in above if folder in folders), None)
