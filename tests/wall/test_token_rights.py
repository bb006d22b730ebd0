"""Inside its own profile, a token gets no more than a model's tools would."""

from datetime import date

import cloison
from cloison.episodes.tables import SCHEMA
from tests.support.homes import folder, write
from tests.support.web import ok, refused

WORK = "/api/profiles/work"
KEY = "Zx81kQp0Lm3Vb7Nc"


def test_a_secret_in_a_file_is_shown_to_the_owner_alone(served, home):
    for file in ("MEMORY.md", "journal/2026-01-01.md", "wiki/NAS.md", "workspace/nas.txt"):
        write(folder(home) / file, f"- The NAS has API_TOKEN={KEY}\n")
    token = served.bearer()

    for path in (
        "memory/MEMORY.md",
        "journal/2026-01-01",
        "notes/read?note=NAS",
        "files/text?path=nas.txt",
    ):
        assert KEY in served.owner.get(f"{WORK}/{path}").text
        shown = str(ok(token.get(f"{WORK}/{path}")))
        assert ("The NAS" in shown, KEY in shown) == (True, False), path
    for path in ("notes/search?q=NAS", "knowledge/search?q=NAS&store=workspace"):
        assert KEY not in str(ok(token.get(f"{WORK}/{path}")))
    assert KEY not in str(ok(token.post(f"{WORK}/context", json={"message": "[[NAS]]"})))
    refused(token.get(f"{WORK}/files/content?path=nas.txt"), 403)
    versions = {ok(c.get(f"{WORK}/memory/MEMORY.md"))["version"] for c in (token, served.owner)}
    assert len(versions) == 1


def test_withheld_episodes_can_be_neither_read_nor_counted(served, home, work):
    work.retain([cloison.Episode(f"Orvanne signed lot {n}", date(2026, 1, n)) for n in (1, 2, 3)])
    with home.storage.bank("work").writing(SCHEMA) as tx:
        tx.execute("UPDATE episodes SET withheld = 'Off mission.' WHERE text NOT LIKE '%1'")
    token = served.bearer()

    page = ok(token.get(f"{WORK}/episodes?limit=1"))

    assert ([e["text"] for e in page["items"]], page["more"]) == (["Orvanne signed lot 1"], False)
    refused(token.get(f"{WORK}/episodes?withheld=true"), 403)
    assert len(ok(served.owner.get(f"{WORK}/episodes"))["items"]) == 3
    for withheld in ok(served.owner.get(f"{WORK}/episodes?withheld=true"))["items"]:
        refused(token.get(f"{WORK}/episodes/{withheld['id']}"), 404)
