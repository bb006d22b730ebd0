from base64 import b64encode
from datetime import UTC, datetime
from email.message import EmailMessage
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cloison.home.routes import Imap
from cloison.storage.toml import TomlTable
from cloison.tasks.mail.message import Mail, draft
from tests.support.dovecot import mail, parsed

SETTINGS = {"profile": "work", "host": "h", "user": "me@example.org", "password_env": "P"}
HEADERS = [
    "From", "To", "Subject", "Date", "Message-ID", "In-Reply-To", "References", "Content-Type",
    "Content-Transfer-Encoding", "MIME-Version",
]  # fmt: skip


def received(raw):
    return Mail(raw, len(raw))


def route(**changes):
    return Imap.of("inbox", TomlTable(Path(), SETTINGS | changes))


def reply_to(raw):
    return draft(received(raw), "Text", "me@example.org", datetime(2026, 6, 9, tzinfo=UTC))


def encoded(text):
    return f"=?utf-8?b?{b64encode(text.encode()).decode()}?="


@pytest.mark.parametrize(
    "headers",
    [
        {"Auto_Submitted": "auto-replied"}, {"Precedence": "Bulk"}, {"List_Id": "<a.example.com>"},
        {"Return_Path": "<>"}, {"From": "MAILER-DAEMON@example.com"},
        {"From": "Me <ME@example.org>"},
        {"From": "ne-pas-repondre@example.com"}, {"From": None}, {"From": "nobody"},
        {"Content_Type": "multipart/report; boundary=x"},
    ],
)  # fmt: skip
def test_machines_lists_and_ourselves_get_no_reply(headers):
    assert received(mail(**headers)).why_unanswered(route())


def test_a_person_does_even_through_a_form():
    form = mail(From="no-reply@example.com", Reply_To="zoe@example.net", Auto_Submitted="no")
    assert received(form).why_unanswered(route()) is None


def test_allowed_senders_are_whole_addresses_or_whole_domains():
    only = route(senders=["Noa@example.com", "@example.net"])
    senders = ["noa@example.com", "a@EXAMPLE.net", "a@bad-example.net", '"noa@example.com" <a@b.c>']
    answered = [received(mail(From=sender)).why_unanswered(only) is None for sender in senders]
    assert answered == [True, True, False, False]


@given(
    st.lists(st.sampled_from(["\r\nBcc: x@y.z", '"', ", x@y.z ", "é" * 40, "<", "\u2028", "a "]))
)
@example([encoded("\r\nBcc: x@y.z")])
def test_no_header_of_a_mail_adds_a_header_or_a_recipient_to_its_draft(parts):
    hostile = encoded("".join(parts))
    reply = parsed(reply_to(mail(Subject=hostile, From=f"{hostile} <noa@example.com>")))
    assert list(reply) == HEADERS
    assert [to.addr_spec for to in reply["To"].addresses] == ["noa@example.com"]
    assert reply.get_content().strip() == "Text"


def test_long_ids_and_odd_addresses_are_kept_as_they_must_be():
    long = f"<{'a' * 120}@example.com>"
    raw = reply_to(mail(Message_ID=long, References="<1@x>", Subject="RE : prix", From="z@café.fr"))
    assert raw.count(long.encode()) == 2
    assert (parsed(raw)["Subject"], parsed(raw)["To"]) == ("RE : prix", "z@xn--caf-dma.fr")


def test_a_thread_is_joined_only_by_those_whom_its_drafts_go_to():
    def thread(**headers):
        return set(received(mail(**headers)).delivery()[0].thread)

    first = thread(Message_ID="<1@x>", From="noa@example.com")
    assert first & thread(References="<1@x>", From="Noa <NOA@example.com>")
    assert not first & thread(References="<1@x>", From="zed@example.com")
    assert not first & thread(References="<1@x>", From="noa@example.com", Reply_To="z@example.com")


def test_html_odd_charsets_and_attachments_are_read():
    message = EmailMessage()
    message["From"], message["Subject"] = "noa@example.com", "Devis"
    message.set_content(
        "<p>Voilà le <b>devis</b></p><script>x()</script>", "html", charset="cp1252"
    )
    message.add_attachment("Total : 900 €", filename="devis.txt")
    message.add_attachment(b"MZ\x90\0\3", "application", "octet-stream", filename="setup.exe")

    delivery, [problem] = received(message.as_bytes()).delivery()

    assert "Voilà le devis" in delivery.text.replace("*", "")
    assert not {"900", "x()"} & set(delivery.text.split())
    assert {p.source: p.text for p in delivery.pieces}["attachment devis.txt"] == "Total : 900 €"
    assert "setup.exe" in problem
    assert received(b"From: a@b.c\r\nSubject: \xe9t\xe9\r\n\r\nx").subject == "été"
