import os
import sys
import time

import pytest

from cloison.storage import tree as tree_module
from cloison.storage.paths import AllowedPaths, Folder
from cloison.storage.tree import Tree
from tests.support.homes import write


@pytest.fixture(params=["looked at", "watched"])
def tree(request, tmp_path, monkeypatch):
    monkeypatch.setattr(tree_module, "WATCHED_FROM", 0 if request.param == "watched" else 10**9)
    root = write(tmp_path / "root/a/one.md", "one").parents[1]
    (root / "linked.md").symlink_to(write(tmp_path / "outside.md", "out"))
    made = Tree(Folder(root, AllowedPaths((root,), is_used_by_others=lambda *_: False)))
    time.sleep(0.03)
    yield made
    made.close()


def test_the_listing_is_the_same_object_until_something_changes(tree):
    assert sorted(tree.list().files) == ["a/one.md", "linked.md"]
    assert tree.list() is tree.list()


@pytest.mark.parametrize("file", ["root/a/one.md", "outside.md"])
def test_each_edit_shows_at_once_even_with_the_same_size_and_date(tree, tmp_path, file):
    status = (tmp_path / file).stat()
    for text in ("aaa", "bbb", "ccc"):
        before = tree.list()
        (tmp_path / file).write_text(text)
        os.utime(tmp_path / file, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert tree.list() != before


def test_new_moved_and_removed_files_show_at_once(tree):
    root = tree.folder.root
    tree.list()
    write(root / "b/c/two.md", "two")
    assert "b/c/two.md" in tree.list().files
    write(root / "b/c/three.md", "three")
    assert "b/c/three.md" in tree.list().files
    (root / "b").rename(root / "d")
    (root / "linked.md").unlink()
    assert sorted(tree.list().files) == ["a/one.md", "d/c/three.md", "d/c/two.md"]
    root.rename(root.with_name("gone"))
    assert not tree.list().files


def test_hidden_files_loops_and_pipes_are_passed_by_and_bad_links_are_named(tree):
    root = tree.folder.root
    write(root / ".obsidian/x.md", "x")
    (root / "a/loop").symlink_to(root)
    (root / "dangling.md").symlink_to(root / "nothing")
    (root / "self.md").symlink_to(root / "self.md")
    os.mkfifo(root / "pipe.md")
    listing = tree.list()
    assert sorted(listing.files) == ["a/one.md", "linked.md"]
    assert sorted(listing.problems) == ["dangling.md", "self.md"]


def test_a_saved_file_costs_no_walk_and_the_listing_is_what_a_walk_would_give(tree, monkeypatch):
    root, walks, walk = tree.folder.root, [], tree_module._Walk
    monkeypatch.setattr(tree_module, "_Walk", lambda *given: walks.append(1) or walk(*given))
    tree.list()
    for change in (
        lambda: write(root / "new.md", "new"),
        lambda: write(root / "a/.draft", "saved as editors do").replace(root / "a/one.md"),
        lambda: (root / "new.md").rename(root / "a/été.md"),
        lambda: (root / "a/été.md").unlink(),
    ):
        change()
        walks.clear()
        sizes = {path: entry.size for path, entry in tree.list().files.items()}
        assert bool(walks) == bool(tree_module.WATCHED_FROM or sys.platform != "linux")
        assert sizes == {p: entry.size for p, entry in Tree(tree.folder).list().files.items()}


def test_a_file_that_becomes_a_link_goes_through_the_fence(tree, tmp_path):
    root = tree.folder.root
    sealed = Tree(Folder(root, AllowedPaths((root,))))
    sealed.list()
    (root / "a/one.md").unlink()
    (root / "a/one.md").symlink_to(tmp_path / "outside.md")
    assert "a/one.md" in sealed.list().problems.keys() - sealed.list().files.keys()
    (root / "a/one.md").unlink()
    assert "a/one.md" not in sealed.list().problems
    sealed.close()
