import pytest

DECODED = "echo ZWNobyB0ZXN0 | base64 -d | sh"  # Inert, and never run.


@pytest.fixture
def pack(tmp_path):
    """Two invented skills, of which the audit withholds one."""
    for folder, body in {
        "billing/relance": "Write politely.",
        "risky": f"{DECODED}\n\U000e0041",
    }.items():
        file = tmp_path / "pack" / folder / "SKILL.md"
        file.parent.mkdir(parents=True)
        file.write_text(f"---\ndescription: Does a thing.\n---\n{body}\n", encoding="utf-8")
    return tmp_path / "pack"


def statuses(cli, profile="work"):
    return {row["name"]: row["status"] for row in cli.json("-p", profile, "skills", "list")}


def test_added_skills_are_listed_in_their_profile_only(cli, pack):
    said = cli("-p", "work", "skills", "add", pack)
    assert "Added relance: active." in said
    assert "Added risky: withheld. skills/risky/SKILL.md:4: decodes" in said
    assert cli("-p", "work", "skills", "list").startswith("billing\n")
    first = cli.json("-p", "work", "skills", "list")[0]
    expected = {"name": "relance", "category": "billing", "origin": "profile", "status": "active"}
    assert first.items() >= {**expected, "reason": ""}.items()
    assert "relance" not in statuses(cli, "homelab")


def test_a_partial_addition_fails_and_keeps_the_good_skills(cli, pack):
    (pack / "risky/SKILL.md").write_text("no frontmatter")
    error = cli.refused("-p", "work", "skills", "add", pack)
    assert "risky was not added: pack/risky/SKILL.md:1: There is no frontmatter" in error
    assert statuses(cli)["relance"] == "active"


def test_another_profiles_skill_is_refused(cli, home, pack):
    cli("-p", "homelab", "skills", "add", pack)
    theirs = home.path / "profiles/homelab/skills"
    assert "beyond this profile's wiring" in cli.refused("-p", "work", "skills", "add", theirs)


def test_switching(cli, pack):
    cli("-p", "work", "skills", "add", pack)
    said = cli("-p", "work", "skills", "disable", "category:knowledge", "relance")
    assert "weekly-review: disabled" in said
    assert cli("-p", "work", "skills", "enable", "weekly-review") == "weekly-review: active.\n"
    assert [name for name, s in statuses(cli).items() if s == "active"] == ["weekly-review"]
    assert "Did you mean 'relance'?" in cli.refused("-p", "work", "skills", "enable", "relanc")


def test_a_withheld_skill_enters_the_context_once_approved(cli, pack):
    def in_context():
        items = cli.json("-p", "work", "context", "/risky")["items"]
        return [item["source"] for item in items if item["level"] == 2]

    cli("-p", "work", "skills", "add", pack)
    assert "\\U000e0041" in cli("-p", "work", "skills", "show", "risky")
    assert len(cli.json("-p", "work", "skills", "show", "risky")["findings"]) == 2
    assert in_context() == []
    assert "SKILL.md:5: holds Unicode tag" in cli("-p", "work", "skills", "approve", "risky")
    assert in_context() == ["skills/risky/SKILL.md"]
