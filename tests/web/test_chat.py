import json
import re
import shutil

import pytest

from cloison.cli.chat import COMMANDS as IN_THE_TERMINAL
from cloison.conversations.messages import Message
from cloison.web.pages.chat_words import COMMANDS
from tests.support.agents import agent_on, sent
from tests.support.chat_server import call, parallel, stall, status
from tests.support.homes import folder, holding, write
from tests.support.waiting import PATIENCE
from tests.support.web import Served, ok, refused

WORK = "/api/profiles/work"
CONTRACT = "# Contrat\n\nLe préavis est de 45 jours.".encode()


@pytest.fixture
def agent(home, chat_server):
    return agent_on(home, chat_server)


def started(client, root=WORK):
    return f"{root}/conversations/{ok(client.post(f'{root}/conversations', json={}))['id']}"


def id_of(address):
    return address.rpartition("/")[2]


def ask(client, message, address=None, root=WORK):
    body = {"message": message, "conversation": address and id_of(address)}
    return ok(client.post(f"{root}/ask", json=body))


def turns(client, address, **query):
    return ok(client.get(f"{address}/turns", params=query))["items"]


def events(response):
    lines = (line.partition(": ") for line in response.iter_lines() if line[:1].isalpha())
    for (_, _, name), (_, _, data) in zip(lines, lines, strict=True):
        yield name, json.loads(data)


def read_until(stream, words):
    text = ""
    while words not in text:
        text += next(stream)[1].get("text", "")
    return text


def test_the_commands_are_those_of_the_terminal():
    assert list(COMMANDS) == list(IN_THE_TERMINAL)


def test_context_is_what_the_command_prints(served, work, cli):
    work.retain("Orvanne confirmed the deadline of 30 June")
    token, message = served.bearer(read_only=True), "When is Orvanne's deadline?"

    found = ok(token.post(f"{WORK}/context", json={"message": message}))

    assert "30 June" in found["text"]
    assert found == cli.json("-p", "work", "context", message)


def test_a_token_has_the_conversations_of_its_channel_and_no_others(served, agent):
    owner, bot = served.owner, served.bearer(channel="bot")
    private = ask(owner, "The CANARI-7Q merger")["conversation"]
    answer = ask(bot, "Any merger news?")

    def listed(client, **query):
        found = ok(client.get(f"{WORK}/conversations", params=query))["items"]
        return [(c["channel"], c["messages"]) for c in found]

    assert (answer["text"], answer["usage"]["requests"], answer["receipts"]) == ("Hello.", 1, [])
    assert listed(owner) == [("bot", 2), ("web", 2)]
    assert listed(bot) == listed(bot, q="merger") == [("bot", 2)]
    assert listed(bot, q="CANARI-7Q") == []
    theirs = f"{WORK}/conversations/{private}"
    for path in ("", "/turns", "/turns/1/why", "/passages/1", "/export", "/stream", "/window"):
        refused(bot.get(theirs + path), 404)
    refused(bot.post(f"{theirs}/stop"), 404)
    refused(bot.post(f"{theirs}/turns", json={"message": "Hi"}), 404)
    refused(bot.post(f"{theirs}/stores", json={"store": "memory", "on": True}), 404)
    refused(bot.post(f"{WORK}/ask", json={"message": "Hi", "conversation": private}), 404)


def test_a_turn_outlives_its_request_stays_in_its_profile_and_stops(served, agent, chat_server):
    owner, stranger = served.owner, served.bearer("homelab", channel="web")
    chat_server.script(call("wiki_search", query="x"), reply := stall("CANARI-7Q so far"))
    address = started(owner)
    ok(owner.post(f"{address}/turns", json={"message": "Go"}))
    assert reply.gate.reached.wait(PATIENCE)

    for _tab in range(2):
        with owner.stream("GET", f"{address}/stream") as response:
            assert response.headers["X-Accel-Buffering"] == "no"
            assert next(stream := events(response))[1]["name"] == "wiki_search"
            assert read_until(stream, "far") == "CANARI-7Q so far"
    assert (
        "still being written"
        in refused(owner.post(f"{address}/turns", json={"message": "More"}), 409)["message"]
    )
    elsewhere = address.replace("work", "homelab")
    refused(stranger.get(f"{elsewhere}/stream"), 404)
    refused(stranger.post(f"{elsewhere}/stop"), 404)
    refused(owner.get(f"/p/homelab/chat/{id_of(address)}/live"), 404)

    ok(owner.post(f"{address}/stop"))

    [turn] = turns(owner, address)
    assert (turn["steps"][-1]["text"], turn["stopped"]) == ("CANARI-7Q so far", True)
    assert list(events(owner.get(f"{address}/stream"))) == [("done", {})]


def test_shutdown_keeps_the_partial_reply_and_the_receipts(home, agent, chat_server, caplog):
    chat_server.script(call("memory", action="add", text="Likes tea"), stall("Half a"))
    with Served(home) as first:
        address = started(first.owner)
        ok(first.owner.post(f"{address}/turns", json={"message": "Go"}))
        with first.owner.stream("GET", f"{address}/stream") as response:
            read_until(stream := events(response), "Half a")
            first.server.stop()
            assert list(stream) == [("done", {})]

    with Served(home) as second:
        [turn] = turns(second.owner, address)

    assert (turn["steps"][-1]["text"], turn["stopped"], turn["warnings"]) == ("Half a", True, [])
    assert [receipt["status"] for receipt in turn["receipts"]] == ["saved"]
    assert [r.message for r in caplog.records if r.levelname == "ERROR"] == []


def test_receipts_follow_storage_and_never_the_models_words(served, work, agent, chat_server):
    owner, address = served.owner, started(served.owner)
    write(folder(served.home) / "wiki/Plan.md", "A plan.")
    chat_server.script(
        parallel(
            call("memory", action="add", text="Likes tea"),
            call("memory", action="add", text="x" * 3000, user=True),
            call("retain", text="Orvanne signed the contract"),
            call("wiki_read", note="Plan"),
            call("memory", action="add", text="Likes rum", section="Habits"),
            call("memory", action="add", text="Likes gin", section="Habits"),
        ),
        "Saved in SOUL.md (`undo 1` takes it back). See [7].",
    )
    ask(owner, "Go. API_TOKEN=Zx81kQp02LmVb77aTq93", address)
    [turn] = turns(owner, address)
    saved, _, _, rum, gin = turn["receipts"]
    assert [r["status"] for r in turn["receipts"]] == [
        *("saved", "refused", "retained", "proposed", "proposed")
    ]
    assert "neither stored nor sent" in turn["warnings"][0]
    assert turn["sources"] == []

    work.handles().changes.accept(rum["change"])
    work.handles().changes.reject(gin["change"])
    ok(owner.post(f"{WORK}/history/{saved['change']}/undo"))

    assert [(r["status"], r["change"]) for r in turns(owner, address)[0]["receipts"]] == [
        (status, None) for status in ("undone", "refused", "retained", "reviewed", "rejected")
    ]


def test_a_failure_is_kept_and_an_unheard_message_is_refused(served, home, chat_server):
    owner, address = served.owner, started(served.owner)
    unheard = owner.post(f"{address}/turns", json={"message": "Hi"})
    assert "No model is set" in refused(unheard, 502)["message"]
    assert turns(owner, address) == []
    assert 'href="/p/work/profile/model"' in owner.get("/p/work/chat").text

    agent_on(home, chat_server)
    refused(owner.post(f"{WORK}/ask", json={"message": " "}), 422)
    chat_server.script(status(401))
    failed = owner.post(f"{WORK}/ask", json={"message": "Hi", "conversation": id_of(address)})

    assert id_of(address) in refused(failed, 502)["message"]
    assert "HTTP 401" in turns(owner, address)[0]["failure"]


def test_a_citation_opens_its_passage_until_the_store_is_gone(served, home, agent, chat_server):
    owner, address = served.owner, started(served.owner)
    file = {"file": ("C:\\Devis\\Bail v1.2, signé.md", CONTRACT)}
    ok(owner.post(f"{address}/attachments", files=file, data={"store": "baux"}))
    refused(owner.post(f"{address}/attachments", files={"file": ("a.docx", b"broken")}), 422)
    chat_server.script("45 jours [1].", "Oui [1, 9], `[1]`.")
    ask(owner, "Quel préavis ?", address)
    ok(owner.post(f"{address}/stores", json={"store": "baux", "on": False}))
    ask(owner, "Sûr ?", address)

    [cited] = turns(owner, address, limit=1)[0]["sources"]
    assert (cited["source"], cited["store"]) == ("workspace/uploads/Bail v1.2, signé.md", "baux")
    assert "45 jours" in cited["text"]
    page = f"/p/work/chat/{id_of(address)}"
    assert owner.get(page).text.count('class="cite"') == 2
    onward = re.search('href="(/p/work/knowledge/source.*?)"', owner.get(f"{page}/passage/1").text)
    assert re.search('(?s)class="cited".*45 jours', owner.get(onward[1].replace("&amp;", "&")).text)

    shutil.rmtree(folder(home) / "state/stores/baux")
    refused(owner.get(f"{address}/passages/1"), 404)


def test_why_shows_an_episode_until_it_is_forgotten(served, work, agent):
    [receipt] = work.retain("Orvanne confirmed the deadline of 30 June")
    owner, address = served.owner, started(served.owner)
    ask(owner, "When is Orvanne's deadline?", address)
    why = f"{address}/turns/{turns(owner, address)[0]['id']}/why"

    def episode():
        return next(piece for piece in ok(owner.get(why)) if piece["level"] == 4)

    assert (episode()["fate"], "30 June" in episode()["text"]) == ("sent", True)
    work.forget(receipt.id)
    assert (episode()["fate"], episode()["text"]) == ("left out", "")
    refused(owner.get(f"{address}/turns/999/why"), 404)


def test_what_common_cannot_retain_goes_to_one_bank_alone(served, home, chat_server):
    agent_on(home, chat_server, "common")
    owner, common = served.owner, "/api/profiles/common"
    address, text = (
        started(owner, common),
        "Retiens : le NAS CANARI-7Q passe en RAID 6 sous Proxmox",
    )
    ask(owner, text, address, common)
    [turn] = turns(owner, address)
    assert turn["unretained"] == {text: ""}
    page = owner.get(f"/p/common/chat/{address.rpartition('/')[2]}")
    assert (page.status_code, "data-send-to" in page.text) == (200, True)
    assert holding(home.path / "banks", "CANARI-7Q") == []
    body = {"text": text, "said_in": {"conversation": id_of(address), "turn": turn["id"]}}

    refused(owner.post(f"{common}/episodes/send-on", json={**body, "to": "common"}), 403)
    done = ok(owner.post(f"{common}/episodes/send-on", json={**body, "to": "homelab"}))

    assert done["receipt"].startswith("Retained in bank homelab")
    assert {path.parent.name for path in holding(home.path / "banks", "CANARI-7Q")} == {"homelab"}
    assert turns(owner, address)[0]["unretained"] == {text: done["receipt"]}
    assert turns(served.bearer("common", channel="web"), address)[0]["unretained"] == {}
    ask(owner, "Merci", address, common)
    assert "Retained in bank" not in sent(chat_server.requests[-1])


def test_lists_are_paged_searched_exported_and_deleted(served, work):
    owner, records = served.owner, work.handles().conversations
    for title in ("Échéances", "Devis", "Factures"):
        last = records.start("cli", title)
        records.append(last, Message("assistant", f"Bonjour {title}"))
        for n in range(3):
            records.append(last, Message("user", f"{title} {n}, l'échéance" if n else "Salut"))
            records.append(last, Message("assistant", f"Oui {n}"))
    address = f"{WORK}/conversations/{last}"

    def titles(**query):
        found = ok(owner.get(f"{WORK}/conversations", params=query))
        return [c["title"] for c in found["items"]], found["more"]

    assert titles(limit=2) == (["Factures", "Devis"], True)
    assert titles(limit=2, offset=2) == (["Échéances"], False)
    assert titles(q="eche") == (["Échéances"], False)
    assert titles(q="echeance", limit=1) == (["Échéances"], True)
    assert titles(q='"%') == ([], False)
    newer = turns(owner, address, limit=2)
    older = turns(owner, address, before=newer[-1]["id"])
    replies = [step["text"] for turn in (*newer, *older) for step in turn["steps"]]
    assert replies == ["Oui 2", "Oui 1", "Oui 0", "Bonjour Factures"]

    ok(owner.patch(address, json={"title": "Payées"}))
    assert owner.get(f"{address}/export").text.startswith("# Payées\n")
    exported = ok(owner.get(f"{address}/export?format=json"))
    assert exported["entries"][1]["message"]["text"] == "Salut"
    ok(owner.delete(address))
    assert titles() == (["Devis", "Échéances"], False)


def test_a_conversation_with_only_an_attachment_is_listed_and_can_be_deleted(served, work):
    owner, _untouched = served.owner, started(served.owner)
    address = started(owner)
    ok(owner.post(f"{address}/attachments", files={"file": ("contrat.md", CONTRACT)}))

    assert [c["id"] for c in ok(owner.get(f"{WORK}/conversations"))["items"]] == [id_of(address)]
    ok(owner.delete(address))
    assert not work.handles().stores.has(f"attached-{id_of(address)}")
