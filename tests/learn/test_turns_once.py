"""Each turn is learnt once, whatever goes wrong around it. All the talk here is invented."""

import asyncio
import subprocess
import sys
from time import process_time

import pytest

import cloison
from cloison.agent.extras import MessageExtras
from cloison.agent.turn import Listener
from cloison.conversations.messages import Message
from cloison.conversations.progress import LearningProgress
from cloison.errors import ModelError
from cloison.learn.catch_up import backlog
from cloison.learn.evidence import MOST_PASSAGES
from cloison.ops.pending import learn_pending
from cloison.tasks import UPKEEP, Worker
from tests.support.agents import agent_on
from tests.support.homes import snapshot
from tests.support.learning import in_voice, noted, passages, recalled, resident, say
from tests.support.talk import distilled, episodes, talk
from tests.support.waiting import PATIENCE

RULE, DECISION = "Always answer in French.", "We decided to keep Caddy."
FINDING = "Port 8443 is already taken by Grafana."
LEARNER = """
import asyncio, sys, cloison
from cloison.learn.catch_up import distill
import cloison.learn.pipeline
with cloison.Home.open(sys.argv[1], embedder="none", background=False) as home:
    handles = home.profile("me").handles()
    print("ready", flush=True)
    input()
    print(asyncio.run(distill(handles)).turns)
"""


def append(profile, conversation, role, text, **options):
    return profile.handles().conversations.append(conversation, Message(role, text), **options)


@pytest.fixture
def regenerate(home, me, chat_server):
    """As a chat client does it: the last message is sent again, in its own place."""
    agent = agent_on(home, chat_server, "me")
    home.configure("me", {"distill.use_model": False})

    def again(told, reply):
        asked, _ = me.handles().conversations.entries(told.conversation)
        chat_server.script(reply)
        extras = MessageExtras(replaces=asked.seq)
        asyncio.run(agent.turn(asked.message.text, told.conversation, Listener(), extras))

    return again


@pytest.mark.engines
def test_a_crash_before_the_cursor_moves_makes_no_doubles(me, monkeypatch):
    talk(me, f"{RULE} {DECISION}", reply=FINDING)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(LearningProgress, "mark_recorded", lambda *_, **__: sys.exit())
        distilled(me)
    before = me.handles().banks.timeline(), me.handles().changes.history()

    assert distilled(me).turns == 1

    assert (me.handles().banks.timeline(), me.handles().changes.history()) == before
    assert (episodes(me), resident(me)) == ([RULE, DECISION, FINDING], [RULE])
    assert distilled(me).turns == 0


@pytest.mark.engines
def test_two_processes_at_once_learn_each_turn_once(home, me):
    for n in range(6):
        talk(me, RULE, f"Lot {n} goes to Kerlan.")
    command, pipe = [sys.executable, "-c", LEARNER, home.path], subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as one,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as other,
    ):
        assert [each.stdout.readline() for each in (one, other)] == ["ready\n"] * 2
        for each in (one, other):
            print(file=each.stdin, flush=True)
        turns = [int(each.communicate(timeout=PATIENCE)[0]) for each in (one, other)]
    assert (sum(turns), len(episodes(me)), resident(me)) == (12, 12, [RULE])


@pytest.mark.engines
def test_a_late_reply_joins_its_message(me):
    told = say(me, f"{RULE} {DECISION}")
    append(me, told.conversation, "assistant", FINDING)
    assert distilled(me).turns == 0
    assert passages(me) == [("user", RULE), ("user", DECISION), ("assistant", FINDING)]
    assert len({record.ref for record in me.handles().banks.timeline()}) == 1
    assert (resident(me), len(noted(me))) == ([RULE], 1)


def test_a_late_reply_does_not_bring_back_a_line_that_was_undone(me):
    told = say(me, f"Remember this: {RULE}")
    me.handles().changes.undo()
    append(me, told.conversation, "assistant", FINDING)
    distilled(me)
    assert resident(me) == []


def test_a_late_reply_to_a_turn_off_the_record_is_off_it_too(me):
    told = say(me, f"Off the record: {DECISION}")
    append(me, told.conversation, "assistant", FINDING)
    distilled(me)
    assert episodes(me) == []


@pytest.mark.engines
def test_a_regenerated_reply_takes_the_place_of_the_first(me, regenerate):
    told = say(me, (f"{RULE} {DECISION}", "Port 9000 is free."))
    regenerate(told, FINDING)
    assert passages(me) == [("user", RULE), ("user", DECISION), ("assistant", FINDING)]
    assert (resident(me), len(noted(me))) == ([RULE], 1)


def test_a_regenerated_turn_can_be_taken_back(me, regenerate):
    told = say(me, (f"{RULE} {DECISION}", "Port 9000 is free."))
    regenerate(told, FINDING)
    say(me, "That was off the record.", after=told)
    assert episodes(me) == resident(me) == noted(me) == []


def test_a_message_that_a_client_sent_twice_can_be_taken_back(me):
    told = say(me, DECISION)
    append(me, told.conversation, "user", DECISION, repeated=True)
    say(me, "That was off the record.", after=told)
    assert episodes(me) == noted(me) == []


def test_with_no_embedder_it_learns_by_words(home, me):
    with cloison.Home.open(home.path, embedder="none", background=False) as bare:
        profile = bare.profile("me")
        told = say(profile, RULE, "I hate this bug.", (DECISION, FINDING))
        assert (told.warnings, resident(profile)) == ([], [RULE])
        assert FINDING in recalled(profile, "Is port 8443 taken?")


def test_a_failing_embedder_is_reported_and_its_work_is_made_up(me, embedder, monkeypatch):
    def fail(_texts):
        raise ModelError("The embedder is down.")

    with monkeypatch.context() as patch:
        patch.setattr(embedder, "embed", fail)
        told = say(me, (RULE, FINDING))
    assert any("`index`" in warning and "is down" in warning for warning in told.warnings)
    assert (episodes(me), resident(me)) == ([RULE, FINDING], [RULE])
    assert me.index().embedded == 2


@pytest.mark.parametrize(
    "line",
    [
        "Lot {} went to Kerlan. ",
        "ERROR worker {} timed out\n",
        "Host {} has MAC 00:1b:44:11:3a:b7\n",
    ],
    ids=["prose", "log", "refused"],
)
def test_a_huge_paste_takes_linear_time_and_bounded_room(work, line):
    def seconds(count):
        paste = "".join(map(line.format, range(count)))
        reply = "".join(f"Step w{n}x is ready. " for n in range(count))
        start = process_time()
        say(work, (paste, reply))
        return process_time() - start

    assert seconds(250) * 16 > seconds(2000)
    assert len(episodes(work)) <= 4 * MOST_PASSAGES
    assert {"w1000x", "w1999x"} <= set(in_voice(work, "assistant").split())


def test_the_user_is_told_of_a_turn_too_long_to_be_recalled_whole(me, monkeypatch):
    monkeypatch.setattr("cloison.learn.evidence.MOST_PASSAGES", 4)
    told = say(me, "".join(f"ERROR worker {n} timed out\n" for n in range(200)))
    assert any("kb add" in warning for warning in told.warnings)


def test_the_worker_learns_what_has_gone_quiet_unless_switched_off(home, me, time):
    def tended():
        results = []
        asyncio.run(Worker(home, results.append, "me", UPKEEP).run_due())
        return results

    talk(me, DECISION)
    assert tended() == []
    time.pass_by(minutes=5)
    home.configure("me", {"distill.automatic": False})
    say(me, RULE)
    assert (asyncio.run(learn_pending(me.handles)).distilled, episodes(me)) == (None, [])
    home.configure("me", {"distill.automatic": True})
    assert "1 episode(s)" in tended()[0].receipts[0]
    assert (tended(), episodes(me)) == ([], [DECISION])


def test_the_command_catches_up_and_then_has_nothing_to_do(home, me, cli):
    talk(me, DECISION)
    assert backlog(me.handles()).turns == 1
    assert cli.json("-p", "me", "distill")["turns"] == 1
    before = snapshot(home.path / "banks")
    assert cli("-p", "me", "distill") == "There are no new turns.\n"
    assert (episodes(me), snapshot(home.path / "banks")) == ([DECISION], before)
