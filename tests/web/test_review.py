import asyncio
import threading

import pytest

from cloison.agent import tools
from cloison.agent.run import Run
from cloison.conversations.messages import ToolCall
from cloison.errors import InputError, warn_of
from cloison.ops.draft_skills import draft_skills
from cloison.storage.background import Runner
from cloison.web.background import WHOLE_HOME, latest
from cloison.web.pages.fix_links import where_to_mend
from tests.support.chat_server import status
from tests.support.homes import folder, write
from tests.support.talk import episodes, talk
from tests.support.waiting import PATIENCE, until
from tests.support.web import finished, ok, refused

WORK = "/api/profiles/work"
FACT = "We decided to bill Orvanne at the end of each month."


def propose(profile, fact):
    return profile.handles().memory.file(user=False).add(fact, "Habits", by="agent", propose=True)


def test_a_proposal_is_accepted_or_rejected_once(served, work):
    first, second = propose(work, "Bills monthly"), propose(work, "Pays late")
    listed = ok(served.owner.get(f"{WORK}/proposals", params={"limit": 1}))
    assert ([p["id"] for p in listed["items"]], listed["more"]) == ([first.id], True)
    assert "+- Bills monthly" in listed["items"][0]["diff"]

    saved = ok(served.owner.post(f"{WORK}/proposals/{first.id}/accept"))
    ok(served.owner.post(f"{WORK}/proposals/{second.id}/reject"))

    memory = work.handles().memory.file(user=False).text()
    assert (saved["change"]["status"], "Bills monthly" in memory) == ("applied", True)
    assert "Pays late" not in memory
    assert ok(served.owner.get(f"{WORK}/proposals"))["items"] == []
    for number in (second.id, 999, 2**70):
        assert served.owner.post(f"{WORK}/proposals/{number}/accept").is_client_error


def test_a_proposal_leads_to_its_conversation_whoever_made_it(served, home, work):
    home.configure("work", {"recall": ["work", "homelab"]})
    told = talk(work, FACT)
    taught = talk(work, "To ship the site: 1. Build it. 2. Copy it to 192.0.2.7. 3. Restart nginx.")
    draft_skills(work.handles())
    asked = work.handles().conversations.get(talk(work, "Hello"))
    call = ToolCall("1", "memory", '{"action": "add", "text": "Bills monthly"}')
    asyncio.run(tools.use(Run(work, asked).tool_context, call))
    ok(served.owner.post(f"{WORK}/learning"))
    finished(served.owner, f"{WORK}/learning")

    found = {
        (p["author"], p["conversation"]) for p in ok(served.owner.get(f"{WORK}/proposals"))["items"]
    }
    assert found >= {("agent", asked.id), ("learn", told), ("teaching", taught)}
    page = served.owner.get("/p/work/review").text
    assert f'href="/p/work/chat/{told}"' in page
    assert "With it: wiki/" in page
    assert "+++" not in page


def test_learning_now_empties_the_backlog(served, work):
    talk(work, FACT)
    assert ok(served.owner.get(f"{WORK}/learning"))["turns_waiting"] == 1

    ok(served.owner.post(f"{WORK}/learning"))

    learning = finished(served.owner, f"{WORK}/learning")
    assert (learning["turns_waiting"], learning["lesson"]["episodes"]) == (0, 1)
    assert episodes(work) == [FACT]
    assert ok(served.owner.get("/api/profiles/homelab/learning"))["lesson"] is None


def test_a_failure_to_learn_is_shown_and_the_turns_stay(served, home, work, chat_server):
    home.configure("work", {"model": {"name": "scripted", "base_url": chat_server.url}})
    chat_server.script(status(401, {"error": {"message": "bad key"}}))
    talk(work, FACT)

    ok(served.owner.post(f"{WORK}/learning"))

    learning = finished(served.owner, f"{WORK}/learning")
    assert learning["turns_waiting"] == 1
    assert learning["error"]
    assert "The last attempt failed" in served.owner.get("/p/work/review/health").text


def test_findings_are_graded_kept_by_profile_and_fixed(served, home):
    owner, scope = served.owner, {"profile": "work"}
    soul = write(folder(home) / "SOUL.md", "Be brief.\n\nThe NAS is at 192.0.2.14.\n")
    write(folder(home) / "wiki/Odd.md", "See [[Nowhere]].")
    write(folder(home, "homelab") / "wiki/Rack.md", "See [[Elsewhere]].")
    assert ok(owner.get("/api/checkup", params=scope))["status"]["finished"] is None

    ok(owner.post("/api/checkup", params=scope))
    fact, link, orphan = finished(owner, "/api/checkup", **scope)["findings"]["items"]
    assert [f["rule"] for f in (fact, link, orphan)] == ["identity-fact", "broken-link", "orphan"]
    assert (fact["path"], fact["line"], fact["fixable"]) == ("profiles/work/SOUL.md", 3, True)

    def fix(finding):
        return owner.post("/api/checkup/fix", params=scope, json={"findings": [finding["id"]]})

    assert ok(fix(link))["receipt"].startswith("Not fixed")
    finished(owner, "/api/checkup", **scope)  # Each fix starts one, which would see the old file.
    assert ok(fix(fact))["fixes"][0]["done"]
    assert "192.0.2.14" not in soul.read_text()
    assert ok(owner.get("/api/checkup", params=scope))["fixable"] == 0
    refused(fix(fact), 404)
    refused(owner.post("/api/checkup", params={"profile": "nobody"}), 404)
    finished(owner, "/api/checkup", **scope)


@pytest.mark.parametrize(
    ("path", "address"),
    [
        ("profiles/work/USER.md", "/p/work/memory?file=USER.md"),
        ("profiles/work/wiki/A & B/c.md", "/p/work/notes/read?note=A+%26+B%2Fc.md"),
        ("banks/work/bank.toml", "/settings/edit?file=banks%2Fwork%2Fbank.toml"),
        ("banks/work", "/p/work/episodes"),
        ("../vault/wiki/Note.md", None),
    ],
)
def test_a_finding_leads_to_the_page_that_mends_it(path, address):
    link = where_to_mend("work", path)
    assert (link and link[1]) == address


def test_long_work_tells_its_progress_then_keeps_its_result_or_its_failure(home):
    runner, reached, go_on = Runner(home.background), threading.Event(), threading.Event()

    def work(progress):
        progress("sorting", 1, 4)
        warn_of(["Slow."])
        reached.set()
        go_on.wait(PATIENCE)
        return 42

    def fail(_progress):
        raise InputError("No.")

    def outcome():
        until(lambda: not runner.status(WHOLE_HOME).running)
        return latest(runner)

    runner.submit(WHOLE_HOME, work)
    assert reached.wait(PATIENCE)
    now, result = latest(runner)
    go_on.set()
    assert (now.running, now.step, now.done, now.total, result) == (True, "sorting", 1, 4, None)
    now, result = outcome()
    assert (now.warnings, now.problem, result) == (["Slow."], None, 42)
    runner.submit(WHOLE_HOME, fail)
    assert outcome()[0].problem == "No."
