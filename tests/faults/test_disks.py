"""A disk that is really full, and one that is really read-only, each in a private namespace."""

import ctypes
import os
import random
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.faults.checks import assert_sound, texts
from tests.faults.children import SEEDS, Child, postgres_when_hunting
from tests.faults.furniture import READS, run, shown
from tests.support.homes import folder, snapshot, write
from tests.support.talk import episodes

pytestmark = [pytest.mark.engines, pytest.mark.skipif(sys.platform != "linux", reason="not Linux")]

NEW_USER, NEW_MOUNTS = 0x10000000, 0x20000
READ_ONLY, REMOUNT = 1, 32
PAGE = 4096
FILE_WRITES = [
    "memory add 'Invoices go out monthly.' --section Billing",
    f"wiki write Long '{'A long line. ' * 900}'",
    "undo",
    "distill",
    "profile create acme",
]
DATABASE_WRITES = [
    "retain 'Orvanne signed.'",
    "jobs add other 'Sum up the week' --every 1w",
    "token create other",
]

libc = ctypes.CDLL(None, use_errno=True)


def mount(path, flags=0):
    assert libc.mount(b"tmpfs", bytes(path), b"tmpfs", flags, b"size=8m") == 0, ctypes.get_errno()


def on_its_own_disk(home, trial):
    """The home is moved to a small disk, under the same path, that only `trial` sees."""

    def work(acknowledge):
        user, group = os.geteuid(), os.getegid()
        if libc.unshare(NEW_USER | NEW_MOUNTS):
            return acknowledge(os.strerror(ctypes.get_errno()))
        maps = {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}
        for name, line in maps.items():
            Path("/proc/self", name).write_text(line)
        os.chdir(home.path)  # It stays the folder that the mount then hides.
        mount(home.path)
        shutil.copytree(".", home.path, dirs_exist_ok=True)
        return trial()

    for problem in Child(work).wait():
        pytest.skip(f"This system makes no user namespace: {problem}")


def leave_room(home, pages):
    with (home.path / "ballast").open("ab", buffering=0) as ballast:
        with suppress(OSError):
            while ballast.write(bytes(2**20)):
                pass
        ballast.truncate(ballast.tell() - pages * PAGE)


def assert_reads(cli, home, expected):
    assert {command: shown(cli, command) for command in READS} == expected
    assert [note.path for note in home.profile("work").handles().wiki.search("580")] == ["Rates.md"]


def test_a_read_only_disk(cli, home, work, furnished, engine):
    def trial():
        work.handles().wiki.search("580")
        mount(home.path, REMOUNT | READ_ONLY)
        before = snapshot(home.path)
        assert_reads(cli, home, furnished)
        for command in FILE_WRITES + (DATABASE_WRITES if engine == "sqlite" else []):
            result = run(cli, command)
            assert result.exit_code == 1, command
            assert "writable" in result.stderr, result.stderr
        assert engine == "postgres" or snapshot(home.path) == before

        mount(home.path, REMOUNT)
        for command in FILE_WRITES + DATABASE_WRITES:
            assert run(cli, command).exit_code == 0, command
        assert_sound(home)

    on_its_own_disk(home, trial)


@pytest.mark.engines("sqlite")
def test_a_read_only_home_that_has_made_no_database_yet(cli, home):
    def trial():
        mount(home.path, REMOUNT | READ_ONLY)
        results = {command: run(cli, command) for command in READS if "Rates" not in command}
        assert {command: r.stderr for command, r in results.items() if r.exit_code} == {}
        assert shown(cli, "context [[Rates]]")

    on_its_own_disk(home, trial)


@postgres_when_hunting
@pytest.mark.parametrize("disk", ["full", "read-only"])
def test_notes_are_read_as_they_are_now_though_no_index_can_follow(cli, home, furnished, disk):
    def trial():
        assert_reads(cli, home, furnished)
        write(folder(home) / "wiki/Rates.md", "600 a day")
        write(folder(home) / "wiki/New.md", "See [[Rates]].")
        leave_room(home, 0) if disk == "full" else mount(home.path, REMOUNT | READ_ONLY)
        assert "600 a day" in shown(cli, "context [[Rates]]")
        assert "600 a day" in shown(cli, "wiki search 600")
        assert home.profile("work").handles().wiki.links("Rates").linked_from == ["New.md"]

    on_its_own_disk(home, trial)


@postgres_when_hunting
@pytest.mark.parametrize("seed", SEEDS)
def test_a_full_disk(cli, home, work, furnished, seed):
    """Each write is tried with a little more room each time, so that it fails ever later."""

    def trial():
        dice, refusals, earlier = random.Random(seed), 0, len(work.handles().changes.history())
        leave_room(home, 0)
        assert_reads(cli, home, furnished)
        for command in DATABASE_WRITES + FILE_WRITES:
            before, pages = texts(home.path / "profiles"), 0
            leave_room(home, pages)
            while (result := run(cli, command)).exit_code:
                assert "Free some disk space" in result.stderr, result.stderr
                assert command == "distill" or texts(home.path / "profiles") == before, command
                assert shown(cli, "history")
                leave_room(home, pages := pages + dice.randint(1, 4 + pages // 4))
                refusals += 1
        assert refusals

        (home.path / "ballast").unlink()
        assert sorted(e for e in episodes(work) if "zk" not in e) == [
            "Orvanne signed.",
            "We decided to keep Caddy.",
        ]
        assert len(work.handles().changes.history()) == earlier + 4
        assert [job.name for job in work.handles().jobs.all()] == ["brief", "other"]
        assert home.profiles() == home.configs.layout.banks() == ["acme", "work"]
        assert_sound(home)

    on_its_own_disk(home, trial)
