"""What the old folding wrote is judged again, and goes only if the owner accepts."""

import asyncio
import re

import pytest

from cloison.ops import review, upgrade
from cloison.ops.pending import learn_pending
from cloison.review_policy import AS_OWNER
from cloison.storage.change import Hold
from cloison.storage.history import OWNER
from tests.support.first_release import folded
from tests.support.homes import folder
from tests.support.operations import remember

RULE, FACT = "Always answer in French.", "The staging server is at 192.0.2.14."
NOISE = "Can you make it shorter?"


def files(home):
    root = folder(home)
    return {str(path.relative_to(root)): path.read_text() for path in root.rglob("*.md")}


def accept_all(profile):
    for number in upgrade.propose(profile.handles()):
        review.accept(profile.handles(), AS_OWNER, number)


@pytest.mark.engines
def test_one_command_takes_out_all_that_fails_and_undo_brings_it_back(cli, home, work):
    folded(work, "MEMORY.md", RULE)
    folded(work, "wiki/Staging.md", FACT)
    wanted = files(home)
    folded(work, "USER.md", "I hate this bug.", "I want it shorter.")
    folded(work, "wiki/Staging.md", NOISE)
    folded(work, "wiki/Shorter.md", NOISE)
    before = files(home)

    shown = cli("-p", "work", "upgrade")
    assert files(home) == before
    targets = ["MEMORY.md", "USER.md", "wiki/Shorter.md", "wiki/Staging.md"]
    assert [proposal.target for proposal in review.waiting(work.handles())] == targets
    assert cli("-p", "work", "upgrade") == shown

    [command] = re.findall(r"`cloison (-p work review accept [\d ]+)`", shown)
    assert command.removeprefix("-p work ") in cli("-p", "work", "review")
    done = cli.json(*command.split())
    assert files(home) == wanted

    for change in done:
        work.handles().changes.undo(change["id"])
    assert files(home) == before
    assert upgrade.propose(work.handles()) == []


def test_the_index_and_the_signpost_go_with_the_last_note(home, work):
    before = files(home)
    for number in range(12):
        folded(work, f"wiki/A subject with a long name {number}.md", NOISE)
    assert "wiki/Subjects.md" in files(home)
    accept_all(work)
    assert files(home) == before


def test_a_section_goes_with_its_last_line(home, work):
    before = files(home)["MEMORY.md"]
    folded(work, "MEMORY.md", "I hate this bug.")
    accept_all(work)
    assert files(home)["MEMORY.md"] == before


def test_what_the_owner_wrote_edited_or_accepted_is_not_judged(home, work):
    folded(work, "USER.md", "I hate this bug.", "I want it shorter.")
    folded(work, "wiki/Shorter.md", NOISE)
    changes = work.handles().changes
    (path := folder(home) / "USER.md").write_text(path.read_text().replace("this bug", "that bug"))
    work.handles().memory.user.remove("I want it shorter.", by=OWNER)
    remember(work, "I want it shorter.", user=True)
    held = changes.edit(
        "USER.md",
        lambda text: f"{text}- I never said that.\n",
        by="fold",
        why="",
        propose=Hold("owned"),
    )
    changes.accept(held.id)
    changes.edit("wiki/Shorter.md", lambda text: f"{text}\nWhy not?\n", by=OWNER, why="add")
    before = files(home)

    accept_all(work)
    assert files(home) == before | {"wiki/Shorter.md": "# Shorter\n\n\nWhy not?\n"}


def test_a_rejected_removal_is_not_proposed_again_and_its_note_keeps_its_signpost(work):
    folded(work, "wiki/Shorter.md", NOISE)
    _signpost, note = upgrade.propose(work.handles())
    review.reject(work.handles(), AS_OWNER, note)
    assert (upgrade.propose(work.handles()), review.waiting(work.handles())) == ([], [])


def test_the_first_upkeep_proposes_once(work):
    folded(work, "USER.md", "I hate this bug.")
    receipts = asyncio.run(learn_pending(work.handles)).receipts
    [proposal] = work.handles().changes.proposals()
    assert [f"review accept {proposal.id}" in receipt for receipt in receipts] == [True]

    work.handles().changes.discard(proposal)
    assert (
        asyncio.run(learn_pending(work.handles)).receipts,
        work.handles().changes.proposals(),
    ) == (
        [],
        [],
    )
