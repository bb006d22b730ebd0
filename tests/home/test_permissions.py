"""A home as an ordinary user meets it. Root, whom permissions do not bind, steps down."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import cloison
from tests.support.homes import folder, snapshot, write
from tests.support.operations import remember

NOBODY = 65534
EPISODE = "Orvanne confirmed the deadline"
MESSAGE = "When is Orvanne's deadline? See [[Rates]]."


@pytest.fixture
def home():
    """Not under pytest's own folder, which another user may not enter."""
    scratch = Path(tempfile.mkdtemp())
    with cloison.Home.create(scratch / "home", embedder="none", background=False) as made:
        work = made.profile("work")
        work.retain(EPISODE)
        work.handles().wiki.create("Rates", "580 a day")
        work.context(MESSAGE)  # These two import what is needed while it can still be read.
        work.handles().wiki.search("day")
        yield made
    shutil.rmtree(scratch)


@contextmanager
def restricted(home, paths, mask):
    modes = {path: path.stat().st_mode for path in paths}
    user = os.geteuid()
    if user == 0:
        for path in (home.path.parent, *home.path.parent.rglob("*")):
            os.lchown(path, NOBODY, -1)
    for path, mode in modes.items():
        path.chmod(mode & mask)
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)
        for path, mode in modes.items():
            path.chmod(mode)


@pytest.mark.parametrize("name", ["work", "common"])
def test_a_read_only_home_answers_from_its_files_as_they_are_now(home, name):
    write(folder(home) / "wiki/Rates.md", "600 a day")
    before = snapshot(home.path)
    with restricted(home, list(home.path.rglob("*")), 0o555):
        profile = home.profile(name)
        assert "600 a day" in profile.context(MESSAGE).text
        assert [hit.text for hit in profile.recall("deadline")] == [EPISODE]
        assert [found.snippet for found in profile.handles().wiki.search("600")] == ["600 a day"]
        assert len(profile.handles().changes.history()) == (name == "work")
        with pytest.raises(cloison.CloisonError, match="Permission denied"):
            remember(profile, "A new fact")
    assert snapshot(home.path) == before


@pytest.mark.parametrize("locked", ["banks", "banks/work", "profiles", "profiles/work/state"])
def test_a_folder_that_cannot_be_entered_is_a_refusal_that_names_it(home, locked):
    refusal = pytest.raises(cloison.CloisonError, match=f"{locked}.*Permission denied")
    with restricted(home, [home.path / locked], 0), refusal:
        home.profile("work").handles().changes.history()


def test_a_bank_is_not_erased_while_a_profile_that_may_read_it_is_unreadable(home):
    refusal = pytest.raises(cloison.CloisonError, match="Permission denied")
    with restricted(home, [folder(home, "common")], 0), refusal:
        home.remove_profile("work")
    assert home.profile("common").recall("deadline")


def test_a_vault_or_a_link_out_of_reach_hides_no_other_note(home, work):
    note = write(home.path.parent / "private/vault/Note.md", "text")
    (folder(home) / "wiki/Linked.md").symlink_to(note)
    home.configure("work", {"wiki.vault.path": str(note.parent)})
    with restricted(home, [note.parent.parent], 0):
        assert list(work.handles().wiki.catalog().notes) == ["Rates.md"]
        assert sorted(work.handles().wiki.unreadable()) == ["Linked.md", "vault/"]
