import pytest

from tests.support.homes import folder, holding, snapshot, write
from tests.support.web import finished, ok, refused

PLAN, ENTRIES = "/api/migration", "/api/migration/entries"
FACTS = (
    "- The client Orvanne pays its invoices at 45 days.\n"
    "- The Proxmox server backs up to the NAS every night.\n"
    "- Zibeline.\n"
    "- Quokka, peut-être.\n"
)


def uploaded(owner, name="MEMORY.md", data=FACTS):
    ok(owner.post(f"{PLAN}/upload", files={"file": (name, data)}))
    return finished(owner, PLAN)


def entries(owner, **params):
    return ok(owner.get(ENTRIES, params=params))["items"]


def apply(owner):
    ok(owner.post(f"{PLAN}/apply", json={"version": ok(owner.get(PLAN))["plan"]["version"]}))
    return finished(owner, PLAN)["plan"]


def test_a_plan_is_edited_applied_and_accounted_for(served, home, tmp_path):
    owner, source = served.owner, write(tmp_path / "old/MEMORY.md", FACTS.encode("cp1252"))
    before = snapshot(home.path / "banks")
    ok(owner.post(PLAN, json={"path": str(source)}))
    first = finished(owner, PLAN)["plan"]
    client, server, odd, other = entries(owner)
    assert entries(owner, state="unsure") == [odd, other]

    ok(owner.patch(ENTRIES, json={"entries": [client["id"]], "skip": True}))
    ok(owner.patch(ENTRIES, json={"entries": [server["id"], odd["id"]], "skip": True}))
    ok(owner.patch(ENTRIES, json={"entries": [server["id"]]}))
    ok(owner.patch(ENTRIES, json={"entries": [odd["id"]], "profile": "personal", "level": 3}))
    refused(owner.post(f"{PLAN}/apply", json={"version": first["version"]}), 409)
    assert (snapshot(home.path / "banks"), holding(home.path, "Zibeline")) == (before, [])
    plan = apply(owner)

    assert [e["state"] for e in entries(owner)] == ["skipped", "written", "written", "waiting"]
    assert holding(folder(home, "personal") / "wiki", "Zibeline")
    assert holding(home.path, "Orvanne") == []
    refused(owner.post(f"{PLAN}/apply", json={"version": plan["version"]}), 422)
    assert [w["entry"]["text"] for w in ok(owner.get("/api/inbox"))["items"]] == [other["text"]]

    uploaded(owner)
    assert [e["state"] for e in entries(owner)] == ["skipped", "known", "known", "known"]
    refused(owner.patch(ENTRIES, json={"entries": [server["id"]], "skip": True}), 422)


def test_a_decision_that_cannot_be_carried_out_is_refused_at_once(served):
    owner = served.owner
    refused(owner.get(ENTRIES), 404)
    uploaded(owner)
    before = entries(owner)
    chosen = {"entries": [before[0]["id"]]}

    assert (
        "no bank"
        in refused(owner.patch(ENTRIES, json=chosen | {"profile": "common", "level": 4}), 422)[
            "message"
        ]
    )
    refused(owner.patch(ENTRIES, json=chosen | {"profile": "nobody"}), 422)
    refused(owner.patch(ENTRIES, json={"entries": ["nothing"]}), 404)

    assert entries(owner) == before
    ok(owner.delete(PLAN))
    assert ok(owner.get(PLAN))["plan"] is None


@pytest.mark.parametrize(("name", "kept"), [("C:\\old\\é.md", "é.md"), ("..", "memory.md")])
def test_an_upload_is_known_by_its_own_name_alone(served, name, kept):
    assert uploaded(served.owner, name)["plan"]["source"] == kept


def test_a_source_that_cannot_be_read_says_why(served, tmp_path):
    problem = uploaded(served.owner, "facts.json", "{}")["status"]["problem"]
    assert problem.startswith(cause := "facts.json is not a text or Markdown file")
    assert cause in served.owner.get("/migrate").text
    refused(served.owner.post(PLAN, json={"path": str(tmp_path / "nowhere")}), 404)
    refused(served.owner.post(PLAN, json={"path": "relative"}), 422)


def test_a_secret_is_never_shown(served):
    key = "sk-ant-api03-" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8" * 3
    uploaded(served.owner, data=f"- The API key is {key}\n")
    assert [entry["state"] for entry in entries(served.owner)] == ["skipped"]
    assert key not in served.owner.get(ENTRIES).text + served.owner.get("/migrate").text


def test_the_inbox_is_filed_or_dropped(served, home):
    owner = served.owner
    uploaded(owner)
    apply(owner)
    first, second = (waiting["number"] for waiting in ok(owner.get("/api/inbox"))["items"])
    assert "2 to file" in owner.get("/cabinet").text

    filed = ok(
        owner.post("/api/inbox/file", json={"numbers": [first], "profile": "work", "level": 3})
    )
    ok(owner.post("/api/inbox/drop", json={"numbers": [second]}))

    assert filed["receipt"].startswith("Filed in work")
    assert holding(folder(home) / "wiki", "Zibeline")
    assert holding(home.path, "Quokka") == []
    refused(owner.post("/api/inbox/drop", json={"numbers": [second]}), 404)
