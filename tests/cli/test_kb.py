import json
import subprocess
import sys

import pytest

from tests.support.homes import write
from tests.support.knowledge import files, notes

TABLE = "Réf;Désignation;Prix\nTB-0417;Théière;12,50\nTB-0418;Bol;3,20\n"


@pytest.fixture
def kb(cli, monkeypatch):
    monkeypatch.setenv("CLOISON_PROFILE", "work")
    return cli


def test_add_search_look_up_and_remove(kb, tmp_path):
    table = write(tmp_path / "tarif.csv", TABLE)
    assert "There are no sources" in kb("kb", "list")

    [added] = kb.json("kb", "add", table, "--store", "shop")

    assert (added["status"], added["store"]) == ("indexed", "shop")
    assert kb.json("index")["embedded"] == 0
    [passage] = kb.json("kb", "search", "teapot", "-k", "1", "--store", "shop")
    assert passage.keys() >= {"text", "source", "locator", "score"}
    assert kb("kb", "lookup", "TB-0417") == f"{table}, row 2\n  {passage['text']}\n"
    missed = kb.run("kb", "lookup", "TB-0419", "--json")
    assert (missed.exit_code, json.loads(missed.stdout)) == (1, [])
    assert "shop" in kb("kb", "remove", table)
    assert kb.json("kb", "list") == []


def test_a_batch_reports_each_file_and_fails_if_one_did(kb, tmp_path):
    root = files(tmp_path / "docs", {"a.csv": TABLE, "b.docx": b"broken", "c.png": b"picture"})

    result = kb.run("kb", "add", tmp_path / "absent.pdf", root)

    assert result.exit_code == 1
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert {"indexed a.csv", "failed b.docx", "unsupported c.png"} <= set(lines)
    assert "absent.pdf is missing" in result.stdout
    assert "failed" in kb("kb", "list")
    (root / "b.docx").unlink()
    assert "1 .png" in kb("kb", "sync")


def test_pause_and_resume_with_progress_on_stderr(kb, tmp_path):
    kb("kb", "pause")
    assert "paused" in kb.run("kb", "add", notes(tmp_path / "notes", 3)).stderr
    assert "no vectors yet" in kb.run("kb", "search", "colis").stderr

    assert "3/3" in kb.run("kb", "resume").stderr

    assert kb.run("kb", "search", "colis").stderr == ""


def test_mount_and_unmount(kb, tmp_path):
    kb("kb", "add", write(tmp_path / "tarif.csv", TABLE), "--store", "shop", "--no-wait")
    assert "shop" in kb.refused("-p", "common", "kb", "mount", "shpo", "--of", "work")

    kb("-p", "common", "kb", "mount", "shop", "--of", "work")

    assert kb.json("-p", "common", "kb", "lookup", "TB-0417")[0]["store"] == "work-shop"
    kb("-p", "common", "kb", "unmount", "work-shop")
    assert kb.json("-p", "common", "kb", "list") == []


def test_a_lookup_loads_nothing_heavy(kb, home, tmp_path):
    kb("kb", "add", write(tmp_path / "tarif.csv", TABLE), "--no-wait")
    command = ["-m", "cloison", "--home", home.path, "kb", "lookup", "TB-0417"]

    run = subprocess.run([sys.executable, "-X", "importtime", *command], capture_output=True)

    assert "Théière" in run.stdout.decode()
    assert not [name for name in (b"numpy", b"onnx", b"httpx", b"lxml") if name in run.stderr]
