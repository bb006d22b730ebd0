"""From a profile's wiring to its handles. No code below this opens a bank by name."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING

from cloison.changes import Changes
from cloison.clock import Clock
from cloison.files.fence import Folder
from cloison.files.tree import Tree
from cloison.handles import Handles
from cloison.home.config import Configs, HomeConfig, ProfileConfig
from cloison.home.locality import agent_settings
from cloison.home.models import Models
from cloison.home.site import Site
from cloison.home.storage import CurrentStorage
from cloison.levels import Levels
from cloison.levels.banks import Banks
from cloison.levels.banks.mission import Mission
from cloison.levels.identity import Identity
from cloison.levels.reference import Reference
from cloison.levels.resident import Resident
from cloison.records.journal import Journal
from cloison.storage.background import Background
from cloison.storage.database import Database, WritableDatabase

if TYPE_CHECKING:
    from cloison.levels.skills import Skills


@dataclass(frozen=True)
class Commons:
    """What the profiles of one home have in common. None of it holds their knowledge."""

    configs: Configs
    models: Models
    time: Callable[[], datetime]
    background: Background
    storage: CurrentStorage


class Assembly:
    """Every place is resolved and judged at once, though a level is built only when it is used."""

    def __init__(
        self,
        name: str,
        home: HomeConfig,
        config: ProfileConfig,
        missions: Mapping[str, Mission],
        commons: Commons,
    ) -> None:
        site, storage = Site(commons.configs, name, config), commons.storage()
        self._name, self._config, self._missions, self._commons = name, config, missions, commons
        self._own = site.own_folder()
        storage.refuse_renamed(name)
        self._wikis = {mount: site.mount(mount) for mount in config.mounts}
        self._stores = [site.store(mount, storage) for mount in config.stores]
        self._databases = storage.of_profile(name, self._own)
        self._places = {bank: storage.bank(bank, name) for bank in config.banks}
        self._clock = Clock(home.zone, commons.time)
        self._embedder = commons.models.embedder(home.embedder, config.local_only, self._own)
        self._changes = Changes(
            self._own, [tree.folder for tree in self._wikis.values()], self._databases, self._clock
        )
        self._agent = agent_settings(commons.configs, name, home, config)

    def handles(self) -> Handles:
        own, changes, budgets = self._own, self._changes, self._config.budgets
        identity = Identity(own, budgets.identity)
        resident = Resident.of(changes, budgets.memory, budgets.user)
        return Handles(
            levels=Levels(identity, resident, self._skills, self._reference, self._banks),
            journal=Journal(own.child("journal"), changes, self._clock),
            changes=changes,
            budget=budgets.turn,
            embedder=self._embedder,
            clock=self._clock,
            background=self._commons.background,
            folder=own,
            databases=self._databases,
            agent=self._agent,
        )

    def _skills(self) -> Skills:
        from cloison.levels.skills import Skills, Switches

        own, root = self._own, self._commons.configs.layout.root / "skills"
        deployment = Folder(
            root, replace(own.fence, granted=(root,)), "home/skills/", writable=False
        )
        switches = Switches(self._config.skills_enabled, self._config.skills_disabled)
        return Skills(
            own.child("skills"),
            deployment,
            switches,
            self._changes,
            own.child("cache"),
            self._databases,
        )

    def _reference(self) -> Reference:
        from cloison.levels.reference.knowledge.stores import Stores
        from cloison.levels.reference.wiki import Wiki
        from cloison.levels.reference.wiki.shelves import Mount, Shelves

        own, changes, commons = self._own, self._changes, self._commons
        mounts = [
            Mount(m.name, tree, is_profile=bool(m.profile)) for m, tree in self._wikis.items()
        ]
        shelves = Shelves(Tree(own.child("wiki")), mounts)
        wiki = Wiki(self._name, shelves, self._databases, changes, self._clock)
        stores = Stores(
            lambda: Site(commons.configs, self._name, self._config).own_folder(),
            self._databases,
            self._stores,
            wiki,
            changes,
            self._embedder,
            commons.background,
            self._clock,
        )
        return Reference(wiki, stores, own)

    def _banks(self) -> Banks:
        from cloison.levels.banks.bank import Bank
        from cloison.levels.banks.indexer import Indexer
        from cloison.levels.banks.store import SCHEMA
        from cloison.levels.banks.writer import BankWriter

        commons, embedder, clock = self._commons, self._embedder, self._clock
        readers = [
            Bank(name, self._missions[name], Database(self._places[name], SCHEMA))
            for name in self._config.recall
        ]
        writer, indexer = None, None
        if name := self._config.retain:
            database, mission = (
                WritableDatabase(self._places[name], SCHEMA),
                self._missions[name],
            )
            if embedder is not None:
                indexer = Indexer(database, mission, embedder, commons.background, clock)
            writer = BankWriter(name, mission, database, indexer, clock)
        return Banks(readers, writer, commons.models.reranker, clock)
