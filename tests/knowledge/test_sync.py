import os
import shutil

import pytest

import cloison
from cloison.errors import InputError, NotFoundError, StorageError
from cloison.knowledge import tables
from cloison.storage.database import Schema
from tests.support import documents
from tests.support.homes import folder, holding, snapshot, write
from tests.support.knowledge import Recording, cited, files, found, notes, statuses, unwarned
from tests.support.waiting import until


def test_one_bad_file_spoils_no_other_and_each_has_a_status_and_a_remedy(work, tmp_path):
    batch = {
        "bail.pdf": documents.pdf("Les parties.", "Le loyer est révisé chaque janvier."),
        "scan.pdf": documents.scanned_pdf(),
        "half.pdf": documents.half_scanned_pdf(),
        "locked.pdf": documents.encrypted_pdf(),
        "tarifs.docx": documents.docx_with_table(),
        "empty.txt": b"",
        "corrupt.docx": documents.corrupt_docx(),
        "photo.jpg": b"not a document",
    }
    before = snapshot(files(tmp_path / "batch", batch))

    with pytest.warns(cloison.CloisonWarning):
        source = work.knowledge.add(tmp_path / "batch")

    assert statuses(source) == {
        **dict.fromkeys(["bail.pdf", "tarifs.docx"], "indexed"),
        **dict.fromkeys(["scan.pdf", "locked.pdf", "empty.txt", "corrupt.docx"], "failed"),
        "half.pdf": "partial",
        "photo.jpg": "unsupported",
    }
    told = " ".join(source.problems())
    clues = ("OCR", "password", "3-4", "is empty", "save a new copy", "1 .jpg")
    assert [clue for clue in clues if clue not in told] == []
    assert work.knowledge.sources()[0].files == source.files
    assert cited(work.knowledge.search("revision du loyer", k=1)) == [("bail.pdf", "page 2")]
    assert cited(work.knowledge.search("caution", k=1)) == [("half.pdf", "page 2")]
    assert cited(work.knowledge.search("prix hors taxes", k=1)) == [("tarifs.docx", "Tarifs")]
    assert snapshot(tmp_path / "batch") == before


def test_a_project_folder_gives_its_text_and_none_of_its_keys_or_packages(work, tmp_path):
    kept = {"compose.yaml": "image: quince", "src/main.rs": "// quince", "Makefile": "quince: all"}
    skipped = ["prod.env", "secrets.yaml", "tls.key", "uv.lock", "package-lock.json"]
    unlisted = [".env", ".git/config", "node_modules/a/README.md", "env/pyvenv.cfg", "env/bin/run"]
    root = files(tmp_path / "app", kept | dict.fromkeys([*skipped, *unlisted], "quince jam"))

    with pytest.warns(cloison.CloisonWarning, match="look like keys"):
        source = work.knowledge.add(root)

    assert statuses(source) == {
        **dict.fromkeys(["compose.yaml", "main.rs", "Makefile"], "indexed"),
        **dict.fromkeys(skipped, "unsupported"),
    }
    assert {hit.text for hit in work.knowledge.search("quince", k=20)} == set(kept.values())

    write(root / "compose.yaml", "QUINCE=jam")
    with pytest.warns(cloison.CloisonWarning):
        work.knowledge.sync()
    assert "image: quince" not in {hit.text for hit in work.knowledge.search("quince", k=20)}


@pytest.mark.filterwarnings("ignore::cloison.CloisonWarning")
def test_scans_are_read_at_the_first_sync_with_ocr_and_kept_without(work, tmp_path, monkeypatch):
    scan = documents.saved_as(documents.printed("Le portail est vert."), "PDF")
    batch = {
        "scan.pdf": scan,
        "mail.eml": documents.eml("Objet", "Corps.", {"joint.pdf": scan}),
        "photo.png": documents.saved_as(documents.printed("Le portail grince."), "PNG"),
        "sky.png": documents.saved_as(documents.printed(""), "PNG"),
    }
    with monkeypatch.context() as patch:
        patch.setattr("cloison.documents.ocr.is_installed", lambda: False)
        source = work.knowledge.add(files(tmp_path / "post", batch))
        assert sum(".[ocr]" in problem for problem in source.problems()) == 3
        os.utime(tmp_path / "post" / "mail.eml", (1e9, 1e9))
        assert work.knowledge.sync()[0].updated == 0

    [source] = work.knowledge.sync()
    assert statuses(source) == dict.fromkeys(batch, "indexed") | {"sky.png": "unsupported"}
    assert work.knowledge.sync()[0].updated == 0

    monkeypatch.setattr("cloison.documents.ocr.is_installed", lambda: False)
    work.knowledge.sync()
    assert sorted(cited(work.knowledge.search("portail", k=3))) == [
        ("mail.eml", "attachment joint.pdf, page 1 (OCR)"),
        ("photo.png", "page 1 (OCR)"),
        ("scan.pdf", "page 1 (OCR)"),
    ]


def test_only_changes_are_read_or_embedded_and_stale_text_disappears(tmp_path, embedder):
    recording, root = Recording(embedder), notes(tmp_path / "notes", 50)
    with cloison.Home.create(tmp_path / "home", embedder=recording, background=False) as home:
        work = home.profile("work")
        assert work.knowledge.add(root).updated == work.index().embedded == 50
        assert [source.updated for source in work.knowledge.sync()] == [0]
        write(root / "1.txt", "Le colis est perdu.")
        (root / "2.txt").rename(root / "deux.txt")
        (root / "3.txt").unlink()
        (root / "4.txt").touch()
        recording.texts.clear()

        [source] = work.knowledge.sync()
        work.index()

        assert (source.updated, source.removed) == (2, 2)
        assert recording.texts == ["Le colis est perdu."]
        assert found(work, "zk1.") == found(work, "zk3.") == []
        assert cited(work.knowledge.search("zk2", k=1)) == [("deux.txt", "line 1")]


def test_a_failed_update_keeps_the_old_version_flagged_until_it_is_mended(work, tmp_path):
    path = write(tmp_path / "tarifs.docx", documents.docx_with_table())
    work.knowledge.add(path)
    write(path, documents.corrupt_docx())

    with pytest.warns(cloison.CloisonWarning, match="last good version"):
        [source] = work.knowledge.sync()

    assert statuses(source) == {"tarifs.docx": "stale"}
    assert found(work, "hors taxes")
    write(path, documents.docx_with_table())
    assert work.knowledge.sync()[0].status == "indexed"


def test_a_missing_folder_deletes_nothing(work, tmp_path):
    root = notes(tmp_path / "disk", 3)
    work.knowledge.add(root)
    root.rename(tmp_path / "away")

    with pytest.warns(cloison.CloisonWarning, match="connect its disk"):
        [source] = work.knowledge.sync()

    assert (source.status, source.passages) == ("unavailable", 3)
    assert found(work, "zk1")
    (tmp_path / "away").rename(root)
    assert work.knowledge.sync()[0].status == "indexed"


def test_the_empty_mount_point_of_an_absent_disk_deletes_nothing(work, tmp_path):
    root = notes(tmp_path / "disk", 3)
    work.knowledge.add(root)
    root.rename(tmp_path / "away")
    root.mkdir()

    with pytest.warns(cloison.CloisonWarning, match="kb remove"):
        work.knowledge.sync()

    assert found(work, "zk1")


def test_a_folder_that_its_owner_emptied_loses_its_text(work, tmp_path):
    work.knowledge.add(root := notes(tmp_path / "notes", 1))
    (root / "0.txt").unlink()

    assert work.knowledge.sync()[0].removed == 1
    assert work.knowledge.search("zk0") == []


def test_a_subfolder_that_is_out_of_reach_keeps_its_text(work, tmp_path):
    root = files(tmp_path / "root", {"a.txt": "Un."})
    (root / "disk").symlink_to(notes(tmp_path / "disk", 2))
    work.knowledge.add(root)
    shutil.rmtree(tmp_path / "disk")

    with pytest.warns(cloison.CloisonWarning, match="link to nothing"):
        work.knowledge.sync()

    assert found(work, "zk1")


@pytest.mark.parametrize("target", ["nowhere.md", "link.md"], ids=["to nothing", "to itself"])
def test_a_broken_link_fails_alone(work, tmp_path, target):
    root = files(tmp_path / "root", {"a.txt": "Un."})
    (root / "link.md").symlink_to(target)

    with pytest.warns(cloison.CloisonWarning, match="link.md"):
        source = work.knowledge.add(root)

    assert statuses(source) == {"a.txt": "indexed", "link.md": "failed"}


def test_a_document_that_is_open_in_word_is_no_failure(work, tmp_path):
    litter = dict.fromkeys(["~$tarifs.docx", "Thumbs.db", "2026/desktop.ini"], b"\x03Noa")
    root = files(tmp_path / "root", {"tarifs.docx": documents.docx_with_table(), **litter})

    assert statuses(work.knowledge.add(root)) == {"tarifs.docx": "indexed"}


@pytest.mark.parametrize("loss", ["deleted", "damaged"])
def test_the_cache_can_be_lost_and_the_next_search_rebuilds_it(home, work, tmp_path, loss):
    work.knowledge.add(notes(tmp_path / "notes", 3))
    if loss == "deleted":
        shutil.rmtree(folder(home) / "cache")
    else:
        write(folder(home) / "cache/store-default.sqlite", b"not a database" * 100)

    assert found(work, "zk1")


def test_an_index_that_cannot_be_rebuilt_is_an_error_and_no_empty_result(home, work, tmp_path):
    work.knowledge.add(notes(tmp_path / "notes", 3))
    shutil.rmtree(folder(home) / "cache")
    shutil.rmtree(tmp_path / "notes")

    for ask in (work.knowledge.search, work.knowledge.lookup):
        with pytest.raises(StorageError, match="is missing"):
            ask("zk1")


def test_a_new_analysis_reads_again_but_embeds_nothing_and_loses_nothing(
    work, tmp_path, monkeypatch
):
    work.knowledge.add(notes(tmp_path / "notes", 2))
    work.knowledge.add(gone := write(tmp_path / "gone.txt", "La clé est sous le pot."))
    work.index()
    gone.unlink()
    old = tables.SCHEMA
    monkeypatch.setattr(tables, "SCHEMA", Schema(old.migrations, old.derivation + 1, old.rederive))

    with unwarned():
        assert [source.updated for source in work.knowledge.sync()] == [2, 0]

    assert statuses(work.knowledge.sources()[1]) == {"gone.txt": "indexed"}
    assert work.index().embedded == 0
    assert found(work, "sous le pot")


@pytest.fixture
def upgraded(work, tmp_path, monkeypatch):
    """A store that was indexed by readers which ran an exponent into its number."""
    with monkeypatch.context() as before:
        before.setattr("cloison.documents.READER_VERSION", 0)
        before.setattr("cloison.documents.typography.scripted", lambda text, _: text)
        work.knowledge.add(write(tmp_path / "tank.html", "The tank holds 10<sup>6</sup> litres."))
        work.index()


def test_a_small_store_is_read_again_by_its_first_search(work, upgraded):
    assert [source.status for source in work.knowledge.sources()] == ["indexed"]
    assert work.knowledge.search("tank")[0].text == "The tank holds 10⁶ litres."


def test_a_large_store_answers_until_it_is_read_again(work, upgraded, monkeypatch):
    monkeypatch.setattr("cloison.knowledge.store.MOST_PASSAGES_A_SEARCH_READS_AGAIN", 0)
    monkeypatch.setattr(work.handles().background, "enabled", False)
    with pytest.warns(cloison.CloisonWarning, match="earlier version"):
        assert work.knowledge.search("tank")[0].text == "The tank holds 106 litres."

    monkeypatch.setattr(work.handles().background, "enabled", True)
    work.handles().stores.embed_in_background()
    until(lambda: not work.handles().stores.runner.statuses())
    work.index()
    assert work.knowledge.search("tank")[0].text == "The tank holds 10⁶ litres."


def test_a_mounted_store_answers_until_its_owner_reads_it_again(home, work, upgraded):
    home.configure("common", {"stores.theirs": {"profile": "work", "store": "default"}})
    assert "106" in home.profile("common").knowledge.search("tank")[0].text
    work.index()
    assert "10⁶" in home.profile("common").knowledge.search("tank")[0].text


def test_an_interrupted_add_says_so_and_index_finishes_it(work, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    work.knowledge.add(write(tmp_path / "other.txt", "Un autre colis."))
    work.index()
    with pytest.raises(KeyboardInterrupt):
        work.knowledge.add(notes(tmp_path / "notes", 3), progress=interrupt)

    with pytest.warns(cloison.CloisonWarning, match="kb sync"):
        assert not found(work, "zk1")
    work.index()
    assert found(work, "zk1")


def test_the_list_of_sources_is_a_plain_file_and_the_truth(home, work, tmp_path):
    first, second = write(tmp_path / "a.txt", "Premier."), write(tmp_path / "b.txt", "Second.")
    work.knowledge.add(first)
    work.knowledge.add(first)
    manifest = folder(home) / "state/stores/default/sources.txt"
    assert manifest.read_text().splitlines()[1:] == [str(first)]

    write(manifest, f"{second}\r\n")

    assert [passage.text for passage in work.knowledge.search("premier")] == ["Second."]


def test_a_home_can_move(tmp_path, embedder):
    with cloison.Home.create(tmp_path / "old", embedder=embedder, background=False) as home:
        home.profile("work").knowledge.add(notes(folder(home) / "workspace/notes", 2))
    (tmp_path / "old").rename(tmp_path / "new")

    assert not holding(tmp_path / "new", str(tmp_path))
    with cloison.Home.open(tmp_path / "new", embedder=embedder, background=False) as home:
        knowledge = home.profile("work").knowledge
        assert knowledge.sync()[0].status == "indexed"
        assert knowledge.search("zk1")[0].source == "workspace/notes/1.txt"


def test_removing_a_source_erases_its_text_and_leaves_its_files(home, work, tmp_path):
    root = notes(tmp_path / "notes", 2)
    for store in ("one", "two"):
        work.knowledge.add(root, store)
    assert len(work.knowledge.search("colis")) == 2

    assert work.knowledge.remove(root) == ["one", "two"]

    assert work.knowledge.sources() == work.knowledge.search("colis") == []
    assert not holding(home.path, "zk1")
    assert len(snapshot(root)) == 2
    with pytest.raises(NotFoundError, match="no source"):
        work.knowledge.remove(root)


def test_secrets_are_left_out_of_text_headings_rows_and_long_keys(home, work, tmp_path):
    body = "\n".join(["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQDFauxFauxFaux12"] * 50)
    contents = {
        "nas.md": "# mot de passe du NAS : Faux-Mdp-42\n\nLe NAS est au grenier.",
        "acces.csv": "Hôte;Mot de passe\nhv-02;Faux-Mdp-43\nhv-03;Faux-Mdp-44\n",
        "key.txt": f"-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n\nFin.",
    }
    with pytest.warns(cloison.CloisonWarning, match="secrets were left out"):
        source = work.knowledge.add(files(tmp_path / "root", contents))

    assert set(statuses(source).values()) == {"partial"}
    for secret in ("Faux-Mdp", "faux-mdp", "FauxFaux"):
        assert not holding(home.path, secret)
    assert found(work, "grenier")
    assert work.knowledge.lookup("hv-02")[0].text.endswith("[secret removed]")


@pytest.mark.parametrize("store", ["", "../homelab", "Mes contrats", "memory", None])
def test_a_bad_store_name_is_refused(work, tmp_path, store):
    with pytest.raises(InputError):
        work.knowledge.add(write(tmp_path / "a.txt", "Un."), store)


@pytest.mark.parametrize("source", ["", "/no/such/file.pdf", "a\nb", "ftp://127.0.0.1/a", ["a"]])
def test_a_source_that_cannot_be_reached_is_refused_and_not_listed(work, source):
    with pytest.raises(cloison.CloisonError):
        work.knowledge.add(source)
    assert work.knowledge.sources() == []


def test_a_name_that_the_list_of_sources_cannot_hold_is_refused(home, work):
    with pytest.raises(InputError, match="Rename it"):
        work.knowledge.add(write(folder(home) / "#devis.txt", "Un devis."))


def test_names_as_people_give_them(work, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("Devis\u00a0: été #2.TXT", "\u202fb.txt"):
        write(tmp_path / name, "Un devis.")
        assert work.knowledge.add(name).name == str(tmp_path / name)
    assert [source.status for source in work.knowledge.sync()] == ["indexed", "indexed"]
