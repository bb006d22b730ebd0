"""From a profile's wiring to its handles. This is the only code that opens a bank by name."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from cloison.changes import Changes
from cloison.clock import Clock
from cloison.errors import InputError
from cloison.files.disk import Signature, signature
from cloison.files.fence import Folder
from cloison.files.tree import Tree
from cloison.home.config import Configs, HomeConfig, ProfileConfig
from cloison.home.locality import agent_settings, leak
from cloison.home.models import Models
from cloison.home.site import Site
from cloison.levels import Levels
from cloison.levels.banks import Banks, store
from cloison.levels.banks.bank import Bank
from cloison.levels.banks.indexer import Indexer
from cloison.levels.banks.mission import Mission
from cloison.levels.banks.writer import BankWriter
from cloison.levels.identity import Identity
from cloison.levels.reference import Reference
from cloison.levels.reference.knowledge.stores import Stores
from cloison.levels.reference.wiki import Wiki
from cloison.levels.reference.wiki.shelves import Shelves
from cloison.levels.resident import Resident
from cloison.levels.skills import Skills
from cloison.profile.handles import Handles
from cloison.profile.settings import AgentSettings
from cloison.records.journal import Journal
from cloison.search.embedder import Embedder
from cloison.storage.background import Background
from cloison.storage.database import Database, WritableDatabase


@dataclass(frozen=True)
class Commons:
    """What the profiles of one home have in common. None of it holds their knowledge."""

    configs: Configs
    models: Models
    time: Callable[[], datetime]
    background: Background


@dataclass(frozen=True)
class _Plan:
    home: HomeConfig
    profile: ProfileConfig
    missions: Mapping[str, Mission]
    env: Signature | None
    agent: AgentSettings


class Wiring:
    """Keeps the handles of one profile, and no other, in step with the settings files."""

    def __init__(self, name: str, commons: Commons) -> None:
        self._name = name
        self._commons = commons
        self._built: tuple[_Plan, Handles] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def handles(self) -> Handles:
        with self._lock:
            if self._closed:
                raise InputError(
                    f"This handle on {self._name!r} is closed: its home was closed, or the profile "
                    "removed. Open it again with Home.open(...).profile(...)."
                )
            plan = self._plan(self._commons.configs.profile(self._name))
            if self._built is None or self._built[0] != plan:
                self._release()
                self._built = (plan, self._build(plan))
            return self._built[1]

    def rehearse(self, profile: ProfileConfig) -> None:
        """Raise what opening the profile would raise if these were its settings."""
        self._build(self._plan(profile)).levels.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._release()

    def _release(self) -> None:
        if self._built:
            self._built[1].levels.close()
            self._built = None

    def _plan(self, profile: ProfileConfig) -> _Plan:
        configs, name = self._commons.configs, self._name
        home = configs.home()
        is_remote = not profile.local_only and self._commons.models.is_remote(home.embedder)
        if is_remote and (mistake := leak(configs, name, profile, "embedder")):
            raise mistake
        env = signature(configs.layout.profile(name) / ".env")
        agent = agent_settings(configs, name, home, profile)
        return _Plan(home, profile, configs.missions(name, profile), env, agent)

    def _build(self, plan: _Plan) -> Handles:
        commons, config = self._commons, plan.profile
        clock, site = Clock(plan.home.zone, commons.time), Site(commons.configs, self._name, config)
        own = site.own_folder()
        embedder = commons.models.embedder(plan.home.embedder, config.local_only, own)
        mounts = [site.mount(mount) for mount in config.mounts]
        changes = Changes(own, [mount.tree.folder for mount in mounts], clock)
        cache, shelves = own.child("cache"), Shelves(Tree(own.child("wiki")), mounts)
        wiki = Wiki(self._name, shelves, cache, changes, clock)
        stores = Stores(
            lambda: Site(commons.configs, self._name, config).own_folder(),
            [site.store(mount) for mount in config.stores],
            wiki,
            changes,
            embedder,
            commons.background,
            clock,
        )
        levels = Levels(
            Identity(own, config.budgets.identity),
            Resident.of(changes, config.budgets.memory, config.budgets.user),
            Skills(
                own.child("skills"), self._deployment_skills(own), config.skills, changes, cache
            ),
            Reference(wiki, stores, own),
            self._banks(plan, site, embedder, clock),
        )
        journal = Journal(own.child("journal"), changes, clock)
        turn, background = config.budgets.turn, commons.background
        return Handles(levels, journal, changes, turn, embedder, clock, background, own, plan.agent)

    def _deployment_skills(self, own: Folder) -> Folder:
        root = self._commons.configs.layout.root / "skills"
        return Folder(root, replace(own.fence, granted=(root,)), "home/skills/", writable=False)

    def _banks(self, plan: _Plan, site: Site, embedder: Embedder | None, clock: Clock) -> Banks:
        commons, writer, indexer = self._commons, None, None
        readers = [
            Bank(name, plan.missions[name], Database(site.bank_database(name), store.SCHEMA))
            for name in plan.profile.recall
        ]
        if name := plan.profile.retain:
            database = WritableDatabase(site.bank_database(name), store.SCHEMA)
            mission = plan.missions[name]
            if embedder is not None:
                indexer = Indexer(database, mission, embedder, commons.background, clock)
            writer = BankWriter(name, mission, database, indexer, clock)
        return Banks(readers, writer, commons.models.reranker, clock)
