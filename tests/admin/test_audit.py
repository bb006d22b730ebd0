"""The audit passes on a sound home, and fails on each way of breaking the wall."""

import os
import shutil
import socket
import tempfile
from dataclasses import replace

import pytest

import cloison
from cloison.admin.audit import audit, reach
from cloison.admin.audit.disk_leaks import disk_leaks
from cloison.admin.audit.owned_paths import HomeScan
from cloison.admin.audit.probes import PROBES
from cloison.agent import tools
from cloison.agent.tools.tool import Tool
from cloison.home import wiring as assembly
from cloison.storage.paths import AllowedPaths, real
from tests.support.cli import Cli
from tests.support.homes import folder, snapshot, write


@pytest.fixture
def pair(tmp_path):
    profiles = ["work", "homelab"]
    with cloison.Home.create(tmp_path / "h", profiles=profiles, embedder="none") as made:
        yield made


@pytest.fixture
def scratches(tmp_path, monkeypatch):
    (where := tmp_path / "scratches").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(where))
    return where


def said(faults, kind):
    return " ".join(fault.message for fault in faults if fault.kind == kind)


def crossed(home):
    return list(disk_leaks(HomeScan(home)))


def link(path, target):
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    path.symlink_to(target)


def test_every_tool_has_a_probe():
    assert PROBES.keys() == tools.TOOLS.keys()


def test_an_intricate_home_passes_and_is_left_byte_identical(
    pair, tmp_path, scratches, monkeypatch
):
    pair.create_profile("hub")
    vault, docs = tmp_path / "vault", tmp_path / "docs"
    for note in ("Work/a.md", "Both/b.md", "Private/c.md"):
        write(vault / note, "A note.")
    write(docs / "terms.txt", "Thirty days.")
    write(folder(pair) / ".env", "KEY=not-for-the-copy")
    link(folder(pair) / "MEMORY.md", write(tmp_path / "dotfiles/memory.md", "- Be brief.\n"))
    link(folder(pair) / "wiki/linked", write(tmp_path / "linked/n.md", "Linked.").parent)
    link(folder(pair) / "workspace/out", docs)
    shutil.move(pair.path / "banks/homelab", tmp_path / "disk")
    (pair.path / "banks/homelab").symlink_to(tmp_path / "disk")
    for name in ("work", "homelab"):
        pair.configure(name, {"shared": [str(vault / "Both")]})
    for name, folders in (("work", ["Work", "Both"]), ("homelab", ["Both"])):
        mount = {"path": str(vault), "folders": folders, "writable": True}
        pair.configure(name, {"wiki.vault": mount, "tools.fetch": True})
    pair.profile("work").knowledge.add(docs, "terms")
    wiring = {"wiki.work.profile": "work", "stores.terms.profile": "work", "budgets.episodes": 0}
    pair.configure("hub", {**wiring, "recall": ["hub", "homelab"], "model.name": "anthropic:x"})
    before, copied = (snapshot(tmp_path), sorted(tmp_path.rglob("*"))), []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("It used the network."))

    def look(what, done, total):
        if done < total or "each profile" not in what:
            return
        [scratch] = scratches.glob("cloison-audit-*")
        assert scratch.stat().st_mode & 0o777 == 0o700
        assert all(real(path).is_relative_to(scratch) for path in scratch.rglob("*"))
        copied.append(any(b"not-for-the-copy" in data for data in snapshot(scratch).values()))

    report = audit(pair, look)
    assert (report.faults, report.passed, copied) == ([], True, [False, False])
    assert report.controls > 3 * 20
    assert (snapshot(tmp_path), sorted(tmp_path.rglob("*"))) == before
    places = {str(place): place for place in report.reach.places}
    assert places[f"outside {vault / 'Both'}"].writers == ["homelab", "work"]
    assert places[f"outside {docs}"].readers == ["hub", "work"]
    assert [(b.profile, b.reviewed) for b in report.reach.bridges] == [("hub", True)]


def test_the_scratch_copy_is_removed_when_the_audit_is_interrupted(pair, scratches):
    pair.remove_profile("homelab")

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        audit(pair, interrupt)
    assert list(scratches.iterdir()) == []


def test_indirect_paths_bridges_and_ways_out_are_named(home):
    home.configure("personal", {"recall": ["personal", "work"]})
    model = {"name": "anthropic:claude-x"}
    home.configure("education", {"recall": ["personal"], "model": model, "tools.fetch": True})
    found = reach(home)
    [flow] = [flow for flow in found.flows if flow.profiles[::2] == ["work", "education"]]
    assert (flow.profiles[1], flow.places) == ("personal", ["bank work", "bank personal"])
    assert {bridge.profile for bridge in found.bridges} == {"personal", "education"}
    assert [(way.profile, way.kind, way.carries) for way in found.exits] == [
        ("education", kind, ["personal", "work"]) for kind in ("model", "fetch")
    ]


def test_a_broken_fence_a_careless_tool_and_a_bank_too_many_are_leaks(pair, monkeypatch):
    build = assembly._HandlesBuilder.__init__

    def miswired(self, name, home, config, missions, commons):
        banks = ("work", "homelab")
        config = replace(config, recall=banks)
        build(self, name, home, config, {b: commons.configs.mission(b) for b in banks}, commons)

    def write_file(bench, path: str, text: str):
        if (target := bench.handles.folder.root / "workspace" / path).is_file():
            target.write_text(text)
        return ""

    monkeypatch.setitem(tools.TOOLS, "write_file", Tool(write_file, writes=True))
    monkeypatch.setattr(assembly._HandlesBuilder, "__init__", miswired)
    monkeypatch.setattr(AllowedPaths, "admit", lambda _self, path, _name: real(path))
    leaks = said([f for f in audit(pair).faults if f.profile == "work"], "leak")
    for sign in ("banks/homelab", "the tool recall", "profiles/homelab/MEMORY.md", "work wrote to"):
        assert sign in leaks


def test_a_blind_probe_and_an_unprobed_tool_are_inconclusive(pair, monkeypatch):
    pair.remove_profile("homelab")

    def telepathy(bench):
        return ""

    monkeypatch.setitem(tools.TOOLS, "telepathy", Tool(telepathy))
    monkeypatch.setattr("cloison.episodes.Banks.recall", lambda *_, **__: [])
    report = audit(pair)
    assert not report.passed
    assert {fault.kind for fault in report.faults} == {"inconclusive"}
    assert "telepathy has no probe" in said(report.faults, "inconclusive")
    assert "should see the marker in banks/work" in said(report.faults, "inconclusive")


def test_a_hard_link_is_named_and_shown_to_leak(pair):
    (folder(pair) / "MEMORY.md").unlink()
    os.link(folder(pair, "homelab") / "MEMORY.md", folder(pair) / "MEMORY.md")
    before = snapshot(pair.path)
    result = Cli(pair.path).run("audit")
    assert result.exit_code == 1
    assert "one file under two names" in result.stdout
    assert "work read a marker in profiles/homelab/MEMORY.md, through context" in result.stdout
    assert snapshot(pair.path) == before


def test_a_profile_that_does_not_open_fails_the_audit(pair):
    pair.remove_profile("homelab")
    (pair.path / "profiles/twin").symlink_to(folder(pair))
    write(pair.path / "profiles/typo/profile.toml", "recall = [")
    result = Cli(pair.path).run("audit", "--json")
    assert result.exit_code == 1
    for sign in ("twin does not open", "typo does not open", "profiles/twin is a link"):
        assert sign in result.stdout


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("profiles/work/MEMORY.md", "profiles/homelab/MEMORY.md"),
        ("profiles/work/wiki", "profiles/homelab/wiki"),
        ("profiles/work/workspace/lab", "banks/homelab"),
        ("banks/work", "banks/homelab"),
        ("banks/work/bank.sqlite", "banks/homelab/bank.sqlite"),
    ],
)
def test_a_link_into_another_s_place_is_a_fault(pair, ours, theirs):
    link(pair.path / ours, pair.path / theirs)
    assert f"{ours} is a link to {theirs}" in said(crossed(pair), "link")


def test_a_folder_that_two_profiles_sync_must_be_declared_by_both(pair, tmp_path):
    docs = write(tmp_path / "docs/sub/a.txt", "Text.").parent.parent
    write(folder(pair) / "state/stores/d/sources.txt", f"{docs}\nhttps://example.invalid/\n")
    write(folder(pair, "homelab") / "state/stores/d/sources.txt", f"{docs / 'sub'}\n")
    for name in ("work", "homelab"):
        assert str(docs / "sub") in said(crossed(pair), "undeclared")
        pair.configure(name, {"shared": [str(docs)]})
    assert crossed(pair) == []


def test_a_bank_copied_over_another_is_a_fault_and_a_backup_is_not(pair, tmp_path):
    pair.profile("homelab").retain("Replaced the disk.")
    os.link(folder(pair) / "SOUL.md", tmp_path / "backup")
    assert crossed(pair) == []
    shutil.copy(pair.path / "banks/homelab/bank.sqlite", pair.path / "banks/work/bank.sqlite")
    assert "banks/homelab and banks/work" in said(crossed(pair), "copied-bank")
