"""What cloison.toml, profile.toml and bank.toml say, checked."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, TypeGuard, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cloison.episodes.mission import Mission
from cloison.errors import CloisonError, ConfigError, InputError, choices
from cloison.home.agent_config import distilling_of, grants_of, model_of
from cloison.home.layout import Layout
from cloison.home.routes import Route, routes_of
from cloison.language.validation import NAME_RULE, is_loopback, is_name, is_web_address
from cloison.search.embedder import DEFAULT_EMBEDDER
from cloison.settings import Budget, Distilling, Grants, ModelSettings
from cloison.storage.disk import read_bytes, read_text, signature
from cloison.storage.toml import Table

FORMAT = 1
NO_EMBEDDER = "none"
_POSTGRES = ("postgresql://", "postgres://")
_LIKE_A_URL = (
    'Write it as "postgresql://user:password@host/database", with any @, / or % in the password '
    "%-encoded."
)
# The driver would take the rest of such a password for the host, which its errors name.
_SPILLING_PASSWORD = re.compile(r"\w+://[^@/]*[@/][^?]*@")
_FEWEST_CONNECTIONS = 4

_T = TypeVar("_T")


@dataclass(frozen=True)
class EmbedderConfig:
    name: str = DEFAULT_EMBEDDER
    base_url: str = ""
    api_key_env: str = ""
    local: bool = True

    @classmethod
    def of(cls, table: Table) -> "EmbedderConfig":
        table.only("name", "base_url", "api_key_env", "local")
        url = table.text("base_url")
        if not (name := table.text("name", "" if url else DEFAULT_EMBEDDER)):
            raise table.mistake("name", f'is empty. Name a model, or write "{NO_EMBEDDER}".')
        if url and not is_web_address(url):
            raise table.mistake("base_url", 'is no web address. Write "http://host:port/v1".')
        local = table.flag("local", is_loopback(url)) if url else True
        return cls(name, url, table.text("api_key_env"), local)


@dataclass(frozen=True)
class StorageConfig:
    url: str = field(repr=False)
    connections: int = 16

    @classmethod
    def at(cls, url: str) -> "StorageConfig":
        if not _is_postgres(url):
            raise InputError(f"The storage is no PostgreSQL URL. {_LIKE_A_URL}")
        return cls(url)

    @classmethod
    def of(cls, table: Table) -> "StorageConfig | None":
        """None for the embedded engine."""
        if not table.only("url", "connections").values:
            return None
        if not _is_postgres(url := table.values.get("url")):
            raise table.mistake("url", f"is no PostgreSQL URL. {_LIKE_A_URL}")
        if (connections := table.count("connections", cls.connections)) < _FEWEST_CONNECTIONS:
            problem = f"is {connections}. Allow at least {_FEWEST_CONNECTIONS}."
            raise table.mistake("connections", problem)
        return cls(url, connections)


def _is_postgres(url: object) -> TypeGuard[str]:
    return isinstance(url, str) and url.startswith(_POSTGRES) and not _SPILLING_PASSWORD.match(url)


@dataclass(frozen=True)
class HomeConfig:
    zone: ZoneInfo
    embedder: EmbedderConfig
    model: ModelSettings | None
    doctor_ignores: tuple[str, ...]
    routes: Mapping[str, Route]
    storage: StorageConfig | None

    @classmethod
    def of(cls, table: Table) -> "HomeConfig":
        if (written := table.count("format", 0)) > FORMAT:
            problem = f"is {written}, and this cloison reads format {FORMAT}. Upgrade cloison."
            raise _NewerFormatError(*table.mistake("format", problem).args)
        if written != FORMAT:
            raise table.mistake("format", f"is missing. Add the line `format = {FORMAT}`.")
        table.only("format", "timezone", "embedder", "model", "doctor", "routes", "storage")
        try:
            zone = ZoneInfo(table.text("timezone", "UTC"))
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            problem = 'is no time zone. Write its IANA name, such as "Europe/Paris".'
            raise table.mistake("timezone", problem) from error
        ignored = table.table("doctor").only("ignore").texts("ignore")
        embedder = EmbedderConfig.of(table.table("embedder"))
        if not isinstance(table.values.get("storage", {}), dict):  # Unquoted: it has a password.
            raise table.mistake("storage", 'is a section. Write [storage], then url = "...".')
        storage = StorageConfig.of(table.table("storage"))
        return cls(zone, embedder, model_of(table), ignored, routes_of(table), storage)


@dataclass(frozen=True)
class MountConfig:
    """Another profile's wiki, or a folder outside the home."""

    name: str
    profile: str
    path: Path | None
    folders: tuple[str, ...]
    writable: bool

    @classmethod
    def of(cls, mounts: Table, name: str) -> "MountConfig":
        if not is_name(name):
            raise mounts.mistake(name, f"cannot name a mount. {NAME_RULE}.")
        table = mounts.table(name).only("profile", "path", "folders", "writable")
        profile, path = table.text("profile"), table.text("path")
        if bool(profile) == bool(path):
            raise mounts.mistake(name, "needs either `profile` or `path`. Give exactly one.")
        if profile and table.flag("writable"):
            problem = "cannot be true for another profile's wiki. Write there from that profile."
            raise table.mistake("writable", problem)
        folders = [PurePosixPath(folder.strip("/")) for folder in table.texts("folders")]
        if any(not folder.parts or ".." in folder.parts for folder in folders):
            raise table.mistake("folders", 'must name folders inside the mount, such as ["Work"].')
        if "folders" in table.values and not folders:
            raise table.mistake("folders", "is empty. Name some, or remove it to mount them all.")
        outside = table.path_of("path", path) if path else None
        return cls(name, profile, outside, tuple(map(str, folders)), table.flag("writable"))

    @property
    def outside_paths(self) -> list[Path]:
        return [self.path / folder for folder in self.folders or ("",)] if self.path else []


@dataclass(frozen=True)
class StoreMountConfig:
    """Another profile's store, which is only ever read."""

    name: str
    profile: str
    store: str

    @classmethod
    def of(cls, mounts: Table, name: str) -> "StoreMountConfig":
        table = mounts.table(name).only("profile", "store")
        if not is_name(name):
            raise mounts.mistake(name, f"cannot name a store. {NAME_RULE}.")
        if not is_name(store := table.text("store", name)):
            raise table.mistake("store", f"is {store!r}, which names no store. {NAME_RULE}.")
        return cls(name, table.text("profile"), store)


@dataclass(frozen=True)
class Budgets:
    """The first three are in characters."""

    identity: int
    memory: int
    user: int
    turn: Budget

    @classmethod
    def of(cls, table: Table) -> "Budgets":
        table.only("identity", "memory", "user", "episodes", "episode_tokens", "reference_tokens")
        turn = Budget(
            table.count("episodes", Budget.episodes),
            table.count("episode_tokens", Budget.episode_tokens),
            table.count("reference_tokens", Budget.reference_tokens),
        )
        files = (("identity", 4000), ("memory", 2200), ("user", 1375))
        identity, memory, user = (table.count(key, default) for key, default in files)
        return cls(identity, memory, user, turn)


@dataclass(frozen=True)
class ProfileConfig:
    recall: tuple[str, ...]
    retain: str | None
    local_only: bool
    shared: tuple[Path, ...]
    mounts: tuple[MountConfig, ...]
    stores: tuple[StoreMountConfig, ...]
    skills_enabled: tuple[str, ...]
    skills_disabled: tuple[str, ...]
    budgets: Budgets
    model: ModelSettings | None
    grants: Grants
    distilling: Distilling

    @classmethod
    def of(cls, table: Table) -> "ProfileConfig":
        table.only(
            "recall", "retain", "local_only", "shared", "wiki", "stores", "skills", "budgets",
            "model", "tools", "distill",
        )  # fmt: skip
        mounts, skills = table.table("wiki"), table.table("skills").only("enabled", "disabled")
        stores = table.table("stores")
        return cls(
            recall=table.texts("recall"),
            retain=table.text("retain") or None,
            local_only=table.flag("local_only"),
            shared=tuple(table.path_of("shared", path) for path in table.texts("shared")),
            mounts=tuple(MountConfig.of(mounts, name) for name in mounts.values),
            stores=tuple(StoreMountConfig.of(stores, name) for name in stores.values),
            skills_enabled=skills.texts("enabled"),
            skills_disabled=skills.texts("disabled"),
            budgets=Budgets.of(table.table("budgets")),
            model=model_of(table),
            grants=grants_of(table),
            distilling=distilling_of(table),
        )

    @property
    def banks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (self.retain, *self.recall))))

    @property
    def is_bridge(self) -> bool:
        """It writes to one domain's bank, and reads another domain."""
        borrows = self.stores or any(mount.profile for mount in self.mounts)
        return bool(self.retain and (len(self.banks) > 1 or borrows))

    def mounts_of(self, other: str) -> list[str]:
        """The keys that mount another profile's wiki or stores."""
        wikis = [f"wiki.{mount.name}" for mount in self.mounts if mount.profile == other]
        return wikis + [f"stores.{mount.name}" for mount in self.stores if mount.profile == other]


class _NewerFormatError(ConfigError):
    """No mistake to mend: even a process that had the home open must leave it alone."""


class Configs:
    """A home's settings as they are on disk now. A file is parsed again only when it changes."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._parsed: dict[Path, tuple[bytes | None, Any]] = {}

    def home(self) -> HomeConfig:
        return self._read(self.layout.settings, HomeConfig.of)

    def last_good_home(self) -> HomeConfig:
        """With it, a server checks logins and lets cloison.toml be mended while that is broken."""
        try:
            return self.home()
        except _NewerFormatError:
            raise
        except CloisonError:
            if (known := self._parsed.get(self.layout.settings)) is None:
                raise
            config: HomeConfig = known[1]
            return config

    def profile(self, name: str) -> ProfileConfig:
        return self._read(self.layout.wiring(self.layout.require_profile(name)), ProfileConfig.of)

    def others(self, name: str) -> dict[str, ProfileConfig]:
        return {other: self.profile(other) for other in self.layout.profiles() if other != name}

    def readable(self, *names: str, but: str = "") -> dict[str, ProfileConfig]:
        """A broken file is passed over, unless it holds one of `names` and so may lead there."""
        configs = {}
        for other in (other for other in self.layout.profiles() if other != but):
            try:
                configs[other] = self.profile(other)
            except CloisonError:
                text = (read_text(self.layout.wiring(other)) or "") if names else ""
                if any(re.search(rf"(?m)^(?!\s*#).*\b{re.escape(name)}", text) for name in names):
                    raise
        return configs

    def mission(self, bank: str) -> Mission:
        return self._read(self.layout.bank(bank) / "bank.toml", mission_of)

    def missions(self, name: str, config: ProfileConfig) -> dict[str, Mission]:
        """Of each bank that a profile is wired to."""
        for bank in (*config.banks, *config.recall):  # `banks` leaves out an empty name.
            if not is_name(bank) or not signature(self.layout.bank(bank) / "bank.toml"):
                key = "retain" if bank == config.retain else "recall"
                known = choices(bank, self.layout.banks())
                raise self.mistake(name, key, f"names {bank!r}, which is no bank. {known}")
        return {bank: self.mission(bank) for bank in config.banks}

    def mistake(self, name: str, key: str, problem: str) -> ConfigError:
        return Table(self.layout.wiring(name), {}).mistake(key, problem)

    def _read(self, path: Path, parse: Callable[[Table], _T]) -> _T:
        data, known = read_bytes(path), self._parsed.get(path)
        if known is None or known[0] != data:
            known = self._parsed[path] = (data, parse(Table.parse(data, path)))
        parsed: _T = known[1]
        return parsed


def mission_of(table: Table) -> Mission:
    table.only("mission", "never")
    return Mission(table.text("mission"), table.texts("never"))
