"""Branches of the templates, which no type checker reads."""

import re
from html import unescape
from urllib.parse import urldefrag, urljoin, urlsplit

import pytest

import cloison
from cloison.errors import InputError
from tests.support.first_release import unpacked
from tests.support.homes import folder, write
from tests.support.web import Served, finished, ok

WORK = "/api/profiles/work"
RATE = "Orvanne pays 580 € a day, on the invoice 2026-014, to billing@example.org."


def shown(served, address):
    """A page's main part. The rest holds the tables of remedies, for its scripts."""
    answer = served.owner.get(address)
    assert answer.status_code == 200, answer.text
    return re.search("<main.*</main>", answer.text, re.DOTALL)[0]


def check_health(served, **params):
    ok(served.owner.post("/api/checkup", params=params))
    finished(served.owner, "/api/checkup", **params)


@pytest.mark.parametrize(
    ("model", "remedy"),
    [
        ('name = "anthropic:claude-sonnet-4-5"\nlocal = true', "Whose server is it?"),
        ('name = "mystery"', "s address."),
    ],
)
def test_a_mistake_in_the_settings_is_told_without_flags(served, home, model, remedy):
    settings = folder(home) / "profile.toml"
    write(settings, f"{settings.read_text()}\n[model]\n{model}\n")
    check_health(served)

    for address in ("/settings", "/cabinet", "/cabinet/health", "/audit", "/compare?message=Hi"):
        page = shown(served, address)
        assert (remedy in page, "(--" in page) == (True, False), address


def test_failed_work_is_told_in_the_consoles_words_with_its_links(served, monkeypatch):
    def fail(_profile):
        raise InputError("It is full, as `memory show` says.", "memory_full")

    monkeypatch.setattr("cloison.web.api.review._learn", fail)
    ok(served.owner.post(f"{WORK}/learning"))
    finished(served.owner, f"{WORK}/learning")

    page = shown(served, "/p/work/review/health")

    assert ("“Move to the wiki”" in page, "memory demote" in page) == (True, False)
    assert '<a class="instead" href="/p/work/memory">' in page


def test_a_domain_fact_is_moved_with_a_button(served, home):
    write(folder(home) / "MEMORY.md", f"## Clients\n\n- {RATE}\n")
    check_health(served, profile="work")

    page = shown(served, "/p/work/review/health")

    assert ("“Move to the wiki”" in page, "memory demote" in page) == (True, False)


def test_records_without_a_folder_keep_the_doctors_own_fix(served, home, monkeypatch):
    monkeypatch.setattr(type(home.storage), "orphaned_records", lambda _: {"banks/old": "old"})
    check_health(served)

    assert "drop the schema old" in shown(served, "/cabinet/health")


def test_a_page_of_the_whole_home_links_a_command_to_the_profile_that_it_is_about(served, home):
    write(folder(home) / "MEMORY.md", "".join(f"- Habit number {n}\n" for n in range(400)))

    page = shown(served, "/compare?message=Hi")

    after = re.findall("<code>memory demote</code>(.{42})", page, re.DOTALL)
    assert set(after) == {' <a class="instead" href="/p/work/memory">'}


def test_history_shows_each_file_of_an_operation_apart(served, home):
    write(folder(home) / "MEMORY.md", f"## Clients\n\n- {RATE}\n")
    ok(served.owner.post(f"{WORK}/memory/MEMORY.md/demote", json={"match": "580", "note": "Rates"}))

    page = shown(served, "/p/work/memory/history")

    assert "<h3>With it: " in page
    assert not re.search(r"<b>-</b>-- |<b>\+</b>\+\+ ", page)


def test_every_page_of_a_first_release_home_opens(tmp_path, embedder, request, monkeypatch):
    monkeypatch.setattr("cloison.home.wiring.LocalEmbedder", lambda _name: embedder)
    known = unpacked(path := tmp_path / "old", "sqlite", request)
    with (
        cloison.Home.open(path, embedder=embedder, background=False) as home,
        Served(home) as served,
    ):
        check_health(served)
        found, failed = ["/cabinet", "/compare?message=Caddy&place=1"], {}
        for address in found:
            answer = served.owner.get(address, follow_redirects=True)
            if answer.status_code != 200:
                failed[address] = answer.text[:300]
            links = re.findall('<a [^>]*href="(.*?)"', answer.text)
            links += [f"{address}/{part}" for part in re.findall('data-panel="(.*?)"', answer.text)]
            for link in (urldefrag(urljoin(address, unescape(link))).url for link in links):
                if not (urlsplit(link).scheme or link.startswith("/api/") or link in found):
                    found.append(link)

    assert failed == {}
    assert f"/p/work/chat/{known['conversation']}" in found
