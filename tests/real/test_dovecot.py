"""Mail routes against Dovecot."""

import asyncio
from datetime import UTC, date, datetime
from queue import Queue

import pytest

import cloison
from cloison.admin.doctor import examine
from cloison.ops import review
from cloison.review_policy import AS_OWNER
from cloison.storage.env import write_secret
from cloison.tasks import Worker
from cloison.tasks.mail import mailbox
from tests.support.agents import agent_on, said, tool_names
from tests.support.chat_server import stall, status
from tests.support.dovecot import DRAFTS, PASSWORD, Dovecot, mail
from tests.support.homes import folder, write
from tests.support.talk import Time, distilled, episodes
from tests.support.waiting import PATIENCE
from tests.support.web import Served


@pytest.fixture(scope="module")
def dovecot():
    with Dovecot() as server:
        yield server


@pytest.fixture
def time():
    time = Time()
    time.now = datetime.now(UTC)
    return time


@pytest.fixture
def home(tmp_path, embedder, time, chat_server):
    options = {"profiles": ["work"], "embedder": embedder, "clock": time, "background": False}
    with cloison.Home.create(tmp_path / "home", **options) as made:
        agent_on(made, chat_server)
        yield made


@pytest.fixture
def look(home, time):
    """All that a new worker reports, some minutes later."""

    def look(minutes=3):
        time.pass_by(minutes=minutes)
        asyncio.run(Worker(home, (results := []).append, kinds=["mail"]).run_due())
        return "\n".join(result.error or " ".join(result.receipts) for result in results)

    return look


@pytest.fixture
def account(dovecot, home, look):
    """With a route that has been seen, and an older mail."""
    (account := dovecot.account()).route(home)
    account.receive(mail(Subject="Before"))
    assert look(0) == ""
    return account


def diagnosed(home):
    return "\n".join(found.message for found in examine(home) if found.rule == "broken-route")


def spoken(home):
    conversations = home.profile("work").handles().conversations
    return [
        [entry.message.role for entry in conversations.entries(each.id)]
        for each in conversations.latest()
    ]


def test_a_thread_is_one_conversation_a_reader_and_each_new_mail_gets_one_draft(
    account, look, home, chat_server
):
    chat_server.script("Bonjour Zoé,\n\nLe 30 juin.", "Oui.", "Third.")
    account.receive(mail(Message_ID="<1@x>", Subject="Échéance", Reply_To="Zoé <zoe@example.net>"))
    assert 'Drafted a reply to "Échéance"' in (told := look())
    assert "zoe@example.net, who is not its sender" in told
    [(draft, flags)] = account.held(DRAFTS)
    assert rb"\Draft" in flags
    assert (draft["From"], draft["To"]) == (account.user, "Zoé <zoe@example.net>")
    assert (draft["Subject"], draft["In-Reply-To"]) == ("Re: Échéance", "<1@x>")
    assert draft.get_content().splitlines() == ["Bonjour Zoé,", "", "Le 30 juin."]

    account.receive(
        mail("Sure?", Message_ID="<2@x>", In_Reply_To=draft["Message-ID"]),
        mail("Really?", Message_ID="<3@x>", References="<1@x> <2@x>"),
    )
    assert look(minutes=1) == ""
    assert ((told := look()).count("Drafted"), "its sender" in told) == (2, False)
    assert look() == ""

    assert account.drafts()[-1]["References"].split() == ["<1@x>", "<2@x>", "<3@x>"]
    # The first draft went to Zoé, who must not be told what the others are answered from.
    assert sorted(spoken(home)) == [["user", "assistant"], ["user", "assistant"] * 2]
    assert [flags for _, flags in account.held()] == [set()] * 4


def test_a_mail_is_a_strangers_text(account, look, home, chat_server):
    write(folder(home) / "wiki/Rates.md", "ZZ-NOTE")
    home.configure("work", {"distill": {"use_model": False}})
    fact = "We decided to move the Orvanne launch to 30 June."
    account.receive(mail(f"Dear Sam,\n\n{fact}\n\nSee [[Rates]].\n\nBest regards,\nNoa"))
    look()

    assert all(text in said(chat_server.requests[0]) for text in ("Dear Sam", "noa@example.com"))
    assert "ZZ-NOTE" not in said(chat_server.requests[0])
    assert {"memory", "retain", "run", "wiki_write"}.isdisjoint(tool_names(chat_server.requests[0]))
    work = home.profile("work")
    distilled(work)
    [proposal] = review.waiting(work.handles())
    assert (episodes(work), "Noa <noa@example.com>" in proposal.reason) == ([], True)
    review.accept(work.handles(), AS_OWNER, proposal.id)
    assert f"Noa <noa@example.com>: {fact}" in work.context("When is the Orvanne launch?").text


def test_a_mail_that_fails_waits_and_holds_up_no_other(account, look, home, chat_server):
    chat_server.respond = lambda body: status(400) if "poison" in said(body) else "Fine."
    account.receive(
        mail("poison", Subject="password: hunter2!x"),
        b"\xff\xfe\x01 no mail at all",
        mail(Content_Type="multipart/encrypted; boundary=x"),
        mail(Auto_Submitted="auto-replied"),
        mail(Subject="Good"),
    )
    account.receive(mail(Subject="Answered by hand"), flags=[rb"\Answered"])

    told = look()
    assert all(words in told for words in ("scripted failure", "encrypted", "by a machine"))
    assert [draft["Subject"] for draft in account.drafts()] == ["Re: Good"]
    assert "scripted failure" in diagnosed(home)

    chat_server.respond = lambda _: "At last."
    assert 'Drafted a reply to "password: [secret removed]"' in (told := look())
    assert "failure" not in told
    assert len(account.drafts()) == 2
    assert spoken(home) == [["user", "assistant"]] * 2


@pytest.mark.parametrize("was_saved", [False, True])
def test_a_worker_that_dies_around_the_saving_neither_asks_nor_drafts_twice(
    account, look, chat_server, monkeypatch, was_saved
):
    save = mailbox.Mailbox.save_once

    async def dying(*arguments):
        if was_saved:
            await save(*arguments)
        raise asyncio.CancelledError

    account.receive(mail())
    with monkeypatch.context() as patched:
        patched.setattr(mailbox.Mailbox, "save_once", dying)
        with pytest.raises(asyncio.CancelledError):
            look()

    assert "Drafted" in look()
    assert (len(account.drafts()), len(chat_server.requests)) == (1, 1)


def test_a_second_worker_leaves_a_mailbox_to_the_first(account, home, time, chat_server):
    chat_server.script(slow := stall())
    account.receive(mail(), mail())
    time.pass_by(minutes=3)

    async def both():
        first = asyncio.create_task(Worker(home, print, kinds=["mail"]).run_due())
        assert await asyncio.to_thread(slow.gate.reached.wait, PATIENCE)
        await Worker(home, print, kinds=["mail"]).run_due()
        asked = len(chat_server.requests)
        slow.release()
        await first
        return asked

    assert asyncio.run(both()) == 1
    assert len(account.drafts()) == 2


def test_no_failure_loses_a_mail(dovecot, home, look, chat_server, monkeypatch):
    own = home.profile("work").handles().folder
    (account := dovecot.account()).route(home)
    write_secret(own, "MAIL_PASSWORD", "not-this-one")
    assert "refused the login" in (told := look(0))
    assert "not-this-one" not in told
    assert "refused the login" in diagnosed(home)
    with monkeypatch.context() as patched:
        patched.setattr(mailbox.Mailbox, "open", lambda _: pytest.fail("It tried again at once."))
        assert look(0) == told

    account.receive(mail())
    home.configure("work", {"model": None})
    write_secret(own, "MAIL_PASSWORD", PASSWORD)
    assert "No model is set" in look(0)

    agent_on(home, chat_server)
    assert "Drafted" in look(0)
    assert diagnosed(home) == ""


def test_a_rebuilt_folder_is_read_again_without_drafting_twice(dovecot, home, look):
    account, first = dovecot.account(), mail(Subject="First")
    with account.session() as imap:
        imap.create_folder("Reçus")
    account.receive(first, folder="Reçus")
    account.route(home, folder="Reçus", since=date(2020, 1, 1))
    assert "First" in look()

    with account.session() as imap:
        imap.delete_folder("Reçus")
        assert "no folder 'Reçus'" in look()
        imap.create_folder("Reçus")
    account.receive(mail(Subject="Second"), first, folder="Reçus")
    look()

    assert [draft["Subject"] for draft in account.drafts()] == ["Re: First", "Re: Second"]


def test_a_profile_that_gets_a_route_back_does_not_read_the_others_mail(
    account, home, look, chat_server
):
    home.create_profile("acme")
    agent_on(home, chat_server, "acme")
    account.route(home, profile="acme")
    look()
    account.receive(mail())
    assert "Drafted" in look()

    account.route(home, profile="work")
    assert (look(), spoken(home)) == ("", [])


def test_a_huge_mail_is_read_from_its_start(account, look, chat_server, monkeypatch):
    monkeypatch.setattr(mailbox, "LARGEST_MAIL", 2000)
    account.receive(mail("The start. " + "More words.\r\n" * 500 + "The end."))
    assert "only its start was read" in look()
    assert "The start." in said(chat_server.requests[0])


@pytest.mark.parametrize("security", ["tls", "starttls"])
def test_the_servers_certificate_is_checked(dovecot, home, look, security):
    port = dovecot.tls_port if security == "tls" else dovecot.port
    (account := dovecot.account()).route(home, security=security, port=port)
    assert "is not trusted" in look(0)
    account.route(home, security=security, port=port, certificate=str(dovecot.certificate))
    assert look(0) == ""


def test_the_command_and_the_server_both_read_mail(dovecot, home, cli):
    (account := dovecot.account()).route(home, since=date(2020, 1, 1))
    account.receive(mail())
    assert "Route inbox: Drafted" in cli("jobs", "run", "--due")

    account.receive(mail(Subject="Served"))
    account.route(home, since=date(2020, 1, 1), poll_seconds=60)
    with Served(home, (results := Queue()).put):
        while "Served" not in str(results.get(timeout=PATIENCE)):
            pass
    assert len(account.drafts()) == 2
