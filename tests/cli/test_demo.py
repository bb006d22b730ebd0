import json
import os
import shlex
import subprocess
import sys

from tests.support.homes import snapshot

TWO_SCREENS = 70


def test_the_fix_the_option_and_the_new_value_come_back_in_the_right_profile_only(cli, tmp_path):
    shown = cli.json("demo", "--into", tmp_path / "a")
    fix, option, value = (list(each["episodes"].values()) for each in shown["recalled"])
    assert [fix[1], option[1], value[1]] == [[], [], []]
    assert any(e["voice"] == "assistant" and "Purge" in e["text"] for e in fix[0])
    assert all(words in " ".join(e["text"] for e in option[0]) for words in ("at night", "the 2nd"))
    assert "19 mars" in value[0][0]["text"]

    told = [t["message"] for c in shown["conversations"] for t in c["turns"] if t["told"]]
    assert told == ["from now on always answer in bullet points"]
    work, homelab = (
        cli("-p", name, "memory", "show", "--home", tmp_path / "a") for name in ("work", "homelab")
    )
    assert told[0] in work
    assert told[0] not in homelab
    assert "hate" not in homelab


def test_the_demo_counts_live_leaves_the_home_alone_and_its_advice_runs(home, cli, tmp_path):
    before = snapshot(home.path)
    answers = {a["asked"]: a for a in cli.json("demo", "--into", tmp_path / "a")["answers"]}
    assert snapshot(home.path) == before
    assert answers["flat pile, all sent"]["foreign"] > answers["flat pile, searched"]["foreign"] > 0
    for name in ("work", "homelab"):
        assert [domain for domain, facts in answers[name]["facts"].items() if facts] == [name]
    assert sum(map(bool, answers["common"]["facts"].values())) > 1

    printed = cli("demo", "--into", tmp_path / "b")
    assert len(printed.splitlines()) <= TWO_SCREENS
    assert printed.count("(nothing)") == 3
    advice = printed.partition("Try next\n")[2].splitlines()
    for line in advice[:-2]:
        words = shlex.split(line)
        assert cli(*words[words.index("--home") :])
    for name in home.profiles():
        census = cli.json("profile", "show", name, "--home", tmp_path / "b")
        assert census["notes"] != "0"
        assert not census["episodes"].startswith("0")
    assert cli.json("doctor", "--home", tmp_path / "b") == []


def test_with_no_model_the_demo_warns_once_and_still_recalls(tmp_path):
    caches = {
        name: str(tmp_path / "empty") for name in ("HF_HOME", "HF_ASSETS_CACHE", "HF_HUB_CACHE")
    }
    command = [sys.executable, "-m", "cloison", "demo", "--into", tmp_path / "demo", "--json"]
    run = subprocess.run(command, env=os.environ | caches, capture_output=True, check=True)
    assert run.stderr.count(b"Warning:") == 1
    answers = {answer["asked"]: answer for answer in json.loads(run.stdout)["answers"]}
    assert answers["flat pile, searched"]["foreign"] > 0
    assert sum(map(bool, answers["common"]["facts"].values())) > 1
