"""After a fault, what cloison says is true, and its remedy can be followed."""

import shutil
import sys

import pytest

import cloison
from cloison.admin.migration import inbox
from cloison.episodes import tables
from cloison.errors import StorageError
from cloison.storage import disk
from tests.support.homes import folder, write
from tests.support.knowledge import notes

BANK = "banks/work/bank.sqlite"


def full(*_):
    raise StorageError("The disk is full.")


def killed(*_):
    sys.exit(9)


@pytest.mark.parametrize(
    ("fault", "by_hand"),
    [(full, "by hand"), (full, "580 a day\n\nby hand"), (killed, "580 a day\n\nby hand")],
)
def test_a_write_that_failed_is_not_taken_for_a_later_hand_edit(
    home, work, monkeypatch, fault, by_hand
):
    note = write(folder(home) / "wiki/Rates.md", "580 a day\n")
    proposal = work.handles().wiki.replace("Rates", "600 a day", by="agent", propose=True)
    with monkeypatch.context() as patched:
        patched.setattr(disk, "replace", fault)
        with pytest.raises((StorageError, SystemExit)):
            work.handles().changes.accept(proposal.id)
    write(note, by_hand)

    assert work.handles().changes.history() == []
    assert work.handles().changes.proposals() == [proposal]


@pytest.mark.parametrize(("by_hand", "waits"), [("600 a day\n\nby hand", 0), ("610 a day", 1)])
def test_a_write_that_died_unmarked_keeps_its_record_through_a_hand_edit(
    home, work, monkeypatch, by_hand, waits
):
    note = write(folder(home) / "wiki/Rates.md", "580 a day\n")
    proposal = work.handles().wiki.replace("Rates", "600 a day", by="agent", propose=True)
    with monkeypatch.context() as patched:
        patched.setattr(disk, "_sync_folder", killed)
        with pytest.raises(SystemExit):
            work.handles().changes.accept(proposal.id)
    write(note, by_hand)

    assert [change.old for change in work.handles().changes.history()] == [b"580 a day\n"]
    assert len(work.handles().changes.proposals()) == waits


@pytest.mark.parametrize("fault", [full, killed])
def test_an_entry_that_could_not_be_filed_stays_in_the_inbox(cli, home, work, tmp_path, fault):
    home.create_profile("other")
    assert "1 in the inbox" in cli("migrate", write(tmp_path / "m.md", "- Blue one.\n"), "--apply")
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(tables, "insert", fault)
        with pytest.raises((StorageError, SystemExit)):
            inbox.file(home, [1], "work", 4)

    inbox.file(home, [1], "work", 4)
    assert [hit.text for hit in work.recall("blue")] == ["Blue one."]
    assert inbox.waiting(home) == {}


@pytest.mark.parametrize("records", ["conversations", "changes"])
def test_forgetting_goes_on_past_records_that_cannot_be_searched(home, work, records):
    [receipt] = work.retain("Orvanne signed.")
    write(folder(home) / "wiki/Orvanne.md", "Orvanne signed.")
    write(folder(home) / f"state/{records}.sqlite", b"")

    note, unknown = work.forget(receipt.id)
    assert note == "wiki/Orvanne.md"
    assert unknown.startswith("perhaps the ")


def test_an_index_whose_columns_have_changed_is_rebuilt(home, work):
    work.handles().wiki.create("Rates", "580 a day")
    work.index()
    index = folder(home) / "cache/wiki.sqlite"
    write(index, index.read_bytes().replace(b"problem TEXT", b"probmem TEXT"))
    write(folder(home) / "wiki/New.md", "600 a day")

    assert [note.path for note in work.handles().wiki.search("580")] == ["Rates.md"]


def test_a_damaged_bank_is_had_back_from_a_backup_or_started_again(cli, home, work, tmp_path):
    work.retain("Orvanne signed.")
    cli("export", tmp_path / "backup.zip")
    work.retain("Belcastel signed.")
    assert len(work.recall("signed")) == 2
    write(home.path / BANK, b"")
    with pytest.raises(cloison.CloisonError, match=r"into a new folder.*move the file away"):
        work.recall("signed")

    type(cli)(tmp_path / "scratch")("import", tmp_path / "backup.zip")
    shutil.copy(tmp_path / "scratch" / BANK, home.path / BANK)
    assert [hit.text for hit in work.recall("signed")] == ["Orvanne signed."]

    (home.path / BANK).rename(tmp_path / "aside")
    cli("-p", "work", "bank", "purge", "work", "--yes")
    assert work.recall("signed") == []


def test_a_mounted_store_that_is_damaged_is_mended_by_its_owner(cli, home, work, tmp_path):
    work.knowledge.add(notes(tmp_path / "documents", 3))
    reader = home.create_profile("reader")
    home.configure("reader", {"stores.theirs": {"profile": "work", "store": "default"}})
    index = write(folder(home) / "cache/store-default.sqlite", b"")
    with pytest.raises(cloison.CloisonError, match=r"is damaged.*Delete.*-p work kb sync"):
        reader.knowledge.search("zk1")

    index.unlink()
    cli("-p", "work", "kb", "sync")
    assert "zk1" in reader.knowledge.search("zk1")[0].text


def test_serve_starts_where_nothing_can_be_written(cli, monkeypatch):
    async def run(server, report):
        server._socket.close()

    monkeypatch.setattr("cloison.home.access.Access._write", full)
    monkeypatch.setattr("cloison.web.server.Server.run", run)
    result = cli.run("serve", "--port", 0)

    assert (result.exit_code, result.stdout) == (0, "")
    assert "No login link can be made" in result.stderr
    assert "Serving" in result.stderr
