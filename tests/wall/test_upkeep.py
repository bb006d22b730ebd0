"""Folding, teaching, promotion and review stay inside the profile that they run for."""

import pytest

from cloison.conversations.messages import Message
from cloison.errors import NotFoundError
from cloison.learn.from_journal import fold
from cloison.ops import promote, review
from cloison.ops.draft_skills import draft_skills
from cloison.review_policy import AS_OWNER
from tests.support.homes import folder, holding, snapshot, write

MARKER = "CANARI7Q"


@pytest.mark.engines
def test_upkeep_writes_only_in_its_own_profile_and_bank(home, work):
    lab = home.profile("homelab")
    lab.handles().journal.add(f"The {MARKER} server is at 192.0.2.14")
    conversations = lab.handles().conversations
    taught = Message("user", f"To restart {MARKER}: 1. stop it 2. start it on 192.0.2.14")
    conversations.append(conversations.start("chat"), taught)
    [receipt] = lab.retain(f"We chose ZFS for the {MARKER} pool")
    [draft] = draft_skills(lab.handles())
    for other in (work, home.profile("common")):
        assert (
            fold(other.handles()).considered,
            draft_skills(other.handles()),
            review.waiting(other.handles()),
        ) == (0, [], [])
        with pytest.raises(NotFoundError):
            review.accept(other.handles(), AS_OWNER, draft.id)
    review.accept(lab.handles(), AS_OWNER, draft.id)
    assert fold(lab.handles()).learned.episodes
    promote.promote(lab.handles(), AS_OWNER, receipt.id)
    places = {path.relative_to(home.path).parts[:2] for path in holding(home.path, MARKER)}
    assert places == {("profiles", "homelab"), ("banks", "homelab")}


def test_a_journal_page_that_links_to_another_profile_is_not_folded(home, work):
    theirs = write(folder(home, "homelab") / "journal/2026-03-01.md", f"- {MARKER} costs 12 €\n")
    (folder(home) / "journal").mkdir(exist_ok=True)
    (folder(home) / "journal/2026-03-01.md").symlink_to(theirs)
    folded = fold(work.handles())
    assert (folded.considered, len(folded.problems)) == (0, 1)
    assert holding(folder(home), MARKER) == holding(home.path / "banks", MARKER) == []


def test_common_neither_corrects_nor_copies_a_mounted_note(home):
    common = home.profile("common")
    write(folder(home) / "wiki/Orvanne.md", f"- Tarif Orvanne : 520 €\n- {MARKER} costs 12 €\n")
    before = snapshot(folder(home)), snapshot(home.path / "banks")
    common.handles().journal.add("Tarif Orvanne : 580 € désormais")
    folded = fold(common.handles())
    assert (folded.proposed, folded.problems) == ([], [])
    assert (folded.considered, holding(folder(home, "common"), MARKER)) == (1, [])
    assert {path: path.read_bytes() for files in before for path in files} == before[0] | before[1]
