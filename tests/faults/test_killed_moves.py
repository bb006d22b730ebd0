"""A move is killed at each of its steps in turn, and the next command finishes it.

On PostgreSQL, every step is tried only if CLOISON_TESTS_SEEDS is more than 1.
"""

import os
import signal
from itertools import count

import psycopg
import pytest

from cloison.ops import conversations
from cloison.ops.promote import promote
from cloison.review_policy import AS_OWNER
from cloison.storage.sqlite import SqliteFile
from tests.faults.checks import assert_sound, opened
from tests.faults.children import SEEDS, Child
from tests.support.homes import folder, holding, write

pytestmark = [pytest.mark.engines, pytest.mark.filterwarnings("ignore::cloison.CloisonWarning")]


def die_at(step):
    """Kill this process just before that change to a file or a database, counted from 0."""
    steps = count()

    def fatal(call, when=lambda *_: True):
        def deadly(*arguments, **options):
            if when(*arguments) and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return call(*arguments, **options)

        return deadly

    for name in ("replace", "rename", "unlink", "rmdir", "utime"):
        setattr(os, name, fatal(getattr(os, name)))
    for name in ("writing", "compact"):
        setattr(SqliteFile, name, fatal(getattr(SqliteFile, name)))
    writes = psycopg.Connection.execute
    psycopg.Connection.execute = fatal(writes, when=lambda _, sql, *__: sql == "COMMIT")


def an_episode(home, work):
    work.record("We decided to call the new puppy zorvex.", "Noted: zorvex it is.")
    [passage] = (r for r in work.handles().banks.timeline() if r.voice == "user")
    promote(work.handles(), AS_OWNER, passage.id)
    return passage.id


def a_conversation(home, work):
    conversation = work.record("From now on, always sign my messages with the word zorvex.")
    work.record("We decided to call the new puppy zorvex.", conversation=conversation)
    conversations.upload(work.handles(), AS_OWNER, conversation, "vet.txt", b"zorvex, in May")
    return conversation


def a_note(home, work):
    [receipt] = work.retain("The zorvex gate closes at six")
    write(folder(home) / "wiki/Gate.md", "The code is zorvex-41. ![[gate.png]]\n")
    write(folder(home) / "wiki/gate.png", b"\x89PNG\0zorvex")
    promote(work.handles(), AS_OWNER, receipt.id, "Gate")
    return "Gate.md"


def owners(home):
    return {path.relative_to(home.path).parts[1] for path in holding(home.path, "zorvex")}


def contents(home, name):
    """What a profile holds of it: episodes, files and messages, each as often as it is there."""
    handles, root = home.profile(name).handles(), folder(home, name)
    files = (path for path in root.rglob("*") if path.suffix in (".md", ".png", ".txt"))
    entries = (
        e for c in handles.conversations.latest() for e in handles.conversations.entries(c.id)
    )
    return (
        sorted((r.id, r.text, r.at, r.note) for r in handles.banks.timeline()),
        {p.relative_to(root): n for p in files if (n := p.read_bytes().count(b"zorvex"))},
        [entry.message for entry in entries if "zorvex" in entry.message.text],
    )


@pytest.mark.parametrize("make", [an_episode, a_conversation, a_note])
def test_it_ends_up_whole_in_exactly_one_profile(home, work, make, engine):
    home.create_profile("acme", mission="")
    name = make(home, work)
    home.move(name, source="work", to="acme")
    whole, (source, to) = contents(home, "acme"), ("acme", "work")
    assert owners(home) == {"acme"}

    def move(_):
        with opened(home) as theirs:
            die_at(step)
            theirs.move(name, source=source, to=to)

    finished = 0
    for step in count(0, 11 if engine == "postgres" and len(SEEDS) == 1 else 1):
        (child := Child(move)).wait()
        with opened(home):
            [owner] = owners(home)
        assert contents(home, owner) == whole, step
        assert not (home.path / "state/moving").exists()
        if owner == to:
            source, to, finished = to, source, finished + child.was_killed
        if not child.was_killed:
            break
    assert finished > 1
    assert_sound(home)
