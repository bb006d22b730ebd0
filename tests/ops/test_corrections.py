"""A correction is the same event, corrected wherever it was copied."""

from datetime import UTC, datetime

import pytest

from cloison import CloisonWarning, Episode
from cloison.errors import ConflictError, InputError, WallError
from cloison.learn.from_journal import fold
from cloison.ops import episodes, memory, review
from cloison.ops.correct import correct
from cloison.ops.promote import promote
from cloison.past_conversations import PastConversations
from cloison.review_policy import AS_OWNER, Actor
from tests.support.learning import noted, recalled, resident, say
from tests.support.web import ok, refused

RATE, RIGHT_RATE = "Orvanne's day rate is 520 €", "Orvanne's day rate is 580 €"
MAY = datetime(2026, 5, 2, 9, 30, tzinfo=UTC)


@pytest.fixture
def handles(work):
    return work.handles()


@pytest.fixture
def rate(work, handles):
    """An episode that is in a note and in resident memory."""
    told = Episode(RATE, MAY, "Noa", "call-7", "n1", tags=["rates"])
    [receipt] = work.retain(told)
    promote(handles, AS_OWNER, receipt.id, "Orvanne")
    memory.add(handles, AS_OWNER, RATE, "Clients")
    return receipt.id


def current(handles):
    return [record for record in handles.banks.timeline() if not record.replaced_by]


def note(handles):
    return handles.wiki.read("Orvanne").text


def test_it_is_the_same_event_in_the_bank_the_note_and_resident_memory(work, handles, rate):
    done = correct(handles, AS_OWNER, rate, RIGHT_RATE)

    [new] = current(handles)
    assert (new.id, new.text, new.at, new.speaker) == (done.id, RIGHT_RATE, MAY, "Noa")
    assert (new.thread, new.ref, new.note, "rates" in new.tags) == ("call-7", "n1", "Orvanne", True)
    assert f"- Noa: {RIGHT_RATE} (2026-05-02, episode {new.id})\n" in note(handles)
    assert RIGHT_RATE in resident(work)
    assert "520 €" not in note(handles) + work.context("What is Orvanne's day rate?").text
    assert (sorted(done.files), done.left) == (["MEMORY.md", "wiki/Orvanne.md"], [])


def test_one_undo_takes_it_all_back_and_another_makes_it_again(work, handles, rate):
    before = note(handles), resident(work)
    done = correct(handles, AS_OWNER, rate, RIGHT_RATE)

    undone = review.undo(handles, AS_OWNER)

    assert (note(handles), resident(work)) == before
    assert [(record.id, record.note) for record in current(handles)] == [(rate, "Orvanne")]

    review.undo(handles, AS_OWNER, undone.first.id)

    assert [(record.id, record.note) for record in current(handles)] == [(done.id, "Orvanne")]


def test_a_line_that_was_edited_since_is_listed_and_others_are_left_alone(home, handles, rate):
    lines = "- Day rate for Orvanne: 520 €, said Noa\n- Belcastel's day rate is 610 €\n"
    (home.path / "profiles/work/wiki/Orvanne.md").write_text(lines)

    done = correct(handles, AS_OWNER, rate, RIGHT_RATE)

    assert note(handles) == lines
    assert [(left.file, left.text[:12]) for left in done.left] == [
        ("wiki/Orvanne.md", "Day rate for")
    ]


def test_what_was_learnt_from_a_conversation_follows(work, handles):
    say(work, "Always answer in French.", "We decided to deliver the Orvanne site on 12 March.")
    rule, delivery = (record.id for record in reversed(current(handles)))

    correct(handles, AS_OWNER, rule, "Always answer in Italian.")
    correct(handles, AS_OWNER, delivery, "We decided to deliver the Orvanne site on 19 March.")
    fold(handles)

    assert resident(work) == ["Always answer in Italian."]
    assert noted(work) == ["Decided: We decided to deliver the Orvanne site on 19 March."]
    assert [record.voice for record in current(handles)] == ["user", "user"]
    assert "12 March" not in recalled(work, "When do we deliver the Orvanne site?")
    [found] = PastConversations(handles).search("Orvanne site")
    assert "user: We decided to deliver the Orvanne site on 19 March." in found.text


def test_a_journal_line_of_the_user_s_is_corrected_and_not_learnt_twice(work, handles):
    memory.add(handles, AS_OWNER, "Orvanne pays its invoices at 45 days")
    fold(handles)

    correct(handles, AS_OWNER, current(handles)[0].id, "Orvanne pays its invoices at 30 days")
    fold(handles)

    assert noted(work) == [r.text for r in current(handles)] == [noted(work)[0]]
    assert "30 days" in noted(work)[0]


def test_two_journal_lines_of_one_passage_do_not_both_become_the_new_wording(work, handles):
    said = "We decided to use Borg. I still have to call Orvanne about the invoice."
    say(work, said)
    before = noted(work)
    assert len(before) == 2

    correct(handles, AS_OWNER, current(handles)[-1].id, "Nothing was settled")

    assert sum("Nothing was settled" in line for line in noted(work)) <= 1


@pytest.mark.parametrize(
    ("old", "line", "new", "becomes"),
    [
        (
            "Save this: I work from the Lyon office. Thanks",
            "I work from the Lyon office.",
            "Save this: I work from the Nantes office. Thanks a lot",
            "I work from the Nantes office.",
        ),
        ("12 March", "The audit is on 12 March", "19 March", "The audit is on 12 March"),
        ("Standup starts at 9", "Standup starts at 9:30", "Standup: 10", "Standup starts at 9:30"),
        ("Le café ouvre à 8 h", "le café ouvre à 8 h", "Il ouvre\nà 9 h", "Il ouvre à 9 h"),
    ],
)
def test_only_the_copied_words_change(work, handles, old, line, new, becomes):
    [receipt] = work.retain(old, override=True)
    memory.add(handles, AS_OWNER, line, user=True)

    correct(handles, AS_OWNER, receipt.id, new, override=True)

    assert resident(work) == [becomes]


def test_a_correction_that_is_refused_changes_nothing(home, work, handles, rate):
    with pytest.raises(InputError) as secret:
        correct(handles, AS_OWNER, rate, "The password is Xk9vL2mQp7zR4")
    with pytest.raises(WallError):
        correct(handles, Actor("agent", "model"), rate, RIGHT_RATE)
    with pytest.raises(WallError):
        correct(home.profile("common").handles(), AS_OWNER, rate, RIGHT_RATE)
    assert (secret.value.code, [r.id for r in current(handles)]) == ("secret", [rate])

    done = correct(handles, AS_OWNER, rate, RIGHT_RATE)
    with pytest.raises(ConflictError):
        correct(handles, AS_OWNER, rate, "Orvanne's day rate is 600 €")
    assert correct(handles, AS_OWNER, rate, RIGHT_RATE).id == done.id


def test_a_later_value_has_its_own_date_and_takes_the_old_one_s_place(work, handles, rate):
    memory.add(handles, AS_OWNER, RATE)
    later = "Orvanne's day rate rose to 600 €"

    [receipt] = work.retain(Episode(later, datetime(2026, 9, 1, 9, tzinfo=UTC), replaces=rate))

    assert f"- {later} (2026-09-01, episode {receipt.id})\n" in note(handles)
    assert "520 €" not in note(handles) + "".join(resident(work))
    assert later in resident(work)
    assert noted(work) == [RATE]


def test_a_later_value_warns_of_a_line_that_it_cannot_replace(work, handles, rate):
    memory.replace(handles, AS_OWNER, RATE, "Day rate, Orvanne: 520 €")

    with pytest.warns(CloisonWarning, match="MEMORY.md"):
        work.retain(Episode(RIGHT_RATE, replaces=rate))


def test_a_model_s_later_value_only_proposes_to_change_the_owner_s_lines(work, handles, rate):
    [retained] = episodes.retain(
        handles, Actor("agent", "model"), [Episode(RIGHT_RATE, replaces=rate)]
    )

    assert [change.status for change in retained.changes] == ["proposed", "proposed"]
    assert RATE in resident(work)


def test_from_the_command_line_and_the_api(cli, served, handles, rate):
    done = cli.json("-p", "work", "correct", rate, RIGHT_RATE)
    assert sorted(done["files"]) == ["MEMORY.md", "wiki/Orvanne.md"]

    address, wording = f"/api/profiles/work/episodes/{done['id']}", {"text": f"{RIGHT_RATE} HT"}
    refused(served.bearer().put(address, json=wording), 403)
    answer = ok(served.owner.put(address, json=wording))

    assert sorted(answer["change"]["files"]) == sorted(done["files"])
    assert [(r.id, r.at) for r in current(handles)] == [(answer["id"], MAY)]
