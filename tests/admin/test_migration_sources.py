"""What is read from each kind of source. All the data is invented."""

import json
from datetime import date
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cloison.admin.migration import sources
from cloison.admin.migration.editing import plan_text, read_plan
from cloison.admin.migration.entries import Plan, PlanEntry
from cloison.admin.migration.sources import blocks as flat
from cloison.admin.migration.sources import reader
from cloison.clock import Clock
from cloison.errors import InputError, NotFoundError
from cloison.language.validation import storable
from tests.support.homes import write

STEPS = "1. Stop the proxy\n2. Copy the files\n3. Restart it"
CODE = "```sh\nif true; then\n  zfs list\n\nfi\n```"
TABLE = "| host | use |\n|---|---|\n| hv-01 | billing |"
WRAPPED = "The billing server runs in a container on the first host, behind\nthe proxy."
LONG = "The billing server runs in a container on the first host of the rack"


@pytest.fixture
def read(tmp_path):
    return lambda path: sources.read(path, tmp_path / "home", Clock())


def left_out(plan):
    return {str(left.source.relative_to(plan.source)): left.reason for left in plan.left_out}


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("- one\n* two\n+ three\n• four", ["one", "two", "three", "four"]),
        ("One fact\nAnother fact.\n\nA third", ["One fact", "Another fact.", "A third"]),
        (f"{LONG}\nRent is paid monthly.", [LONG, "Rent is paid monthly."]),
        (f"{LONG}\nhv-02 is spare", [LONG, "hv-02 is spare"]),
        (f"{WRAPPED}\nRent is paid monthly.", [WRAPPED, "Rent is paid monthly."]),
        (f"- {WRAPPED}\n- two", [WRAPPED, "two"]),
        ("one\n§\ntwo:\n- a\n- b\n§\nthree\nlines\n", ["one", "two:\n- a\n- b", "three\nlines"]),
        ("- one\n  - detail\n- two", ["one\n- detail", "two"]),
        (f"To renew it:\n\n{STEPS}\n- a fact", [f"To renew it:\n\n{STEPS}", "a fact"]),
        (f"## Renewal\n{STEPS}", [STEPS]),
        ("## Money\n1. Rent is 940.\n2. The car is old.", ["Rent is 940.", "The car is old."]),
        ("1. Rent is 940.\n2. Use metres.", ["Rent is 940.", "Use metres."]),
        (f"{TABLE}\n\nA fact.", [TABLE, "A fact."]),
        (f"List the pools with:\n\n{CODE}\n{CODE}", [f"List the pools with:\n\n{CODE}", CODE]),
        ("Be brief.\n\n**Why:** no time.", ["Be brief.\n\n**Why:** no time."]),
        ("## Empty\n## Never use sudo without asking\n", ["Never use sudo without asking"]),
        ("Title\n=====\n\n<!-- note -->\n\n---\n- one", ["one"]),
    ],
)
def test_a_file_is_cut_where_its_writer_meant(text, entries):
    assert [block.text for block in flat.split_blocks(text)] == entries


def test_an_entry_knows_its_line_and_every_heading_above_it():
    text = "# Work\n## Orvanne\n- a\n\nContacts:\n- b\n## Tessier\nc\n§\n\nd"
    assert [(b.text, b.line, b.heading) for b in flat.split_blocks(text)] == [
        ("a", 3, "Work › Orvanne"),
        ("b", 6, "Work › Orvanne › Contacts"),
        ("c", 8, "Work › Tessier"),
        ("d", 11, "Work › Tessier"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_any_usual_encoding_reads_the_same(read, tmp_path, encoding):
    file = write(tmp_path / "m.txt", "Café à 3 €\r\n§\r\nThé\r\n".encode(encoding))
    assert [entry.text for entry in read(file).entries] == ["Café à 3 €", "Thé"]


def test_what_is_no_source_is_refused_with_a_remedy(read, tmp_path):
    with pytest.raises(NotFoundError, match="does not exist"):
        read(tmp_path / "absent.md")
    for path, said in [
        (write(tmp_path / ".env", "A=b"), "never copied"),
        (write(tmp_path / "m.json", "[]"), "kb add"),
        (write(tmp_path / "m.md", b"\0\0\0\0\1\2"), "binary"),
        (write(tmp_path / "photos/a.txt", "a").parent, "not a Hermes home"),
        (write(tmp_path / "home/profiles/work/MEMORY.md", "a"), "inside this home"),
    ]:
        with pytest.raises(InputError, match=said):
            read(path)


def test_an_openclaw_workspace(read, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_digests", lambda: {reader.digest("Seeded advice.")})
    root = tmp_path / "workspace"
    write(root / "SOUL.md", "Seeded  advice.\n\nBe dry and exact.")
    write(root / "IDENTITY.md", "- **Name:** Pince\n- **Emoji:**\n  _(choose one)_")
    write(root / "USER.md", "<!-- status: superseded -->\n\n- Prefer long.\n\n- Prefer short.")
    write(root / "TOOLS.md", "- The NAS is nas-01.")
    write(root / "HEARTBEAT.md", "- Check mail.")
    write(root / "memory/2026-03-04.md", "- Swapped the disk.")
    write(root / "memory/2026-13-45.md", "- Lost in time.")
    session = "# Session: 2026-03-05\n\n- **Session ID**: 7\n\n"
    session += "user: We keep Caddy.\nassistant: Good.\n\nIt is wise.\n"
    write(root / "memory/2026-03-05-proxy.md", session)
    write(root / "skills/scrub/SKILL.md", "---\nname: scrub\ndescription: Scrub a pool.\n---\nGo.")
    write(root / "canvas/index.html", "<p>")
    plan = read(root)
    assert [(e.kind, e.text) for e in plan.entries if not e.skip] == [
        ("identity", "Be dry and exact."),
        ("identity", "**Name:** Pince"),
        ("fact", "Prefer short."),
        ("fact", "The NAS is nas-01."),
        ("journal", "Swapped the disk."),
        ("journal", "We keep Caddy."),
        ("skill", "scrub: Scrub a pool."),
    ]
    assert [e.day for e in plan.entries if e.kind == "journal"] == [
        date(2026, 3, d) for d in (4, 5)
    ]
    assert {"HEARTBEAT.md", "canvas", "SOUL.md", "IDENTITY.md"} <= set(left_out(plan))
    assert "is no day" in left_out(plan)["memory/2026-13-45.md"]


def test_openclaw_s_own_folder_gives_each_agent_a_profile(read, tmp_path):
    write(tmp_path / "oc/openclaw.json", "{}")
    write(tmp_path / "oc/credentials/key", "x")
    write(tmp_path / "oc/workspace/MEMORY.md", "- one")
    write(tmp_path / "oc/workspace-Atelier/USER.md", "- two")
    plan = read(tmp_path / "oc")
    assert [(e.text, e.profile) for e in plan.entries] == [("one", None), ("two", "atelier")]
    assert "never copied" in left_out(plan)["credentials"]


@pytest.mark.parametrize("kind", ["type: feedback", "metadata:\n  type: feedback"])
@pytest.mark.parametrize("named", ["projects/app/memory", "."])
def test_claude_code_s_memory(read, tmp_path, kind, named):
    memory = tmp_path / "claude/projects/app/memory"
    rule = "Test on a real database.\n\n**Why:** a mock hid a fault.\n**How to apply:** always."
    write(memory / "MEMORY.md", "- [Tests](feedback_tests.md) — real\n- [Gone](gone.md) — hook\n")
    write(memory / "feedback_tests.md", f"---\nname: feedback_real_tests\n{kind}\n---\n\n{rule}\n")
    write(tmp_path / "claude/CLAUDE.md", "- Use tabs.\n\n@other.md\n")
    write(tmp_path / "claude/projects/app/7.jsonl", "{}")
    plan = read(tmp_path / "claude" / named)
    *instructions, gone, topic = plan.entries
    assert gone.text == "[Gone](gone.md) — hook"
    assert (topic.text, topic.heading, topic.about_user, topic.line) == (
        rule, "real tests", True, 6 + kind.count("\n")
    )  # fmt: skip
    if named == ".":
        assert [(e.text, bool(e.skip)) for e in instructions] == [
            ("Use tabs.", False),
            ("@other.md", True),
        ]
        assert "sessions" in left_out(plan)["projects/app/7.jsonl"]


def test_a_bad_part_of_a_hermes_home_is_reported_and_stops_no_other(read, tmp_path):
    root = tmp_path / "hermes"
    write(root / "memories/MEMORY.md", "One.")
    write(root / "memories/USER.md", b"\0\0\0\0\1\2")
    write(root / "profiles/lab/cron/jobs.json", "{")
    (root / "SOUL.md").symlink_to(write(tmp_path / "home/profiles/work/SOUL.md", "Theirs."))
    schedules = [
        {"kind": "interval", "minutes": 2880},
        {"kind": "cron", "expr": "0 9 * * * 30"},
        {"kind": "once", "run_at": "2001-01-01T09:00:00+00:00"},
        {"kind": "lunar"},
    ]
    jobs = [{"id": str(n), "prompt": "Go.", "schedule": when} for n, when in enumerate(schedules)]
    write(root / "cron/jobs.json", json.dumps({"jobs": jobs}))
    plan = read(root)
    fact, every, seconds, past = plan.entries
    assert (fact.text, str(every.job.schedule), every.skip) == ("One.", "every 2d", "")
    assert "not a cron schedule" in seconds.skip
    assert "has passed" in past.skip
    reasons = left_out(plan)
    assert "job 4" in reasons["cron/jobs.json"]
    assert "binary" in reasons["memories/USER.md"]
    assert "not valid JSON" in reasons["profiles/lab/cron/jobs.json"]
    assert "not followed" in reasons["SOUL.md"]


FORMS = [
    "{}", "- {}", "1. {}", "2) Stop {}", "  {}", "# {}", "## {}", "{}:", "**{}**", "| {} | b |",
    "```", "", "§", "---", "===", f"{LONG} {{}},",
]  # fmt: skip


@given(st.lists(st.sampled_from(FORMS), max_size=12))
def test_each_line_of_a_memory_file_is_in_one_entry_or_heads_some(forms):
    lines = [form.format(f"w{n}x") for n, form in enumerate(forms)]
    blocks = list(flat.split_blocks("\n".join(lines)))
    for n, (form, following) in enumerate(zip(forms, [*forms[1:], ""], strict=False)):
        holders = [block for block in blocks if f"w{n}x" in block.text]
        may_head = form.startswith("#") or following in ("---", "===") or form in ("{}:", "**{}**")
        assert len(holders) == ("{}" in form) or (may_head and not holders)
        assert all(block.line <= n + 1 for block in holders)


hard = st.text("a é'\"\\\n\r\t#[]=\x1b\x7f\u2028", min_size=1, max_size=8).map(str.strip)
entries = st.builds(
    PlanEntry, hard, st.just(Path("/notes/MEMORY.md")), heading=hard, reason=hard, note=hard,
    skip=hard,
    day=st.none() | st.dates(), profile=st.sampled_from([None, "work"]), level=st.integers(0, 4),
    sure=st.booleans(),
)  # fmt: skip


@given(entries, hard)
@example(PlanEntry("a\r\nb", Path("/notes/MEMORY.md")), "a\r\nb")
def test_a_plan_that_nobody_edits_reads_back_as_it_was_written(tmp_path_factory, entry, mission):
    plan = Plan(Path("/notes"), "flat", (entry,), (), {"acme": mission})
    file = write(tmp_path_factory.mktemp("plan") / "plan.toml", plan_text(plan).encode())
    assert read_plan(file) == plan


odd = st.sampled_from([None, "", "é", "a\0", "\ud800", "0 9 * * *", 0, -1, 10**30, [], ["\0"]])
when = st.fixed_dictionaries(
    {"kind": st.sampled_from(["cron", "interval", "once"])},
    optional=dict.fromkeys(["expr", "minutes", "run_at"], odd),
)
job_fields = ["id", "name", "prompt", "skills", "script", "deliver"]
jobs = st.fixed_dictionaries({"schedule": when}, optional=dict.fromkeys(job_fields, odd))


@given(st.lists(jobs, max_size=3))
@example([{"name": "a\0", "prompt": "\0", "schedule": {"kind": "interval", "minutes": 5}}])
def test_each_hermes_job_is_planned_as_text_or_listed_as_left_out(tmp_path_factory, written):
    root = tmp_path_factory.mktemp("hermes")
    write(root / "cron/jobs.json", json.dumps(written))
    plan = sources.read(root, root / "home", Clock())
    assert len(plan.entries) + len(plan.left_out) == len(written)
    texts = [entry.text + entry.heading for entry in plan.entries]
    assert list(map(storable, texts)) == texts
    assert len(read_plan(write(root / "plan.toml", plan_text(plan))).entries) == len(texts)
