import os

import pytest

from tests.support.homes import folder, write
from tests.support.waiting import until
from tests.support.web import ok, refused

FILES = "/api/profiles/work/files"


def upload(served, name, data):
    return ok(served.owner.post(FILES, files={"files": (name, data)}))["paths"][0]


def test_an_upload_stays_in_uploads_and_overwrites_nothing(served):
    assert upload(served, "../../SOUL.md", b"one") == "uploads/SOUL.md"
    assert upload(served, "SOUL.md", b"two") == "uploads/SOUL 2.md"
    assert upload(served, "SOUL.md", b"one") == "uploads/SOUL.md"
    assert upload(served, "C:\\Users\\noa\\.été.txt", b"x") == "uploads/été.txt"
    assert upload(served, 'Le "bail" à 100%25.txt', b"x") == 'uploads/Le "bail" à 100%25.txt'
    assert upload(served, "é" * 300 + ".pdf", b"x" * 9_000_000).endswith("é.pdf")
    refused(served.owner.post(FILES, files={"files": ("..", b"x")}), 422)


@pytest.mark.parametrize("name", ["page.html", "drawing.svg", 'a";\r\nX: é.txt'])
def test_a_download_can_never_run(served, home, name):
    write(folder(home) / "workspace" / name, "<script>1</script>")

    answer = served.owner.get(f"{FILES}/content", params={"path": name})

    assert (answer.text, answer.headers["content-type"]) == (
        "<script>1</script>",
        "application/octet-stream",
    )
    assert answer.headers["content-disposition"].startswith("attachment")
    assert "sandbox" in answer.headers["content-security-policy"]


def test_no_path_or_link_leads_out_of_the_workspace(served, home):
    theirs = write(folder(home, "homelab") / "workspace/x.txt", "CANARI-7Q")
    write(folder(home) / ".env", "KEY=CANARI-7Q")
    workspace = folder(home) / "workspace"
    (workspace / "door.txt").symlink_to(theirs)
    (workspace / "doors").symlink_to(theirs.parent)
    write(workspace / os.fsdecode(b"caf\xe9.txt"), "")

    for path in ("door.txt", "doors/x.txt", "../.env", "../../homelab/workspace/x.txt", theirs):
        for route in ("content", "text"):
            refused(served.owner.get(f"{FILES}/{route}", params={"path": str(path)}), 403)
        refused(served.owner.delete(FILES, params={"path": str(path)}), 403)
    refused(served.owner.get(FILES, params={"folder": "doors"}), 403)
    listed = {item["name"]: item["problem"] for item in ok(served.owner.get(FILES))["items"]}
    assert [name for name, problem in listed.items() if not problem] == ["uploads"]
    assert (len(listed), theirs.exists()) == (4, True)


def test_a_link_that_names_no_note_leads_nowhere(served, home):
    write(folder(home) / "workspace/plan.md", "[top](#plan), [[Rates]]")

    shown = served.owner.get("/p/work/files/view?path=plan.md").text

    assert '<a class="missing">top</a>, <a href="/p/work/notes/read?note=Rates">' in shown


@pytest.mark.parametrize("source", ["uploads", "uploads/tarifs.txt"])
def test_a_deleted_file_leaves_the_knowledge_base(served, home, work, source):
    path = upload(served, "tarifs.txt", b"Quinces cost 4 euros.")
    work.knowledge.add(folder(home) / "workspace" / source)
    assert work.knowledge.search("quinces")

    assert served.owner.delete(FILES, params={"path": path}).status_code == 204
    until(lambda: not work.handles().stores.runner.statuses())
    assert work.knowledge.search("quinces") == []
