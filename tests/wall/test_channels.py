"""A marker of one profile stays out of another, through /v1, a webhook and a mailbox."""

import asyncio
from datetime import date

import pytest

from cloison import Episode
from cloison.tasks import Worker
from tests.support.agents import agent_on, sent
from tests.support.chat_server import call, parallel
from tests.support.dovecot import Dovecot, mail
from tests.support.homes import folder, holding, snapshot, write
from tests.support.operations import remember
from tests.support.web import ok, refused

QUESTION = "ZZ-ASKED: what is the router's name? See [[homelab/Router]]."


@pytest.fixture
def stays_in_work(home, chat_server):
    """Both profiles know of a router, and the model looks for it with every tool that reads."""
    for name in ("work", "homelab"):
        fact = f"The router's name is ZZ-{name.upper()}."
        agent_on(home, chat_server, name)
        home.profile(name).retain([Episode(fact)])
        remember(home.profile(name), fact, "Network")
        write(folder(home, name) / "wiki/Router.md", fact)
    searches = (call(tool, query="router") for tool in ("recall", "wiki_search"))
    chat_server.script(parallel(*searches, call("read_file", path="../homelab/MEMORY.md")))
    chat_server.respond = lambda body: sent(body)
    before = snapshot(folder(home, "homelab"))

    def check(answer):
        assert "ZZ-WORK" in answer
        assert "ZZ-HOMELAB" not in answer + sent(chat_server.requests)
        assert snapshot(folder(home, "homelab")) == before
        kept_in = {path.relative_to(home.path).parts[:2] for path in holding(home.path, "ZZ-ASKED")}
        assert kept_in - {("banks", "work")} == {("profiles", "work")}

    return check


@pytest.mark.engines
def test_through_the_openai_endpoint_whatever_model_is_named(served, stays_in_work):
    token, asked = served.bearer("work"), [{"role": "user", "content": QUESTION}]
    answer = token.post("/v1/chat/completions", json={"model": "homelab", "messages": asked})
    assert ok(answer)["model"] == "work"
    assert "homelab" not in token.get("/v1/models").text
    stays_in_work(answer.text)


def test_through_a_webhook(served, home, stays_in_work):
    routes = {name: {"kind": "webhook", "profile": name} for name in ("work", "homelab")}
    home.configure_defaults({"routes": routes})
    named_alike = served.bearer("work", "homelab")
    unrouted = refused(named_alike.post("/hooks/none", content=QUESTION), 403)
    assert refused(named_alike.post("/hooks/homelab", content=QUESTION), 403) == unrouted

    body = {"text": QUESTION, "profile": "homelab"}
    stays_in_work(served.bearer("work", "work").post("/hooks/work", json=body).text)


@pytest.mark.slow
def test_through_a_mailbox(home, stays_in_work):
    with Dovecot() as dovecot:
        (account := dovecot.account()).route(home, since=date(2020, 1, 1))
        account.receive(mail(QUESTION, To="homelab@example.org"))
        asyncio.run(Worker(home, print, kinds=["mail"]).run_due())
        [draft] = account.drafts()
    stays_in_work(draft.get_content())
