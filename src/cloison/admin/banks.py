"""A bank as its owner looks at it: by name, whatever is wired to it, and never to add to it."""

from collections.abc import Iterator

from cloison.episodes import tables
from cloison.episodes.bank import Bank
from cloison.home import Home
from cloison.storage.database import Database


def has_database(home: Home, name: str) -> bool:
    """Whether the bank has a database. Reading a bank that has none would create one."""
    return home.storage.bank(name).exists()


def existing(home: Home) -> Iterator[str]:
    return (name for name in home.configs.layout.banks() if has_database(home, name))


def ensure_database(home: Home, name: str) -> None:
    """Give the bank an empty database, if it has none."""
    home.storage.bank(name).prepare(tables.SCHEMA)


def opened(home: Home, name: str) -> Bank:
    return Bank(name, home.configs.mission(name), Database(home.storage.bank(name), tables.SCHEMA))
