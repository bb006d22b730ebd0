"""What is saved is what was pointed at, in what was read. Anything else is a conflict."""

import pytest

from cloison.errors import ConflictError
from tests.support.homes import folder, write
from tests.support.web import ok, refused

ROOT = "/api/profiles/work"
TWICE = "## Orvanne\n\n- Pays late\n\n## Quillard\n\n- Pays late\n"


@pytest.fixture
def memory(home):
    return write(folder(home) / "MEMORY.md", TWICE)


@pytest.mark.parametrize("place", [{"section": "quillard"}, {"line": 7}])
@pytest.mark.parametrize(
    ("action", "body", "becomes"),
    [
        ("replace", {"text": "Pays early"}, "- Pays early\n"),
        ("remove", {}, ""),
        ("demote", {}, "- See [[Quillard]].\n"),
    ],
)
def test_one_of_two_like_facts_is_changed_only_if_it_is_named(
    served, memory, place, action, body, becomes
):
    route, body = f"{ROOT}/memory/MEMORY.md/{action}", {"match": "Pays late", **body}
    refused(served.owner.post(route, json=body), 409)
    refused(served.owner.post(route, json=body | {"line": 5}), 409)
    assert memory.read_text() == TWICE
    ok(served.owner.post(route, json=body | place))
    assert memory.read_text() == TWICE.removesuffix("- Pays late\n") + becomes


def test_the_command_line_names_it_by_its_section(cli, memory):
    assert "'Orvanne' and 'Quillard'" in cli.refused("-p", "work", "memory", "remove", "Pays late")
    cli("-p", "work", "memory", "replace", "late", "Pays early", "--section", "Quillard")
    assert memory.read_text() == TWICE.removesuffix("late\n") + "early\n"


def test_a_fact_that_is_edited_between_the_search_and_the_write_is_a_conflict(work, memory):
    file = work.handles().memory.memory
    fact = file.find("Pays late", "Quillard")
    write(memory, edited := TWICE.removesuffix("\n") + " in August\n")
    with pytest.raises(ConflictError):
        file.remove(fact)
    assert memory.read_text() == edited


def test_old_wiring_does_not_wire_a_bank_again(home, served):
    home.configure("work", {"recall": ["work", "homelab"]})
    read = ok(served.owner.get(f"{ROOT}/wiring"))
    home.configure("work", {"recall": ["work"]})
    stale = {"recall": read["recall"], "version": read["version"]}
    refused(served.owner.patch(f"{ROOT}/wiring", json=stale), 409)
    assert home.configs.profile("work").recall == ("work",)


@pytest.mark.parametrize("since", [("banks/work/bank.toml", {"mission": "Tax"}), None])
def test_an_old_mission_overwrites_neither_a_newer_one_nor_another_banks(home, served, since):
    mission = ok(served.owner.get(f"{ROOT}/wiring"))["mission"] | {"holds": "Clients"}
    home.settings.edit(*since or ("profiles/work/profile.toml", {"retain": "homelab"}))
    refused(served.owner.put(f"{ROOT}/wiring/mission", json=mission), 409)
    mission["version"] = ok(served.owner.get(f"{ROOT}/wiring"))["mission"]["version"]
    ok(served.owner.put(f"{ROOT}/wiring/mission", json=mission))


@pytest.mark.parametrize("route", ["/api/model", f"{ROOT}/model"])
def test_an_old_choice_of_model_is_refused(served, route):
    choice = {"provider": "openai", "name": "gpt-5", "version": "0"}
    refused(served.owner.put(route, json=choice), 409)


def test_an_old_job_or_journal_is_refused(served):
    owner, job, day = served.owner, f"{ROOT}/jobs/sum", f"{ROOT}/journal/2026-01-05"
    read = ok(owner.post(f"{ROOT}/jobs", json={"name": "sum", "prompt": "A", "every": "1d"}))
    ok(owner.patch(job, json={"paused": True}))
    ok(owner.patch(job, json={"prompt": "B", "version": read["version"]}))
    refused(owner.patch(job, json={"prompt": "C", "version": read["version"]}), 409)

    version = ok(owner.get(day))["version"]
    ok(owner.put(day, json={"text": "- One\n", "version": version}))
    refused(owner.put(day, json={"text": "- Two\n", "version": version}), 409)
    assert ok(owner.get(day))["text"] == "- One\n"
