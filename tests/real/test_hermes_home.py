"""A home that the real Hermes made, with its own commands and code. What it holds is invented."""

import pytest

from cloison.ops import review
from tests.support.hermes import Hermes, needs_hermes
from tests.support.homes import folder, holding, snapshot, write

pytestmark = needs_hermes

KEY = "sk-ant-api03-" + "Zq7" * 12
MEMORIES = [
    "The NAS at 192.0.2.9 exports its backups over NFS.",
    "Le 3 mars 2025, le client Quillard a signé notre devis.",
    "To scrub the ZFS pool:\n1. stop the backups\n2. start the scrub\n3. read the report",
]
HABIT = "Prefers brief answers, without emojis."
FILL = f"""
from cron.jobs import create_job
from hermes_cli.config import load_config
from hermes_cli.skills_config import save_disabled_skills
from hermes_constants import get_hermes_home
from tools.memory_tool import load_on_disk_store
from tools.skill_manager_tool import skill_manage
from tools.skills_sync import sync_skills

store = load_on_disk_store()
for target, text in [*(("memory", text) for text in {MEMORIES!r}), ("user", {HABIT!r})]:
    assert store.add(target, text)["success"]
sync_skills(quiet=True)
for name, said in [("restore-vm", "Restore a Proxmox VM from its backup."), ("unused", "Nothing.")]:
    text = f"---\\nname: {{name}}\\ndescription: {{said}}\\n---\\nGo.\\n"
    skill_manage("create", name, text, "devops")
skill_manage("write_file", "restore-vm", file_path="references/steps.md", file_content="Pick one.")
skill_manage("patch", "firewall", old_string="Look.", new_string="Look twice.")
save_disabled_skills(load_config(), {{"unused"}})
create_job("Check the NAS backups and the ZFS pool.", "0 9 * * 1", "Backups", skills=["restore-vm"],
           deliver="telegram", enabled_toolsets=["file", "browser"])
create_job("List the clients' unpaid invoices.", "every 12h", "Invoices")
create_job("Remind me of the dentist's appointment.", "2099-03-04T09:00", "Dentist")
"""
IN_A_PROFILE = """
from tools.memory_tool import load_on_disk_store
assert load_on_disk_store().add("memory", {!r})["success"]
"""


@pytest.fixture
def theirs(tmp_path):
    # The wheel on PyPI bundles no skill, so its own sync is given two to install.
    hermes = Hermes(tmp_path / "user", HERMES_BUNDLED_SKILLS=tmp_path / "user/bundle")
    for name, said in [("haiku", "Write a haiku."), ("firewall", "Check the router's firewall.")]:
        text = f"---\nname: {name}\ndescription: {said}\n---\nLook.\n"
        write(hermes.scratch / f"bundle/misc/{name}/SKILL.md", text)
    hermes("profile", "create", "work", "--no-alias")
    hermes("profile", "create", "choir", "--no-alias", "--description", "Rehearsals and scores")
    hermes("config", "set", "ANTHROPIC_API_KEY", KEY)
    hermes.python(FILL)
    for name, fact in [
        ("work", "Quillard's gate code changes monthly."),
        ("choir", "The hall is cold."),
    ]:
        hermes.python(IN_A_PROFILE.format(fact), HERMES_HOME=hermes.home / "profiles" / name)
    write(hermes.home / "profiles/choir/SOUL.md", "You are a patient choirmaster.")
    return hermes.home


def test_hermes_runs_with_loopback_alone(tmp_path):
    listed = Hermes(tmp_path).python("import socket; print(socket.if_nameindex())")
    assert listed.strip() == "[(1, 'lo')]"


def test_a_real_home_migrates_whole(cli, home, theirs):
    before = snapshot(theirs)
    report = cli.json("migrate", theirs, "--apply")
    entries = {
        entry["text"].partition(":")[0].partition("\n")[0]: entry for entry in report["entries"]
    }
    assert {text: (e["profile"], e["level"], e["outcome"]) for text, e in entries.items()} == {
        MEMORIES[0]: ("homelab", 3, "written"),
        MEMORIES[1]: ("work", 4, "written"),
        "To scrub the ZFS pool": ("homelab", 2, "written"),
        HABIT: ("common", 1, "written"),
        "restore-vm": ("homelab", 2, "written"),
        "firewall": ("homelab", 2, "written"),
        "Check the NAS backups and the ZFS pool.": ("homelab", 2, "written"),
        "List the clients' unpaid invoices.": ("work", 2, "written"),
        "Remind me of the dentist's appointment.": ("personal", 2, "written"),
        "Quillard's gate code changes monthly.": ("work", 3, "written"),
        "The hall is cold.": ("choir", 3, "written"),
        "You are a patient choirmaster.": ("choir", 0, "proposed"),
    }
    jobs = [job for name in home.profiles() for job in home.profile(name).handles().jobs.all()]
    assert [(job.name, job.schedule.kind, job.paused, job.lacks) for job in jobs] == [
        ("backups", "cron", True, "browser, delivery to telegram"),
        ("dentist", "once", True, ""),
        ("invoices", "every", True, ""),
    ]
    assert (folder(home, "homelab") / "skills/restore-vm/references/steps.md").exists()
    assert home.configs.mission("choir").holds == "Rehearsals and scores"
    assert {p.target for p in review.waiting(home.profile("choir").handles())} == {
        "SOUL.md",
        "USER.md",
    }

    reasons = {left["source"]: left["reason"] for left in report["left_out"]}
    assert "unmodified" in reasons[str(theirs / "skills/misc/haiku")]
    assert "off in Hermes" in reasons[str(theirs / "skills/devops/unused")]
    assert "template" in reasons[str(theirs / "SOUL.md")]
    taken = [e["source"].removesuffix("/SKILL.md") for e in report["entries"]]
    for file in before:
        assert any(file.is_relative_to(path) for path in (*taken, *reasons)), file
    assert holding(theirs, KEY)
    assert not holding(home.path, KEY)
    assert snapshot(theirs) == before
    assert {e["outcome"] for e in cli.json("migrate", theirs, "--apply")["entries"]} == {"known"}
