"""Moving an episode, a conversation or a note to another profile. All the data is invented."""

import os
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

import cloison
from cloison.ops import conversations, forget
from cloison.ops.promote import promote
from cloison.review_policy import AS_OWNER
from tests.support.homes import folder, holding, snapshot, write
from tests.support.talk import distilled, episodes, talk
from tests.support.web import ok, refused

pytestmark = pytest.mark.filterwarnings("ignore::cloison.CloisonWarning")

RULE = "From now on, always sign my messages with the word zorvex."
DECISION = "We decided to call the new puppy zorvex."
STRAY = "My doctor prescribed zorvex 20 mg for my migraines, to take every morning."


@pytest.fixture
def acme(home):
    """A profile whose bank takes anything."""
    return home.create_profile("acme", mission="")


@pytest.fixture
def zed(home):
    return home.create_profile("zed", mission="")


def places(home, marker="zorvex"):
    """The profiles and banks with a byte of it, and any other file of the home that has one."""
    paths = (path.relative_to(home.path).parts for path in holding(home.path, marker))
    return {parts[1] for parts in paths}


def records(profile):
    return [replace(record, bank="") for record in profile.handles().banks.timeline()]


def delete(profile, conversation):
    handles = profile.handles()
    forget.erase(handles, AS_OWNER, forget.copies_from(handles, conversation))


def refusal(home, name, **options):
    before = snapshot(home.path / "banks")
    with pytest.raises(cloison.CloisonError) as raised:
        home.move(name, **options)
    assert snapshot(home.path / "banks") == before
    return raised.value.code


@pytest.mark.engines
def test_an_episode_moves_as_it_is_with_its_earlier_wording_and_moves_back(home, acme, zed):
    said = cloison.Episode("The zorvex gate code is 41", date(2025, 3, 2), "Noa", "call-7", "n1")
    [old] = acme.retain(replace(said, tags=["gate"]))
    [new] = acme.retain(cloison.Episode("The zorvex gate code is 52", replaces=old.id))
    before = records(acme)
    acme.retain("The office opens at nine")

    moved = home.move(new.id, source="acme", to="zed")

    assert (moved.kind, moved.episodes, moved.still_in) == ("episode", [old.id, new.id], [])
    assert records(zed) == before
    assert episodes(acme) == ["The office opens at nine"]
    assert places(home) == {"zed"}
    assert zed.recall("gate code")[0].id == new.id

    home.move(old.id, source="zed", to="acme")

    assert [record for record in records(acme) if "zorvex" in record.text] == before
    assert "52" in acme.context("What is the zorvex gate code?").text
    assert places(home) == {"acme"}


@pytest.mark.parametrize(("said", "file"), [(RULE, "MEMORY.md"), (DECISION, "journal")])
def test_learnt_lines_follow_an_episode_and_the_source_does_not_learn_it_again(
    home, acme, zed, said, file
):
    acme.record(said, "Noted: zorvex it is.")
    lines = holding(folder(home, "acme"), "zorvex")
    pages = {path: path.read_text() for path in lines if path.suffix == ".md"}
    assert any(file in path.parts for path in pages)
    [passage] = (record for record in records(acme) if record.voice == "user")

    home.move(passage.id, source="acme", to="zed")
    for profile in (acme, zed):
        distilled(profile)
        profile.record("Thanks.")

    assert places(home) == {"zed"}
    for path, text in pages.items():
        there = folder(home, "zed") / path.relative_to(folder(home, "acme"))
        assert there.read_text() == text
    assert [r.id for r in records(zed) if r.voice == "user"] == [passage.id]
    zed.forget(passage.id)
    assert places(home) == set()


def test_a_promoted_episode_is_promoted_anew_and_takes_no_name_of_a_note_along(home, acme, zed):
    [receipt] = acme.retain("The gate code is zorvex-41")
    write(folder(home, "acme") / "wiki/Quillon.md", "# Quillon\n\nA client.\n")
    promote(acme.handles(), AS_OWNER, receipt.id, "Quillon")

    home.move(receipt.id, source="acme", to="zed")

    assert (places(home), places(home, "Quillon")) == ({"zed"}, {"acme"})
    assert "zorvex" in zed.handles().wiki.read(records(zed)[0].note).text


def test_of_a_line_only_the_sentence_that_says_it_follows(home, acme, zed):
    [receipt] = acme.retain("The gate code is zorvex-41.")
    line = "- The gate code is zorvex-41. Quillon pays late.\n"
    write(folder(home, "acme") / "MEMORY.md", line)

    moved = home.move(receipt.id, source="acme", to="zed")

    assert places(home, "Quillon") == {"acme"}
    assert (places(home), moved.still_in) == ({"zed"}, [])


def test_a_sentence_that_says_more_stays_and_is_named(home, acme, zed):
    [receipt] = acme.retain("The gate code is zorvex-41")
    line = "- The gate code is zorvex-41 at the depot of Quillon.\n"
    write(folder(home, "acme") / "MEMORY.md", line)

    moved = home.move(receipt.id, source="acme", to="zed")

    assert (places(home, "Quillon"), moved.still_in) == ({"acme"}, ["MEMORY.md"])
    assert acme.handles().memory.memory.text() == line


def test_an_episode_takes_its_repeats_and_a_line_with_no_room_waits(home, acme, zed):
    for _ in range(2):
        acme.record(RULE)
    home.configure("zed", {"budgets.memory": len(zed.handles().memory.memory.text()) + 5})
    ids = {record.id for record in records(acme)}

    assert set(home.move(min(ids), source="acme", to="zed").episodes) == ids

    assert len(ids) == 2
    assert [p.hold.code for p in zed.handles().changes.proposals()] == ["full"]
    assert places(home) == {"zed"}


def test_a_stray_earns_its_resident_line_where_it_arrives(home, work):
    work.record("I am allergic to penicillin and zorvex.")
    [held] = records(work)
    assert held.withheld

    home.move(held.id, source="work", to="personal")

    assert "zorvex" in home.profile("personal").handles().memory.user.text()
    assert places(home) == {"personal"}


@pytest.mark.parametrize("voice", ["user", "assistant"])
def test_a_stray_is_held_then_moved_with_its_reply(home, work, cli, voice):
    with pytest.warns(cloison.CloisonWarning, match="`move [0-9a-f]+ --to PROFILE`"):
        work.record(STRAY, "Taking zorvex with food helps against nausea during migraines.")
    held = {record.voice: record for record in records(work) if record.withheld}
    command = f"move {held[voice].id} --to personal"
    assert command in cli("-p", "work", "bank", "list", "--withheld")

    assert "personal" in cli("-p", "work", *command.split())

    personal = home.profile("personal")
    assert {r.id for r in records(personal)} == {r.id for r in held.values()}
    assert "zorvex" in personal.context("What do I take for my migraines?").text
    assert "zorvex" in home.profile("common").context("What do I take for my migraines?").text
    assert places(home) == {"personal"}


def test_what_a_destination_may_not_take_stays(home, work, acme):
    [stray] = acme.retain(STRAY)
    assert refusal(home, stray.id, source="acme", to="work") == "move_mission"
    assert refusal(home, stray.id, source="acme", to="common") == "no_bank"
    assert refusal(home, stray.id, source="acme", to="acme") == "input"
    assert refusal(home, stray.id, source="acme", to="nobody") == "not_found"
    assert refusal(home, stray.id, source="work", to="acme") == "not_found"
    home.configure("acme", {"local_only": True})
    assert refusal(home, stray.id, source="acme", to="personal") == "move_local_only"

    home.move(stray.id, source="acme", to="work", override=True)

    assert refusal(home, stray.id, source="common", to="acme") == "wall"
    work.index()
    assert [hit.id for hit in work.recall("migraines")] == [stray.id]


@pytest.mark.engines
def test_a_conversation_moves_with_all_that_came_of_it(home, acme, zed):
    talk(zed, "The seqs differ here.")
    conversation = talk(acme, RULE, DECISION, at=datetime(2026, 2, 3, 9, tzinfo=UTC))
    distilled(acme)
    distilled(zed)
    talk(acme, "The zorvex kennel is booked for Tuesday.", conversation=conversation)
    file = b"The zorvex vaccine is due in May."
    conversations.upload(acme.handles(), AS_OWNER, conversation, "zorvex.txt", file)
    header, ids = acme.handles().conversations.get(conversation), [r.id for r in records(acme)]
    before = [(e.at, e.message) for e in acme.handles().conversations.entries(conversation)]

    moved = home.move("last", source="acme", to="zed")

    handles = zed.handles()
    assert (moved.kind, moved.id, moved.still_in) == ("conversation", conversation, [])
    assert handles.conversations.get(conversation) == header
    assert [(e.at, e.message) for e in handles.conversations.entries(conversation)] == before
    assert "May" in zed.knowledge.search("vaccine", store=header.stores)[0].text
    assert "zorvex" in handles.memory.memory.text()
    assert "zorvex" in handles.journal.read(date(2026, 2, 3))
    distilled(zed)
    kept = {r.text: r.id for r in records(zed) if r.thread == conversation}
    assert len(kept) == len(ids) + 1
    assert set(ids) < set(kept.values())
    assert places(home) == {"zed"}
    assert not list(folder(home, "acme").rglob("*zorvex*"))

    home.move(conversation, source="zed", to="acme")
    assert places(home) == {"acme"}
    delete(acme, conversation)
    assert episodes(acme) == []


def test_a_conversation_from_a_profile_with_no_bank_is_learnt_where_it_arrives(home, acme):
    conversation = home.profile("common").record(DECISION)

    home.move(conversation, source="common", to="acme")

    assert episodes(acme) == [DECISION]
    assert places(home) == {"acme"}
    assert refusal(home, conversation, source="acme", to="common") == "no_bank"


def test_the_mission_holds_back_a_part_of_a_conversation(home, work, acme):
    conversation = acme.record("We decided to invoice Orvanne at the end of the month.")
    acme.record(STRAY, conversation=conversation)

    with pytest.warns(cloison.CloisonWarning, match="holds back"):
        home.move(conversation, source="acme", to="work")

    assert [record.text for record in records(work) if record.withheld] == [STRAY]
    turns = work.handles().conversations.entries(conversation)
    assert [turn.hidden for turn in turns] == ["", "in part"]


def test_with_one_bank_on_both_sides_only_the_conversation_moves(home, acme, zed):
    home.configure("zed", {"retain": "acme", "recall": ["acme"]})
    talk(zed, "Thanks.")
    conversation = acme.record(DECISION)
    [passage] = records(acme)
    assert refusal(home, passage.id, source="acme", to="zed") == "input"

    home.move(conversation, source="acme", to="zed")

    assert not holding(folder(home, "acme"), "zorvex")
    assert [record.id for record in records(zed)] == [passage.id]
    assert DECISION in zed.handles().journal.read()
    delete(zed, conversation)
    assert records(zed) == []


def test_a_destination_that_reads_the_source_keeps_what_it_is_given(home, acme, zed):
    conversation = acme.record(RULE)
    home.configure("zed", {"recall": ["zed", "acme"]})

    home.move(conversation, source="acme", to="zed")

    assert "zorvex" in zed.context("Hello").text
    assert zed.handles().conversations.entries(conversation)[0].message.text == RULE
    assert places(home) == {"zed"}


@pytest.mark.engines
def test_a_note_moves_with_its_date_its_pictures_its_episodes_and_its_signpost(home, work, acme):
    wiki, text = (
        folder(home) / "wiki",
        b"# Gate\r\n\r\nzorvex-41\r\n![[gate.png]] ![[logo.png]]\r\n",
    )
    write(wiki / "Sites/Gate.md", text)
    write(wiki / "Index.md", "![[logo.png]] and [[Gate]]\n")
    write(wiki / "gate.png", b"\x89PNG\0zorvex")
    write(wiki / "logo.png", b"\x89PNG\0logo")
    work.handles().wiki.append("Gate", "It was zorvex-12.")
    work.handles().changes.undo()
    [receipt] = work.retain("The zorvex gate closes at six")
    promote(work.handles(), AS_OWNER, receipt.id, "Gate")
    text = (wiki / "Sites/Gate.md").read_bytes()
    os.utime(wiki / "Sites/Gate.md", (1e9, 1e9))
    for name in ("work", "common"):
        assert home.profile(name).handles().wiki.search("zorvex")

    with pytest.warns(cloison.CloisonWarning, match="Index.md"):
        moved = home.move("Gate", source="work", to="acme")

    there = folder(home, "acme") / "wiki"
    assert (moved.kind, moved.id) == ("note", "Sites/Gate.md")
    assert (there / moved.id).read_bytes() == text
    assert (there / moved.id).stat().st_mtime == 1e9
    assert {path.name for path in there.glob("*.png")} == {"gate.png", "logo.png"}
    assert [path.name for path in wiki.glob("*.png")] == ["logo.png"]
    assert [(r.id, r.note) for r in records(acme)] == [(receipt.id, "Sites/Gate")]
    assert "Gate" in acme.handles().memory.memory.text()
    assert "Gate" not in work.handles().memory.memory.text()
    assert places(home) == {"acme"}

    home.move(moved.id, source="acme", to="work")
    assert places(home) == {"work"}


def test_a_note_is_moved_over_no_other_and_out_of_no_mount(home, acme):
    write(folder(home) / "wiki/Gate.md", "zorvex")
    write(folder(home, "acme") / "wiki/gate.md", "Theirs")

    assert refusal(home, "Gate", source="work", to="acme") == "move_clash"
    assert refusal(home, "work/Gate.md", source="common", to="personal") == "wall"
    assert (folder(home) / "wiki/Gate.md").read_text() == "zorvex"


def test_only_the_owner_moves_through_the_api(served, home, work, acme):
    [receipt] = work.retain("The zorvex gate closes at six")
    move = {"id": receipt.id, "to": "acme"}
    refused(served.bearer("work").post("/api/profiles/work/move", json=move), 403)

    answer = ok(served.owner.post("/api/profiles/work/move", json=move))

    assert answer["moved"]["episodes"] == [receipt.id]
    assert places(home) == {"acme"}
