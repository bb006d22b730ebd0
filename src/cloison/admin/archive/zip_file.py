"""Reading and writing the ZIP, as a stream. Whoever made one, nothing in it is trusted."""

import json
import os
import re
import shutil
import stat
import struct
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from cloison.admin.archive.manifest import (
    FILES,
    FORMAT,
    MANIFEST,
    ArchiveManifest,
    is_never_archived,
    is_portable,
)
from cloison.errors import InputError, StorageError, quoting, warn_of
from cloison.storage import disk

LARGEST_MANIFEST = 64 * 2**20
LONGEST_ROW = 2**30
SUSPECT_SIZE, SUSPECT_RATIO = 2**30, 200
"""An archive that would unpack to more than both is taken for a bomb."""

_AGAIN = "Copy it again, or make another with `cloison export`."
_DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError, struct.error)
_LITTER = re.compile(r"\.|__MACOSX(/.*)?|(.*/)?\.DS_Store")
_IS_ENCRYPTED, _IS_UTF8 = 0x1, 0x800
_WINDOWS = 0
_PADDING = "padding"
_CHUNK = 2**20


UNIX_TIME, NTFS_TIME = 0x5455, 0x000A
NTFS_EPOCH_NS = -11_644_473_600 * 10**9
_ZIP_YEARS = ((1980, 1, 1, 0, 0, 0), (2107, 12, 31, 0, 0, 0))


class Archive:
    def __init__(self, file: IO[bytes], name: str) -> None:
        """Its table of contents and its manifest are checked now, and the rest as it is read."""
        self._name = name
        size = file.seek(0, os.SEEK_END)
        try:
            self._zip = ZipFile(file)
        except (*_DAMAGE, ValueError, OSError) as error:
            raise self.refusal("is not a ZIP file, or was cut short") from error
        self._members = self._from_the_manifest_down(self._checked())
        self._size = sum(member.file_size for member in self._members.values())
        if self._size > max(SUSPECT_SIZE, size * SUSPECT_RATIO):
            raise self.refusal(
                f"would unpack to {self._size >> 20:,} MB, over {SUSPECT_RATIO} times its size",
                "If you trust it, unpack it and zip it again with no compression (`zip -0`).",
            )
        self.manifest = self._manifest()

    def refusal(self, problem: str, remedy: str = _AGAIN) -> InputError:
        return InputError(quoting(f"{self._name} {problem}, so nothing was imported.", remedy))

    def require_room(self, folder: Path) -> None:
        if self._size > (free := shutil.disk_usage(folder).free):
            raise StorageError(
                f"{self._name} unpacks to {self._size >> 20:,} MB, and {free >> 20:,} MB are free, "
                "so nothing was imported. Free some disk space, then try again."
            )

    def lines(self, name: str) -> Iterator[bytes]:
        with self._opened(name) as member:
            yield from iter(partial(member.readline, LONGEST_ROW), b"")

    def read(self, name: str, limit: int = disk.MAX_TEXT_BYTES) -> bytes:
        with self._opened(name) as member:
            if len(data := member.read(limit + 1)) > limit:
                raise self.refusal(f"holds a {name} of more than {limit >> 20} MB")
        return data

    def unpack(self, folder: str, into: Path) -> None:
        """The plain files under a folder of the home, such as `profiles/work/`."""
        for name, member in self._members.items():
            if name.startswith(FILES + folder):
                path = into / name.removeprefix(FILES + folder)
                disk.make_folder(path if _is_folder(member) else path.parent)
                if not _is_folder(member):
                    self._copy(name, path, member)

    def _copy(self, name: str, path: Path, member: ZipInfo) -> None:
        mode = 0o700 if member.external_attr >> 16 & stat.S_IXUSR else 0o600
        private = partial(os.open, mode=mode)
        with disk.explaining("write", path):
            with open(path, "xb", opener=private) as file:
                file.writelines(self._chunks(name))
                file.flush()
                os.fsync(file.fileno())
            os.utime(path, ns=(time.time_ns(), _modified_ns(member)))

    def _chunks(self, name: str) -> Iterator[bytes]:
        with self._opened(name) as member:
            yield from iter(partial(member.read, _CHUNK), b"")

    @contextmanager
    def _opened(self, name: str) -> Iterator[IO[bytes]]:
        if name not in self._members:
            raise self.refusal(f"lacks {name}")
        try:
            with self._zip.open(self._members[name]) as member:
                yield member
        except (*_DAMAGE, OSError) as error:
            raise self.refusal(f"is damaged in {name} ({error})") from error

    def _checked(self) -> dict[str, ZipInfo]:
        members: dict[str, ZipInfo] = {}
        for member in self._zip.infolist():
            name = _name_of(member)
            if _LITTER.fullmatch(name):
                continue
            if not is_portable(name):
                raise self.refusal(f"holds {name!r}, which would lead out of the home")
            if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
                raise self.refusal(f"holds {name!r}, which is a link or a device")
            if member.flag_bits & _IS_ENCRYPTED:
                raise self.refusal("has a password", "Unpack it, and zip it again without one.")
            if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise self.refusal("is not compressed by Deflate", "Zip it again with that method.")
            if members.setdefault(name, member) is not member:
                raise self.refusal(f"holds {name!r} twice")
        return members

    def _from_the_manifest_down(self, members: dict[str, ZipInfo]) -> dict[str, ZipInfo]:
        """Zipped again by hand, it has a folder on top."""
        found = [name for name in members if name.rpartition("/")[2] == MANIFEST]
        if not found:
            raise self.refusal(f"has no {MANIFEST}", "Name a file that `cloison export` wrote.")
        top = min(found, key=lambda name: name.count("/")).removesuffix(MANIFEST)
        inside = {n.removeprefix(top): member for n, member in members.items() if n.startswith(top)}
        for name in inside:
            if name.startswith(FILES) and is_never_archived(name.removeprefix(FILES)):
                raise self.refusal(f"holds {name!r}, which no export does", "Take that out of it.")
        return inside

    def _manifest(self) -> ArchiveManifest:
        data = self.read(MANIFEST, LARGEST_MANIFEST)
        try:
            said = json.loads(data)
            if (written := said["format"]) > FORMAT:
                problem = f"is in format {written}, and this cloison reads format {FORMAT}"
            else:
                return self._counted(ArchiveManifest.model_validate(said))
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise self.refusal(f"has a {MANIFEST} that cloison did not write") from error
        raise self.refusal(problem, "Upgrade cloison.")

    def _counted(self, manifest: ArchiveManifest) -> ArchiveManifest:
        files = sum(n.startswith(FILES) and not _is_folder(m) for n, m in self._members.items())
        if files < manifest.files:
            warn_of([f"{self._name} was made with {manifest.files:,} files, and has {files:,}."])
        return manifest


def _name_of(member: ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _IS_UTF8:
        with suppress(UnicodeError):  # macOS and `zip` write UTF-8 without saying so.
            name = name.encode("cp437").decode()
    if member.create_system == _WINDOWS:  # Some of its tools write its own separator.
        name = name.replace("\\", "/")
    return name.removeprefix("./").removesuffix("/") or "."


def _is_folder(member: ZipInfo) -> bool:
    return member.filename.endswith(("/", "\\") if member.create_system == _WINDOWS else "/")


def _modified_ns(member: ZipInfo) -> int:
    fields, rest = {}, member.extra
    while len(rest) >= 4:
        kind, size = struct.unpack_from("<HH", rest)
        fields[kind], rest = rest[4 : 4 + size], rest[4 + size :]
    if ticks := int.from_bytes(fields.get(NTFS_TIME, b"")[8:16], "little"):
        return ticks * 100 + NTFS_EPOCH_NS
    seconds = int.from_bytes(fields.get(UNIX_TIME, b"")[1:5], "little")
    return int(seconds or time.mktime((*member.date_time, 0, 0, -1))) * 10**9


class Packer:
    def __init__(self, into: ZipFile) -> None:
        self._zip = into
        self.files = 0

    def folder(self, path: str) -> None:
        self._zip.writestr(_entry(f"{FILES}{path}/", stat.S_IFDIR | 0o700, time.time_ns()), b"")

    def file(self, path: str, content: IO[bytes] | bytes, status: os.stat_result) -> None:
        mode = 0o700 if status.st_mode & stat.S_IXUSR else 0o600
        entry = _entry(FILES + path, stat.S_IFREG | mode, status.st_mtime_ns)
        with self._zip.open(entry, "w", force_zip64=status.st_size > 2**30) as member:
            shutil.copyfileobj(BytesIO(content) if isinstance(content, bytes) else content, member)
        self.files += 1

    def pad(self) -> None:
        """Make an archive that shrank very well large enough not to be taken for a bomb."""
        unpacked = sum(member.file_size for member in self._zip.infolist())
        packed = sum(member.compress_size for member in self._zip.infolist())
        if unpacked > max(SUSPECT_SIZE, packed * SUSPECT_RATIO):
            entry = _entry(_PADDING, stat.S_IFREG | 0o600, time.time_ns())
            entry.compress_type = ZIP_STORED
            with self._zip.open(entry, "w", force_zip64=True) as member:
                for left in range(unpacked // (SUSPECT_RATIO - 1), 0, -_CHUNK):
                    member.write(bytes(min(left, _CHUNK)))

    def stream(self, name: str) -> IO[bytes]:
        """For what is of no known size yet."""
        entry = _entry(name, stat.S_IFREG | 0o600, time.time_ns())
        return self._zip.open(entry, "w", force_zip64=True)


def _entry(name: str, mode: int, modified_ns: int) -> ZipInfo:
    """A ZIP's own time is local and to two seconds, too rough to tell which note changed last."""
    seconds, (first, last) = modified_ns // 10**9, _ZIP_YEARS
    entry = ZipInfo(name, min(max(time.localtime(seconds)[:6], first), last))
    entry.create_system, entry.external_attr, entry.compress_type = 3, mode << 16, ZIP_DEFLATED
    ticks = max(modified_ns - NTFS_EPOCH_NS, 0) // 100
    entry.extra = struct.pack("<HH4xHH3Q", NTFS_TIME, 32, 1, 24, *[ticks] * 3)
    if 0 <= seconds < 2**31:  # The one that `unzip` reads.
        entry.extra += struct.pack("<HHBl", UNIX_TIME, 5, 1, seconds)
    return entry
