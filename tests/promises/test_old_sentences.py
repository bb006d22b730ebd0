"""Format 1 stored receipts, and why a proposal waits, as sentences. They open as data."""

import json
import zipfile
from dataclasses import replace

import pytest

import cloison
from cloison.conversations import tables
from cloison.conversations.receipts import TurnReceipt
from cloison.storage import change_log
from cloison.storage.change import Hold
from cloison.storage.paths import AllowedPaths, Folder
from tests.support.cli import Cli
from tests.support.first_release import KEPT, unpacked

PROPOSED = "Not saved yet: the change to USER.md waits for the owner's review (`review accept 10`)."
SAVED = "Saved in wiki/Été (2).md (`undo 7` takes it back)."
RETAINED = "Retained in bank work as 0a1b2c3d4e5f6a7b."
NO_BANK = "The tool retain is off: this profile retains into no bank."
RECEIPTS = {
    SAVED: TurnReceipt("saved", change=7, file="wiki/Été (2).md"),
    f'For every conversation: "Say "tu"." {SAVED}': TurnReceipt(
        "learnt", 'Say "tu".', 7, "wiki/Été (2).md"
    ),
    f'No longer true: "Be brief." {SAVED}': TurnReceipt(
        "withdrawn", "Be brief.", 7, "wiki/Été (2).md"
    ),
    PROPOSED: TurnReceipt("proposed", change=10, file="USER.md"),
    f"You may have changed your mind on this line. {PROPOSED}": TurnReceipt(
        "proposed", change=10, file="USER.md", hold="unsure"
    ),
    RETAINED: TurnReceipt("retained", bank="work", episode="0a1b2c3d4e5f6a7b"),
    "Not saved. The wiki has no note 'A'. Try `wiki search`.": TurnReceipt(
        "refused", "The wiki has no note 'A'.", error="no_note"
    ),
    f"Not saved. {NO_BANK}": TurnReceipt("refused", NO_BANK, error="no_bank"),
    f"Not saved. No fact contains {SAVED}": TurnReceipt("refused", f"No fact contains {SAVED}"),
    "Nothing was changed: the file says so already.": TurnReceipt("unchanged"),
    "Words of 100% no known\nshape?": TurnReceipt("notice", "Words of 100% no known\nshape?"),
}
OUTCOME = {
    "receipts": list(RECEIPTS),
    "warnings": ["A warning."],
    "failure": "",
    "stopped": True,
    "sent_on": {"Tom is off": RETAINED},
}
CITATIONS = {
    "[2] workspace/Bail, signé.pdf, page 3": (2, "workspace/Bail, signé.pdf", "page 3"),
    "[10] https://example.org/a": (10, "https://example.org/a", ""),
    "wiki/Rates.md": (0, "", ""),
}
PIECES = [{"level": 3, "trigger": "reference", "source": s, "text": "x"} for s in CITATIONS]
UNKNOWN = "It changes a line that folding did not write."


def hold(because):
    return json.dumps({"because": because, "origin": "owner", "details": {}, "conversation": "c"})


OLD_ROWS = [
    ("conversations", "entries", "seq", 1, {"outcome": json.dumps(OUTCOME)}),
    ("conversations", "entries", "seq", 1, {"pieces": json.dumps(PIECES)}),
    ("conversations", "entries", "seq", 3, {"text": "Error: There is no tool 'x'."}),
    ("changes", "changes", "id", 9, {"hold": hold(UNKNOWN)}),
    ("changes", "changes", "id", 10, {
        "hold": hold("The note has another owner."),
        "author": "owner",
        "reason": "promote episode 0a1b",
    }),
]  # fmt: skip


def require_data(path, conversation, embedder):
    with cloison.Home.open(path, embedder=embedder, background=False) as home:
        work = home.profile("work")
        entries = work.handles().conversations.entries(conversation)
        unknown, promotion = (work.handles().changes.find(number).hold for number in (9, 10))

    outcome = entries[0].outcome
    assert outcome.receipts == tuple(RECEIPTS.values())
    assert list(map(str, outcome.receipts)) == list(RECEIPTS)
    assert outcome.sent_on == {"Tom is off": RECEIPTS[RETAINED]}
    assert (outcome.warnings, outcome.stopped) == (("A warning.",), True)
    assert {e.seq: e.error for e in entries if e.error} == {3: "There is no tool 'x'."}
    assert {p.source: (p.citation, p.document, p.locator) for p in entries[0].pieces} == CITATIONS
    assert (unknown.code, unknown.because, unknown.conversation) == ("other", UNKNOWN, "c")
    assert promotion == Hold("owned", "owner", {"promotes": "0a1b"})


@pytest.mark.engines
def test_those_of_a_home_are_converted(engine, tmp_path, embedder, request):
    known = unpacked(path := tmp_path / "home", engine, request)
    schemas = {"conversations": tables.SCHEMA, "changes": change_log.SCHEMA}
    with cloison.Home.open(path, embedder=embedder, background=False) as home:
        root = home.path / "profiles/work"
        databases = home.storage.of_profile("work", Folder(root, AllowedPaths((root,))))
        for name, table, key, number, values in OLD_ROWS:
            as_released = replace(schemas[name], migrations=schemas[name].migrations[:1])
            with databases.records(name, as_released).write() as tx:
                for column, value in values.items():
                    tx.execute(f"UPDATE {table} SET {column} = ? WHERE {key} = ?", value, number)

    require_data(path, known["conversation"], embedder)


def test_those_of_an_export_are_converted(tmp_path, embedder):
    with zipfile.ZipFile(KEPT / "export.zip") as kept:
        members = {name: kept.read(name) for name in kept.namelist()}
    for name, table, key, number, values in OLD_ROWS:
        member = f"records/profiles/work/{name}/{table}.jsonl"
        rows = (json.loads(line) for line in members[member].splitlines())
        revised = (row | values if row[key] == number else row for row in rows)
        members[member] = "".join(f"{json.dumps(row)}\n" for row in revised).encode()
    with zipfile.ZipFile(export := tmp_path / "export.zip", "w") as written:
        for member, data in members.items():
            written.writestr(member, data)

    Cli(path := tmp_path / "home")("import", export)

    require_data(path, json.loads((KEPT / "sqlite.json").read_bytes())["conversation"], embedder)
