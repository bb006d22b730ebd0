"""A profile's archive holds nothing of another profile."""

import io

import pytest

from cloison.admin import archive
from tests.support.agents import agent_on, sent
from tests.support.archives import naming
from tests.support.chat_server import call, parallel
from tests.support.homes import CANARY, folder, write
from tests.support.web import ok, refused


@pytest.mark.engines
def test_no_link_brings_another_profile_into_an_archive(home, theirs, tmp_path):
    root, homelab = folder(home), folder(home, "homelab")
    (homelab / "wiki/vault").symlink_to(write(tmp_path / "vault/a.md", CANARY).parent)
    links = {
        "wiki/theirs": homelab / "wiki",
        "wiki/memory.md": homelab / "MEMORY.md",
        "wiki/bank": home.path / "banks/homelab",
        "wiki/vault": tmp_path / "vault",
        "wiki/above": tmp_path,
        "skills/lab.csv": tmp_path / "lab/nas.csv",
        "state/door": homelab / "state",
        "workspace/door": homelab,
        ".env": homelab / ".env",
        "../../banks/work/door": homelab,
    }
    for link, target in links.items():
        (root / link).symlink_to(target)

    made = archive.export(home, file := tmp_path / "work.zip", "work", with_secrets=True)

    assert [naming(file, marker) for marker in (CANARY, "homelab/", *theirs)] == [[]] * 4
    assert len(made.left_out) == len(links)


@pytest.mark.engines
def test_what_a_profile_read_through_its_wiring_stays_out(home, theirs, chat_server, tmp_path):
    write(folder(home, "homelab") / f"wiki/nas {CANARY}.md", "nas")
    home.configure("common", {"stores.lab": {"profile": "homelab", "store": "lab"}})
    tools = ("recall", "wiki_search", "knowledge_search")
    chat_server.script(parallel(*(call(tool, query="nas") for tool in tools)), "Seen.")
    agent_on(home, chat_server, "common").ask("What is the nas? [[homelab/NAS]]")
    assert sent(chat_server.requests[-1]).count(CANARY) > 4

    made = archive.export(home, file := tmp_path / "common.zip", "common")
    archive.export(home, whole := tmp_path / "home.zip")

    assert naming(file, CANARY) == naming(file, theirs[0]) == []
    assert naming(file, "Seen.")
    assert "may quote them" in made.left_out[-1]
    assert "records/profiles/common/conversations/entries.jsonl" in naming(whole, CANARY)


def test_only_the_owner_downloads_or_adds_one(served, home, theirs):
    address, token = "/api/profiles/work/archive", served.bearer()
    ours, whole = (served.owner.get(path).content for path in (address, "/api/archive"))
    assert naming(io.BytesIO(ours), CANARY) == []
    assert naming(io.BytesIO(whole), CANARY)
    assert naming(io.BytesIO(whole), f"NAS={CANARY}") == []

    def upload(client, data, **fields):
        return client.post("/api/archive", files={"file": ("a.zip", data)}, data=fields)

    refused(token.get(address), 403)
    refused(upload(token, ours, name="twin"), 403)
    assert "whole home" in refused(upload(served.owner, whole), 422)["message"]
    assert "already" in refused(upload(served.owner, ours), 422)["message"]
    assert ok(upload(served.owner, ours, name="twin"))["profile"] == "twin"
    assert home.configs.profile("twin").banks == ("twin",)
