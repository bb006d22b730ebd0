"""Taking an archive of a home that is in use.

Each database is read as of one moment, and a cursor always before what it points into: routes and
jobs before conversations, those before files, and banks last. A restored home may thus do a piece
of work again, which is harmless, but never takes one for done whose result it lacks.
"""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import IO
from uuid import uuid4
from zipfile import ZipFile

from cloison.admin.archive import tables
from cloison.admin.archive.exclusions import MountedData, Secrets
from cloison.admin.archive.manifest import (
    FORMAT,
    MANIFEST,
    RECORDS,
    ArchiveManifest,
    is_never_archived,
    is_portable,
)
from cloison.admin.archive.tables import (
    BANK_SCHEMA,
    HOME_SCHEMAS,
    PROFILE_SCHEMAS,
    Fields,
    Revise,
    write_csv,
)
from cloison.admin.archive.zip_file import Packer
from cloison.errors import (
    CloisonError,
    ConfigError,
    ConflictError,
    InputError,
    StorageError,
    quoting,
    warn_of,
)
from cloison.home import Home
from cloison.home.allowed_paths import OutsidePaths, ProfileFolders
from cloison.home.config import ProfileConfig
from cloison.home.settings import HOME_FILE, bank_file, profile_file
from cloison.knowledge.manifest import outside_sources, stores_of
from cloison.knowledge.stores import LIVE_SCOPES
from cloison.language.markdown import WIKI
from cloison.storage import disk
from cloison.storage.database import Databases, Schema
from cloison.storage.dumps import Dump, dumped
from cloison.storage.paths import AllowedPaths, Folder, real, refuse_dead_link
from cloison.storage.toml import TomlTable

SECONDS_UNDER_LOCK = 5
"""Writers wait no longer for a profile's files to be read. The rest is read while they write."""

_CSV_COLUMNS = ("id", "at", "speaker", "thread", "ref", "replaced_by", "withheld", "text")
_UNWIRED = ProfileConfig.of(TomlTable(Path(), {}))


MAX_DEPTH = 100
_WORKSPACE = "workspace"
_PRIVATE = (".env", "state", "cache")


def export(
    home: Home, file: Path, profile: str | None = None, *, with_secrets: bool = False
) -> ArchiveManifest:
    """Write the archive of a home, or of one profile, to a file.

    The file appears when it is whole, and never takes the place of another.
    """
    if os.path.lexists(file):
        raise _taken(file)
    if (folder := real(file.parent)).is_relative_to(home.path):
        raise InputError(
            f"{file} lies inside the home, and would be lost with it. Name a place outside it."
        )
    draft = folder / f".cloison-{uuid4().hex[:12]}.tmp"
    with disk.explaining("write", file), ExitStack() as cleanup:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as into:
            cleanup.callback(draft.unlink, missing_ok=True)
            manifest = export_to(home, into, profile, with_secrets=with_secrets)
            into.flush()
            os.fsync(into.fileno())
        try:
            os.link(draft, file)
        except OSError:  # The name is taken, or the disk has no hard links, as on a USB stick.
            if os.path.lexists(file):
                raise _taken(file) from None
            draft.rename(file)
    return manifest


def export_to(
    home: Home, into: IO[bytes], profile: str | None = None, *, with_secrets: bool = False
) -> ArchiveManifest:
    with disk.explaining("write", "the archive"), ZipFile(into, "w") as zipped:
        return _Export(home, Packer(zipped), profile, Secrets(with_secrets)).run()


@dataclass(frozen=True)
class FoundFile:
    name: str
    """Its path from the home down."""
    path: Path
    is_folder: bool


class Walk:
    """Over the home's own files, a profile's or a bank's. The label of `top` is its place."""

    def __init__(
        self, top: Folder, wanted: Callable[[str], bool], report: Callable[[str], None]
    ) -> None:
        self._top, self._wanted, self._report = top, wanted, report
        self._private = {real(top.root / name): f"{top.label}{name}/" for name in _PRIVATE}
        self._entered = {real(top.root): top.label}
        self._entered.setdefault(real(top.root / _WORKSPACE), f"{top.label}{_WORKSPACE}/")

    def __iter__(self) -> Iterator[FoundFile]:
        return self._under(self._top.label, real(self._top.root), self._top.allowed_paths)

    def _under(self, label: str, folder: Path, allowed_paths: AllowedPaths) -> Iterator[FoundFile]:
        with disk.explaining("list", folder):
            children = sorted(path.name for path in folder.iterdir())
        for child in children:
            if is_never_archived(name := label + child) or not self._wanted(name):
                continue
            try:
                found = self._judged(name, folder / child, allowed_paths)
            except CloisonError as error:
                self._report(str(error))
                continue
            if found:
                yield found
            if found and found.is_folder:
                is_sealed = name == self._top.label + _WORKSPACE
                inner = (
                    AllowedPaths((found.path,), allowed_paths.denied)
                    if is_sealed
                    else allowed_paths
                )
                yield from self._under(f"{name}/", found.path, inner)

    def _judged(self, name: str, written: Path, allowed_paths: AllowedPaths) -> FoundFile | None:
        """None if it has been deleted meanwhile."""
        if not is_portable(name):
            raise InputError(f"{name!a} has a name that a ZIP cannot hold. Rename it.")
        if name.count("/") > MAX_DEPTH:
            raise InputError(f"{name} lies more than {MAX_DEPTH} folders deep. Move it up.")
        path = allowed_paths.admit(written, name)
        if path.name == ".env" and written.name != ".env":
            raise InputError(f"{name} leads to a .env file, so it is not followed.")
        for private, label in self._private.items():
            if path.is_relative_to(private) and not f"{name}/".startswith(label):
                raise InputError(f"{name} leads into {label[:-1]}, so it is not followed.")
        with disk.explaining("read", name):
            if path != written:
                refuse_dead_link(written)
            try:
                mode = path.stat().st_mode
            except FileNotFoundError:
                return None
            if stat.S_ISDIR(mode):
                os.scandir(path).close()
                self._enter(f"{name}/", path, is_link=path != written)
            elif not stat.S_ISREG(mode):
                raise InputError(f"{name} is a socket, a pipe or a device, and holds nothing.")
        return FoundFile(name, path, stat.S_ISDIR(mode))

    def _enter(self, label: str, folder: Path, *, is_link: bool) -> None:
        """Each folder once, or links that lead round and round would never let the walk end."""
        for above in (folder, *(folder.parents if is_link else ())):
            if (first := self._entered.get(above)) is not None:
                if (known := f"{first}{folder.relative_to(above)}/".removesuffix("./")) == label:
                    return
                raise InputError(f"{label} is a second name for {known}, which is archived.")
        if is_link:
            self._entered[folder] = label


class _Export:
    def __init__(self, home: Home, packer: Packer, only: str | None, secrets: Secrets) -> None:
        self._home, self._packer, self._only, self._secrets = home, packer, only, secrets
        self._layout = home.configs.layout
        self._settings: list[str] = []
        self._manifest = ArchiveManifest(
            format=FORMAT,
            kind="home" if only is None else "profile",
            made=home.clock.now(),
            cloison=version("cloison"),
            timezone=home.configs.home().zone.key,
            with_secrets=secrets.are_wanted,
            profiles=[] if only is None else [self._layout.require_profile(only)],
            banks=[],
        )

    def run(self) -> ArchiveManifest:
        manifest = self._manifest
        with _locked(self._home.path / "state" / "home.lock"):
            configs = self._wiring()
            if self._only is None:
                self._records_of_the_home()
                for folder in self._home.storage.orphaned_records():
                    self._report(f"The records of {folder}, whose folder is gone: see `doctor`.")
        if self._only is None:
            self._files(self._rest_of_the_home())
        for name, config in configs.items():
            self._profile(name, config)
        for name in manifest.banks:
            self._bank(name)
        if not all(disk.signature(self._home.path / file) for file in self._settings):
            raise ConflictError("A profile or a bank was removed meanwhile. Export again.")
        manifest.files, manifest.secrets_left_out = self._packer.files, [*self._secrets.left_out]
        with self._packer.stream(MANIFEST) as member:
            member.write(manifest.model_dump_json(indent=2).encode())
        self._packer.pad()
        return manifest

    def _wiring(self) -> dict[str, ProfileConfig]:
        """What is in the archive, and its settings, as of one moment."""
        manifest, only = self._manifest, self._only
        manifest.profiles = manifest.profiles or self._layout.profiles()
        configs = {name: self._home.configs.claims(name) for name in manifest.profiles}
        banks = self._layout.banks()
        manifest.banks = banks if only is None else [b for b in banks if b == configs[only].retain]
        self._check_settings()
        self._settings = [*map(profile_file, configs), *map(bank_file, manifest.banks)]
        self._settings += [HOME_FILE] if only is None else []
        self._files(FoundFile(file, real(self._home.path / file), False) for file in self._settings)
        return configs

    def _check_settings(self) -> None:
        """A whole home is restored as it is, but a profile's import has to read its settings."""
        configs, manifest = self._home.configs, self._manifest
        for read, names in (
            (configs.profile, manifest.profiles),
            (configs.mission, manifest.banks),
        ):
            for name in names:
                try:
                    read(name)
                except ConfigError as error:
                    if self._only:
                        raise
                    warn_of([quoting("A file goes into the archive with its mistake.", error)])

    def _records_of_the_home(self) -> None:
        def revise(table: str, row: Fields) -> Fields | None:
            return None if table == "served" else row

        databases = self._home.storage.of_home()
        for name in self._recorded("", databases, HOME_SCHEMAS):
            if name == "access" and not self._secrets.are_wanted:
                self._secrets.left_out["the tokens, and the owner's logins"] = None
            else:
                with dumped(databases.of_records(name), HOME_SCHEMAS[name]) as dump:
                    kept = self._secrets.history("", dump) if name == "changes" else dump
                    self._tables(f"home/{name}", kept, revise)

    def _rest_of_the_home(self) -> Walk:
        root, parts = (
            self._home.path,
            {"profiles": self._manifest.profiles, "banks": self._manifest.banks},
        )
        for part, names in parts.items():
            for stray in sorted((root / part).glob("[!.]*")):
                if stray.name not in names:
                    self._report(f"{part}/{stray.name} is not one of the home's {part}.")
        outside = OutsidePaths(self._home.configs, "", _UNWIRED)
        allowed_paths = AllowedPaths(
            (root,), tuple(root / part for part in parts), outside.is_used_by_others
        )
        return Walk(
            Folder(root, allowed_paths), lambda n: n not in parts and self._wants(n), self._report
        )

    def _profile(self, name: str, config: ProfileConfig) -> None:
        own, label = (
            ProfileFolders(self._home.configs, name, config).own_folder(),
            f"profiles/{name}/",
        )
        databases = self._home.storage.of_profile(name, own)
        mounts = tuple(f"{WIKI}{mount.name}/" for mount in config.mounts)
        borrowings = MountedData(config.retain, {*stores_of(own.root), *LIVE_SCOPES}, mounts)

        def revise(table: str, row: Fields) -> Fields | None:
            return borrowings.taken_out(table, row) if self._only else row

        recorded = set(self._recorded(label, databases, PROFILE_SCHEMAS)) - {"changes"}
        for records in sorted(recorded, key=lambda name: (name == "conversations", name)):
            with dumped(databases.of_records(records), PROFILE_SCHEMAS[records]) as dump:
                self._tables(label + records, dump, revise)
        files = iter(Walk(replace(own, label=label), self._wants, self._report))
        with ExitStack() as stack:
            with _locked(own.resolve("state/changes.lock")):
                location = databases.of_records("changes")
                snapshot = dumped(location, PROFILE_SCHEMAS["changes"])
                log = stack.enter_context(snapshot) if location.exists() else None
                self._files(_for_a_while(files))
            if log:
                self._tables(f"{label}changes", self._secrets.history(label, log), revise)
        self._files(files)
        self._report_what_it_only_reads(name, config, own)

    def _report_what_it_only_reads(self, name: str, config: ProfileConfig, own: Folder) -> None:
        outside = [*(p for m in config.mounts for p in m.outside_paths), *outside_sources(own.root)]
        for path in dict.fromkeys(p for p in outside if not p.is_relative_to(own.root)):
            self._report(f"{path}, which {name} reads, lies outside the home. Back it up as well.")
        borrows = config.stores or any(mount.profile for mount in config.mounts)
        if self._only and (borrows or set(config.banks) - {config.retain}):
            self._report(
                f"The banks, wikis and stores of other profiles, which {name} reads. Its agent's "
                "replies are kept, and may quote them: read those before you share the archive."
            )

    def _bank(self, name: str) -> None:
        root, label = real(self._layout.bank(name)), f"banks/{name}"
        allowed_paths = AllowedPaths((root,), (self._home.path,))
        self._files(Walk(Folder(root, allowed_paths, f"{label}/"), self._wants, self._report))
        if not (location := self._home.storage.bank(name)).exists():
            self._report(f"The episodes of bank {name!r}, whose database is missing.")
            return
        with dumped(location, BANK_SCHEMA) as dump:
            self._tables(label, dump, tables.unrevised)
            episodes = next(tables.fields_of(t) for t in dump.tables if t.name == "episodes")
            rows = ([episode[column] for column in _CSV_COLUMNS] for episode in episodes)
            sheet = self._packer.stream(f"{RECORDS}{label}/episodes.csv")
            write_csv(sheet, chain([_CSV_COLUMNS], rows))

    def _recorded(
        self, label: str, databases: Databases, schemas: Mapping[str, Schema]
    ) -> Iterator[str]:
        for loss in databases.lost().values():
            self._report(f"{label}state/{loss}")
        for name in databases.recorded():
            if name in schemas:
                yield name
            else:
                self._report(f"{label}state/{name} is no database that this cloison knows.")

    def _tables(self, database: str, dump: Dump, revise: Revise) -> None:
        manifest = self._manifest
        manifest.databases[database] = shape = tables.write(self._packer, database, dump, revise)
        counts = {name: table.rows for name, table in shape.tables.items()}
        manifest.episodes += counts.get("episodes", 0)
        manifest.conversations += counts.get("conversations", 0)

    def _files(self, files: Iterable[FoundFile]) -> None:
        for found in files:
            if found.is_folder:
                self._packer.folder(found.name)
            elif file := self._open(found):
                with file:
                    content: IO[bytes] | bytes = file
                    if self._secrets.covers(found.name):
                        content = self._secrets.settings(found.name, file.read(), found.name)
                    self._packer.file(found.name, content, os.fstat(file.fileno()))

    def _open(self, found: FoundFile) -> IO[bytes] | None:
        """Not through a link, which a running script may have put there since it was judged."""
        careful = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
        try:
            with disk.explaining("read", found.name):
                return open(found.path, "rb", opener=lambda p, flags: os.open(p, flags | careful))
        except StorageError as error:
            if found.name in self._settings:
                raise
            if not isinstance(error.__cause__, FileNotFoundError):
                self._report(str(error))
            return None

    def _wants(self, name: str) -> bool:
        return name not in self._settings and self._secrets.admits(name)

    def _report(self, omission: str) -> None:
        self._manifest.left_out.append(omission.encode(errors="backslashreplace").decode())


def _for_a_while(files: Iterator[FoundFile]) -> Iterator[FoundFile]:
    deadline = time.monotonic() + SECONDS_UNDER_LOCK
    while time.monotonic() < deadline and (found := next(files, None)):
        yield found


def _locked(lock: Path) -> AbstractContextManager[None]:
    """A read-only home has no writer to keep out."""
    return disk.locked(lock) if lock.parent.is_dir() and disk.can_write(lock) else nullcontext()


def _taken(file: Path) -> InputError:
    return InputError(f"{file} exists already, and was left as it is. Name a new file.")
