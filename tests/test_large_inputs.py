"""Inputs on which a careless parser would take quadratic time, or run out of stack."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from cloison import CloisonError
from cloison.admin import choose_profile
from cloison.admin.doctor import memory_checks
from cloison.admin.migration import planning, writing
from cloison.admin.migration.editing import read_plan
from cloison.admin.migration.sources import blocks, openclaw
from cloison.context.items import framed
from cloison.documents import read
from cloison.documents.formats.cell_formats import shown
from cloison.home.connections import Connected, parsed
from cloison.integrations.connect import jsonc
from cloison.integrations.connect.splices import MalformedError
from cloison.integrations.sessions.ipc_client import Call
from cloison.integrations.webhooks import delivery_of
from cloison.language import frontmatter, split
from cloison.language.outline import Outline
from cloison.learn.chat_model.replies import answers
from cloison.search.endpoint import EndpointEmbedder
from cloison.skills.matching import intent_of
from cloison.storage.toml import TomlTable
from cloison.tasks.mail.message import Mail
from tests.support.embedding_server import EmbeddingServer
from tests.support.homes import write

N = 200_000
DEEP = "[" * N


def toml(text):
    return TomlTable.parse(text, Path("profile.toml"))


def distilled(text):
    return answers(SimpleNamespace(message=SimpleNamespace(text=text), truncated=False))


def mail_of_parts(depth):
    part = "Content-Type: multipart/mixed; boundary={0}\n\n--{0}\n"
    return read(f"From: a@b.c\n{''.join(map(part.format, range(depth)))}\nx".encode(), "a.eml")


REFUSED = {
    "TOML lists": (lambda: toml(f"a = {DEEP}"), "more than 100 levels"),
    "TOML lists, just": (lambda: toml(f"a = {'[' * 101}{']' * 101}"), "more than 100 levels"),
    "TOML key": (lambda: toml("a." * N + "a = 1"), "more than 100 levels"),
    "TOML number": (lambda: toml("a = " + "9" * 5000), "not valid TOML"),
    "mail header": (lambda: read(b"To: " + b"a," * N + b"\n\nx", "a.eml"), "bytes in one header"),
    "mail parts": (lambda: mail_of_parts(1200), "nested too deeply"),
    "long reply": (lambda: distilled("{x " * N), "far longer than asked"),
    "deep reply": (lambda: distilled(DEEP[:40_000]), "nested too deeply"),
    "placing reply": (lambda: choose_profile._items(f"{DEEP}]"), "not the list asked for"),
    "guest's call": (lambda: Call.read(DEEP.encode()), "does not understand"),
    "connections": (lambda: parsed(Path("c.json"), DEEP.encode(), Connected), "is damaged"),
}


@pytest.mark.parametrize(("attempt", "cause"), REFUSED.values(), ids=REFUSED)
def test_it_is_refused_with_its_cause(attempt, cause):
    with pytest.raises(CloisonError, match=cause):
        attempt()


def test_settings_may_nest_up_to_the_limit():
    assert json.dumps(toml(f"a = {'[' * 100}{']' * 100}").values["a"]) == "[" * 100 + "]" * 100


def test_a_plan_and_an_embedder_s_answer_that_are_nested_without_end(tmp_path):
    with pytest.raises(CloisonError, match="`planned` is missing or was changed"):
        read_plan(write(tmp_path / "plan.toml", f"source = 'a'\n[[entry]]\nplanned = '{DEEP}'"))
    with EmbeddingServer() as server:
        server.reply = (200, DEEP)
        with pytest.raises(CloisonError, match="other than embeddings"):
            EndpointEmbedder("a", server.base_url, local=True).embed(["x"])


@pytest.mark.parametrize("text", ["/* " * N, '"' + '\\"' * N, "9" * 5000], ids=len)
def test_client_settings_that_never_close_are_malformed(text):
    with pytest.raises(MalformedError):
        jsonc.load(text)


def test_a_webhook_too_deep_to_be_json_is_taken_as_text():
    for depth in (*range(900, 1000), 3999):
        assert (
            delivery_of((text := "[" * depth + "]" * depth).encode(), {}, signed=False).text[:999]
            in text
        )


def test_a_sender_lost_in_comments_is_no_sender():
    raw = f"From: {'(' * 5000}a@b.c\nTo: me@example.org\n\nBonjour".encode()
    assert Mail(raw, len(raw)).sender is None


def test_frontmatter_that_is_too_deep_or_repeats_itself_stays_text():
    aliases = ", ".join(f"&a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, 60))
    for value in ("[ " * 20_000 + "]", f"[&a0 [x], {aliases}]"):
        document = frontmatter.parse(f"---\ntitle: T\nv: {value}\n---\nBody")
        assert (document.fields, document.body) == ({"title": "T", "v": value}, "Body")


@pytest.mark.slow
def test_memory_files_of_unclosed_comments_or_endless_steps_keep_every_line():
    assert sum(len(fact.lines) for fact in Outline("<!-- a\n" * 30_000).facts) == 30_000
    steps = "# Notes\n\n" + "1. Orvanne pays late\n" * 10_000
    assert [block.text for block in blocks.split_blocks(steps)] == ["Orvanne pays late"] * 10_000


def test_stray_quotes_on_every_row_lose_no_row():
    document = read(b"ref,size\n" + b'a,b","c\n' * 15_000, "a.csv")
    assert len(document.pieces) == 15_000


def test_a_cell_or_its_format_may_be_endless():
    assert shown("1" * N + "x", "0.00") == "1" * N + "x"
    assert shown("12.5", "0.00" + "[" * N).startswith("12.50")


@pytest.mark.parametrize(
    "part", [" ", "a,\n", "A\n", "A b ", ': "', "<a>", "`", "```\n---\n```\n", "1. "]
)
def test_a_message_of_one_endless_mark_is_cut_to_its_end(part):
    message = f"{part * (N // 2 // len(part))}x"
    assert split.sentences(message)[-1].end == len(message)


def test_long_runs_of_blanks_and_marks_are_read_to_their_end():
    blanks = " " * N
    assert framed(3, "a", f"<{blanks}x <memory>").count("&lt;memory>") == 1
    assert split.sentences("Je facture en fin de mois." + "\n" * N) == [split.Span(0, 26)]
    assert intent_of("-" * N + " !") == intent_of("- !")
    assert list(memory_checks.tables(["a | b", f"{blanks}x"])) == []
    assert memory_checks._FIGURE.fullmatch("1" * N + " !") is None
    assert writing._OWN_PARAGRAPH.search("\n" * N + "| a").start() == N
    assert planning._DOCUMENT.search("\n" * N + "x").span() == (0, 600)
    assert openclaw._SUPERSEDED.search("<!--" * N + " status: superseded -->").start() == 4 * N - 4
