"""The user is told in one line what a turn did to memory, wherever they talk. All is invented."""

import html
import re
from contextlib import ExitStack
from queue import SimpleQueue

import pytest

from cloison.integrations.sessions import ipc_client, standalone
from cloison.integrations.sessions.ipc_server import IpcServer
from cloison.ops.pending import catch_up
from tests.support.agents import agent_on
from tests.support.hermes.stand_in import provider_on
from tests.support.homes import folder, write
from tests.support.hooks import Hook, serving
from tests.support.operations import remember
from tests.support.talk import episodes
from tests.support.waiting import PATIENCE
from tests.support.web import ok

RULE = "From now on, always answer in French."
BACKUP = "Remember that the backup runs at 2 am."
VEGAN = "Remember that I'm vegan."
FACT = "Orvanne confirmed the 30 June deadline."
UNSAY = "That was off the record."
WORK = "/api/profiles/work"


class Surfaces:
    """Each method opens a conversation, as a function from a message to the lines shown."""

    def __init__(self, request, stack):
        self._fixture, self._stack = request.getfixturevalue, stack
        self._home = self._fixture("home")

    def hook(self):
        hook = Hook(self._fixture("cli"))

        def say(message):
            hook.turn(message)
            return [hook.shown.removeprefix("cloison: ")] if hook.shown else []

        return say

    def served_hook(self):
        monkeypatch = self._fixture("monkeypatch")
        monkeypatch.delattr(standalone, "answer")
        monkeypatch.setattr(ipc_client, "GREETING_SECONDS", PATIENCE)
        monkeypatch.setattr(ipc_client, "ANSWER_SECONDS", PATIENCE)
        afterwards, ended = IpcServer._afterwards, SimpleQueue()

        async def watched(server, call):
            await afterwards(server, call)
            ended.put(call)

        def say(message):
            ended.get(timeout=PATIENCE)  # A person is slower than the upkeep after the last call.
            return plain(message)

        monkeypatch.setattr(IpcServer, "_afterwards", watched)
        self._stack.enter_context(serving(self._home))
        plain = self.hook()
        return say

    def hermes(self, **given):
        shown = []
        provider = self._stack.enter_context(provider_on(self._home))
        provider.initialize("s", hermes_home="", warning_callback=shown.append, **given)

        def say(message):
            shown.clear()
            provider.sync_turn(message, "Noted.")
            return [line.removeprefix("cloison: ") for line in shown]

        return say

    def v1(self):
        self._script_a_model()
        client, messages = self._fixture("served").bearer(), []

        def say(message):
            messages.append({"role": "user", "content": message})
            body = {"model": "work", "messages": messages}
            [choice] = ok(client.post("/v1/chat/completions", json=body))["choices"]
            messages.append(choice["message"])
            return re.findall(r"(?m)^- (.*)", choice["message"]["content"])

        return say

    def ask(self):
        conversation = self._script_a_model().start("cli")
        command = ("-p", "work", "ask", "--conversation", conversation)
        return lambda message: re.findall(r"(?m)^\* (.*)", self._fixture("cli")(*command, message))

    def mail(self):
        agent = self._script_a_model()
        conversation = (
            self._home.profile("work").handles().conversations.start("mail", untrusted=True)
        )

        def say(message):
            reply = agent.ask(message, conversation)
            return [*reply.receipts, *reply.warnings]

        return say

    def console(self):
        self._script_a_model()
        owner = self._fixture("served").owner
        conversation = ok(owner.post(f"{WORK}/conversations", json={}))["id"]

        def say(message):
            ok(owner.post(f"{WORK}/ask", json={"message": message, "conversation": conversation}))
            page = owner.get(f"/p/work/chat/{conversation}").text
            *_, turn = re.findall(r'(?s)id="turn-\d+".*?</article>', page)
            lines = re.findall(r'(?s)<p class="receipt.*?<span>(.*?)</span>', turn)
            return [html.unescape(re.sub("<.*?>", "", line)) for line in lines]

        return say

    def _script_a_model(self):
        server = self._fixture("chat_server")
        server.respond = lambda _: "Noted."
        self._home.configure("work", {"distill.use_model": False})
        return agent_on(self._home, server)


@pytest.fixture
def surfaces(request, home):
    write(folder(home) / "MEMORY.md", "")
    with ExitStack() as stack:
        yield Surfaces(request, stack)


@pytest.fixture(params=["hook", "served_hook", "hermes", "v1", "ask", "console"])
def say(request, surfaces):
    return getattr(surfaces, request.param)()


def resident(profile):
    return "".join(file.text() for file in profile.handles().memory.files)


def test_what_is_saved_is_told_once_and_plain_talk_is_not(say, work):
    [line] = say(RULE)
    [change] = work.handles().changes.history()
    assert RULE in line
    assert change.file in line
    assert RULE in resident(work)

    [line] = say(BACKUP)
    assert work.recall("backup", k=1)[0].id in line

    assert sum("USER.md" in line for line in say(VEGAN)) == 1
    assert say(FACT) == []


def test_what_is_taken_back_is_erased_and_told_each_time(say, work):
    for message in (FACT, RULE):
        say(message)
        assert episodes(work) == [message]
        [line] = say(UNSAY)
        assert "erased" in line
        assert line.count("no other can find it") == 1
        assert episodes(work) == []
        assert message not in resident(work)


@pytest.mark.parametrize(("surface", "options"), [("hermes", {"chat_type": "group"}), ("mail", {})])
def test_strangers_are_told_nothing_and_take_none_of_the_owner_s_news(
    surfaces, work, surface, options
):
    remember(work, "Never use exclamation marks with me.")
    catch_up(work.handles)
    before, say = resident(work), getattr(surfaces, surface)(**options)

    assert [say(message) for message in (RULE, BACKUP, FACT, UNSAY)] == [[]] * 4

    assert resident(work) == before
    assert not {RULE, BACKUP, FACT} & set(episodes(work))
    [line] = surfaces.ask()("What time is it in Lima?")
    assert "exclamation" in line
