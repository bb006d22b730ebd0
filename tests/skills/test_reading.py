import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloison.errors import InputError, NotFoundError
from cloison.search.query import Query
from cloison.skills import Skill, folder
from cloison.skills import skill as reader

PLACED = Skill("folder", "general", "profile", "skills/folder/SKILL.md")
RELANCE = "Relance client : à utiliser après 30 jours"
TEXT = f"---\nname: relance\ndescription: {RELANCE}\n---\n\nÉcris poliment.\n"


def read(head):
    return reader.parse_skill(f"---\n{head}\n---\nBody.".encode(), PLACED)


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("cp1252"),
        TEXT.encode("utf-16"),
        f"\n\n{TEXT}".encode(),
        TEXT.replace("description: Relance client", "Description: >\n  Relance client\n ").encode(),
    ],
)
def test_a_skill_loads_as_people_save_it(place, data):
    place.put("relance/SKILL.md", data)
    skill = place.skills.get("relance")
    assert (skill.status, skill.description, skill.body) == ("active", RELANCE, "Écris poliment.")
    assert (skill.origin, skill.source) == ("profile", "skills/relance/SKILL.md")


def test_an_escape_that_spells_half_a_character_is_shown_as_unreadable(place):
    place.put("x/SKILL.md", '---\ndescription: "a\\ud800"\n---\n')
    assert place.skills.get("x").description == "a\ufffd"


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("x/SKILL.md", "# Just a title", "skills/x/SKILL.md:1: There is no frontmatter"),
        ("x/SKILL.md", "", "skills/x/SKILL.md:1: There is no frontmatter"),
        ("x/SKILL.md", "---\nname: x\n", "skills/x/SKILL.md:1: No `---` line closes"),
        ("x/SKILL.md", "---\nname: x\n---\n", "skills/x/SKILL.md:1: There is no description"),
        ("x/SKILL.md", b"\0\1\2" * 9, "skills/x/SKILL.md holds binary data"),
        ("x/SKILL.md.txt", TEXT, "Save it as skills/<name>/SKILL.md"),
        ("x.md", TEXT, "Save it as skills/<name>/SKILL.md"),
    ],
)
def test_a_broken_skill_is_listed_and_warned_of(place, file, content, cause):
    place.put(file, content)
    query = Query("bonjour", None)
    assert place.skills.matching(query) == []
    assert place.skills.get("x").status == "broken"
    assert cause in place.skills.get("x").reason
    assert [cause in warning for warning in query.warnings] == [True]


def test_a_manifest_at_the_top_swallows_no_other_skill(place):
    place.put("SKILL.md", TEXT)
    place.put("README.md", "My skills.")
    place.write("devis")
    own = {s.source: s.status for s in place.skills.all() if s.origin == "profile"}
    assert own == {"skills/SKILL.md": "broken", "skills/devis/SKILL.md": "active"}


def test_a_skill_holds_no_other_skill(place):
    place.write("outer")
    place.write("outer/examples/inner")
    with pytest.raises(NotFoundError, match=r"Choose from: .*outer"):
        place.skills.get("inner")


def test_the_name_is_made_regular_or_taken_from_the_folder():
    assert read("name: Relance Client (été)\ndescription: d").name == "relance-client-ete"
    assert read("description: d").name == "folder"


def test_pointers_and_triggers_are_read_in_their_usual_forms():
    skill = read(
        "description: d\ntriggers:\n  - impayé\nmetadata:\n  cloison-triggers: relancer; rappel\n"
        '  cloison-wiki: "[[Tarifs]], Clients/Orvanne"\n  cloison-banks: work homelab\n'
        "  cloison_stores: [contrats]\n  cloison-origin: learned"
    )
    assert skill.triggers == ("relancer", "rappel", "impayé")
    assert (skill.wiki, skill.banks) == (("Tarifs", "Clients/Orvanne"), ("work", "homelab"))
    assert (skill.stores, skill.origin) == (("contrats",), "learned")


def test_what_could_not_be_used_is_said():
    assert "`metadata` is not a valid" in read("description: d\nmetadata:\n  a: b: c").reason
    long = read(f"description: {'word ' * 1000}")
    assert "truncated from 4,999" in long.reason
    assert len(long.description) <= reader.MAX_DESCRIPTION_CHARACTERS


def test_the_category_is_declared_or_is_the_folder(place):
    place.write("Facturation/devis")
    place.write("Facturation/tva", head="metadata:\n  category: impots\n")
    place.write("seul")
    categories = [place.skills.get(name).category for name in ("devis", "tva", "seul")]
    assert categories == ["facturation", "impots", "general"]


def test_a_hand_edit_shows_in_the_next_call(place):
    path = place.write("devis", body="one")
    assert place.skills.get("devis").body == "one"
    place.write("devis", body="two")
    assert place.skills.get("devis").body == "two"
    path.unlink()
    assert "devis" not in [skill.name for skill in place.skills.all()]


@pytest.mark.parametrize("link", ["x", "x/SKILL.md", "x/notes.md"])
def test_a_link_into_another_profile_is_a_broken_skill(place, link):
    theirs = place.write("x", "CANARI-7Q", under=place.home / "profiles/homelab/skills")
    if link == "x/notes.md":
        place.write("x")
    (place.own / link).parent.mkdir(exist_ok=True)
    (place.own / link).symlink_to(theirs.parent if link == "x" else theirs)
    skill = place.skills.get("x")
    assert skill.status == "broken"
    assert "beyond this profile's wiring" in skill.reason
    assert "CANARI" not in repr(place.skills.all())


def test_an_oversized_skill_is_broken(place):
    place.write("x")
    for number in range(folder.MAX_FILES):
        place.put(f"x/{number}.csv", "")
    assert "a skill may hold 500 files" in place.skills.get("x").reason


PIECES = [
    "description: ",
    "name: ",
    "metadata:",
    "triggers:",
    "cloison-wiki: ",
    *"\n\n  -[]{}:\"'é*&",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_frontmatter_gives_a_skill_or_names_the_file(head):
    try:
        outcome = read(head).source
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith(PLACED.source)


def test_importing_the_level_is_cheap():
    heavy = "{'numpy', 'ruamel', 'markdown_it', 'tomlkit'}"
    code = f"import sys, cloison.skills; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
