"""Where a home's databases are. Names are turned into locations here, and nowhere below."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from cloison.errors import ConfigError, StorageError
from cloison.home.config import Configs, StorageConfig
from cloison.home.layout import BANK_DATABASE
from cloison.storage.database import Databases, Location, Schema, Transaction
from cloison.storage.paths import AllowedPaths, Folder, real, refuse_dead_link
from cloison.storage.sqlite import BorrowedFile, SqliteDatabases, SqliteFile


class WiredBank(Location):
    """A bank's database as a profile reaches it, which is never made on demand.

    A bank's database is made with the bank. One made later would hide that it was lost.
    """

    def prepare(self, schema: Schema, fill: Callable[[Transaction], None] | None = None) -> None:
        if not self.exists():
            raise StorageError(
                f"{self} is missing. Restore it from a backup, or start the bank empty with "
                "`cloison bank purge`, in the profile that retains into it."
            )
        super().prepare(schema, fill)  # type: ignore[safe-super]  # That of the engine.


class _WiredFile(WiredBank, SqliteFile):
    pass


class Storage(ABC):
    """Turns the names of a home's banks and profiles into the locations of their databases.

    `by` names the profile that a location is for. None is the owner, who needs no wiring.
    """

    def __init__(self, configs: Configs) -> None:
        self._configs = configs
        self._layout = configs.layout

    @abstractmethod
    def of_home(self) -> Databases: ...

    @abstractmethod
    def of_profile(self, name: str, folder: Folder) -> Databases: ...

    @abstractmethod
    def bank(self, name: str, by: str | None = None) -> Location: ...

    @abstractmethod
    def borrowed(self, owner: str, folder: Folder, cache: str, by: str, refusal: str) -> Location:
        """One of another profile's caches. `refusal` is raised if it is not ready to be read."""

    @abstractmethod
    def new_bank(self, name: str, draft: Path) -> Location:
        """An empty location, for a bank whose folder is still the `draft`."""

    @abstractmethod
    def new_profile(self, name: str, draft: Path) -> Databases:
        """As `new_bank`."""

    def is_empty(self, bank: str) -> bool:
        """Whether a bank holds no episode.

        Only if it surely is: one that is missing or damaged may have held anything.
        """
        from cloison.episodes import tables

        if not (location := self.bank(bank)).exists():
            return False
        try:
            with location.reading(tables.SCHEMA) as tx:
                return not tables.size(tx)
        except StorageError:
            return False

    def start(self) -> None:  # noqa: B027 - files need none of what follows
        """Raise now what would keep it from being used."""

    def enforce(self, profile: str) -> None:  # noqa: B027
        """Make the engine follow a change of the profile's wiring."""

    def erase_bank(self, name: str) -> None:  # noqa: B027
        """Erase what does not go with the bank's folder."""

    def erase_profile(self, name: str) -> None:  # noqa: B027
        """As `erase_bank`."""

    def erase(self) -> None:  # noqa: B027
        """As `erase_bank`, for the whole home."""

    def refuse_renamed(self, profile: str) -> None:  # noqa: B027
        """Raise if its records did not follow its folder."""

    def orphaned_records(self) -> dict[str, str]:
        """The folders that are gone though their records are not, with where those are."""
        return {}

    def excess_grants(self, profile: str) -> list[str]:
        """What the engine itself lets a profile reach, beyond its wiring."""
        return []

    def close(self) -> None:  # noqa: B027
        pass


class SqliteStorage(Storage):
    """A home's databases as files in its own folders."""

    def of_home(self) -> Databases:
        root = self._layout.root
        return SqliteDatabases(
            Folder(root, AllowedPaths((root,), is_used_by_others=lambda _path, _granted: False))
        )

    def of_profile(self, name: str, folder: Folder) -> Databases:
        return SqliteDatabases(folder)

    def bank(self, name: str, by: str | None = None) -> Location:
        """A bank may be moved to another disk, but may not be another bank under a second name."""
        written = self._layout.bank(name) / BANK_DATABASE
        path = real(written)
        if by and path != written:
            refuse_dead_link(written)
            others = set(self._layout.banks()) - {name}
            if path in {real(self._layout.bank(other) / BANK_DATABASE) for other in others}:
                raise ConfigError(
                    f"{written} is a link to another bank. Remove the link, and name that bank "
                    "under `recall` in profile.toml if this profile is to read it."
                )
        return _WiredFile(path) if by else SqliteFile(path)

    def borrowed(self, owner: str, folder: Folder, cache: str, by: str, refusal: str) -> Location:
        return BorrowedFile(SqliteDatabases(folder).cache_path(cache), refusal)

    def new_bank(self, name: str, draft: Path) -> Location:
        return SqliteFile(draft / BANK_DATABASE)

    def new_profile(self, name: str, draft: Path) -> Databases:
        return SqliteDatabases(Folder(draft, AllowedPaths((real(draft),))))


def storage_for(configs: Configs, config: StorageConfig | None) -> Storage:
    if config is None:
        if (marker := configs.layout.storage_id).exists():
            raise ConfigError(
                "This home's records are in PostgreSQL, and cloison.toml names no `storage.url`. "
                "Put it back. To move the home, export it from there and import it; to start "
                f"again with no records, delete {marker}."
            )
        return SqliteStorage(configs)
    try:
        from cloison.home.postgres import PostgresStorage
    except ImportError as error:
        raise ConfigError(
            f"This home is kept in PostgreSQL, whose driver is missing ({error}). "
            "Install it with `pip install 'cloison[postgres]'`."
        ) from error
    return PostgresStorage(configs, config)


class CurrentStorage:
    """The storage that cloison.toml names now, or named before it was broken."""

    def __init__(self, configs: Configs) -> None:
        self._configs = configs
        self._built: tuple[StorageConfig | None, Storage] | None = None
        self._lock = threading.Lock()

    def __call__(self) -> Storage:
        config = self._configs.last_good_home().storage
        with self._lock:
            if self._built is None or self._built[0] != config:
                self.close()
                self._built = (config, storage_for(self._configs, config))
            return self._built[1]

    def close(self) -> None:
        if self._built:
            self._built[1].close()
