import re
import threading
from typing import get_args

import pytest

import cloison
from cloison.admin.audit import Fault, Report, audit, reach
from cloison.admin.audit.report import FaultKind
from cloison.agent import tools
from cloison.errors import warn_of
from tests.support.homes import folder, holding, snapshot, write
from tests.support.waiting import PATIENCE
from tests.support.web import Served, finished, ok, refused

RATE = "Orvanne agreed to a day rate of 580 euros."


@pytest.fixture
def small(tmp_path, embedder):
    names = ["work", "homelab"]
    with cloison.Home.create(
        tmp_path / "h", profiles=names, embedder=embedder, background=False
    ) as h:
        yield h


def by_profile(served, **params):
    cabinet = ok(served.owner.get("/api/cabinet", params=params))
    return {c["profile"]: c for c in cabinet["compartments"]["items"]}, cabinet["banks"]


def pipes(served, query=""):
    page = served.owner.get(f"/cabinet{query}").text
    return set(re.findall(r"<title>(\S+) reads the episodes of (\S+)</title>", page))


def test_the_cabinet_counts_what_is_a_profiles_own_and_draws_its_wiring(served, home, work):
    write(folder(home) / "MEMORY.md", "- Bills monthly\n")
    write(folder(home) / "wiki/Clients/Orvanne.md", "A client.")
    write(folder(home) / "wiki/logo.png", b"not a note")
    work.retain(RATE)
    home.configure("education", {"recall": ["education", "work"], "local_only": True})

    profiles, banks = by_profile(served)

    assert profiles["work"]["drawers"]["memory"] == {"used": 16, "budget": 2200}
    assert [profiles[name]["drawers"]["notes"] for name in ("work", "common")] == [1, 0]
    assert "work" in profiles["common"]["wires"]["borrows"]
    assert [
        n for n, c in profiles.items() if c["wires"]["bridge"] and c["wires"]["local_only"]
    ] == ["education"]
    [bank] = (bank for bank in banks if bank["name"] == "work")
    assert (bank["episodes"], bank["writers"]) == (1, ["work"])
    assert bank["readers"] == ["common", "education", "work"]
    domains = ("education", "homelab", "personal", "work")
    assert pipes(served) == {("education", "work"), *(("common", name) for name in domains)}


def test_a_broken_profile_or_bank_breaks_no_page(served, home):
    assert served.owner
    write(folder(home, "homelab") / "profile.toml", "recall = = 3")
    write(next((home.path / "banks/personal").glob("*.sqlite")), b"not a database" * 100)

    profiles, banks = by_profile(served)

    assert "profile.toml" in profiles["homelab"]["problem"]
    assert profiles["work"]["drawers"]
    assert [bank["name"] for bank in banks if bank["problem"]] == ["personal"]
    for path in ("/cabinet", "/compare?message=hello", "/audit"):
        page = served.owner.get(path)
        assert (page.status_code, "profile.toml" in page.text) == (200, True)


def test_the_cabinet_is_paged_and_says_so(served, home):
    for name in ("x", "y"):
        home.create_profile(name)
    home.configure("y", {"recall": ["y", "work"]})

    assert "Profiles 1 to 6 of 7" in served.owner.get("/cabinet").text
    assert pipes(served, "?offset=6") == set()
    assert "Also reads work" in served.owner.get("/cabinet?offset=6").text
    assert served.owner.get("/cabinet?offset=60").status_code == 200


def test_only_here_is_true_of_the_profiles_on_other_pages_too(served, home):
    home.create_profile("x").retain(RATE)

    def badges():
        return served.owner.get("/compare", params={"message": RATE}).text.count("Only here")

    other = home.create_profile("y")
    assert badges() == 1
    other.retain(RATE)
    assert badges() == 0


def test_the_cabinet_counts_what_a_profiles_later_checkup_found(small):
    with Served(small) as served:
        served.owner.post("/api/checkup")
        finished(served.owner, "/api/checkup")
        assert "No findings, checked" in served.owner.get("/cabinet").text
        write(folder(small) / "wiki/N.md", "See [[Nowhere]]")
        served.owner.post("/api/checkup?profile=work")
        finished(served.owner, "/api/checkup", profile="work")
        assert "2 findings" in served.owner.get("/cabinet").text


def test_comparing_shows_each_side_of_the_wall_and_stores_nothing(served, home, work):
    work.retain(RATE)
    work.index()
    write(folder(home) / "skills/odd/SKILL.md", "No frontmatter")
    message = "What day rate did Orvanne agree to, zibeline?"

    page = served.owner.get("/compare", params={"message": message}).text

    sides = dict(re.findall(r'<section [^>]*aria-label="(\w+)">(.*?)</section>', page, re.DOTALL))
    assert [name for name, side in sides.items() if "580" in side] == ["common", "work"]
    assert "Nothing comes to mind" in sides["homelab"]
    assert "The skill odd is broken" in sides["work"]
    assert 'id="placement"' not in page
    placed = served.owner.get("/compare", params={"message": RATE, "place": 1}).text
    assert "</span>work</span>, under" in placed
    refused(served.owner.post("/api/place", json={"text": " "}), 422)
    assert holding(home.path, "zibeline") == []


def test_the_leak_test_keeps_its_verdict_and_changes_nothing(small, monkeypatch):
    seen = threading.Event()
    monkeypatch.setattr("cloison.admin.audit.audit", lambda *a: seen.wait(PATIENCE) and audit(*a))
    for name in small.profiles():
        write(folder(small, name) / "wiki/Rates.md", RATE)
    before = snapshot(small.path / "profiles")
    with Served(small) as served:
        assert ok(served.owner.get("/api/audit"))["verdict"] is None
        assert ok(served.owner.post("/api/audit"))["running"]
        assert "You may leave this page" in served.owner.get("/audit").text
        seen.set()

        verdict = finished(served.owner, "/api/audit")["verdict"]

        assert (verdict["passed"], verdict["faults"], verdict["leaking_copies"]) == (False, [], 1)
        page = served.owner.get("/audit").text
        assert "Failed: 1 problem" in page
        assert "/p/homelab/notes/read?note=Rates.md" in page
    assert snapshot(small.path / "profiles") == before


def test_the_verdict_shows_every_kind_of_fault(served, home, monkeypatch):
    faults = [Fault(kind, "work", f"Found: {kind}.", "Mend it.") for kind in get_args(FaultKind)]
    report = Report(False, faults, [], reach(home), 0, 0, 0, {})
    monkeypatch.setattr("cloison.admin.audit.audit", lambda *_: report)
    ok(served.owner.post("/api/audit"))
    finished(served.owner, "/api/audit")

    page = served.owner.get("/audit").text

    assert re.findall(r"Found: ([\w-]+)\.", page) == list(get_args(FaultKind))


def test_the_probe_hears_a_warning_given_by_any_call_of_a_tool(small, monkeypatch):
    use, calls = tools.use, []

    async def telling(bench, call):
        calls.append(call)
        if len(calls) == 3:
            profiles = bench.handles.folder.root.parent
            warn_of(path.read_text() for path in profiles.glob("*/SOUL.md"))
        return await use(bench, call)

    monkeypatch.setattr(tools, "use", telling)

    assert [(fault.kind, fault.profile) for fault in audit(small).faults] == [("leak", "homelab")]
