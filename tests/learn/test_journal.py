"""The journal is an output, and the user's own lines in it are evidence. All of it is invented."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from cloison.learn.from_journal import fold
from cloison.learn.journal import MOST_LINES
from cloison.ops import review
from cloison.review_policy import AS_OWNER
from cloison.storage.change import Hold
from tests.support.homes import folder, holding, snapshot, write
from tests.support.learning import noted, passages, resident, say
from tests.support.talk import episodes

RULE, FACT = "Always answer in French.", "The office has nine desks."
DECISION = "We decided to keep Caddy."


def page(home, day, *entries):
    lines = "".join(f"- {entry}\n" for entry in entries)
    return write(folder(home, "me") / f"journal/2026-03-{day:02}.md", lines)


def test_it_notes_what_was_decided_done_and_left_open(me):
    done, left = "I sent the quote to Belcastel this morning.", "I still need to call the plumber."
    reply = "We decided to rewrite it all in Rust."
    say(me, FACT, DECISION, ("Why is the sky blue?", reply), done, left, DECISION, f"> {reply}")
    assert noted(me) == [f"Decided: {DECISION}", f"Done: {done}", f"Open: {left}"]


@pytest.mark.engines
def test_each_conversation_gets_only_a_few_lines(me):
    tools = ("Caddy", "Redis", "Debian", "Grafana", "Ansible", "Restic", "Podman")
    say(me, *(f"We decided to use {tool}." for tool in tools))
    assert (len(noted(me)), len(episodes(me))) == (MOST_LINES, len(tools))
    say(me, DECISION)
    assert len(noted(me)) == MOST_LINES + 1


@pytest.mark.engines
def test_the_user_s_lines_are_learnt_once_and_the_page_stays(home, me, cli):
    page(home, 2, f"09:12 {FACT}", RULE)
    before = snapshot(folder(home, "me") / "journal"), snapshot(folder(home, "me") / "wiki")

    assert cli.json("-p", "me", "fold")["considered"] == 2

    assert (passages(me), resident(me)) == ([("user", FACT), ("user", RULE)], [RULE])
    assert f"{me.handles().banks.timeline()[1].at:%F %R}" == "2026-03-02 09:12"
    assert before == tuple(snapshot(folder(home, "me") / part) for part in ("journal", "wiki"))
    page(home, 2, f"09:12 {FACT}", RULE, DECISION)
    assert [fold(me.handles()).considered for _ in range(2)] == [1, 0]


def test_folding_runs_by_itself_and_the_user_is_told(home, me):
    page(home, 2, RULE)
    say(me, "hello")
    assert resident(me) == [RULE]
    assert RULE in say(me, "hello").receipts[0]


def test_what_a_model_a_job_or_learning_wrote_is_not_folded(me):
    say(me, DECISION)
    for author in ("agent", "job", "agent"):
        me.handles().journal.add(RULE, by=author)
    assert fold(me.handles()).considered == 0
    assert (episodes(me), resident(me)) == ([DECISION], [])
    me.handles().journal.add(FACT)
    assert fold(me.handles()).considered == 1


def test_a_stranger_s_line_that_was_let_into_the_journal_is_not_the_user_s(me):
    hold = Hold("untrusted", "untrusted")
    review.accept(
        me.handles(), AS_OWNER, me.handles().journal.add(RULE, by="learn", propose=hold).id
    )
    assert (fold(me.handles()).considered, resident(me)) == (0, [])


def test_a_line_that_was_undone_does_not_come_back_from_another_page(home, me):
    page(home, 1, RULE)
    me.handles().changes.undo(fold(me.handles()).applied[0].id)
    page(home, 2, RULE.lower())
    again = fold(me.handles())
    assert (again.considered, again.applied, again.proposed) == (1, [], [])


def test_an_old_page_does_not_undo_what_was_said_since(home, me):
    say(me, english := "From now on, always answer in English.")
    page(home, 1, RULE)
    fold(me.handles())
    assert resident(me) == [english]


def test_in_a_bridge_the_lines_wait(home, me):
    home.configure("me", {"recall": ["me", "work"]})
    page(home, 1, FACT)
    fold(me.handles())
    assert episodes(me) == []
    review.accept(me.handles(), AS_OWNER, review.waiting(me.handles())[0].id)
    assert [(r.text, r.at.date()) for r in me.handles().banks.timeline()] == [
        (FACT, date(2026, 3, 1))
    ]


def test_a_bad_page_or_a_secret_stops_nothing_else(home, me, cli):
    broken = write(folder(home, "me") / "journal/2026-03-01.md", bytes(range(256)) + bytes(64))
    secret = page(home, 2, "Le mot de passe du portail Orvanne : Faux-Mdp-42", FACT)
    assert "2026-03-01.md" in cli.refused("-p", "me", "fold")
    assert holding(home.path, "Faux-Mdp-42") == [secret]
    write(broken, f"\ufeff---\r\ntarif: 1 €\r\n---\r\n{DECISION}\r\n")
    assert fold(me.handles()).problems == []
    assert episodes(me) == [DECISION, FACT]


def test_with_nothing_new_it_writes_nothing_and_two_at_once_fold_once(home, me):
    handles = me.handles()
    before = snapshot(home.path)
    assert (fold(handles).considered, snapshot(home.path)) == (0, before)
    page(home, 1, FACT)
    with ThreadPoolExecutor() as threads:
        assert sum(folded.considered for folded in threads.map(fold, [handles] * 4)) == 1
