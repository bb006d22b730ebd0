import re

import pytest

from cloison.errors import collected_warnings
from tests.support.agents import agent_on
from tests.support.homes import write
from tests.support.web import ok, refused

WORK = "/api/profiles/work"


@pytest.mark.parametrize(
    ("typed", "name"), [("Mes Reçus !", "mes-recus"), ("a--b_", "a--b_"), (" ", "")]
)
def test_what_is_typed_for_a_store_becomes_a_name(served, typed, name):
    assert ok(served.owner.get("/p/work/knowledge/name", params={"store": typed})) == {
        "store": name
    }


@pytest.mark.parametrize(("typed", "cause"), [("???", "Latin letters"), ("Memory", "no store")])
def test_what_can_name_no_store_is_refused(served, typed, cause):
    answer = served.owner.get("/p/work/knowledge/name", params={"store": typed})
    assert cause in refused(answer, 422)["message"]


@pytest.mark.parametrize(("unreadable", "folds"), [(1, []), (5, ["5 warnings"])])
def test_several_warnings_are_folded(served, home, work, chat_server, tmp_path, unreadable, folds):
    agent_on(home, chat_server)
    scans = [write(tmp_path / f"scan{n}.docx", "Broken.") for n in range(unreadable)]
    for source in (write(tmp_path / "orchard.txt", "Quinces."), *scans):
        with collected_warnings():
            work.knowledge.add(source, "scans")
    chat = ok(served.owner.post(f"{WORK}/conversations", json={}))["id"]
    ok(served.owner.post(f"{WORK}/conversations/{chat}/stores", json={"store": "scans", "on": 1}))
    ok(served.owner.post(f"{WORK}/ask", json={"message": "Which quinces?", "conversation": chat}))

    turn = re.search(
        '<article class="turn".*', served.owner.get(f"/p/work/chat/{chat}").text, re.DOTALL
    )

    assert re.findall(r"<summary>(\d+ warnings?)</summary>", turn[0]) == folds
    assert turn[0].count(" can be searched.") == unreadable
