import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.homes import folder, holding, write
from tests.support.waiting import PATIENCE, until
from tests.support.web import ok, refused

API, PAGE = "/api/profiles/work/knowledge", "/p/work/knowledge"


def settled(client):
    """The overview, once nothing is being read."""
    until(lambda: all(work["state"] == "failed" for work in ok(client.get(API))["work"]))
    return ok(client.get(API))


def upload(client, files, store="default"):
    parts = [("files", (name, data)) for name, data in files]
    return client.post(f"{API}/uploads", params={"store": store}, files=parts)


def listed(client):
    settled(client)
    return {source["name"]: source for source in ok(client.get(f"{API}/sources"))["items"]}


@contextmanager
def held_reading(profile):
    """Whatever is asked for meanwhile waits for its turn."""
    gate, runner = threading.Event(), profile.handles().stores.runner
    runner.submit(key := ("", ""), lambda _: gate.wait(PATIENCE) and None)
    try:
        until(lambda: runner.status(key).state == "running")
        yield
    finally:
        gate.set()


@pytest.fixture
def owner(served, work):
    work.knowledge.pause()
    return served.owner


@pytest.fixture
def site(tmp_path):
    write(tmp_path / "site/terms.html", "<h1>Terms</h1><p>Notice runs for ninety days.</p>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_uploads_get_safe_names_overwrite_nothing_and_fail_one_by_one(owner, home):
    files = [("../../a.txt", b"First"), ("a.txt", b"Second"), ("bad.docx", b"no"), ("..", b"x")]
    response = upload(owner, files)

    assert "cannot name a file" in response.headers["Cloison-Warnings"]
    uploads = folder(home) / "workspace/uploads"
    assert [(uploads / name).read_text() for name in ("a.txt", "a 2.txt")] == ["First", "Second"]
    sources = listed(owner)
    assert [source["status"] for source in sources.values()] == ["failed", "indexed", "indexed"]
    assert "bad.docx" in sources["workspace/uploads/bad.docx"]["problem"]


def test_an_upload_may_pass_the_usual_size_and_a_wrong_store_keeps_nothing(owner, home):
    refused(upload(owner, [("a.txt", b"Words")], "Not a name"), 422)
    assert not (folder(home) / "workspace/uploads/a.txt").exists()
    ok(upload(owner, [("large.bin", bytes(9 * 2**20))]))
    assert len(listed(owner)) == 1


def test_a_folder_is_read_behind_the_request_then_synced_and_removed(owner, work, home, tmp_path):
    docs = tmp_path / "docs"
    for name, text in {"a.txt": "Quinces ripen late.", "z.pdf": "broken", "m.xyz": "\0"}.items():
        write(docs / name, text)
    where = {"store": "orchard", "source": str(docs)}
    with held_reading(work):
        ok(owner.post(f"{API}/sources", json=where))
        assert ok(owner.get(API))["work"][1]["state"] == "waiting"
        assert "Waiting" in owner.get(PAGE).text

    source = listed(owner)[str(docs)]
    assert (source["status"], source["files"], source["troubled"]) == ("partial", 3, 2)
    files = ok(owner.get(f"{API}/files", params=where | {"limit": 2}))
    assert [file["status"] for file in files["items"]] == ["failed", "unsupported"]
    assert files["more"]
    assert [known.status for known in work.knowledge.sources()] == ["partial"]

    write(docs / "a.txt", "Medlars ripen later.")
    ok(owner.post(f"{API}/sync", json={}))
    settled(owner)
    assert "Medlars" in ok(owner.get(f"{API}/search", params={"q": "medlar"}))[0]["text"]

    ok(owner.delete(f"{API}/stores/orchard"))
    assert ok(owner.get(API))["stores"] == []
    assert not holding(folder(home), "Medlars")
    assert (docs / "a.txt").exists()


def test_a_source_removed_before_its_turn_is_never_read(owner, work, home, tmp_path):
    where = {"store": "default", "source": str(write(tmp_path / "a.txt", "Quinces"))}
    with held_reading(work):
        ok(owner.post(f"{API}/sources", json=where))
        ok(owner.delete(f"{API}/sources", params=where))
    assert listed(owner) == {}
    assert not holding(folder(home), "Quinces")


def test_a_page_that_cannot_be_fetched_is_told_until_it_is_removed(owner, site):
    for name in ("terms.html", "gone.html"):
        ok(owner.post(f"{API}/sources", json={"source": f"{site}/{name}"}))

    gone, terms = listed(owner).values()
    assert (gone["status"], terms["status"]) == ("unavailable", "indexed")
    assert "404" in gone["problem"]
    assert "gone.html again" in owner.get(PAGE).text
    ok(owner.delete(f"{API}/sources", params={"store": "default", "source": gone["name"]}))
    assert list(listed(owner)) == [terms["name"]]


def test_a_page_that_waited_when_the_work_stopped_is_still_listed(owner, work, site):
    page = {"source": f"{site}/terms.html"}
    with held_reading(work):
        ok(owner.post(f"{API}/sources", json=page))
        work.handles().stores.runner.cancel_all()
    assert listed(owner)[page["source"]]["status"] == "unfinished"

    refused(owner.post(f"{API}/sync", json={"source": "another"}), 404)
    ok(owner.post(f"{API}/sync", json=page))
    assert listed(owner)[page["source"]]["status"] == "indexed"


def test_a_page_removed_while_it_is_fetched_leaves_no_copy(work, home, site):
    store = work.handles().stores.writable("default")
    store.add_unread([url := f"{site}/terms.html"])
    store.remove(url)
    store.sync_one(url, lambda *_: None)
    assert not holding(folder(home), "ninety")


def test_a_wrong_path_is_refused_at_once(owner, home, tmp_path):
    beyond = write(folder(home, "homelab") / "workspace/a.txt", "CANARI-7Q")
    wrong = {
        tmp_path / "absent": 404,
        "example.com": 422,
        "file:///a": 422,
        "/a\0": 422,
        beyond: 403,
    }
    for source, status in wrong.items():
        refused(owner.post(f"{API}/sources", json={"source": str(source)}), status)
    assert listed(owner) == {}


def test_a_citation_opens_at_its_row(owner, work, tmp_path):
    rows = "".join(f"TB-{n:04};Théière {n}\n" for n in range(120))
    work.knowledge.add(write(tmp_path / "prix.csv", f"Réf;Nom\n{rows}".encode("cp1252")))
    [row] = ok(owner.get(f"{API}/lookup", params={"key": "tb-0075"}))["items"]
    cited = {key: row[key] for key in ("store", "source", "locator")}

    text = ok(owner.get(f"{API}/text", params=cited))
    assert (text["offset"], text["total"], text["more"]) == (50, 120, True)
    page = owner.get(f"{PAGE}/source", params=cited).text
    assert "TB-0075" in page.partition('class="cited"')[2].partition("</section>")[0]
    assert "has no part" in owner.get(f"{PAGE}/source", params=cited | {"locator": "x"}).text


def test_only_what_is_indexed_in_this_profile_can_be_read(owner, served, home, tmp_path):
    secret = write(tmp_path / "a.txt", "CANARI-7Q")
    home.profile("homelab").knowledge.add(secret, "lab")
    for store in ("lab", "workspace", None):
        asked = {"source": str(secret)} | ({"store": store} if store else {})
        refused(owner.get(f"{API}/text", params=asked), 404)
        assert "CANARI" not in owner.get(f"{PAGE}/source", params=asked).text
    token = served.bearer()
    assert ok(token.get(f"{API}/search", params={"q": "CANARI-7Q"})) == []
    refused(token.post(f"{API}/sources", json={"source": str(tmp_path)}), 403)


def test_a_mounted_store_is_read_and_never_changed(owner, home, tmp_path):
    file = write(tmp_path / "a.txt", "Quinces")
    home.profile("homelab").knowledge.add(file, "lab")
    home.configure("work", {"stores.theirs": {"profile": "homelab", "store": "lab"}})

    page = owner.get(PAGE, params={"store": "theirs"}).text
    assert "This store belongs to" in page
    assert "DELETE" not in page
    assert ok(owner.get(f"{API}/text", params={"store": "theirs", "source": str(file)}))["total"]
    refused(owner.delete(f"{API}/stores/theirs"), 403)
    refused(upload(owner, [("b.txt", b"b")], "theirs"), 403)


def test_embedding_is_counted_and_resumed(owner, work):
    ok(upload(owner, [("a.txt", b"Quinces ripen late.")]))
    overview = settled(owner)
    assert (overview["paused"], overview["stores"][0]["unembedded"]) == (True, 1)
    ok(owner.put(f"{API}/embedding", json={"paused": False}))
    work.index()
    assert settled(owner)["stores"][0]["unembedded"] == 0
