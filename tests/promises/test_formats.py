"""What users stored with a release opens, whole, in every later one. The fixtures never change."""

import json
from pathlib import Path

import pytest

import cloison
from cloison.episodes import tombstones
from cloison.home.config import FORMAT
from cloison.search.terms import words
from tests.promises import lived_in
from tests.support.agents import agent_on, said
from tests.support.cli import Cli
from tests.support.first_release import unpacked
from tests.support.talk import distilled, episodes

KEPT = [Path(__file__).parent / f"format-{number}" for number in range(1, FORMAT + 1)]
NOT_PROMISED = {"score", "reason"}


def losses(then, now, at=""):
    """A later version may say more."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then.keys() - NOT_PROMISED:
            yield from losses(then[key], now.get(key, "(gone)"), f"{at}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for place, pair in enumerate(zip(then, now, strict=True)):
            yield from losses(*pair, f"{at}[{place}]")
    elif then != now:
        yield f"{at}: {then!r} is now {now!r}"


def plain_files(home):
    return {path: path.read_bytes() for path in home.rglob("*.md")}


def require_whole(path, known, embedder, chat_server):
    cli, files = Cli(path), plain_files(path)
    answers = {command: lived_in.answer(cli, command) for command in known["said"]}
    assert all(answers.values())
    assert list(losses(known["said"], answers)) == []
    assert plain_files(path) == files

    with cloison.Home.open(path, embedder=embedder, background=False) as home:
        work = home.profile("work")
        work.index()
        assert home.access.token(known["token"]).profile == "work"
        assert "580" in work.recall("What is Orvanne's price?")[0].text
        assert work.recall("合同")[0].text == "明天续签合同"
        assert work.handles().conversations.search("portail")

        before = episodes(work)
        agent_on(home, chat_server).ask("Et Belcastel ?", known["conversation"])
        assert "Ce sera tout" in said(chat_server.requests[-1])
        distilled(work)
        assert episodes(work) == [*before, "Et Belcastel ?"]  # The new turn, and no old one.
        assert lived_in.FORGOTTEN not in before

        work.handles().changes.undo(work.handles().changes.history("SOUL.md")[0].id)
        work.handles().changes.accept(
            next(p.id for p in work.handles().changes.proposals() if p.file == "USER.md")
        )
        context = work.context("Bonjour").text
        assert ("Vouvoie" in context, "- Noa" in context) == (False, True)


@pytest.fixture(autouse=True)
def one_embedder(embedder, monkeypatch):
    monkeypatch.setattr("cloison.home.wiring.LocalEmbedder", lambda _name: embedder)


@pytest.mark.engines
@pytest.mark.parametrize("kept", KEPT, ids=lambda kept: kept.name)
def test_a_home_opens_whole(kept, engine, tmp_path, embedder, chat_server, request):
    known = unpacked(home := tmp_path / "home", engine, request, kept)
    require_whole(home, known, embedder, chat_server)


@pytest.mark.engines
def test_a_profile_that_only_reads_may_open_a_bank_first(engine, tmp_path, embedder, request):
    known = unpacked(path := tmp_path / "home", engine, request)
    with cloison.Home.open(path, embedder=embedder, background=False) as home:
        work, common = home.profile("work"), home.profile("common")
        assert work.handles().changes.history()  # On a server, its rights are granted now.
        with pytest.warns(cloison.CloisonWarning, match="keywords"):
            assert "Caddy" in common.context("Pourquoi garder Caddy ?").text
        voices = {record.text: record.voice for record in common.handles().banks.timeline("work")}
        assert voices.pop("Nous avons décidé de garder Caddy") == "user"
        assert set(voices.values()) == {None}

        work.record("Lequel ?", "1. Nantes\n2. Brest", conversation=known["conversation"])
        work.record("ok, le 2e", conversation=known["conversation"])
        [bank] = (bank for bank in common.handles().banks.readable if bank.name == "work")
        with bank.database.read() as tx:
            assert ("answers",) in tx.rows("SELECT kind FROM links")


@pytest.mark.parametrize("kept", KEPT, ids=lambda kept: kept.name)
def test_an_export_is_imported_whole(kept, tmp_path, embedder, chat_server):
    cli = Cli(home := tmp_path / "home")
    cli("import", kept / "export.zip")
    cli("-p", "work", "index")

    require_whole(home, json.loads((kept / "sqlite.json").read_bytes()), embedder, chat_server)


def test_what_was_forgotten_is_still_recognised():
    """A tombstone is a hash of words. If they are split another way, the text is learnt again."""
    spoken = words("Le main-d’œuvre de l'ÉTÉ : 1 250 € sur hv-02, en C++. 明天续签合同")
    assert tombstones._digest(b"salt", spoken) == "4aa4ba55b7b2e6ee446be67c"
