import json
import pickle
import re
from pathlib import Path

import pytest
from starlette.requests import Request

import cloison
from cloison import errors
from cloison.agent.tools import remedies
from cloison.errors import warn_of
from cloison.web import wording
from cloison.web.failures import warnings_header
from tests.support.homes import folder, write
from tests.support.web import finished, ok, refused

HUGE = "9" * 30


@pytest.mark.parametrize(
    ("message", "profile", "addresses"),
    [
        ("Run `cloison model set NAME`.", "work", ["/p/work/profile/model"]),
        ("Run `cloison model set NAME`.", None, ["/settings/model"]),
        ("Run `cloison -p homelab index`.", "work", ["/p/homelab/knowledge"]),
        (
            "`kb list`, `kb add` or `review accept 3`",
            "work",
            ["/p/work/knowledge", "/p/work/review"],
        ),
        ("`kb list`", None, []),
        ("`memory demote`", "work", []),
        ("Set `model`, `recall` or `doctor.ignore`.", "work", []),
        ('`-p ../"><b> index` and a lone ` <b>', "work", []),
    ],
)
def test_a_command_is_followed_by_its_page(message, profile, addresses):
    shown = wording.with_code(message, profile, "/p/work/memory")

    assert re.findall('href="(.*?)"', shown) == addresses
    assert ("(on this page)" in shown) == ("demote" in message)
    assert (shown.count("<code>"), "<b>" in shown) == (message.count("`") // 2, False)


def test_every_page_that_is_offered_exists(served):
    addresses = {address for *_, inside, outside in wording.PLACES for address in (inside, outside)}
    for address in filter(None, addresses):
        assert served.owner.get(address.format("work")).status_code == 200, address


def test_a_pages_warnings_are_worded_like_its_other_messages(served, monkeypatch):
    monkeypatch.setattr(
        "cloison.ops.files.Workspace.list", lambda *_: warn_of(["See `jobs list`."]) or []
    )
    shown = served.owner.get("/p/work/files").text
    assert '<code>jobs list</code> <a class="instead" href="/p/work/profile/jobs">' in shown


def test_a_missing_page_leads_back_to_its_section(served):
    shown = served.owner.get("/p/work/chat/gone", headers={"Accept": "text/html"}).text
    assert 'href="/p/work/chat">Back to chat' in shown


def test_no_odd_value_is_a_fault(served, home):
    owner, root = served.owner, "/api/profiles/work"
    write(folder(home) / "workspace/a.txt", "a")
    ok(owner.post(f"{root}/episodes", json={"text": "Orvanne signed"}))
    chat = f"conversations/{ok(owner.post(f'{root}/conversations', json={}))['id']}"
    texts = ("", "%00", "%FF", "a.txt/b", "x" * 5000, ".", "/")
    days = ("0001-01-01", "9999-12-31")
    reads = [
        *(f"{root}/{route}={text}" for text in texts for route in (
            "files?folder", "files/text?path", "files/content?path", "recall?q", "episodes?tag",
            "episodes?bank", "conversations?q", "history?file",
        )),
        *(f"/p/work/{route}={text}" for text in texts for route in (
            "files?folder", "files/view?path", "episodes?q", "episodes?episode", "chat?q",
        )),
        *(f"{route}{day}" for day in days for route in (
            f"{root}/episodes?since=", f"{root}/recall?q=a&until=", f"{root}/journal/",
            "/p/work/episodes?until=", "/p/work/memory/journal?day=",
        )),
        f"{root}/conversations/%00", f"{root}/episodes/%00", "/p/%00/chat", "/static/%00",
    ]  # fmt: skip
    writes = [
        (f"history/{HUGE}/undo", {}),
        *(("episodes", {"text": f"Orvanne paid {day}", "at": day}) for day in days),
        *(("episodes", {"text": "Orvanne paid", field: "\0"}) for field in ("replaces", "at")),
        *((f"{chat}/stores", {"store": name, "on": on}) for name in ("", "\0") for on in (0, 1)),
        ("episodes/send-on", {"text": "a", "to": "\0"}),
        ("episodes/%00/release", {}),
        ("memory/MEMORY.md/remove", {"match": ""}),
        ("context", {"message": "a", "max_tokens": int(HUGE)}),
    ]

    def sent(method, address, **body):  # The server hangs up after a fault.
        return owner.request(method, address, headers={"Connection": "close"}, **body)

    answers = [sent("POST", f"{root}/{route}", json=body) for route, body in writes]
    answers += [sent("GET", address) for address in reads]

    assert [(a.url.raw_path[:70], a.text[:60]) for a in answers if a.status_code == 500] == []


def test_a_remedy_for_the_terminal_is_worded_for_the_console(served, home, work):
    owner, root = served.owner, "/api/profiles/work"
    ok(owner.post(f"{root}/notes", json={"title": "Rates", "text": "580"}))
    for place in ("a", "b"):
        write(folder(home) / f"wiki/{place}/Twin.md", "One of two.")
    episode = ok(owner.post(f"{root}/episodes", json={"text": "Orvanne signed"}))["id"]
    ok(
        owner.put(
            f"{root}/wiring/mission", json={"holds": "", "detectors": ["email"], "topics": []}
        )
    )
    archive = {"file": ("work.zip", owner.get(f"{root}/archive").content)}
    model = {"provider": "anthropic", "name": "claude-sonnet-4-5", "local": True}
    ok(owner.post("/api/migration/upload", files={"file": ("MEMORY.md", "- Zibeline.")}))
    finished(owner, "/api/migration")
    [entry] = ok(owner.get("/api/migration/entries"))["items"]
    placed = {"entries": [entry["id"]], "profile": "common", "level": 4}
    answers = {
        "Choose Notes": owner.patch("/api/migration/entries", json=placed),
        "Edit that note": owner.post(f"{root}/notes", json={"title": "Rates", "text": "600"}),
        "“Keep it even if": owner.post(f"{root}/episodes", json={"text": "Ask a@example.org"}),
        "“Another name for it”": owner.post("/api/archive", files=archive),
        "changed or removed": owner.post(
            f"{root}/memory/MEMORY.md/replace", json={"match": "Gone", "text": "Here"}
        ),
        "“Move to the wiki”": owner.post(
            f"{root}/memory", json={"text": "word " * 2000, "section": "Habits"}
        ),
        "its whole path": owner.post(f"{root}/episodes/{episode}/promote", json={"note": "Twin"}),
        "“Whose server is it?”": owner.put(f"{root}/model", json=model),
    }

    for remedy, answer in answers.items():
        problem = answer.json()["error"]
        cause = problem.get("cause", problem["message"])
        assert problem["message"] == errors.with_remedy(cause, problem["code"])
        worded = errors.with_remedy(cause, problem["code"], wording.REMEDIES)
        shown = wording.with_code(worded, "work", "")
        assert remedy in shown
        assert not re.search("--|<code>memory", shown)


def test_every_remedy_belongs_to_a_code_that_is_raised():
    tables = {Path(module.__file__) for module in (errors, wording, remedies)}
    modules = set(Path(cloison.__file__).parent.rglob("*.py")) - tables
    source = "".join(module.read_text() for module in modules)

    raised = (getattr(errors, name, None) for name in re.findall(r"raise (\w+)\(", source))
    by_class = {kind.code for kind in raised if kind}

    assert [code for code in errors.REMEDIES.keys() - by_class if f'"{code}"' not in source] == []
    assert {*wording.REMEDIES, *remedies.REMEDIES} <= errors.REMEDIES.keys()


def test_a_failure_has_a_code_which_is_its_type_unless_there_is_a_more_exact_one(served):
    owner, notes = served.owner, "/api/profiles/work/notes"
    ok(owner.post(notes, json={"title": "Rates", "text": "580"}))
    problems = [
        refused(owner.post(notes, json={"title": "Rates", "text": "600"}), 422),
        refused(owner.post(notes, json={"titel": "Rates"}), 422),
        refused(owner.get("/api/nowhere"), 404),
    ]

    assert [(p["type"], p["code"], "cause" in p) for p in problems] == [
        ("input", "note_exists", True),
        ("input", "input", False),
        ("not_found", "not_found", False),
    ]


def test_the_example_of_a_cron_refusal_is_accepted_as_it_is_shown(served):
    def add(cron):
        job = {"name": "weekly", "prompt": "Sum up", "cron": cron}
        return served.owner.post("/api/profiles/work/jobs", json=job)

    shown = wording.with_code(refused(add("often"), 422)["message"], "work", "").striptags()

    assert "quotes" not in shown
    ok(add(shown.partition("such as ")[2].removesuffix(".")))


def test_an_error_keeps_its_code_as_text_and_when_it_is_quoted():
    error = errors.BudgetError("It is full.", "memory_full")
    quoted = errors.ConfigError(errors.quoting("Nothing was undone.", error))
    kept = pickle.loads(pickle.dumps(errors.edited(str(quoted), str.upper)))

    assert str(quoted) == f"Nothing was undone. {error}"
    assert (quoted.code, kept.code) == ("memory_full", "memory_full")
    assert wording.with_code(kept, "work", "") == (
        f"NOTHING WAS UNDONE. IT IS FULL. {wording.REMEDIES['memory_full']}"
    )


def test_text_that_has_no_code_is_shown_as_it_was_stored():
    stored = f"The note a.md exists already. {errors.REMEDIES['note_exists']}"

    assert wording.with_code(stored, "work", "") == stored


def test_a_warning_is_worded_for_the_console_and_not_for_a_program():
    warning = errors.quoting("Mend it too.", errors.ConfigError("It is hosted.", "hosted_model"))

    def sent(*headers):
        request = Request({"type": "http", "headers": headers})
        return json.loads(warnings_header(request, [warning])["Cloison-Warnings"])

    assert sent() == [warning]
    assert sent((b"x-csrf-token", b"t")) == [errors.worded(warning, wording.REMEDIES)] != [warning]
