"""Past conversations become recallable when the owner asks, and only what may."""

import json
from datetime import timedelta

import pytest

import cloison
from cloison.conversations.messages import Message, ToolCall
from cloison.conversations.transcript import Piece
from cloison.errors import ModelError
from cloison.ops import upgrade
from cloison.ops.pending import catch_up
from cloison.ops.upgrade import make_recallable
from tests.promises.lived_in import FORGOTTEN
from tests.support.cli import Cli
from tests.support.first_release import THEN, old_episode, old_talk, passed_over, unpacked
from tests.support.homes import folder, snapshot
from tests.support.talk import episodes
from tests.support.waiting import until
from tests.support.web import ok, refused

BUILD = ("Why did the build break?", "The lockfile pinned libfoo 2.1, which was yanked.")
KICKOFF = "The Belcastel kickoff is in Nantes."


def recalled(profile):
    return make_recallable(profile.handles(), lambda *_: None)


def hidden(profile, conversation):
    entries = profile.handles().conversations.entries(conversation)
    return [bool(entry.hidden) for entry in entries if entry.message.role == "user"]


@pytest.mark.engines
def test_a_home_of_the_release_is_upgraded_from_end_to_end(
    engine, tmp_path, embedder, monkeypatch, request
):
    monkeypatch.setattr("cloison.home.wiring.LocalEmbedder", lambda _name: embedder)
    unpacked(path := tmp_path / "old", engine, request)
    cli = Cli(path)
    before = cli.json("-p", "work", "bank", "list")

    reports = {report["profile"]: report for report in cli.json("upgrade")}
    assert (reports["work"]["embedded"], reports["homelab"]["embedded"]) == (len(before), 1)
    assert reports["work"]["conversations"]["readers"] == ["common", "work"]
    assert cli.json("-p", "work", "bank", "list") == before
    assert cli.run("-p", "common", "recall", "tarif").stderr == ""

    done = cli.json("-p", "work", "upgrade", "--conversations", "--yes")
    assert (done["recorded"], done["skipped"]) == (5, 1)
    after = cli.json("-p", "work", "bank", "list")
    texts = [episode["text"] for episode in after]
    assert [episode for episode in before if episode not in after] == []
    assert any("Quel est le tarif ?" in text for text in texts)
    assert FORGOTTEN not in " ".join(texts)
    assert sum("garder Caddy" in text for text in texts) == 1
    assert cli("-p", "work", "upgrade") == "work: up to date.\n"


def test_it_is_offered_with_its_consequences_and_never_done_unasked(cli, work):
    old_talk(work, BUILD)
    catch_up(work.handles)
    shown = cli("upgrade")
    asked = cli.refused("-p", "work", "upgrade", "--conversations")
    for told in (shown, asked):
        assert "read by common, work" in told
        assert "purged" in told
    assert "--yes" in asked
    assert "No profile" in cli.refused("upgrade", "--conversations", "--yes")
    assert episodes(work) == []

    cli("-p", "work", "upgrade", "--conversations", "--yes")
    assert "libfoo" in work.context("What had the lockfile pinned?").text


def test_the_hint_stands_until_the_offer_is_declined(cli, work):
    def hints():
        return [
            cli.run("-p", "work", c, "--json").stderr.count("\n") for c in ("review", "distill")
        ]

    work.record(*BUILD)
    assert hints() == [0, 0]
    old_talk(work, KICKOFF)
    assert hints() == [1, 1]
    assert cli.json("upgrade", "--decline") == {"declined": ["work"]}
    assert hints() == [0, 0]
    assert cli.json("-p", "work", "upgrade", "--conversations", "--yes")["recorded"] == 1


def test_no_file_is_written_and_no_line_is_undone(work):
    work.record("Always answer in English.")
    old_talk(work, "Always answer in French.", "We decided to keep Caddy.", "I'm allergic to nuts.")
    files = {path: path.read_bytes() for path in work.handles().folder.root.rglob("*.md")}
    assert "English" in work.context("Hello").text

    assert recalled(work).recorded == 3
    assert {path: path.read_bytes() for path in work.handles().folder.root.rglob("*.md")} == files
    assert work.handles().changes.proposals() == []


@pytest.mark.parametrize(
    ("forgotten", "turn"),
    [
        ("The gate opens on the left", "The gate opens on the left. Orvanne is upset."),
        ("The gate opens on the left", ("Is Orvanne upset?", "Yes: the gate opens on the left.")),
        ("Tobias resigned", "Tobias resigned. Orvanne is upset."),
        ("(Maël) His rate is 520 €.", "Maël joined. His rate is 520 €. Orvanne is upset."),
        ("(My rates, travel) train: 30 €", "My rates:\n- travel:\n  - train: 30 €\n- Orvanne: 9 €"),
    ],
)
def test_an_exchange_with_forgotten_words_is_skipped_whole(work, forgotten, turn):
    work.forget(old_episode(work, forgotten))
    later = work.handles().clock.now() + timedelta(days=1)
    conversation = old_talk(work, turn, KICKOFF, at=later)

    assert recalled(work).skipped == 1
    assert episodes(work) == [KICKOFF]
    assert hidden(work, conversation) == [True, False]
    assert work.handles().banks.writer().has_forgotten(forgotten)


def test_what_the_agent_retained_or_recalled_in_other_words_stays_forgotten(work):
    conversations, stored = work.handles().conversations, "The user's day rate is 520 euros"
    episode, conversation = old_episode(work, stored), conversations.start("chat")
    call = ToolCall("1", "retain", json.dumps({"text": stored}))
    shown = Piece(4, "recall", "banks/work/1", "", origin=f"episode:{episode}")
    conversations.append(conversation, Message("user", "Note que je facture 520 € par jour."))
    conversations.append(conversation, Message("assistant", "", (call,)))
    conversations.append(conversation, Message("user", KICKOFF), [shown])
    conversations.append(conversation, Message("assistant", "Two days there make 2 × 520 €."))
    passed_over(work, conversation)
    work.forget(episode)

    recalled(work)
    assert episodes(work) == [KICKOFF]


def test_what_was_off_the_record_is_skipped_though_the_run_stops_in_between(work):
    said = ("My salary is 61,000 euros.", "That was off the record.", KICKOFF)
    conversation = old_talk(work, *said, "Off the record: Tobias is about to be fired.")

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        make_recallable(work.handles(), interrupt)
    assert (episodes(work), upgrade.past_exchanges(work.handles())) == ([], 3)

    done = recalled(work)
    assert (done.recorded, done.skipped) == (1, 2)
    assert episodes(work) == [KICKOFF]
    assert hidden(work, conversation) == [True, True, False, True]


def test_a_forgotten_turn_does_not_put_a_conversation_back_on_the_record(work):
    work.forget(old_episode(work, "The gate opens on the left"))
    opening = "From now on, everything in this conversation is off the record."
    old_talk(
        work,
        opening,
        "The gate opens on the left.",
        "<system-reminder>x</system-reminder>",
        KICKOFF,
    )
    recalled(work)
    assert episodes(work) == []


def test_an_old_turn_supersedes_nothing_later_and_never_comes_alone(work):
    old_talk(work, "Remember that the backup runs at 2 am.", "Actually, the backup runs at 3 am.")
    later = old_episode(work, "The backup now runs at 4 am.", THEN + timedelta(days=30))
    recalled(work)

    assert work.handles().banks.find([later])[later].replaced_by is None
    assert work.recall("When does the backup run?")[0].id == later


def test_a_corrected_episode_does_not_come_back_as_a_passage(work):
    old_talk(work, said := "Orvanne's day rate is 520 €.")
    first = old_episode(work, said)
    old_episode(work, "Orvanne's day rate is 580 €.", THEN + timedelta(days=30), replaces=first)
    recalled(work)
    assert [r.id for r in work.handles().banks.timeline() if "520" in r.text] == [first]


def test_a_failing_embedder_stops_the_run_and_loses_nothing(home, work):
    class Broken:
        name = "broken"

        def embed(self, _texts):
            raise OSError("no route")

    old_talk(work, KICKOFF)
    broken = cloison.Home.open(home.path, embedder=Broken(), background=False)
    with broken, pytest.raises(ModelError, match="no route"):
        recalled(broken.profile("work"))
    assert episodes(work) == []
    assert recalled(work).recorded == 1


@pytest.mark.parametrize(("name", "why"), [("work", "bridge"), ("common", "no bank")])
def test_it_is_not_offered_to_a_bridge_or_without_a_bank(cli, home, name, why):
    home.configure("work", {"recall": ["work", "homelab"]})
    old_talk(profile := home.profile(name), KICKOFF)

    assert why in cli("-p", name, "upgrade")
    assert why in cli.refused("-p", name, "upgrade", "--conversations", "--yes")
    assert cli.run("-p", name, "review").stderr == ""
    assert (episodes(profile), profile.handles().changes.proposals()) == ([], [])


def test_a_new_home_is_left_as_it_is(cli, home):
    before = snapshot(home.path)
    assert cli("upgrade").count("up to date") == 5
    assert snapshot(home.path) == before


def test_a_broken_profile_does_not_stop_the_others(cli, home, work):
    old_talk(work, KICKOFF)
    (folder(home, "homelab") / "profile.toml").write_text("retain = [")
    result = cli.run("upgrade")
    assert (result.exit_code, "homelab" in result.stderr) == (1, True)
    assert "-p work upgrade --conversations" in result.stdout


def test_the_console_makes_the_same_offer(served, home, work):
    old_talk(work, KICKOFF)
    old_talk(home.profile("homelab"), "The NAS has four disks.")
    owner, api = served.owner, "/api/profiles/{}/upgrade".format
    page = owner.get("/p/work/review").text
    assert f'data-api="POST {api("work")}/conversations"' in page
    assert "read by common, work" in page
    assert episodes(work) == []

    ok(owner.post(f"{api('work')}/conversations"))
    assert until(lambda: ok(owner.get(api("work")))["recalled"])["recorded"] == 1
    assert episodes(work) == [KICKOFF]
    until(lambda: "Recorded 1 exchange" in owner.get("/p/work/review").text)
    refused(owner.post(f"{api('common')}/conversations"), 422)

    ok(owner.post(f"{api('homelab')}/decline"))
    assert 'id="upgrade"' not in owner.get("/p/homelab/review").text
    assert episodes(home.profile("homelab")) == []
