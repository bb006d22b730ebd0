"""One broken or deleted file is reported, and stops no more than it must."""

import pytest

import cloison
from cloison.admin import archive, doctor
from cloison.admin.archive import zip_file
from cloison.errors import ConfigError, collected_warnings
from tests.support.homes import folder, write
from tests.support.operations import remember

MOUNT = 'retain = "homelab"\n[wiki.vault]\npath = "VAULT"\nfolders = ["Lab"]\n'
TYPOS = {
    "elsewhere": ("retain =", "retian ="),
    "no value": ('"homelab"', ""),
    "header": ("[wiki.vault]", "[wiki.vault"),
    "after": ('["Lab"]\n', '["Lab"]\nwritable = yes\n'),
    "dotted": (MOUNT, 'x\nwiki.vault.path = "VAULT"\nwiki.vault.folders = [\n"Lab",\n]'),
    "key": ("path =", "pth ="),
}
TYPOS_THAT_HIDE_THE_FOLDERS = {
    "open quote": ('"VAULT"', '"VAULT'),
    "no quotes": ('"VAULT"', "VAULT  # mine"),
    "curly quotes": ('"VAULT"', "“VAULT”"),
    "folders": ("folders", "foldres"),
    "open list": ('"Lab"]', '"Lab"'),
    "inline": (MOUNT, 'wiki.vault = { path = "VAULT", folders = ["Lab"]'),
}


@pytest.mark.parametrize("typo", TYPOS | TYPOS_THAT_HIDE_THE_FOLDERS)
def test_a_typo_stops_its_own_profile_and_still_guards_its_vault(home, tmp_path, typo):
    def mount(path):
        write(folder(home) / "profile.toml", f'[wiki.mine]\npath = "{path}"\n')
        return home.profile("work").context("See [[Plan]]").text

    vault = tmp_path / "Zoé's vault"
    for place in (vault / "Lab", vault / "Work", tmp_path / "other"):
        write(place / "Plan.md", f"The plan of {place.name}")
    broken = MOUNT.replace(*(TYPOS | TYPOS_THAT_HIDE_THE_FOLDERS)[typo])
    write(folder(home, "homelab") / "profile.toml", broken.replace("VAULT", str(vault)))

    with pytest.raises(ConfigError):
        home.profile("homelab")
    assert home.profile("common").context("Hello").items
    assert "The plan of other" in mount(tmp_path / "other")
    if typo in TYPOS:
        assert "The plan of Work" in mount(vault / "Work")
    with pytest.raises(ConfigError, match="'homelab' also uses"):
        mount(vault / "Lab")


@pytest.mark.parametrize("name", ["conversations", "changes"])
def test_a_deleted_database_is_reported_until_the_owner_has_seen_to_it(home, work, tmp_path, name):
    def use(text):
        work.record(text, "Hello")
        remember(work, text)

    def reports(file):
        with collected_warnings():
            found = [f.path for f in doctor.examine(home) if f.rule == "unreadable"]
            return found, len(archive.export(home, tmp_path / file).left_out)

    use("We chose Caddy.")
    assert reports("0.zip") == ([], 0)
    (folder(home) / f"state/{name}.sqlite").unlink()
    assert reports("1.zip") == ([f"profiles/work/state/{name}"], 1)
    with pytest.warns(cloison.CloisonWarning, match=f"{name}.sqlite has been deleted"):
        use("We chose Borg.")
    assert reports("2.zip") == ([f"profiles/work/state/{name}"], 1)
    (folder(home) / f"state/{name}.lost").unlink()
    assert reports("3.zip") == ([], 0)


def test_the_homes_own_deleted_database_is_reported(home):
    home.configure("work", {"budgets.memory": 3000})
    (home.path / "state/changes.sqlite").unlink()
    assert [f.path for f in doctor.examine(home) if f.rule == "unreadable"] == ["state/changes"]


@pytest.mark.parametrize("file", ["banks/work/bank.toml", "profiles/work/profile.toml"])
def test_a_home_with_a_typo_exports_and_imports_and_its_profile_does_neither(home, tmp_path, file):
    write(home.path / file, 'mision = "Work')
    with pytest.raises(ConfigError, match=file):
        archive.export(home, tmp_path / "work.zip", "work")
    with pytest.warns(cloison.CloisonWarning, match=file):
        assert archive.export(home, tmp_path / "home.zip").left_out == []
    archive.import_file(tmp_path / "new", tmp_path / "home.zip")
    assert (tmp_path / "new" / file).read_text() == 'mision = "Work'


def test_an_export_that_shrinks_like_a_bomb_imports(home, tmp_path, monkeypatch):
    monkeypatch.setattr(zip_file, "SUSPECT_SIZE", 2**22)
    write(folder(home) / "workspace/zeros", bytes(2**24))
    archive.export(home, tmp_path / "work.zip", "work")
    archive.import_file(tmp_path / "new", tmp_path / "work.zip")
    assert (tmp_path / "new/profiles/work/workspace/zeros").stat().st_size == 2**24
