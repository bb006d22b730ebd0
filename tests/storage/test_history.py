import codecs
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import cloison
from cloison.errors import ConflictError
from cloison.storage import disk
from cloison.storage.change_log import Log
from tests.support.homes import folder, holding, write
from tests.support.operations import remember

THREE = "## Faits\n\n- un café\n- deux\n- trois\n"


@pytest.fixture
def file(home):
    return write(folder(home) / "MEMORY.md", THREE)


@pytest.fixture
def memory(work, file):
    return work.handles().memory.memory


def test_no_update_is_lost_and_a_stale_save_keeps_both_versions(home, memory, file):
    write(file, "# Mine\n<!-- a comment -->\n\n## Facts\n\n- first\n")
    opened = memory.read()
    script = (
        "import cloison, sys\n"
        "work = cloison.Home.open(sys.argv[1]).profile('work')\n"
        "add = work.handles().memory.memory.add\n"
        "for n in range(5): add(f'fact {sys.argv[2]}{n}', 'Facts'); print(flush=True)"
    )
    commands = [[sys.executable, "-c", script, home.path, letter] for letter in "abcd"]
    writers = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    writers[0].stdout.readline()
    with disk.folder_locked(file):  # Between two writes. The next tests append during one.
        subprocess.run(["sh", "-c", 'echo "- by shell" >> "$0"', file], check=True)
    for writer in writers:
        writer.communicate()
        assert writer.returncode == 0

    with pytest.raises(ConflictError) as conflict:
        memory.save(opened.text + "- my draft\n", opened.version)
    added = {f"- fact {letter}{n}" for letter in "abcd" for n in range(5)} | {"- by shell"}
    assert sorted(file.read_text().splitlines()) == sorted([*opened.text.splitlines(), *added])
    assert conflict.value.current == file.read_text()
    assert conflict.value.draft.endswith("- my draft\n")


def test_an_append_between_the_read_and_the_check_survives(memory, file, monkeypatch):
    replace, late = disk.replace, iter(["- late\n"])

    def raced(*arguments):
        with file.open("a") as shell:
            shell.write(next(late, ""))
        replace(*arguments)

    monkeypatch.setattr(disk, "replace", raced)
    memory.remove("deux")
    assert file.read_text() == THREE.replace("- deux\n", "") + "- late\n"


def test_an_append_between_the_check_and_the_swap_survives(memory, file, monkeypatch):
    swap = Path.replace

    def raced(self, target):
        if target == file:
            with file.open("a") as shell:
                shell.write("- late\n")
        return swap(self, target)

    monkeypatch.setattr(Path, "replace", raced)
    memory.remove("deux")
    assert file.read_text() == THREE.replace("- deux\n", "") + "- late\n"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("cp1252"),
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.rstrip().encode(),
    ],
)
def test_an_edit_changes_its_own_bytes_alone_and_undo_restores_them_all(work, memory, file, save):
    write(file, save(THREE))
    memory.replace("deux", "deuxième")
    assert file.read_bytes() == save(THREE.replace("deux", "deuxième"))
    work.handles().changes.undo()
    assert file.read_bytes() == save(THREE)


def test_a_link_into_dotfiles_stays_a_link_and_the_file_keeps_its_mode(memory, file, tmp_path):
    target = write(tmp_path / "dotfiles/memory.md", THREE)
    target.chmod(0o640)
    file.unlink()
    file.symlink_to(target)
    memory.replace("deux", "2")
    assert file.is_symlink()
    assert target.read_text() == THREE.replace("deux", "2")
    assert target.stat().st_mode & 0o777 == 0o640


def test_an_unreadable_file_is_never_taken_for_an_empty_one(work, memory, file):
    write(file, b"\x00\x01\x02\x00\x00binary")
    for call in (lambda: memory.add("x", "S"), lambda: work.context("hello")):
        with pytest.raises(cloison.CloisonError, match=r"MEMORY\.md holds binary"):
            call()
    assert file.read_bytes() == b"\x00\x01\x02\x00\x00binary"


def test_history_says_who_and_why_and_undo_walks_back(work, memory, file):
    memory.add("quatre", "Faits", by="agent")
    memory.remove("deux")
    listed = [(change.author, change.reason) for change in work.handles().changes.history()]
    assert listed == [("owner", "remove a fact"), ("agent", "add a fact")]
    work.handles().changes.undo()
    work.handles().changes.undo()
    assert file.read_text() == THREE
    with pytest.raises(cloison.CloisonError, match="nothing to undo"):
        work.handles().changes.undo()


def test_undoing_an_old_change_keeps_later_edits_or_refuses(work, memory, file):
    first = memory.replace("café", "un thé")
    second = memory.replace("trois", "3")
    write(file, file.read_text().replace("- 3", "- three"))
    with pytest.raises(ConflictError):
        work.handles().changes.undo(second.id)
    work.handles().changes.undo(first.id)
    assert file.read_text() == THREE.replace("trois", "three")


def test_an_undo_leaves_no_later_fact_under_another_heading(work, memory, file):
    change = remember(work, "Arachides", "Allergies")
    write(file, later := file.read_text() + "\n- Pénicilline\n")
    with pytest.raises(ConflictError):
        work.handles().changes.undo(change.id)
    assert file.read_text() == later

    write(file, later.replace("- Pénicilline", "## Goûts\n\n- Thé"))
    work.handles().changes.undo(change.id)
    assert file.read_text() == f"{THREE}\n## Goûts\n\n- Thé\n"


def test_undoing_a_creation_removes_the_file(home, work):
    work.handles().wiki.create("NAS", "text")
    work.handles().changes.undo()
    assert not (folder(home) / "wiki/NAS.md").exists()


def test_a_full_disk_leaves_the_file_whole_and_the_history_true(work, memory, file, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(disk.os, "fsync", full)
        with pytest.raises(cloison.CloisonError, match="Free some disk space"):
            memory.remove("deux")
    assert file.read_text() == THREE
    assert not list(file.parent.glob(".*"))
    assert work.handles().changes.history() == []


def test_a_write_that_died_before_it_was_marked_can_be_undone(work, memory, file, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(Log, "mark", lambda *_: sys.exit(9))
        with pytest.raises(SystemExit):
            memory.remove("deux")
    work.handles().changes.undo()
    assert file.read_text() == THREE


def test_a_secret_reaches_no_file_and_one_written_by_hand_blocks_no_edit(home, work, file):
    secret = "mot de passe du NAS : Faux-Mdp-42"
    attempts = [
        lambda: remember(work, secret),
        lambda: remember(work, secret, "Faits"),
        lambda: remember(work, secret, user=True, by="agent"),
        lambda: work.handles().wiki.create("NAS", secret),
        lambda: work.handles().wiki.create(secret, "text"),
    ]
    for attempt in attempts:
        with pytest.raises(cloison.CloisonError, match=r"a password.*\.env") as refusal:
            attempt()
        assert "Faux-Mdp-42" not in str(refusal.value)
    assert not holding(home.path, "Faux-Mdp-42")

    write(file, f"{THREE}- {secret}\n")
    assert "Faux-Mdp-42" not in remember(work, "quatre", "Faits").diff()


def test_two_profiles_that_share_a_file_lose_none_of_each_others_facts(home, tmp_path):
    shared, names = write(tmp_path / "dotfiles/USER.md", ""), ("work", "homelab")
    for name in names:
        (folder(home, name) / "USER.md").unlink()
        (folder(home, name) / "USER.md").symlink_to(shared)
        home.configure(name, {"shared": [str(shared)], "budgets.user": 9000})

    def add_facts(name):
        for n in range(60):
            remember(home.profile(name), f"{name} {n}", user=True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(add_facts, names))
    expected = [f"- {name} {n}" for name in names for n in range(60)]
    assert sorted(shared.read_text().splitlines()) == sorted(expected)
    assert list(shared.parent.iterdir()) == [shared]


def test_a_file_that_is_not_text_spoils_neither_history_nor_undo_nor_forget(cli, home, work):
    work.handles().changes.create(
        "skills/draw/logo.png", b"\x89PNG\0\0\0\x01", by="owner", why="add"
    )
    write(folder(home) / "journal/2026-01-01.md", b"\x89PNG\0\0\0\x01")
    [receipt] = work.retain("Orvanne confirmed the deadline")
    assert work.forget(receipt.id) == ["perhaps journal/2026-01-01.md, which cannot be read"]
    assert "+(8 bytes that are not text)" in cli.json("-p", "work", "history")[0]["diff"]
    cli("-p", "work", "undo")
    assert not (folder(home) / "skills/draw/logo.png").exists()


@pytest.mark.parametrize("name", ["SOUL.md", "MEMORY.md", "../../banks/work/bank.sqlite"])
def test_a_link_to_a_disk_that_is_away_is_not_an_empty_file(home, tmp_path, name):
    (folder(home) / name).unlink()
    (folder(home) / name).symlink_to(tmp_path / "away")
    with pytest.raises(cloison.CloisonError, match="is a link to nothing"):
        home.profile("work").context("When is the deadline?")
    assert not (tmp_path / "away").exists()


def test_a_write_does_not_make_anew_a_folder_that_is_away(home, work, tmp_path):
    disk_away = tmp_path / "disk"
    home.configure("work", {"wiki.vault": {"path": str(disk_away / "vault"), "writable": True}})
    (folder(home) / "wiki").rmdir()
    (folder(home) / "wiki").symlink_to(disk_away / "notes")
    with pytest.raises(cloison.CloisonError, match="vault is missing"):
        work.handles().wiki.create("vault/Rates.md", "580 a day")
    with pytest.raises(cloison.CloisonError, match="wiki is a link to nothing"):
        work.handles().wiki.create("Rates", "580 a day")
    assert not disk_away.exists()
    assert "link to nothing" in work.handles().wiki.unreadable()[""]
