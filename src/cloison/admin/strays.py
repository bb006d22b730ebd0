"""Suggests to the owner a profile for what a mission holds back. It writes nothing."""

from collections.abc import Sequence

from cloison.admin.choose_profile import Placer, TextToPlace
from cloison.episodes.episode import Record
from cloison.home import Home


def destinations(home: Home, source: str, records: Sequence[Record]) -> dict[str, str]:
    """Return the profile that each held episode seems to belong in, by id, where one does.

    A reply goes where its message does.
    """
    configs = home.configs.readable()
    own = configs[source]
    held = [record for record in records if record.withheld and record.bank == own.retain]
    if not held:
        return {}
    able = {
        name
        for name, config in configs.items()
        if config.retain not in (None, own.retain) and config.local_only >= own.local_only
    }
    placements = Placer(home).place([TextToPlace(record.text) for record in held])
    found = {r.id: p.profile for r, p in zip(held, placements, strict=True) if p.profile in able}
    of_turn = {r.ref: found[r.id] for r in held if r.voice == "user" and r.id in found}
    replies = {r.id: of_turn[r.ref] for r in held if r.voice == "assistant" and r.ref in of_turn}
    return {episode: name for episode, name in (found | replies).items() if name}
