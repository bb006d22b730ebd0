"""The guide's loops, run as they are written."""

import asyncio

import pytest

import cloison
from cloison.learn.catch_up import backlog
from tests.support.agents import agent_on, sent
from tests.support.chat_server import status
from tests.support.homes import holding
from tests.support.hooks import transcripts
from tests.support.reading_model import asked_about, reader
from tests.support.talk import episodes
from tests.test_docs import ROOT, blocks

FACT = "Orvanne confirmed the 30 June deadline."
QUESTION = "When is Orvanne's deadline?"


@pytest.mark.parametrize("library", ["openai", "pydantic_ai"])
def test_a_loop_of_the_guide_learns_and_recalls(cli, home, work, chat_server, monkeypatch, library):
    [loop] = [b for b in blocks(ROOT / "docs/library.md", "python") if f"from {library} " in b]
    monkeypatch.setenv("CLOISON_HOME", str(home.path))
    monkeypatch.setenv("OPENAI_BASE_URL", chat_server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "invented")
    monkeypatch.setenv("PYDANTIC_AI_NO_BANNER", "1")
    monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")
    home.profile("homelab").retain("Orvanne's deadline is on the NAS, CANARI-7Q.")
    for typed in (["", "Thanks!", FACT], ["", QUESTION]):
        with asyncio.Runner():  # It closes the event loop that `run_sync` would leave open.
            exec(loop, {"input": lambda _, typed=typed: typed.pop()})

    assert transcripts(work) == [[FACT, "Hello.", "Thanks!", "Hello."], [QUESTION, "Hello."]]
    assert episodes(work) == [FACT]
    _, second, third = chat_server.requests
    assert [m["content"] for m in second["messages"][-3:]] == [FACT, "Hello.", "Thanks!"]
    assert "<identity" in sent(third)
    assert FACT in sent(third)
    assert "CANARI" not in sent(third)


def test_recording_works_inside_an_event_loop(work):
    async def turn():
        return work.record(FACT)

    assert work.handles().conversations.get(asyncio.run(turn())).channel == "library"
    assert episodes(work) == [FACT]


def test_a_turn_that_the_model_fails_on_is_distilled_with_the_next(home, work, chat_server):
    agent_on(home, chat_server)
    chat_server.script(status(401, "bad key"))
    chat_server.respond = reader()
    with pytest.warns(cloison.CloisonWarning, match="HTTP 401"):
        conversation = work.record(FACT, "Noted.")
    assert episodes(work) == [FACT]
    work.record("Thanks!", conversation=conversation)
    assert [asked_about(request) for request in chat_server.requests] == [[FACT], [FACT]]
    assert (episodes(work), backlog(work.handles()).turns) == ([FACT], 0)


def test_bad_turns_are_refused_and_secrets_left_out(home, work):
    theirs = home.profile("homelab").record("Hello")
    for arguments, options in [
        (("",), {}),
        ((FACT, None), {}),
        ((FACT,), {"conversation": theirs}),
    ]:
        with pytest.raises(cloison.CloisonError):
            work.record(*arguments, **options)
    assert transcripts(work) == []
    with pytest.warns(cloison.CloisonWarning, match="not stored"):
        work.record("Le mot de passe du NAS : Faux-Mdp-42")
    assert not holding(home.path, "Faux-Mdp-42")
