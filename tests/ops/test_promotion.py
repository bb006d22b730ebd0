from datetime import date, timedelta

import pytest

from cloison import Episode
from cloison.errors import CloisonWarning, InputError, NotFoundError, WallError
from cloison.ops import notes as note_ops
from cloison.ops import promote as promotion
from cloison.ops import review
from cloison.ops.promote import promote, ripe
from cloison.review_policy import AS_OWNER
from tests.support.homes import folder, write
from tests.support.recall import NOW
from tests.support.talk import distilled, talk

FACT = "Orvanne pays at 45 days"


@pytest.fixture(autouse=True)
def one_day(monkeypatch):
    """When the clocks go back, two moments 24 hours apart may fall on the same day."""
    monkeypatch.setattr("cloison.home.system_time", lambda: NOW)


def ago(days):
    return NOW - timedelta(days=days)


def test_the_note_gets_the_episode_and_the_bank_keeps_it_with_a_link(work, cli):
    [receipt] = work.retain(Episode(FACT, date(2026, 3, 2), "Noa", tags=["billing"]))
    assert "now in wiki/Orvanne.md" in cli("-p", "work", "promote", f"banks/work/{receipt.id}")
    assert "already" in cli("-p", "work", "promote", receipt.id)
    assert (
        work.handles().wiki.read("Orvanne").prose
        == f"- Noa: {FACT} (2026-03-02, episode {receipt.id})"
    )
    [hit] = work.recall("When does Orvanne pay?")
    assert (hit.id, hit.text, hit.note, "billing" in hit.tags) == (
        receipt.id,
        FACT,
        "Orvanne",
        True,
    )
    assert f"{FACT} (see [[Orvanne]])" in work.context("When does Orvanne pay?").text
    assert "(see [[Orvanne]])" in cli("-p", "work", "recall", "Orvanne")
    assert note_ops.check(work.handles()) == []


@pytest.mark.parametrize(
    ("note", "path"),
    [("Devis 2026/04", "Devis 2026-04.md"), ("[[terms]]", "a/Terms.md"), ("../../x", "x.md")],
)
def test_the_note_may_be_named(home, work, note, path):
    write(folder(home) / "wiki/a/Terms.md", "Ours.\n")
    [receipt] = work.retain(f"{FACT}\n# and never later")
    assert promote(work.handles(), AS_OWNER, receipt.id, note).path == path
    assert (
        promote(work.handles(), AS_OWNER, receipt.id, note).change
        is promote(work.handles(), AS_OWNER, receipt.id).change
        is None
    )
    assert "\n  # and never later" in work.handles().wiki.read(path).text


def test_a_fact_that_a_note_has_is_only_linked(home, work):
    write(folder(home) / "wiki/Orvanne.md", f"- {FACT}\n")
    assert promote(work.handles(), AS_OWNER, work.retain(FACT)[0].id).change is None
    assert work.recall("Orvanne")[0].note == "Orvanne"


def test_an_owned_note_is_linked_once_the_proposal_is_accepted(home, work):
    write(folder(home) / "wiki/Orvanne.md", "---\nowner: homelab\n---\nA client.\n")
    [receipt] = work.retain(FACT)
    held = promote(work.handles(), AS_OWNER, receipt.id).change
    assert (
        promote(work.handles(), AS_OWNER, receipt.id).change,
        work.recall("Orvanne")[0].note,
    ) == (held, None)
    review.accept(work.handles(), AS_OWNER, held.id)
    assert work.recall("Orvanne")[0].note == "Orvanne"
    assert work.handles().wiki.read("Orvanne").text.count(FACT) == 1


def test_an_undo_takes_back_the_link_and_undoing_that_restores_it(home, work):
    [receipt] = work.retain(Episode(FACT, ago(40), tags=["billing"]))
    promote(work.handles(), AS_OWNER, receipt.id)
    undo = review.undo(work.handles(), AS_OWNER)
    assert not list(home.path.rglob("Orvanne.md"))
    [hit] = work.recall("Orvanne")
    assert (hit.note, hit.tags) == (None, ("billing",))
    review.undo(work.handles(), AS_OWNER, undo.first.id)
    assert work.recall("Orvanne")[0].note == "Orvanne"


def test_undoing_a_second_promotion_links_to_the_first_note_again(work):
    [receipt] = work.retain(FACT)
    promote(work.handles(), AS_OWNER, receipt.id)
    promote(work.handles(), AS_OWNER, receipt.id, "Terms")
    assert work.recall("Orvanne")[0].note == "Terms"
    review.undo(work.handles(), AS_OWNER)
    assert work.recall("Orvanne")[0].note == "Orvanne"


def test_undoing_an_accepted_promotion_unlinks_from_the_note_that_stays(home, work):
    write(folder(home) / "wiki/Orvanne.md", "---\nowner: homelab\n---\nA client.\n")
    held = promote(work.handles(), AS_OWNER, work.retain(FACT)[0].id).change
    review.accept(work.handles(), AS_OWNER, held.id)
    review.undo(work.handles(), AS_OWNER)
    assert work.recall("Orvanne")[0].note is None


def test_refusals(home, work):
    [old] = work.retain(FACT)
    [new] = work.retain(Episode("Orvanne pays at 60 days", replaces=old.id))
    with pytest.raises(InputError, match=new.id):
        promote(work.handles(), AS_OWNER, old.id)
    with pytest.raises(WallError, match="only reads"):
        promote(home.profile("common").handles(), AS_OWNER, new.id)
    with pytest.raises(NotFoundError):
        promote(home.profile("homelab").handles(), AS_OWNER, new.id)
    assert not list(home.path.rglob("Orvanne.md"))


def test_what_is_ripe(home, work, cli):
    assert "No episode" in cli("-p", "work", "promote")
    work.handles().wiki.create("Denholm", "- Tarif : 700 €")
    work.retain(
        [
            Episode("Tarif Orvanne : 520 €", ago(90)),
            Episode("Tarif Orvanne : 580 €", ago(40)),
            Episode("Tarif Denholm : 700 €", ago(40)),
            Episode("Yesterday I sent the quote to Quillon", ago(40)),
            Episode("Tarif Tervel : 450 €", ago(2)),
            *(Episode("Tarif Belcastel : 610 €", ago(days)) for days in (1, 2, 3)),
        ]
    )
    found = cli.json("-p", "work", "promote")
    assert {episode["text"]: episode["reason"] for episode in found} == {
        "Tarif Belcastel : 610 €": "It was said on 3 different days.",
        "Tarif Orvanne : 580 €": "It has stood for 40 days.",
    }
    assert ripe(home.profile("common").handles()) == []
    for episode in found:
        promote(work.handles(), AS_OWNER, episode["id"])
    assert ripe(work.handles()) == []


def test_only_so_many_episodes_are_looked_at(work, monkeypatch):
    monkeypatch.setattr(promotion, "EPISODES_LOOKED_AT", 1)
    work.retain([Episode("Tarif Orvanne : 520 €", ago(90)), Episode("Tarif Tervel : 9 €", ago(40))])
    assert [episode.text for episode in ripe(work.handles())] == ["Tarif Tervel : 9 €"]


def test_a_signpost_names_its_author_and_a_lack_of_room_is_said(home, work):
    first, second = work.retain(["Tarif Orvanne : 520 €", "Tarif Kerlan : 300 €"])
    promotion.promote(work.handles(), AS_OWNER, first.id)
    assert {change.author for change in work.handles().changes.history()} == {"owner"}

    home.configure("work", {"budgets.memory": len(work.handles().memory.memory.text())})
    with pytest.warns(CloisonWarning, match=r"no room for a signpost to \[\[Subjects"):
        promotion.promote(work.handles(), AS_OWNER, second.id)


def test_only_the_user_s_own_facts_ripen(work):
    said = f"{FACT}.\n> Belcastel pays at 60 days."
    talk(work, said, reply="The Kerlan warehouse is in Quimper.", at=ago(40))
    distilled(work)
    assert len(work.handles().banks.timeline()) == 3
    assert [found.text for found in ripe(work.handles())] == [f"{FACT}."]


def test_a_note_that_is_always_injected_is_not_written(home, work):
    write(folder(home) / "wiki/Orvanne.md", "---\nauto-inject: true\n---\nA client.\n")
    assert promote(work.handles(), AS_OWNER, work.retain(FACT)[0].id).path == "Orvanne facts.md"


def test_a_fact_joins_the_note_of_its_alias_in_that_note_s_encoding(home, work):
    text = "---\r\naliases: Orvanne\r\n---\r\n# Orvanne\r\n\r\n- Siège : Lyon\r\n"
    note = write(folder(home) / "wiki/Clients/OSA.md", text.encode("cp1252"))
    promote(work.handles(), AS_OWNER, work.retain(FACT)[0].id)
    assert note.read_bytes().startswith(f"{text}- {FACT}".encode("cp1252"))


def test_what_the_mission_holds_is_not_promoted(work):
    talk(work, "My doctor prescribed Zorbeline for my migraines.")
    distilled(work)
    [held] = work.handles().banks.timeline(withheld=True)
    with pytest.raises((InputError, NotFoundError)):
        promote(work.handles(), AS_OWNER, held.id)
