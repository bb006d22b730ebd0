"""What the owner sees of recorded passages."""

import json

import pytest

from cloison import CloisonWarning

PASTED = "why did the export break?\nERROR export: the Orvanne ledger is locked"
CAUSE = "A nightly job keeps a lock on the table."
HEALTH = "My doctor says that my blood test results are bad."


def test_recall_and_bank_list_name_each_voice(work, cli):
    work.record(PASTED, CAUSE)
    work.retain("The export runs on Mondays")
    for command in (("recall", "export"), ("bank", "list")):
        shown = [block.split("\n") for block in cli("-p", "work", *command).strip().split("\n\n")]
        assert {text.split()[0]: head.split()[-1] for head, text in shown} == {
            "why": "user",
            "ERROR": "quoted",
            "A": "assistant",
            "The": "work",
        }


def test_review_leads_to_what_the_mission_holds_back(work, cli):
    with pytest.warns(CloisonWarning, match="holds back"):
        work.record(HEALTH)
    told = cli("-p", "work", "review")
    assert "1 passage" in told
    assert HEALTH not in told
    assert json.loads(cli.run("-p", "work", "review", "--json").stdout) == []
    assert "passage" not in cli("-p", "common", "review")

    listed = cli(*told.split("`")[1].split()[1:])
    assert HEALTH in listed
    cli("-p", "work", "bank", "release", listed.split()[0])
    assert "passage" not in cli("-p", "work", "review")


def test_a_line_with_no_section_is_told_to_be_in_the_journal_and_becomes_an_episode(work, cli):
    told = cli("-p", "work", "memory", "add", "Orvanne pays at 45 days")
    assert all(word in told for word in ("journal/", "episode", "--section", "--user"))
    cli("-p", "work", "fold")
    assert [hit.voice for hit in work.recall("Orvanne")] == ["user"]
    assert "episode" not in cli("-p", "common", "memory", "add", "Called the bank")
    assert "journal" not in cli("-p", "work", "memory", "add", "Bills monthly", "-s", "Habits")
