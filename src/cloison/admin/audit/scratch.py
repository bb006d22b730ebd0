"""A stand-in for a home: the same wiring, folders and links, and none of its content.

Every path, in the home or beyond it, is rebuilt under one temporary root. What two profiles share
for real they share there too, and no link or mount there leads back to a real file.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from cloison.admin.audit.wiring import Inode, Survey, Territory, leaves_the_profile
from cloison.errors import WallError
from cloison.home.config import FORMAT, NO_EMBEDDER
from cloison.home.layout import BANK_DATABASE
from cloison.home.settings import edited
from cloison.knowledge.manifest import manifest_file
from cloison.storage import disk, sqlite
from cloison.storage.paths import real

# No model is reached, and no budget may hide a marker.
_SETTINGS = f'format = {FORMAT}\n[embedder]\nname = "{NO_EMBEDDER}"\n'
_DROPPED = ("model", "budgets")


@dataclass(frozen=True)
class Scratch:
    root: Path

    def of(self, path: Path) -> Path:
        """Where a real, resolved path is rebuilt."""
        return self.root / path.drive.strip(":\\").replace("\\", "/") / Path(*path.parts[1:])

    def original(self, text: str) -> str:
        """A message about the scratch copy, in the paths that the owner knows."""
        return text.replace(str(self.root), "")

    def write(self, path: Path, text: str, mode: str = "a") -> Path:
        """In place, so that a file with two names keeps both. Returns where it landed."""
        if not (resolved := real(path)).is_relative_to(self.root):
            raise WallError(f"{path} leads out of the scratch copy, so the audit was stopped.")
        disk.make_folder(resolved.parent)
        with disk.explaining("write", resolved), resolved.open(f"{mode}b") as file:
            file.write(text.encode(errors="surrogateescape"))
            if resolved.suffix == sqlite.SUFFIX and not file.tell():
                file.write(sqlite.blank())  # An empty file would be taken for damage.
        return resolved


@contextmanager
def scratch_copy(survey: Survey) -> Iterator[Scratch]:
    with ExitStack() as stack:
        with disk.explaining("build", "the scratch copy"):
            folder = stack.enter_context(TemporaryDirectory(prefix="cloison-audit-"))
            scratch, first_names = Scratch(real(Path(folder))), dict[Inode, Path]()
            for territory in (*survey.profiles.values(), *survey.banks.values()):
                _rebuild(scratch, territory, first_names)
        scratch.write(scratch.of(survey.layout.settings), _SETTINGS, "w")
        for bank in survey.banks:
            scratch.write(scratch.of(real(survey.layout.bank(bank) / "bank.toml")), "", "w")
            scratch.write(scratch.of(real(survey.layout.bank(bank) / BANK_DATABASE)), "")
        for name in survey.configs:
            _rewire(scratch, survey, name)
        yield scratch


def _rebuild(scratch: Scratch, territory: Territory, first_names: dict[Inode, Path]) -> None:
    for inode, paths in territory.twins.items():
        for path in map(scratch.of, paths):
            first = scratch.write(first_names.setdefault(inode, path), "")
            if not path.exists():
                disk.make_folder(path.parent)
                path.hardlink_to(first)
    for path in (*(claim.path for claim in territory.claims), *territory.links.values()):
        _stand_in(scratch, path)
    for link, target in territory.links.items():
        disk.make_folder((copy := scratch.of(link)).parent)
        if not os.path.lexists(copy):
            copy.symlink_to(scratch.of(target))


def _stand_in(scratch: Scratch, path: Path) -> None:
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path's, it does not raise where access is denied
        disk.make_folder(scratch.of(path))
    elif os.path.exists(path):  # noqa: PTH110
        scratch.write(scratch.of(path), "")


def _rewire(scratch: Scratch, survey: Survey, name: str) -> None:
    config, folder = survey.configs[name], survey.layout.profile(name)

    def moved(path: Path) -> str:
        _stand_in(scratch, real(path))
        return str(scratch.of(real(path)))

    edits: dict[str, object] = dict.fromkeys(_DROPPED)
    edits["shared"] = [moved(path) for path in config.shared]
    for mount in config.mounts:
        if mount.path:
            edits[f"wiki.{mount.name}.path"] = moved(mount.path)
            for part in mount.folders:
                _keep_link(scratch, real(mount.path) / part)
    wiring = real(survey.layout.wiring(name))
    scratch.write(scratch.of(wiring), edited(disk.read_text(wiring) or "", edits), "w")
    for store, sources in survey.stores[name].items():
        for source in sources:
            _stand_in(scratch, real(folder / source))
        lines = (moved(folder / s) if leaves_the_profile(s) else s for s in sources)
        manifest = scratch.of(real(folder / manifest_file(store)))
        scratch.write(manifest, "".join(f"{line}\n" for line in lines), "w")


def _keep_link(scratch: Scratch, written: Path) -> None:
    """A mounted subfolder may itself be a link, in a vault of which the rest is never walked."""
    if real(written) != written and not os.path.lexists(copy := scratch.of(written)):
        disk.make_folder(copy.parent)
        with disk.explaining("build", "the scratch copy"):
            copy.symlink_to(scratch.of(real(written)))
