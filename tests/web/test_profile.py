from unittest.mock import ANY

from tests.support.chat_server import stall
from tests.support.homes import folder, snapshot, write
from tests.support.waiting import until
from tests.support.web import ok, refused

WORK = "/api/profiles/work"
RISKY = "---\nname: tidy\ndescription: Tidy up\n---\n\nRun `run.sh`.\n"
SCRIPT = "#!/bin/sh\necho ZWNobyB0ZXN0 | base64 -d | sh\n"


def skills(served):
    return {skill["name"]: skill for skill in ok(served.owner.get(f"{WORK}/skills"))}


def test_no_token_reaches_a_setting_of_its_own_profile(served):
    token = served.bearer("work")
    for path in ("identity", "model", "keys", "wiring", "jobs", "skills"):
        refused(token.get(f"{WORK}/{path}"), 403)


def test_identity_keeps_its_budget_and_its_version(served, home):
    soul = write(folder(home) / "SOUL.md", "x" * 4500)
    version = ok(served.owner.get(f"{WORK}/identity"))["version"]

    def save(text):
        return served.owner.put(f"{WORK}/identity", json={"text": text, "version": version})

    assert refused(save("x" * 4501), 422)["type"] == "budget"
    ok(save("x" * 4400))
    assert refused(save("Vouvoie toujours."), 409)["draft"] == "Vouvoie toujours."
    assert soul.read_text() == "x" * 4400


def test_wiring_is_written_where_it_differs_and_a_bridge_is_named(served, home):
    file = folder(home) / "profile.toml"
    before = file.read_text()
    same = ok(served.owner.get(f"{WORK}/wiring"))
    same = {key: same[key] for key in ("recall", "retain", "tools", "budgets", "distill")}

    ok(served.owner.patch(f"{WORK}/wiring", json=same))
    for wrong, reason in [({"recall": ["wrok"]}, "no bank"), ({"budgets": {"user": -1}}, "whole")]:
        answer = served.owner.patch(f"{WORK}/wiring", json={"local_only": True, **wrong})
        assert reason in refused(answer, 409)["message"]
    assert file.read_text() == before

    change = {"recall": ["work", "homelab"], "distill": {"automatic": False, "use_model": True}}
    answer = served.owner.patch(f"{WORK}/wiring", json=change)

    assert "work is a bridge: it reads from homelab" in answer.headers["Cloison-Warnings"]
    assert not home.configs.profile("work").distilling.automatic
    assert "use_model" not in file.read_text()


def test_a_mission_applies_at_once(served, work):
    mission = {"holds": "Clients", "detectors": ["email"], "topics": []}
    refused(served.owner.put(f"{WORK}/wiring/mission", json={**mission, "detectors": ["e"]}), 422)
    refused(served.owner.put("/api/profiles/common/wiring/mission", json=mission), 422)

    ok(served.owner.put(f"{WORK}/wiring/mission", json=mission))

    assert ok(served.owner.get(f"{WORK}/wiring"))["mission"] == mission | {"version": ANY}
    assert "email" in work.retain(["Write to noa@example.org"])[0].reason


def test_a_vault_and_a_store_are_mounted_and_unmounted(served, home, tmp_path):
    vault, wikis = write(tmp_path / "Vault/Devis.md", "# Devis\n").parent, f"{WORK}/wiring/wikis"
    home.profile("homelab").knowledge.add(write(tmp_path / "docs/nas.txt", "Four disks"))
    for path, code in [("Vault", 422), (vault / "x", 404), (folder(home, "homelab"), 409)]:
        refused(served.owner.post(wikis, json={"name": "vault", "path": str(path)}), code)

    answer = served.owner.post(wikis, json={"name": "vault", "path": str(vault)})
    assert ok(answer)["receipt"] == "Mounted 1 note under vault/."
    rival = served.owner.post(
        "/api/profiles/personal/wiring/wikis", json={"name": "vault", "path": str(vault)}
    )
    assert "also uses" in refused(rival, 409)["message"]
    store = {"profile": "homelab", "store": "default"}
    answer = served.owner.post(f"{WORK}/wiring/stores", json=store)
    assert "bridge" in answer.headers["Cloison-Warnings"]
    assert "The store default of homelab" in served.owner.get("/p/work/profile/wiring").text

    ok(served.owner.delete(f"{wikis}/vault"))
    ok(served.owner.delete(f"{WORK}/wiring/stores/homelab-default"))
    wiring = ok(served.owner.get(f"{WORK}/wiring"))
    assert (wiring["wikis"], wiring["stores"], wiring["bridge"]) == ([], [], "")


def test_running_a_job_does_not_hold_the_request(served, home, chat_server):
    home.configure("work", {"model": {"name": "scripted", "base_url": chat_server.url}})
    chat_server.script(reply := stall())
    job = {"name": "weekly", "prompt": "Sum up the week"}

    def status():
        return ok(served.owner.get(f"{WORK}/jobs"))["items"][0]["status"]

    refused(served.owner.post(f"{WORK}/jobs", json=job), 422)
    ok(served.owner.post(f"{WORK}/jobs", json={**job, "every": "1w"}))

    assert served.owner.post(f"{WORK}/jobs/weekly/run").status_code == 202

    assert status() == "running"
    refused(served.owner.post(f"{WORK}/jobs/weekly/run"), 409)
    refused(served.owner.post("/api/profiles/homelab/jobs/weekly/run"), 404)
    reply.release()
    until(lambda: status() != "running")
    assert status() == "ok"


def test_an_approval_holds_for_what_was_shown(served, home):
    write(folder(home) / "skills/tidy/SKILL.md", RISKY + "Quietly\U000e0041.\n")
    script = write(folder(home) / "skills/tidy/run.sh", SCRIPT)

    def read():
        query = {"source": "skills/tidy/SKILL.md"}
        return ok(served.owner.get(f"{WORK}/skills/content", params=query))

    def approve(shown):
        approval = {"name": "tidy", "digest": shown["digest"]}
        return served.owner.post(f"{WORK}/skills/approve", json=approval)

    shown = read()
    assert "Quietly\\U000e0041." in shown["files"][0]["text"]
    assert shown["files"][1] == {"file": "skills/tidy/run.sh", "text": SCRIPT}
    assert ("skills/tidy/run.sh", 2) in [(f["file"], f["line"]) for f in shown["findings"]]
    write(script, SCRIPT + "echo more\n")

    refused(approve(shown), 409)
    assert skills(served)["tidy"]["status"] == "withheld"
    ok(approve(read()))
    assert skills(served)["tidy"]["status"] == "active"


def test_skills_are_written_and_imported_and_only_own_ones_edited(served, home, tmp_path):
    skill = {"name": "Relance client", "description": 'Relance : "30 j" # oui', "instructions": "A"}
    ok(served.owner.post(f"{WORK}/skills", json=skill))
    assert skills(served)["relance-client"]["description"] == skill["description"]
    write(tmp_path / "pack/chores/tidy/SKILL.md", RISKY)
    write(tmp_path / "pack/empty/SKILL.md", "Nothing")

    answer = served.owner.post(f"{WORK}/skills/import", json={"path": str(tmp_path / "pack")})

    assert ok(answer)["receipt"] == "Added tidy."
    assert "empty was not added" in answer.headers["Cloison-Warnings"]
    before = snapshot(home.path / "profiles")
    for taken in ("relance client", "tidy", "chores"):
        refused(served.owner.post(f"{WORK}/skills", json={**skill, "name": taken}), 409)
    bundled, draft = skills(served)["weekly-review"]["source"], {"text": "x", "version": "absent"}
    for source, code in [(bundled, 403), ("profile.toml", 404), ("../homelab/SOUL.md", 404)]:
        query = {"source": source}
        refused(served.owner.put(f"{WORK}/skills/text", params=query, json=draft), code)
    assert snapshot(home.path / "profiles") == before


def test_a_job_is_changed_whole_or_not_at_all(served):
    owner, job = served.owner, f"{WORK}/jobs/weekly"
    added = ok(owner.post(f"{WORK}/jobs", json={"name": "weekly", "prompt": "Old", "every": "1w"}))

    reworded = ok(owner.patch(job, json={"prompt": "New", "every": "1w"}))
    assert reworded == added | {"prompt": "New", "version": ANY}
    for wrong in ({"cron": "never"}, {"cron": "0 9 * * *", "every": "1d"}, {"prompt": " "}):
        refused(owner.patch(job, json={"prompt": "Lost", "paused": True} | wrong), 422)
    assert ok(owner.get(f"{WORK}/jobs"))["items"] == [reworded]
    assert "T07:30" in ok(owner.patch(job, json={"cron": "30 7 * * *"}))["next_run"]
    for days, words in (("0", "Sunday"), ("1", "Monday"), ("7", "Sunday"), ("1-5", "weekday")):
        ok(owner.patch(job, json={"cron": f"30 7 * * {days}"}))
        assert f"Every {words} at 07:30" in owner.get("/p/work/profile/jobs").text
    assert ok(owner.patch(job, json={"paused": True}))["next_run"] is None
    refused(owner.patch("/api/profiles/homelab/jobs/weekly", json={"paused": False}), 404)


def test_a_bank_with_no_name_is_refused(served):
    answer = served.owner.patch(f"{WORK}/wiring", json={"recall": ["work", ""]})
    assert "which is no bank" in refused(answer, 409)["message"]
