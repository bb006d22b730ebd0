"""The model and learning both act on a request to remember. It is saved once, and told once."""

import pytest

from cloison.language.outline import Outline
from tests.support.agents import agent_on, results
from tests.support.chat_server import call
from tests.support.operations import remember
from tests.support.talk import episodes

VEGAN = "Remember that I'm vegan."
BACKUP = "Remember that the backup runs at 2 am."


@pytest.fixture
def ask(home, chat_server):
    def run(message, *calls, profile="work"):
        chat_server.script(*calls, "OK.")
        return agent_on(home, chat_server, profile).ask(message).receipts

    return run


def lines_with(profile, word):
    facts = (
        fact.text for file in profile.handles().memory.files for fact in Outline(file.text()).facts
    )
    return [text for text in facts if word in text]


@pytest.mark.parametrize(
    "calls",
    [
        [call("memory", action="add", text="The user is vegan.", user=True)],
        [call("memory", action="add", text="Diet: vegan", section="Food")],
        [call("retain", text="The user is vegan.")],
        [call("retain", text="I'm vegan"), call("memory", action="add", text="Vegan", user=True)],
    ],
)
def test_a_standing_fact_gets_one_line(work, ask, chat_server, calls):
    [receipt] = ask(VEGAN, *calls)
    assert "USER.md" in receipt
    assert set(results(chat_server.requests[-1])) == {receipt}
    assert len(lines_with(work, "egan")) == len(episodes(work)) == 1
    assert not work.handles().changes.proposals()


def test_a_translation_is_no_second_line(home, ask):
    add = call("memory", action="add", text="User has a peanut allergy", user=True)
    assert len(ask("Retiens que je suis allergique aux arachides.", add, profile="personal")) == 1
    assert len(lines_with(home.profile("personal"), "allerg")) == 1


def test_a_replacement_is_no_second_line(work, ask):
    remember(work, "Is vegetarian", user=True, by="agent")
    change = call("memory", action="replace", old="vegetarian", text="Is vegan", user=True)
    assert len(ask(VEGAN, change)) == 1
    assert len(lines_with(work, "veg")) == 1
    assert not work.handles().changes.proposals()


def test_a_replacement_keeps_what_the_user_did_not_speak_of(work, ask):
    remember(work, "Is vegetarian, hates okra", user=True, by="agent")
    text = "Is vegan, hates okra"
    ask(VEGAN, call("memory", action="replace", old="vegetarian", text=text, user=True))
    assert lines_with(work, "okra") == [text]


def test_an_episode_is_stored_once_and_the_receipt_names_it(work, ask):
    [receipt] = ask(BACKUP, call("retain", text="The backup runs at 2 am."))
    [episode] = work.handles().banks.timeline()
    assert episode.id in receipt


def test_the_model_may_make_resident_what_learning_only_recorded(work, ask):
    [receipt] = ask(BACKUP, call("memory", action="add", text="Backup at 2 am", section="Ops"))
    assert "MEMORY.md" in receipt
    assert lines_with(work, "2 am") == ["Backup at 2 am"]


def test_a_text_that_says_more_is_kept(work, ask):
    more = "The backup runs at 2 am, for the 7 contracts of Orvanne."
    assert len(ask(BACKUP, call("retain", text=more))) == 1
    assert more in episodes(work)


def test_a_bridge_proposes_it_once(home, work, ask):
    home.configure("work", {"recall": ["work", "homelab"]})
    [receipt] = ask(BACKUP, call("retain", text="The backup runs at 2 am."))
    assert "review" in receipt
    assert len(work.handles().changes.proposals()) == 1
