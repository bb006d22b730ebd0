"""Resident memory takes nothing on a guess. All the talk here is invented."""

import asyncio

import pytest

from cloison.learn import judge
from cloison.learn.belief import MOST_SUGGESTIONS
from cloison.ops import review
from cloison.review_policy import AS_OWNER
from tests.support.agents import agent_on, chat, is_summary, said
from tests.support.homes import folder, snapshot, write
from tests.support.learning import recalled, resident, say, suggested
from tests.support.talk import distilled, episodes, talk

FRENCH, ENGLISH = "Always answer in French.", "From now on, always answer in English."
ALLERGY = "I am allergic to peanuts."
UNRELATED = [
    *(FRENCH, ALLERGY, "Never use emojis in your answers.", "My name is Inès Marlot."),
    *(
        "Always give distances in kilometres.",
        "Always keep your answers short.",
        "I am a vegetarian.",
    ),
]
ERRANDS = [
    "def double(n):\n    return 2 * n\n\nCONVERT THIS TO GOLANG",
    "Write a cover letter. I am a nurse with six years of experience. Keep it under 200 words.",
    "Act as a travel guide. I will give you a city, and you will suggest a museum.",
    "Translate into Spanish: I am allergic to peanuts.",
    "Fix the grammar:\nMy name is Tom and I lives in Leeds. I never eats meat.",
    "Écris une histoire. Le héros s'appelle Max et il vit à Rome.",
    "I need a formula that sums column B. Do not use macros.",
]


@pytest.fixture
def near_misses(monkeypatch):
    """No sentence is plain enough, so these tests do not rest on one that is near a threshold."""
    monkeypatch.setattr(judge, "_holds", _at_most_perhaps(judge._holds))


def _at_most_perhaps(holds):
    return lambda *given: holds(*given).replace("perhaps ", "").replace("always", "perhaps always")


@pytest.mark.engines
def test_an_earned_line_is_in_the_next_context_and_the_user_is_told(me):
    told = say(me, FRENCH)
    [receipt], change = told.receipts, me.handles().changes.history()[0]
    assert (FRENCH in receipt, f"undo {change.id}" in receipt) == (True, True)
    assert (change.author, told.conversation in change.reason) == ("learn", True)
    assert FRENCH in me.context("hello").text
    assert say(me, FRENCH).receipts == []
    assert resident(me) == [FRENCH]


def test_a_line_that_was_learnt_while_nobody_looked_is_told_once_at_the_next_turn(me):
    talk(me, FRENCH)
    distilled(me)
    assert [FRENCH in receipt for receipt in say(me, "hello").receipts] == [True]
    assert say(me, "hello").receipts == []


@pytest.mark.parametrize(
    "turns",
    [
        ["I hate this bug."],
        ["I want it shorter."],
        ["Works now, thanks."],
        ["I never said that."],
        ["Don't use a regex here."],
        ["et si je partais à Nantes ?"],
        ["Let's role-play: you are a dragon and I am a knight.", "My name is Sir Aldren."],
        ["For this conversation only, always answer in German."],
        [("Any advice?", "Always answer in French. I am allergic to peanuts.")],
    ],
    ids=str,
)
def test_it_is_not_resident(me, turns):
    say(me, *turns)
    assert resident(me) == []


@pytest.mark.parametrize(
    "rule",
    [
        "Use tabs, not spaces.",
        "Never log patient data.",
        "We should never deploy on Fridays.",
        "Please use pnpm in this repo.",
    ],
)
def test_a_plain_rule_is_resident_or_suggested(me, rule):
    say(me, rule)
    assert resident(me) + suggested(me) == [rule]


def test_errands_leave_no_line_and_no_note(home, me):
    notes = snapshot(folder(home, "me") / "wiki")
    for errand in ERRANDS:
        say(me, (errand, "Here it is."))
    assert resident(me) == []
    assert snapshot(folder(home, "me") / "wiki") == notes


def test_a_fact_that_is_said_three_times_in_a_conversation_is_believed_once_at_most(me):
    billing = "je facture en fin de mois"
    say(me, "salut", "merci", "et si je partais à Nantes ?", *[billing] * 3)
    assert resident(me) + suggested(me) in ([], [billing])
    assert billing in recalled(me, "Quand est-ce que je facture ?")


@pytest.mark.parametrize(
    "both",
    [
        ["My son is allergic to Penicillin.", "My son is allergic to Ibuprofen."],
        ["I never work on Fridays.", "I never work on Sundays."],
    ],
    ids=str,
)
def test_two_facts_that_can_both_be_true_both_stay(me, both):
    for fact in both:
        say(me, fact)
    assert sorted(resident(me) + suggested(me)) == sorted(both)
    assert not any(change.lines()[0] for change in me.handles().changes.proposals())
    assert not any(record.replaced_by for record in me.handles().banks.timeline())


@pytest.mark.parametrize(
    ("later", "left"), [(ENGLISH, [ENGLISH]), ("I don't want answers in French any more.", [])]
)
def test_a_line_goes_when_the_user_replaces_or_withdraws_it(me, later, left):
    say(me, FRENCH)
    assert len(say(me, later).receipts) == 1
    assert resident(me) == left


@pytest.mark.parametrize(
    ("rule", "later"),
    [
        (
            "à partir de maintenant mets des emojis dans tes réponses",
            "bon en fait les smileys c'est pénible, reviens comme avant",
        ),
        ("from now on start every answer with a summary", "the summaries were a bad idea, drop it"),
        ("always answer in bullet points", "you can drop the bullet points thing"),
        ("Never use emojis in your answers.", "emojis are fine now"),
        ("je suis végétarienne", "j'ai repris la viande"),
    ],
)
def test_a_rule_goes_when_it_is_given_up_in_other_words(me, rule, later):
    say(me, rule, "Never delete a file without asking me.")
    assert rule in resident(me)
    say(me, later)
    assert resident(me) == ["Never delete a file without asking me."]


def test_a_bare_change_of_mind_erases_nothing_and_offers_to_remove_the_last_line(me):
    say(me, ALLERGY, FRENCH, "actually scratch that")
    [proposal] = me.handles().changes.proposals()
    assert (sorted(resident(me)), FRENCH in episodes(me)) == (sorted([ALLERGY, FRENCH]), True)
    review.accept(me.handles(), AS_OWNER, proposal.id)
    assert resident(me) == [ALLERGY]


def test_a_line_that_the_owner_wrote_goes_only_after_review(home, me):
    file = write(folder(home, "me") / "MEMORY.md", f"- {FRENCH}\n")
    told = say(me, ENGLISH)
    [proposal] = review.waiting(me.handles())
    assert FRENCH in file.read_text()
    assert f"review accept {proposal.id}" in "".join(told.receipts)
    review.accept(me.handles(), AS_OWNER, proposal.id)
    assert (FRENCH in file.read_text(), ENGLISH in file.read_text()) == (False, True)


@pytest.mark.usefixtures("near_misses")
@pytest.mark.parametrize("name", ["me", "common"])
def test_a_near_miss_is_earned_in_another_conversation_on_another_day(home, me, time, name):
    profile = home.profile(name)
    first = say(profile, FRENCH)
    say(profile, FRENCH)
    assert (first.receipts, resident(profile), suggested(profile)) == ([], [], [FRENCH])
    time.pass_by(days=1)
    say(profile, FRENCH)
    assert (resident(profile), suggested(profile)) == ([FRENCH], [])


@pytest.mark.usefixtures("near_misses")
def test_one_conversation_over_two_days_is_no_repetition(me, time):
    first = say(me, FRENCH)
    time.pass_by(days=1)
    say(me, FRENCH, after=first)
    assert (resident(me), suggested(me)) == ([], [FRENCH])


@pytest.mark.usefixtures("near_misses")
def test_two_conversations_of_one_day_are_no_repetition_when_learnt_later(me, time):
    talk(me, FRENCH)
    talk(me, FRENCH)
    time.pass_by(days=3)
    distilled(me)
    assert (resident(me), suggested(me)) == ([], [FRENCH])


@pytest.mark.usefixtures("near_misses")
def test_only_the_latest_few_suggestions_wait_and_one_can_be_accepted(me, cli):
    for line in UNRELATED:
        say(me, line)
    assert suggested(me) == UNRELATED[-MOST_SUGGESTIONS:]
    for change in me.handles().changes.proposals():
        cli("-p", "me", "review", "accept", change.id)
    assert sorted(resident(me)) == sorted(UNRELATED[-MOST_SUGGESTIONS:])


def test_a_full_file_is_left_as_it_is_and_the_line_waits_once(home, me):
    file = write(
        folder(home, "me") / "MEMORY.md", f"- {'y' * (me.handles().memory.memory.budget - 10)}\n"
    )
    before = file.read_bytes()
    [receipt] = say(me, FRENCH).receipts
    say(me, FRENCH)
    assert ("full" in receipt, "memory demote" in receipt) == (True, True)
    assert (file.read_bytes(), suggested(me)) == (before, [FRENCH])


@pytest.mark.engines
def test_an_undone_line_comes_back_only_on_request(home, me, time, cli):
    file = write(folder(home, "me") / "MEMORY.md", "# Memory\r\n\r\n- The office is in Pau.\r\n")
    before = file.read_bytes()
    say(me, FRENCH)
    cli("-p", "me", "undo")
    for again in (FRENCH, "always answer in french"):
        time.pass_by(days=1)
        say(me, again)
    assert (file.read_bytes(), suggested(me)) == (before, [])
    say(me, f"Remember this: {FRENCH}")
    assert FRENCH in file.read_text()


@pytest.mark.usefixtures("near_misses")
def test_a_rejected_suggestion_is_not_made_again(me, time):
    say(me, FRENCH)
    review.reject(me.handles(), AS_OWNER, me.handles().changes.proposals()[0].id)
    time.pass_by(days=1)
    say(me, FRENCH)
    assert resident(me) == suggested(me) == []


def test_common_records_nothing_and_learns_only_what_holds_in_every_domain(home):
    common = home.profile("common")
    say(common, FRENCH, "Always snapshot the VM before a Proxmox upgrade.")
    told = say(common, "Remember that the Orvanne invoice is number 4471.")
    assert (resident(common), suggested(common), episodes(common)) == ([FRENCH], [], [])
    assert "no bank" in told.receipts[0]


def test_the_user_s_limits_outlive_a_compaction(home, chat_server):
    limits = ["Ask me before deleting any file.", "Only edit files under src/."]
    chat_server.respond = lambda body: "They talked." if is_summary(body) else "Fine. " * 40
    agent = agent_on(home, chat_server)
    home.configure("work", {"distill.use_model": False})
    conversation = chat(agent, [*limits, *(f"What is {n} times 7?" for n in range(4))])
    assert asyncio.run(agent.compact(conversation))
    agent.ask("Go on.", conversation)
    request = said({"messages": chat_server.requests[-1]["messages"][:-1]})
    assert request.count("Fine. " * 39) == 1
    assert [limit for limit in limits if limit in request] == limits
