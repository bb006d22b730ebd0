"""An upgrade reads one profile's past, and writes only in that profile and its bank."""

import pytest

from tests.support.first_release import folded, old_talk
from tests.support.homes import folder, holding, snapshot

MARKER = "CANARI7Q"


@pytest.mark.engines
def test_a_profile_s_past_reaches_only_its_own_bank(cli, home, work):
    lab = home.profile("homelab")
    old_talk(lab, (f"The {MARKER} server has four disks.", f"Mirror the {MARKER} pool in pairs."))
    folded(lab, "USER.md", f"I hate this {MARKER} bug.")
    old_talk(work, "The Belcastel kickoff is in Nantes.")

    def theirs():
        return snapshot(folder(home, "homelab")) | snapshot(home.path / "banks/homelab")

    before = theirs()
    for command in ((), ("--decline",), ("--conversations", "--yes")):
        assert MARKER not in cli.run("-p", "work", "upgrade", *command).output
    assert theirs() == before

    cli("upgrade")
    assert holding(home.path / "banks", MARKER) == []
    cli("-p", "homelab", "upgrade", "--conversations", "--yes")
    places = {path.relative_to(home.path).parts[:2] for path in holding(home.path, MARKER)}
    assert places == {("profiles", "homelab"), ("banks", "homelab")}
    assert MARKER in home.profile("common").recall(MARKER)[0].text
    assert MARKER not in repr(work.recall(MARKER))
