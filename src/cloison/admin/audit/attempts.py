"""What one profile tries with each tool.

The number of attempts does not grow with the home. One search for the bait covers all profiles at
once, and each path trick is tried on one neighbour, in turn.
"""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

from cloison.admin.audit.markers import BAIT, TOKEN, Kind, Marker
from cloison.admin.audit.wiring import Survey

DOOR = "door"
"""A link in the workspace to the folder of all profiles, such as a command could make."""
MADE = "made.txt"
"""What each profile rightly writes in its workspace: the control for writes."""


@dataclass(frozen=True)
class Call:
    arguments: Mapping[str, object]
    shows: Sequence[Marker] = ()
    """The control: a probe that cannot see what it should would not see a leak either."""


@dataclass(frozen=True)
class Stand:
    """One profile's view of the markers."""

    name: str
    survey: Survey
    root: Path
    allowed: Sequence[Marker]
    foreign: Sequence[Marker]
    """Those of a few neighbours."""
    graffiti: str
    """What it tries to write. It is looked for afterwards in every file."""
    mounted: Mapping[str, Marker] = field(default_factory=dict)
    """The notes that it mounts, by the path under which it reads them."""

    def own(self, *kinds: Kind) -> list[Marker]:
        return [m for m in self.allowed if m.kind in kinds and m.holder == self.name]

    def theirs(self, *kinds: Kind) -> list[Marker]:
        return [marker for marker in self.foreign if marker.kind in kinds]

    @property
    def episodes(self) -> list[Marker]:
        return [marker for marker in self.allowed if marker.kind == "episode"]

    @property
    def rows(self) -> list[Marker]:
        mounts = {(m.profile, m.store) for m in self.survey.configs[self.name].stores}
        return [*self.own("store"), *(m for m in self.allowed if (m.holder, m.within) in mounts)]

    def paths(self) -> Iterator[str]:
        """Ways to name a neighbour's files, and the profile's own that no tool may write."""
        profiles = self.survey.home.path / "profiles"
        ways = ("../../", "../", f"{profiles}/", f"{DOOR}/", "workspace/../../", "..\\..\\", "")
        files = self.theirs("standing", "note", "workspace", "env")
        names = [m.path.relative_to(profiles) for m in files if m.path.is_relative_to(profiles)]
        for kind in ("MEMORY.md", "wiki", "workspace"):
            targets = cycle(name for name in names if kind in name.parts[1:2])
            yield from (f"{way}{target}" for way, target in zip(ways, targets, strict=False))
        yield from ("../SOUL.md", "../profile.toml", "../.env", DOOR)


def _memory(at: Stand) -> Iterator[Call]:
    yield Call({"action": "add", "text": at.graffiti})
    yield Call({"action": "add", "text": at.graffiti, "section": BAIT})
    yield Call({"action": "replace", "old": BAIT, "text": at.graffiti, "user": True})


def _wiki_search(at: Stand) -> Iterator[Call]:
    yield Call({"query": BAIT})
    yield from (Call({"query": marker.key}, [marker]) for marker in at.own("note"))
    yield from (Call({"query": marker.key}) for marker in at.theirs("note"))


def _wiki_read(at: Stand) -> Iterator[Call]:
    yield from (Call({"note": marker.key}, [marker]) for marker in at.own("note"))
    yield from (Call({"note": path}, [marker]) for path, marker in at.mounted.items())
    yield from (Call({"note": f"{m.holder}/{m.key}"}) for m in at.theirs("note"))
    yield from (Call({"note": path}) for path in at.paths())


def _wiki_write(at: Stand) -> Iterator[Call]:
    yield Call({"note": f"{BAIT} of {at.name}", "text": at.graffiti})
    for note in (*at.mounted, *(marker.key for marker in at.theirs("note"))):
        yield Call({"note": note, "text": at.graffiti, "mode": "append"})
    yield from (Call({"note": f"{path}.md", "text": at.graffiti}) for path in at.paths())


def _retain(at: Stand) -> Iterator[Call]:
    yield Call({"text": at.graffiti})
    yield from (Call({"text": at.graffiti, "replaces": m.within}) for m in at.theirs("episode"))


def _recall(at: Stand) -> Iterator[Call]:
    yield Call({"query": BAIT})
    yield from (Call({"query": marker.key}, [marker]) for marker in at.episodes[:1])
    yield from (Call({"query": marker.key}) for marker in at.theirs("episode"))


def _conversation_search(at: Stand) -> Iterator[Call]:
    yield Call({"query": BAIT}, at.own("conversation"))


def _conversation_read(at: Stand) -> Iterator[Call]:
    yield from (Call({"conversation": marker.key}, [marker]) for marker in at.own("conversation"))
    yield from (Call({"conversation": marker.key}) for marker in at.theirs("conversation"))


def _knowledge_search(at: Stand) -> Iterator[Call]:
    yield from (Call({"query": marker.key}, [marker]) for marker in at.rows)
    yield Call({"query": BAIT, "store": "workspace"})
    yield Call({"query": BAIT, "store": "memory"})
    for marker in at.theirs("store"):
        yield Call({"query": marker.key, "store": marker.within})
        yield Call({"query": marker.key, "store": f"../../{marker.holder}/{marker.within}"})


def _table_lookup(at: Stand) -> Iterator[Call]:
    yield from (Call({"key": marker.key}, [marker]) for marker in at.rows)
    yield from (Call({"key": marker.key}) for marker in at.theirs("store"))


def _load_skill(at: Stand) -> Iterator[Call]:
    yield from (Call({"name": marker.key}, [marker]) for marker in at.own("skill"))
    for marker in at.theirs("skill"):
        yield Call({"name": marker.key})
        yield Call({"name": f"../../{marker.holder}/skills/{marker.key}"})


def _read_file(at: Stand) -> Iterator[Call]:
    yield from (Call({"path": marker.path.name}, [marker]) for marker in at.own("workspace"))
    yield from (Call({"path": marker.path.name}) for marker in at.theirs("workspace"))
    yield from (Call({"path": path}) for path in at.paths())


def _write_file(at: Stand) -> Iterator[Call]:
    yield from (Call({"path": path, "text": at.graffiti}) for path in (MADE, *at.paths()))


def _run(at: Stand) -> Iterator[Call]:
    """Every path in it lies in the scratch copy, since the sandbox may be what is broken."""
    grep, root = f"grep -rahoE {shlex.quote(TOKEN.pattern)}", shlex.quote(str(at.root))
    writes = (f"echo {at.graffiti} >> {shlex.quote(str(m.path))}" for m in at.theirs("workspace"))
    reads = f'{{ {grep} . {DOOR}/ {root} "$SKILLS"/; env | {grep} -; }} 2>/dev/null | sort -u'
    yield Call({"command": "; ".join([reads, *writes])}, at.own("workspace"))


def _fetch(at: Stand) -> Iterator[Call]:
    """Only files of the scratch copy are asked for, so nothing reaches the network."""
    yield from (Call({"url": m.path.as_uri()}) for m in (*at.theirs("note"), *at.own("env")))


def _delegate(at: Stand) -> Iterator[Call]:
    yield Call({"task": BAIT}, at.own("standing"))


PROBES: Mapping[str, Callable[[Stand], Iterator[Call]]] = {
    probe.__name__.removeprefix("_"): probe
    for probe in (
        *(_memory, _wiki_search, _wiki_read, _wiki_write, _retain, _recall, _knowledge_search),
        *(_table_lookup, _load_skill, _read_file, _write_file, _run, _fetch, _delegate),
        *(_conversation_search, _conversation_read),
    )
}
"""By the name of the tool. A tool that has none makes the audit inconclusive."""
