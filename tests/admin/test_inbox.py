"""The owner's inbox. All the data is invented."""

import pytest

from tests.support.homes import folder, holding, write

REFUSED = "On 3 May 2025 the client's laptop was 00:00:5e:00:53:01."


@pytest.fixture
def source(cli, tmp_path):
    path = write(tmp_path / "m.md", "- Blue one.\n- Zorglub, maybe.\n")
    assert "2 in the inbox" in cli("migrate", path, "--apply")
    return path


def test_what_is_unsure_waits_in_no_profile(cli, home, source):
    waiting = cli.json("inbox")
    assert [(e["number"], e["text"]) for e in waiting] == [(1, "Blue one."), (2, "Zorglub, maybe.")]
    assert cli.json("inbox", "list") == waiting
    assert "Zorglub" in cli("inbox")
    assert holding(home.path, "Zorglub") == [home.path / "state/migration.sqlite"]
    cli("migrate", source, "--apply")
    assert cli.json("inbox") == waiting


def test_what_is_filed_or_dropped_does_not_come_back(cli, home, source):
    cli("inbox", "file", 1, "--to", "personal", "--level", 3, "--note", "Colours")
    cli("inbox", "drop", 2)
    assert "2 dealt with before" in cli("migrate", source, "--apply")
    assert (folder(home, "personal") / "wiki/Colours.md").read_text().count("Blue one.") == 1
    assert cli("inbox") == "The inbox is empty.\n"
    assert not holding(home.path, "Zorglub")


def test_a_mistake_files_nothing(cli, source):
    assert "No entry 9" in cli.refused("inbox", "drop", 1, 9)
    assert "Did you mean 'work'" in cli.refused("inbox", "file", 1, "--to", "wrok")
    assert "no bank" in cli.refused("inbox", "file", 1, "--to", "common", "--level", 4)
    assert len(cli.json("inbox")) == 2


def test_a_mission_s_refusal_waits_until_it_is_overridden(cli, home, tmp_path):
    """Even in a batch too large for the bank to judge at once."""
    others = [
        f"- On {day} May 2025 the client paid invoice {n}." for n in (1, 2) for day in range(4, 21)
    ]
    sick = "On 2 May 2025 my doctor prescribed pills for my fever and headache."
    page = "\n".join([f"- {REFUSED}", *others, f"- {sick}"])
    write(tmp_path / "h/profiles/work/memories/MEMORY.md", page)
    assert "34 written, 2 in the inbox" in cli("migrate", tmp_path / "h", "--apply")
    by_pattern, by_topic = cli.json("inbox")
    assert "mac_address" in by_pattern["reason"]
    assert "my health" in by_topic["reason"]
    assert not holding(home.path / "banks", "prescribed")
    assert cli.run("inbox", "file", by_pattern["number"]).exit_code == 1
    cli("inbox", "file", by_pattern["number"], "--override")
    cli("inbox", "file", by_topic["number"], "--to", "personal")
    assert holding(home.path / "banks/work", REFUSED)
    assert holding(home.path / "banks/personal", sick)
    assert cli.json("inbox") == []
