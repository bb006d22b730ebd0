"""A name is used again, or changed by hand, while another process has the home open."""

import shutil

import pytest

import cloison
from cloison.admin import archive, doctor
from cloison.errors import ConfigError, InputError, NotFoundError
from tests.support.homes import folder, holding, snapshot, write
from tests.support.recall import texts


@pytest.fixture
def other(home):
    with cloison.Home.open(home.path, embedder="none", background=False) as opened:
        yield opened


@pytest.mark.engines
@pytest.mark.parametrize("way", ["create", "clone", "import", "create, after one made by hand"])
def test_a_removed_profiles_handle_never_reaches_its_namesake(home, other, tmp_path, way):
    home.create_profile("acme")
    archive.export(home, file := tmp_path / "acme.zip", "acme")
    if "hand" in way:
        (folder(home, "acme") / "profile.id").unlink()
    old = other.profile("acme")
    knowledge = old.knowledge
    old.retain("The former code is 7Q")

    home.remove_profile("acme")
    with pytest.raises(NotFoundError, match="no profile 'acme'"):
        old.recall("code")
    if way == "clone":
        home.clone_profile("work", "acme")
    elif way == "import":
        archive.import_file(home.path, file)
    else:
        home.create_profile("acme")
    home.profile("acme").retain("The new code is 8R")

    for _ in ("before the name is asked for again", "after"):
        for call in (old.recall, old.context, old.retain, old.record, knowledge.search):
            with pytest.raises(InputError, match="closed"):
                call("The former code")
        assert texts(other.profile("acme").recall("code")) == ["The new code is 8R"]
    assert holding(home.path, "former code") == []


@pytest.mark.engines
@pytest.mark.parametrize("first", ["record", "retain", "context"])
def test_the_first_call_on_a_namesake_works(home, other, first):
    home.create_profile("acme")
    other.profile("acme").retain("The former code is 7Q")
    home.remove_profile("acme")
    home.create_profile("acme")

    assert getattr(other.profile("acme"), first)("We decided on tea.")
    assert "The former code is 7Q" not in texts(other.profile("acme").recall("code"))


def test_a_handle_outlives_a_touch_of_its_id_and_a_profile_with_none_gets_none(home, work, other):
    work.retain("Orvanne signed")
    (folder(home) / "profile.id").chmod(0o400)
    assert texts(work.recall("Orvanne")) == ["Orvanne signed"]

    (folder(home) / "profile.id").unlink()
    before = snapshot(home.path)
    assert texts(other.profile("work").recall("Orvanne")) == ["Orvanne signed"]
    assert snapshot(home.path) == before


@pytest.mark.engines
@pytest.mark.parametrize(
    ("broken", "kept"),
    [("recall = [oops", ["acme", "acme-3"]), ('retain = "work"\n[', ["acme", "acme-3", "work"])],
)
def test_removing_a_broken_profile_names_the_banks_that_it_keeps(home, broken, kept):
    for name in ("acme", "acme-2"):
        home.create_profile(name)
    write(home.path / "banks/acme-3/bank.toml", "")
    write(folder(home, "acme") / "profile.toml", broken)
    banks = home.configs.layout.banks()

    with pytest.warns(Warning, match="broken wiring"):
        assert home.remove_profile("acme") == kept
    assert home.configs.layout.banks() == banks


@pytest.mark.engines
def test_a_renamed_folder_never_hides_its_records(home, engine):
    home.create_profile("zed").record("We decided on tea.")
    folder(home, "zed").rename(folder(home, "yan"))

    if engine == "postgres":
        with pytest.raises(ConfigError, match=r"made as 'zed'.*Rename the folder back"):
            home.profile("yan")
        folder(home, "yan").rename(folder(home, "zed"))
    name = "zed" if engine == "postgres" else "yan"
    assert len(home.profile(name).handles().conversations.latest()) == 1


@pytest.mark.engines("postgres")
def test_records_with_no_folder_are_reported(home, tmp_path):
    def unread():
        return {f.path: f.fix for f in doctor.examine(home) if f.rule == "unreadable"}

    for name in ("zed", "long" * 15):
        home.create_profile(name).record("We decided on tea.")
    assert unread() == {}
    for part in ("profiles", "banks"):
        shutil.rmtree(home.path / part / "zed")

    found, prefix = unread(), home.storage.roles().names.home
    assert sorted(found) == ["banks/zed", "profiles/zed"]
    assert f"{prefix}/bank/zed." in found["banks/zed"]
    assert f"{prefix}/profile/zed/*" in found["profiles/zed"]
    left_out = archive.export(home, tmp_path / "a.zip").left_out
    assert [sum(path in line for line in left_out) for path in found] == [1, 1]
