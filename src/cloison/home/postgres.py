"""A home whose databases are in PostgreSQL, where its wiring becomes grants."""

import re
from functools import partial
from pathlib import Path

import psycopg

from cloison.episodes import tables
from cloison.errors import ConfigError, StorageError, warn_of
from cloison.home.config import Configs, StorageConfig
from cloison.home.layout import BANK_DATABASE, PROFILE_ID_FILE, original_name
from cloison.home.storage import SqliteStorage, Storage, WiredBank
from cloison.knowledge.manifest import index_name
from cloison.storage import disk
from cloison.storage.database import Database, Databases, Location
from cloison.storage.paths import Folder
from cloison.storage.postgres.names import Names
from cloison.storage.postgres.pool import Pool
from cloison.storage.postgres.roles import Right, Roles
from cloison.storage.postgres.schemas import (
    BorrowedSchema,
    PostgresDatabases,
    PostgresSchema,
    ProfileTenant,
    Tenant,
)
from cloison.storage.sqlite import SUFFIX

_ID = re.compile(r"[0-9a-f]{8}")


class _WiredSchema(WiredBank, PostgresSchema):
    pass


class PostgresStorage(Storage):
    """A home's databases as schemas. Nothing connects before one is needed."""

    def __init__(self, configs: Configs, config: StorageConfig) -> None:
        super().__init__(configs)
        try:
            self._pool = Pool(config.url, config.connections)
        except psycopg.ProgrammingError:
            raise ConfigError(  # Its own words may quote the password.
                "`storage.url` is not a URL that PostgreSQL reads. Write it as "
                '"postgresql://user:password@host/database", with any @, / or % in them %-encoded.'
            ) from None
        self._found: Roles | None = None
        self._owner = Tenant(self.roles)
        self._tenants: dict[str, ProfileTenant] = {}

    def roles(self) -> Roles:
        if self._found is None:
            self._found = self._find() or self._move_in()
        return self._found

    def start(self) -> None:
        self.roles()

    def of_home(self) -> Databases:
        return PostgresDatabases(self._owner, Names.of_home, self._layout.root / "state")

    def of_profile(self, name: str, folder: Folder) -> Databases:
        (tenant := self._tenant(name)).invalidate()
        return PostgresDatabases(
            tenant, lambda names: names.of_profile(name), folder.root / "state"
        )

    def bank(self, name: str, by: str | None = None) -> Location:
        naming = partial(Names.bank, bank=name)
        return _WiredSchema(self._tenant(by), naming) if by else PostgresSchema(self._owner, naming)

    def borrowed(self, owner: str, folder: Folder, cache: str, by: str, refusal: str) -> Location:
        return BorrowedSchema(self._tenant(by), lambda names: names.cache(owner, cache), refusal)

    def new_bank(self, name: str, draft: Path) -> Location:
        if self.is_empty(name):  # Its making was cut short before its folder appeared.
            self.erase_bank(name)
        schema = self.roles().names.bank(name)
        self._set_aside(f"bank {name!r}", [s for s in self.roles().listed(schema) if s == schema])
        return self.bank(name)

    def new_profile(self, name: str, draft: Path) -> Databases:
        roles = self.roles()
        self._set_aside(f"profile {name!r}", roles.listed(roles.names.of_profile(name)))
        roles.drop_role(name)
        self._tenant(name).invalidate()  # A namesake's handles may still be open here.
        return PostgresDatabases(self._owner, lambda names: names.of_profile(name), draft / "state")

    def enforce(self, profile: str) -> None:
        self._tenant(profile).align()

    def erase_bank(self, name: str) -> None:
        self.bank(name).erase()

    def erase_profile(self, name: str) -> None:
        roles = self.roles()
        roles.erase(roles.listed(roles.names.of_profile(name)))
        roles.drop_role(name)

    def erase(self) -> None:
        if roles := self._found or self._find():
            roles.leave()

    def refuse_renamed(self, profile: str) -> None:
        folder = self._layout.profile(profile)
        if (born := original_name(folder)) not in (None, profile):
            raise ConfigError(
                f"{folder} was made as {born!r}, and PostgreSQL keeps its records under that name. "
                "Rename the folder back, then export the profile and `import --as NAME`. To go on "
                f"without those records, delete {folder / PROFILE_ID_FILE}."
            )

    def orphaned_records(self) -> dict[str, str]:
        roles, layout = self.roles(), self._layout
        names = roles.names
        held = {names.holder(schema) for schema in roles.listed(names.home)}
        held -= {*map(names.of_profile, layout.profiles()), *map(names.bank, layout.banks())}
        parts = {prefix: prefix.split("/") for prefix in sorted(filter(None, held))}
        return {f"{kind}s/{name}": prefix for prefix, (_, kind, name, *_) in parts.items()}

    def excess_grants(self, profile: str) -> list[str]:
        roles, tenant = self.roles(), self._tenant(profile)
        tenant.align()
        with roles.administering() as admin:
            rightful = tenant.rights(admin)
            return sorted(name for name, _ in roles.reach(admin, profile) - rightful.items())

    def close(self) -> None:
        self._pool.close()

    def _tenant(self, name: str) -> ProfileTenant:
        tenant = ProfileTenant(self.roles, name, partial(self._wired, name))
        return self._tenants.setdefault(name, tenant)

    def _wired(self, profile: str) -> dict[str, Right]:
        config, names = self._configs.profile(profile), self.roles().names
        stores = (names.cache(mount.profile, index_name(mount.store)) for mount in config.stores)
        rights: dict[str, Right] = dict.fromkeys([*map(names.bank, config.recall), *stores], "read")
        return rights | ({names.bank(config.retain): "write"} if config.retain else {})

    def _find(self) -> Roles | None:
        if (text := disk.read_text(path := self._layout.storage_id)) is None:
            return None
        if not _ID.fullmatch(home := text.strip()):
            raise StorageError(f"{path} does not hold this home's id. Restore it from a backup.")
        if roles := Roles.find(self._pool, Names(home)):
            return roles
        raise StorageError(
            f"PostgreSQL at {self._pool} holds nothing of this home, whose id is {home}. Check "
            f"`storage.url` in cloison.toml. To start again with no records, delete {path}."
        )

    def _move_in(self) -> Roles:
        """The id is written last, so that a start that was cut short can be made again."""
        disk.make_folder(self._layout.storage_id.parent)
        with disk.locked(self._layout.storage_id.with_suffix(".lock")):
            if roles := self._find():
                return roles
            self._refuse_to_hide_records()
            made = Roles.create(self._pool)
            for bank in (banks := self._layout.banks()):
                PostgresSchema(Tenant(lambda: made), partial(Names.bank, bank=bank)).prepare(
                    tables.SCHEMA
                )
            disk.replace(self._layout.storage_id, None, f"{made.names.home}\n".encode())
            for bank in banks:
                SqliteStorage(self._configs).bank(bank).erase()
            return made

    def _refuse_to_hide_records(self) -> None:
        layout, embedded = self._layout, SqliteStorage(self._configs)
        kept = [layout.root / "state", *(layout.profile(p) / "state" for p in layout.profiles())]
        found = [path for folder in kept for path in sorted(folder.glob(f"*{SUFFIX}"))]
        for bank in layout.banks():
            if (database := Database(embedded.bank(bank), tables.SCHEMA)).exists():
                with database.read() as tx:
                    found += [layout.bank(bank) / BANK_DATABASE] if tables.size(tx) else []
        if found:
            raise ConfigError(
                f"This home has records in SQLite, such as {found[-1]}, which PostgreSQL would "
                "hide. Take [storage] out of cloison.toml, run `cloison export FILE`, then "
                "`cloison --home NEW import FILE --storage URL`."
            )

    def _set_aside(self, what: str, schemas: list[str]) -> None:
        """Its folder was deleted or renamed by hand. A namesake neither gets nor erases it."""
        if schemas:
            aside = self.roles().set_aside(schemas)
            warn_of([f"PostgreSQL still held an earlier {what}. Its schemas are now {aside}*."])
