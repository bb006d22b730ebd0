from datetime import UTC, date, datetime

import pytest

import cloison
from cloison.ops import memory as memory_ops
from cloison.ops import notes as note_ops
from cloison.review_policy import AS_OWNER
from tests.support.homes import folder, write
from tests.support.operations import remember
from tests.support.recall import KEYWORDS_ONLY, scratch_home


def full_of(size):
    """Facts of 20 characters a line, under a heading of as many."""
    facts = (f"- fact number {n:05}\n" for n in range(size // 20 - 1))
    return "## Facts of my life\n" + "".join(facts)


@pytest.fixture
def file(home):
    return folder(home) / "MEMORY.md"


def test_a_fact_goes_to_its_section_once_whatever_the_case_and_accents(work, file):
    write(file, "## Préférences\n\n- Du thé\n\n## Other\n")
    assert remember(work, "- Du café", "preferences")
    assert remember(work, "du  CAFE", "Elsewhere") is None
    assert file.read_text() == "## Préférences\n\n- Du thé\n- Du café\n\n## Other\n"


def test_the_budget_counts_characters_and_a_line_end_as_one(work, file):
    write(file, full_of(2180).replace("\n", "\r\n").encode())
    work.handles().memory.memory.add("é" * 17)
    assert len(work.handles().memory.memory.text()) == 2200
    with pytest.raises(cloison.CloisonError, match=r"2,204.*2,200.*memory demote"):
        work.handles().memory.memory.add("x")


def test_a_fact_refused_to_an_agent_is_parked_once_in_the_journal(tmp_path):
    with scratch_home(tmp_path, KEYWORDS_ONLY, ["work"]) as home:
        work, file = home.profile("work"), write(folder(home) / "MEMORY.md", full_of(2180))
        for _ in range(3):
            with pytest.raises(cloison.CloisonError, match="parked in journal/"):
                remember(work, "x" * 120, "Facts", by="agent")
        assert work.handles().journal.read().count("x" * 120) == 1
    assert file.read_text() == full_of(2180)


def test_a_file_made_too_long_by_hand_is_shown_as_such_and_may_shrink(work, file):
    write(file, full_of(3000))
    with pytest.warns(cloison.CloisonWarning, match="3,000 characters"):
        context = work.context("hello")
    [kept] = [item for item in context.items if item.source == "MEMORY.md"]
    assert kept.text == full_of(2200).strip()
    assert [item.text for item in context.omitted] == [
        f"fact number {n:05}" for n in range(109, 149)
    ]
    assert context.omitted[0].source == "MEMORY.md:111"

    work.handles().memory.memory.replace("00007", "seven")
    work.handles().memory.memory.remove("00008")
    with pytest.raises(cloison.CloisonError, match="budget"):
        work.handles().memory.memory.replace("seven", "seven and more")


def test_an_edit_must_name_exactly_one_fact(work, file):
    write(file, "- tea\n- green tea\n- black coffee\n- white coffee\n")
    work.handles().memory.memory.remove("tea")
    for match, complaint in [("coffee", "2 facts"), ("cocoa", "No fact"), (" ", "empty")]:
        with pytest.raises(cloison.CloisonError, match=complaint):
            work.handles().memory.memory.remove(match)
    assert file.read_text() == "- green tea\n- black coffee\n- white coffee\n"


def test_demoting_moves_facts_to_one_note_behind_one_signpost(work, file):
    write(file, "## Rates\n\n- Orvanne pays 580 a day\n- Belcastel pays 520 a day\n")
    for client in ("Orvanne", "Belcastel"):
        assert memory_ops.demote(work.handles(), AS_OWNER, client).path == "Rates.md"
    assert file.read_text() == "## Rates\n\n- See [[Rates]].\n"
    assert (
        work.handles().wiki.read("Rates").prose
        == "- Orvanne pays 580 a day\n- Belcastel pays 520 a day"
    )
    assert note_ops.check(work.handles()) == []


def test_the_journal_day_is_the_homes_own(home):
    late = datetime(2026, 6, 9, 22, 30, tzinfo=UTC)
    with cloison.Home.open(home.path, clock=lambda: late) as other:
        remember(other.profile("work"), "Changed the disk\n## not a heading")
    page = (folder(home) / "journal/2026-06-10.md").read_text()
    assert page == "# 2026-06-10\n\n- 00:30 Changed the disk\n  ## not a heading\n"


def test_a_weekly_note_in_the_journal_is_no_day(home, work):
    for name in ("2026-06-10", "2026-W24", "ideas"):
        write(folder(home) / f"journal/{name}.md", "- Changed the disk\n")
    assert work.handles().journal.days() == [date(2026, 6, 10)]


def test_a_fact_beside_a_comment_enters_the_context(home, work):
    write(folder(home) / "USER.md", "<!-- since May --> Likes tea\n")
    assert "Likes tea" in work.context("hello").text


def test_a_no_break_space_or_a_second_dash_makes_no_new_section_or_bullet(work, file):
    write(file, "##\u00a0Goûts\n\n-\u00a0Du thé\n")
    assert remember(work, "Du thé", "Goûts") is None
    remember(work, "Du café", "Goûts")
    work.handles().memory.memory.replace("café", "- Du cacao")
    assert file.read_text() == "##\u00a0Goûts\n\n-\u00a0Du thé\n- Du cacao\n"
