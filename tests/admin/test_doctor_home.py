"""The doctor on a whole home, and its repairs."""

import json

import pytest

import cloison
from cloison.admin.demo import compare
from cloison.admin.doctor import MOST_OF_A_KIND, examine, fix_findings
from tests.admin.test_doctor import CLAUSE, RATES, SKILL
from tests.support.homes import folder, holding, snapshot, write

REMOTE = '[core]\n\tbare = false\n[remote "origin"]\n\tfetch = x\n\turl = https://me:Xk29@git.invalid/r\n'


def rules(home, profile=None):
    return [finding.rule for finding in examine(home, profile)]


def written(home):
    files = snapshot(home.path).items()
    return {path: data for path, data in files if not {"cache", "state"} & set(path.parts)}


@pytest.fixture
def untidy(home):
    soul = "Be brief. The NAS is at\r\n192.0.2.14 for now. Be kind.\r\n- Orvanne paie 580 €\r\n"
    write(folder(home) / "SOUL.md", soul.encode("cp1252"))
    memory = f"## Hosts\n\n- hv-02 listens on port 8006\n- Be kind\n\n## Contrat\n\n{CLAUSE * 4}"
    write(folder(home) / "MEMORY.md", memory)
    write(folder(home) / "skills/q/SKILL.md", SKILL.format("", f"Use:\n\n{RATES}\nThen send.\n"))
    return home


def test_a_fresh_home_and_the_demo_are_clean_and_left_as_they_were(home, cli):
    assert cli.json("doctor", "--strict") == []
    compare(home)
    before = {path: data for path, data in snapshot(home.path).items() if "cache" not in path.parts}
    assert cli.json("doctor") == []
    assert {p: d for p, d in snapshot(home.path).items() if "cache" not in p.parts} == before


def test_findings_fail_only_a_strict_run(untidy, cli):
    first, *_ = cli.json("-p", "work", "doctor")
    assert list(first)[:6] == ["rule", "level", "path", "line", "message", "fix"]
    assert "profiles/work/SOUL.md:1: warning [identity-fact]" in cli("doctor")
    assert cli.run("doctor", "--strict").exit_code == 1
    assert cli.json("-p", "homelab", "doctor", "--strict") == []
    assert "no profile 'wrok'" in cli.refused("-p", "wrok", "doctor")


def test_mending_loses_nothing_is_idempotent_and_can_be_undone(untidy, work):
    before = written(untidy)
    mended = fix_findings(untidy)
    assert [done.done for done in mended] == [True] * 5
    assert examine(untidy) == []
    assert (folder(untidy) / "SOUL.md").read_bytes() == b"Be brief. Be kind.\r\n"
    for text in ("at 192.0.2.14 for now.", "paie 580 €", "port 8006", CLAUSE * 3, RATES):
        assert holding(folder(untidy) / "wiki", text)
    assert work.handles().skills.get("quote").wiki == ("quote data",)
    assert fix_findings(untidy) == []
    for change in reversed([change for done in mended for change in done.changes]):
        work.handles().changes.undo(change)
    assert written(untidy) == before


@pytest.mark.parametrize(
    "head", ["metadata:\n    cloison-wiki: A\n", "metadata:\n  cloison-wiki:\n    - A\n  x: y\n"]
)
def test_a_moved_table_joins_the_skill_s_other_pointers(home, work, cli, head):
    write(folder(home) / "wiki/A.md", "A note.")
    write(folder(home) / "skills/q/SKILL.md", SKILL.format(head, RATES))
    result = cli.run("doctor", "--fix", "--json")
    assert (json.loads(result.stdout), "go back: `-p work undo 1`." in result.stderr) == ([], True)
    assert work.handles().skills.get("quote").wiki == ("A", "quote data")


def test_one_finding_is_mended_by_an_id_that_outlives_other_edits(untidy):
    first, *_, last = (finding.id for finding in examine(untidy))
    left = [finding.id for finding in examine(untidy)][1:-1]
    assert [m.done for chosen in (first, last) for m in fix_findings(untidy, only=[chosen])] == [
        True
    ] * 2
    assert [finding.id for finding in examine(untidy)] == left
    with pytest.raises(cloison.CloisonError, match="no finding"):
        fix_findings(untidy, only=[first])


def test_a_move_that_fails_leaves_no_half_and_stops_no_other(untidy):
    (folder(untidy) / "SOUL.md").chmod(0o400)
    assert [done.done for done in fix_findings(untidy)] == [False, False, True, True, True]
    assert not holding(folder(untidy) / "wiki", "192.0.2.14")


def test_a_broken_profile_or_bank_is_a_finding_and_the_rest_is_examined(untidy):
    write(folder(untidy, "education") / "profile.toml", "recall = [")
    write(untidy.path / "banks/homelab/bank.sqlite", "not a database" * 99)
    (untidy.path / "banks/personal/bank.sqlite").unlink()
    findings = examine(untidy)
    unread = {finding.path for finding in findings if finding.rule == "unreadable"}
    assert {"profiles/education/profile.toml", "banks/homelab", "banks/personal"} <= unread
    assert "identity-fact" in {finding.rule for finding in findings}
    assert not (untidy.path / "banks/personal/bank.sqlite").exists()


def test_banks_need_a_mission_and_one_writer(home):
    home.create_profile("acme")
    home.configure("homelab", {"retain": "work"})
    assert rules(home) == ["bank-no-mission", "bank-many-writers"]
    assert (rules(home, "homelab"), rules(home, "personal")) == (["bank-many-writers"], [])


def test_a_zoo_is_advice_that_can_be_switched_off(home):
    for n in range(4):
        home.create_profile(f"client{n}", mission="One client.")
    assert rules(home) == ["profile-zoo"]
    home.configure_defaults({"doctor.ignore": ["profile-zoo", "orphans"]})
    [finding] = examine(home)
    assert "Did you mean 'orphan'" in finding.fix


def test_an_open_home_is_closed_and_its_env_with_it(home):
    write(folder(home) / ".env", "KEY=x").chmod(0o644)
    assert rules(home) == []
    for path in (home.path, home.path / "profiles", folder(home)):
        path.chmod(0o755)
    assert rules(home) == ["open-home", "open-env"]
    fix_findings(home)
    assert (home.path.stat().st_mode & 0o777, rules(home)) == (0o700, [])


def test_a_git_remote_is_found_above_the_home_and_through_a_worktree(home, tmp_path):
    write(home.path / ".git/config", '[remote "x"]\n[submodule "s"]\n\turl = y\n')
    assert rules(home) == []
    write(tmp_path / "main/.git/config", REMOTE)
    write(tmp_path / "main/.git/worktrees/w/commondir", "../..\n")
    write(tmp_path / ".git", "gitdir: main/.git/worktrees/w\n")
    [finding] = examine(home, "work")
    assert (finding.rule, finding.level, "Xk29" in str(finding)) == ("git-remote", None, False)


def test_a_mounted_note_is_named_where_it_is(home, tmp_path):
    write(tmp_path / "vault/A.md", "[[Gone]]")
    home.configure("work", {"wiki.vault.path": str(tmp_path / "vault")})
    assert [(f.rule, f.path) for f in examine(home)] == [("broken-link", "../vault/A.md")]


def test_a_flood_of_one_kind_is_counted(home):
    for n in range(MOST_OF_A_KIND + 5):
        write(folder(home) / f"wiki/{n}.md", "Alone.")
    *others, last = examine(home, "work")
    assert (len(others) + 1, "5 more" in last.message) == (MOST_OF_A_KIND, True)


@pytest.mark.parametrize(
    ("file", "rule"),
    [
        ("SOUL.md", "Never run rm -rf on 192.0.2.14."),
        ("SOUL.md", "You must not write to our client Orvanne."),
        ("MEMORY.md", "- Ne redémarre jamais 192.0.2.14."),
        ("USER.md", "- Ask me before you reboot 192.0.2.14."),
    ],
)
def test_a_rule_that_holds_the_agent_back_is_not_moved_out_of_the_prompt(cli, home, file, rule):
    path = write(folder(home) / file, rule)
    [finding] = cli.json("-p", "work", "doctor", "--fix")
    assert ("It is a rule" in finding["fix"], path.read_text()) == (True, rule)


def test_a_small_table_of_data_is_moved_whole(cli, home, work):
    table = "| Client | TJM |\n|---|---|\n| Kerné | 550 € |\n| Armorik | 430 € |"
    memory = write(folder(home) / "MEMORY.md", f"## Rates\n\n{table}\n")
    assert cli.json("-p", "work", "doctor", "--fix") == []
    assert memory.read_text() == "## Rates\n\n- See [[Rates]].\n"
    assert table in work.handles().wiki.read("Rates").text
