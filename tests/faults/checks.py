"""What must hold of a home, whatever has happened to it."""

import sqlite3
from contextlib import closing

import cloison


def opened(home, **options):
    """As another process would."""
    embedder = home.profile("work").handles().embedder
    return cloison.Home.open(home.path, embedder=embedder, background=False, **options)


def texts(root):
    """The files that a person would read."""
    found = (path for path in root.rglob("*") if path.suffix in (".md", ".sh", ".toml", ".txt"))
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in found}


def assert_history_leads_to_the_files(profile):
    last = {}
    for change in reversed(profile.handles().changes.history()):
        if change.is_link:  # It is of an episode, and of no file.
            continue
        assert change.old == last.get(change.file, change.old), change
        last[change.file] = change.new
    for file, data in last.items():
        path = profile.handles().folder.root / file
        assert (path.read_bytes() if path.exists() else None) == data, file


def assert_sound(home):
    for name in home.profiles():
        assert_history_leads_to_the_files(home.profile(name))
    for path in home.path.rglob("*.sqlite"):
        with closing(sqlite3.connect(path)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)], path
    hidden = (path for path in home.path.rglob(".*") if path.suffix != ".made")
    assert [*hidden, *home.path.rglob("*-wal")] == []
