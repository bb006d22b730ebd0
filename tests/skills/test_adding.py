import os

import pytest

from cloison.errors import NotFoundError, WallError
from cloison.skills import folder as layout


@pytest.fixture
def source(place):
    return place.outside / "source"


def files_of(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


def test_a_skill_is_copied_byte_for_byte_and_nothing_runs(place, source):
    manifest = place.put("x/skill.md", b"---\r\ndescription: caf\xe9\r\n---\r\n", under=source)
    place.put("x/scripts/run.sh", f"#!/bin/sh\ntouch {source}/ran\n", under=source).chmod(0o755)
    place.put("x/.env", "HIDDEN=1", under=source)
    (addition,) = place.skills.add(source / "x")
    assert (addition.name, addition.added, addition.source) == ("x", True, "skills/x/SKILL.md")
    assert files_of(place.own) == ["x/SKILL.md", "x/scripts/run.sh"]
    assert (place.own / "x/SKILL.md").read_bytes() == manifest.read_bytes()
    assert os.access(place.own / "x/scripts/run.sh", os.X_OK)
    assert not os.access(place.own / "x/SKILL.md", os.X_OK)
    assert not (source / "ran").exists()
    assert len(place.changes.history()) == 2


def test_one_bad_skill_does_not_stop_the_rest(place, source):
    place.write("mine", body="kept")
    for folder in ("skills/ops/good", "mine", "theirs/taken", "z/good", "big"):
        place.write(folder, under=source)
    os.truncate(place.put("big/data.csv", "", under=source), layout.MAX_BYTES)
    place.put("bare/SKILL.md", "no frontmatter", under=source)
    additions = place.skills.add(source)
    assert [a.source for a in additions if a.added] == ["skills/ops/good/SKILL.md"]
    refusals = {a.name: a.reason for a in additions if not a.added}
    assert "no frontmatter" in refusals["bare"]
    assert "a skill may hold" in refusals["big"]
    assert "already has the name" in refusals["mine"]
    assert "already has the name" in refusals["good"]
    assert "another profile" in refusals["taken"]
    assert files_of(place.own) == ["mine/SKILL.md", "ops/good/SKILL.md"]
    assert place.skills.get("mine").body == "kept"


def test_no_link_is_followed_out_of_the_source(place, source):
    place.write("x", under=source)
    (source / "x/notes.md").symlink_to(place.put("private.md", "CANARI", under=place.outside))
    (source / "y").symlink_to(place.write("y", under=place.outside).parent)
    x, y = place.skills.add(source)
    assert (x.added, y.added) == (True, False)
    assert "notes.md leads out of its folder" in x.reason
    assert files_of(place.own) == ["x/SKILL.md"]


def test_another_profiles_skills_cannot_be_taken(place, source):
    theirs = place.write("x", under=place.home / "profiles/homelab/skills").parent
    (place.outside / "link").symlink_to(theirs)
    for path in (theirs, theirs / "SKILL.md", place.outside / "link"):
        with pytest.raises(WallError):
            place.skills.add(path)
    assert not any(addition.added for addition in place.skills.add(place.outside))
    assert files_of(place.own) == []


def test_a_manifest_brings_only_its_own_folder(place, source):
    place.put("x/notes.md", "notes", under=source)
    place.skills.add(place.write("x", under=source))
    place.put("Downloads/payslip.txt", "private", under=source)
    loose = place.put("Downloads/SKILL.md", "---\nname: y\ndescription: d\n---\n", under=source)
    assert "Only SKILL.md was copied" in place.skills.add(loose)[0].reason
    place.skills.add(place.put("Downloads/z.md", "---\ndescription: d\n---\n", under=source))
    assert files_of(place.own) == ["x/SKILL.md", "x/notes.md", "y/SKILL.md", "z/SKILL.md"]


def test_a_name_cannot_choose_the_destination(place, source):
    place.put("x/SKILL.md", "---\nname: ../../wiki/x\ndescription: d\n---\n", under=source)
    assert place.skills.add(source)[0].source == "skills/wiki-x/SKILL.md"


def test_skills_are_never_nested_in_each_other(place, source):
    place.write("ops/present")
    for folder in ("a/tools", "ops", "z/a"):
        place.write(folder, under=source)
    place.put("zz/SKILL.md", "---\nname: z\ndescription: d\n---\n", under=source)
    refused = {a.name for a in place.skills.add(source) if "would overlap" in a.reason}
    assert refused == {"ops", "z"}


def test_an_unfinished_copy_is_completed_and_nothing_is_overwritten(place, source):
    place.write("x", under=source)
    place.put("x/notes.md", "theirs", under=source)
    mine = place.put("x/notes.md", "mine")
    assert "exists already" in place.skills.add(source)[0].reason
    assert (files_of(place.own), mine.read_text()) == (["x/notes.md"], "mine")
    mine.write_text("theirs")
    assert place.skills.add(source)[0].added


def test_a_source_without_skills_is_an_error(place, source):
    with pytest.raises(NotFoundError, match="does not exist"):
        place.skills.add(source)
    source.mkdir()
    with pytest.raises(NotFoundError, match=r"holds no SKILL\.md"):
        place.skills.add(source)
