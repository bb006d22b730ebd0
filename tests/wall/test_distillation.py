"""Distillation stays inside the profile whose turns it reads."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

import cloison
from cloison.learn.catch_up import backlog
from cloison.ops.pending import learn_pending
from tests.support.agents import agent_on, is_summary, sent
from tests.support.chat_server import ChatServer, stall
from tests.support.homes import CANARY, folder, holding, snapshot, write
from tests.support.reading_model import answer, reader, stalled
from tests.support.talk import distilled, episodes, talk
from tests.support.waiting import PATIENCE, until

PAYS = "Orvanne paie à 60 jours désormais"


def test_a_slow_distillation_lands_in_its_own_profile(home, work, chat_server, cli, monkeypatch):
    homelab = home.profile("homelab")
    homelab.retain(f"Orvanne tourne sur {CANARY}")
    talk(homelab, f"Le NAS s'appelle {CANARY}")
    agent_on(home, chat_server)
    talk(work, PAYS)
    slow = stalled(chat_server)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(distilled, work)
        assert slow.gate.reached.wait(PATIENCE)
        monkeypatch.setenv("CLOISON_PROFILE", "homelab")
        home.profile("homelab").context("Orvanne ?")
        theirs = [folder(home, "homelab"), home.path / "banks/homelab"]
        before = list(map(snapshot, theirs))
        slow.release()
        running.result()

    assert episodes(work) == [PAYS]
    assert list(map(snapshot, theirs)) == before
    assert CANARY not in sent(chat_server.requests)
    assert "homelab, personal, work" in cli.refused("-p", "wrok", "distill")
    assert "wrok" not in home.profiles()


def test_the_model_is_sent_nothing_of_another_profile_or_of_a_stranger(home, work, chat_server):
    for name in ("homelab", "personal", "common"):
        write(folder(home, name) / "USER.md", f"- Orvanne est {CANARY}\n")
        talk(home.profile(name), f"Orvanne paie {CANARY} à 45 jours.")
        distilled(home.profile(name))
    work.retain("Orvanne paie à 30 jours.")
    agent_on(home, chat_server)
    talk(work, f"Orvanne paie {CANARY} à 10 jours.", channel="mail", untrusted=True)
    talk(work, f"Orvanne paie {CANARY} à 20 jours.", channel="job")
    talk(work, PAYS)
    chat_server.respond = reader()

    assert distilled(work).errors == []

    [request] = chat_server.requests
    assert PAYS in sent(request)
    assert "Orvanne paie à 30 jours." in sent(request)
    assert CANARY not in sent(request)


@pytest.mark.engines
def test_common_distils_into_no_bank_and_no_resident_memory(home, work, chat_server):
    work.retain(f"facturation Orvanne à 45 jours, {CANARY}")
    common, banks = home.profile("common"), snapshot(home.path / "banks")
    agent_on(home, chat_server, "common")
    said = ["retiens : 60 jours", PAYS, "Le NAS tourne sur hv-02"]
    talk(common, *said)
    chat_server.respond = reader(dict.fromkeys(said, answer("standing", alone=PAYS)))

    assert (
        asyncio.run(learn_pending(common.handles, quiet_only=False)).distilled.usage.requests == 1
    )

    assert snapshot(home.path / "banks") == banks
    assert CANARY not in sent(chat_server.requests)
    resident = "".join(file.text() for file in common.handles().memory.files)
    assert not any(value in resident for value in ("60 jours", "hv-02"))


def test_a_bridge_only_proposes_and_its_model_is_sent_nothing(home, work, chat_server):
    home.profile("homelab").retain(f"Orvanne tourne sur {CANARY}")
    home.configure("work", {"recall": ["work", "homelab"]})
    agent_on(home, chat_server)
    talk(work, PAYS)

    assert len(distilled(work).proposals) == 1

    assert (chat_server.requests, backlog(work.handles()).turns) == ([], 0)
    assert holding(home.path / "banks", PAYS) == work.handles().journal.files() == []


def test_a_model_that_times_out_is_replaced_by_no_other(home, chat_server, monkeypatch):
    personal = home.profile("personal")
    with ChatServer() as other:
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        agent_on(home, other, "common")
        agent_on(home, chat_server, "personal", timeout=1)
        chat_server.respond = lambda _: stall()
        conversation = talk(personal, f"Ma fille s'appelle {CANARY}", "Et ensuite ?", "Merci")

        [error] = distilled(personal).errors
        with pytest.raises(cloison.CloisonError):
            asyncio.run(cloison.Agent(personal).compact(conversation))
        personal.knowledge.add(write(folder(home, "personal") / "workspace/a.txt", CANARY))
        assert personal.index().embedded == 1

        until(lambda: any(map(is_summary, chat_server.requests)))
        assert CANARY in personal.handles().conversations.get(conversation).title
        assert other.requests == []
        assert CANARY in episodes(personal)[0]
        cloison.Agent(home.profile("common")).ask("Quelle heure est-il à Lima ?")
        assert [CANARY in sent(request) for request in other.requests] == [False]
    left = backlog(personal.handles())
    assert (left.turns, left.error) == (3, error)
