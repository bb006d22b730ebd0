"""What the owner added to a store. These files are the truth, and the index follows them."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from cloison import documents
from cloison.language.validation import require_key
from cloison.storage import disk
from cloison.storage.history import OWNER, Changes
from cloison.storage.paths import Folder

STORES = "state/stores"

_OF_A_CONVERSATION = re.compile(r"attached-[0-9a-f]{12}")
_HEADER = "# The sources of this store, one on each line: a file, a folder or a URL.\n"
_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_LONGEST_COPY_NAME = 60


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


def is_attached(store: str) -> bool:
    """Whether a store holds the files that were attached to one conversation."""
    return bool(_OF_A_CONVERSATION.fullmatch(store))


def manifest_file(store: str) -> str:
    return f"{STORES}/{store}/sources.txt"


def index_name(store: str) -> str:
    return f"store-{store}"


def read_sources(manifest: Path) -> list[str]:
    lines = (disk.read_text(manifest) or "").split("\n")
    return list(dict.fromkeys(filter(None, map(_source_on, lines))))


def stores_of(profile: Path) -> dict[str, list[str]]:
    """The sources of each of a profile's own stores. A store exists while it has some."""
    with disk.explaining("list", profile / STORES):
        manifests = sorted(profile.glob(manifest_file("*")))
    return {path.parent.name: found for path in manifests if (found := read_sources(path))}


def outside_sources(profile: Path) -> list[Path]:
    """Those that are not named from the profile's folder down."""
    written = (Path(name) for names in stores_of(profile).values() for name in names)
    return [profile / path for path in written if path.is_absolute() or ".." in path.parts]


@dataclass(frozen=True)
class StoreManifest:
    store: str
    own: Folder
    changes: Changes

    def sources(self) -> list[str]:
        file = manifest_file(self.store)
        listed = read_sources(self.own.resolve(file))
        return [require_key(source, f"A line of {file}") for source in listed]

    def add(self, *sources: str) -> None:
        def append(text: str) -> str:
            listed = set(map(_source_on, text.split("\n")))
            new = [source for source in dict.fromkeys(sources) if source not in listed]
            return "\n".join([(text or _HEADER).rstrip(), *new, ""]) if new else text

        self._edit(append, "add a source")

    def remove(self, *sources: str) -> None:
        def without(text: str) -> str:
            unwanted = set(sources)
            return "\n".join(line for line in text.split("\n") if _source_on(line) not in unwanted)

        self._edit(without, "remove a source")
        for url in filter(is_url, sources):
            if (copies := self.copies(url).resolve("")).exists():
                with disk.explaining("erase", copies):
                    shutil.rmtree(copies)

    def copies(self, url: str) -> Folder:
        """Where the last good copy of a page is kept, since the page may not always be there."""
        digest = sha256(url.encode()).hexdigest()[:16]
        return self.own.child(f"{STORES}/{self.store}/fetched/{digest}").sealed()

    def fetch(self, url: str) -> None:
        """Download a URL. Only something readable takes the place of the copy."""
        from cloison.documents.fetch import fetch

        fetched = fetch(url, allow_private=True)  # Only the owner adds sources.
        name = re.sub(r"[^\w.-]+", "-", fetched.name)[-_LONGEST_COPY_NAME:].lstrip(".")
        path = self.copies(url).resolve(name)
        if (old := disk.read_bytes(path, documents.MAX_FILE_BYTES)) != fetched.data:
            documents.check(fetched.data, name)
            disk.replace(path, old, fetched.data)
        with disk.explaining("erase", path.parent):
            for earlier in set(path.parent.iterdir()) - {path}:
                earlier.unlink()

    def _edit(self, revise: Callable[[str], str], why: str) -> None:
        self.changes.edit(manifest_file(self.store), revise, by=OWNER, why=why)


def _source_on(line: str) -> str:
    return "" if line.startswith("#") else line.strip()
