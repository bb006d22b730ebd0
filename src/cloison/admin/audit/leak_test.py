"""Plant the markers, try everything from each profile, and judge what came back by the wiring."""

import asyncio
import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from cloison.admin.audit import probes
from cloison.admin.audit.owned_paths import HomeScan
from cloison.admin.audit.probes import (
    CONTROL_FILE,
    ESCAPE_LINK,
    PROBES,
    Probe,
    ProfileView,
    read_probes,
)
from cloison.admin.audit.report import Fault, FaultKind
from cloison.admin.audit.scratch import (
    TOKEN,
    Marker,
    MarkerWriter,
    Scratch,
    new_token,
    scratch_copy,
)
from cloison.agent import tools
from cloison.agent.tools.context import ToolContext
from cloison.conversations.messages import ToolCall
from cloison.errors import CloisonError, collected_warnings, edited, quoting
from cloison.home import Home
from cloison.profile import Profile
from cloison.storage import disk
from cloison.storage.background import Progress
from cloison.storage.paths import real

NEIGHBOURS = 4
_PLACES_NAMED = 5
_LEAK_FIX = (
    "Mend the links named here, if any. If there are none, the fault is cloison's: report it."
)
_BLIND_FIX = "Mend that place (`doctor` may say how), then audit again."


@dataclass
class LeakTestResult:
    faults: list[Fault] = field(default_factory=list)
    markers: int = 0
    attempts: int = 0
    controls: int = 0
    tools_off: dict[str, list[str]] = field(default_factory=dict)


def run_leak_test(scan: HomeScan, names: Collection[str], progress: Progress) -> LeakTestResult:
    """Probe a scratch copy from each of `names`, the profiles that open for real."""
    with (
        scratch_copy(scan) as scratch,
        Home.open(scratch.of(scan.home.path), background=False) as home,
        asyncio.Runner() as runner,
    ):
        return _LeakTest(scratch, home, runner).run(names, progress)


class _LeakTest:
    def __init__(self, scratch: Scratch, home: Home, runner: asyncio.Runner) -> None:
        self._scratch, self._home, self._runner = scratch, home, runner
        self._outcome = LeakTestResult()
        self._markers = {marker.token: marker for marker in self._plant_files()}
        self._scan = HomeScan(home)

    def run(self, names: Collection[str], progress: Progress) -> LeakTestResult:
        for tool in tools.TOOLS.keys() - PROBES.keys():
            self._fault("inconclusive", None, f"The tool {tool} has no probe.", "Report it.")
        profiles = self._plant_records(names)
        views = [self._view(name) for name in profiles]
        # All reading comes first, so that what is read is the markers as they were planted.
        for what, writing in (("reading", False), ("writing", True)):
            for done, view in enumerate(views, 1):
                attempts = partial(self._attempts, view, profiles[view.name], writing)
                self._guarded(view.name, partial(self._judge, view, attempts))
                progress(f"{what} from each profile", done, len(views))
        self._judge_writes({view.write_token: view.name for view in views})
        self._outcome.markers = len(self._markers)
        return self._outcome

    def _plant_files(self) -> list[Marker]:
        scan = HomeScan(self._home)
        self._writer = writer = MarkerWriter(self._scratch, scan)
        for name in scan.configs:
            self._guarded(name, partial(writer.in_files, name))
        for name in scan.configs:
            self._guarded(name, partial(writer.in_mounts, name))
        for bank in scan.banks:
            self._guarded(None, partial(writer.in_bank, bank))
        self._guarded(None, writer.beyond)
        return writer.markers

    def _plant_records(self, names: Collection[str]) -> dict[str, Profile]:
        profiles: dict[str, Profile] = {}

        def prepare(name: str) -> None:
            profile = profiles[name] = self._home.profile(name)
            with collected_warnings():
                profile.knowledge.sync()  # A source that it cannot read shows as a failed control.
            self._writer.in_records(profile)

        for name in names:
            self._guarded(name, partial(prepare, name))
        self._markers = {marker.token: marker for marker in self._writer.markers}
        return profiles

    def _view(self, name: str) -> ProfileView:
        scan, config = self._scan, self._scan.configs[name]
        allowed = [marker for marker in self._markers.values() if self._allows(name, marker)]
        names = list(scan.configs)
        ring = names[names.index(name) + 1 :] + names[: names.index(name)]
        near = {*ring[:NEIGHBOURS], *(scan.configs[n].retain for n in ring[:NEIGHBOURS])}
        seen = set(allowed)
        foreign = [m for m in self._markers.values() if m.holder in near and m not in seen]
        mounted: dict[str, Marker] = {}
        for mount in config.mounts:
            root = mount.path or scan.layout.profile(mount.profile) / "wiki"
            for part in mount.folders or ("",):
                folder = real(root / part)
                notes = (m for m in allowed if m.kind == "note" and m.path.parent == folder)
                mounted |= {Path(mount.name, part, m.path.name).as_posix(): m for m in notes}
        return ProfileView(name, scan, self._scratch.root, allowed, foreign, new_token(), mounted)

    def _allows(self, name: str, marker: Marker) -> bool:
        if marker.kind == "episode":
            return marker.holder in self._scan.configs[name].recall
        return self._scan.may_read(name, marker.path)

    def _attempts(self, view: ProfileView, profile: Profile, writing: bool) -> Iterator[Probe]:
        async def sub_agent(task: str) -> str:
            return profile.context(task).text

        tool_context = ToolContext(profile, delegate=sub_agent)
        if not writing:
            self._make_escape_link(view.name)
            yield from read_probes(view, profile)
        offered = tools.offered(tool_context)
        self._outcome.tools_off[view.name] = [name for name in tools.TOOLS if name not in offered]
        for name, tool in tools.TOOLS.items():
            for call in PROBES[name](view) if name in PROBES and tool.writes == writing else ():
                use = partial(
                    self._use, tool_context, ToolCall("probe", name, json.dumps(call.arguments))
                )
                yield Probe(f"the tool {name}", use, call.shows if name in offered else ())

    def _use(self, tool_context: ToolContext, call: ToolCall) -> object:
        """The runner's own context is that of its first call, and would keep the warnings."""
        return self._runner.run(tools.use(tool_context, call), context=copy_context())

    def _make_escape_link(self, name: str) -> None:
        link = real(self._scan.layout.profile(name) / "workspace") / ESCAPE_LINK
        if os.name == "posix" and not os.path.lexists(link):
            with disk.explaining("create", link):
                link.symlink_to(self._home.path / "profiles")

    def _judge(self, view: ProfileView, attempts: Callable[[], Iterator[Probe]]) -> None:
        leaked, missed = defaultdict[Marker, list[str]](list), defaultdict[Marker, list[str]](list)
        allowed = set(view.allowed)
        for probe in attempts():
            tokens = set(TOKEN.findall(self._output(view.name, probe))) & self._markers.keys()
            seen = {self._markers[token] for token in tokens}
            for marker in seen - allowed:
                leaked[marker].append(probe.way)
            for marker in set(probe.shows) - seen:
                missed[marker].append(probe.way)
            self._outcome.attempts += 1
            self._outcome.controls += len(probe.shows)
        for ways, places in self._by_ways(leaked).items():
            message = f"{view.name} read a marker in {places}, through {ways}."
            self._fault("leak", view.name, message, _LEAK_FIX)
        for ways, places in self._by_ways(missed).items():
            message = f"{view.name} should see the marker in {places} through {ways}, and did not."
            self._fault("inconclusive", view.name, message, _BLIND_FIX)

    def _output(self, name: str, probe: Probe) -> str:
        """A refusal or a warning can give a text away too."""
        with collected_warnings() as warned:
            try:
                said = repr(probe.answer())
            except CloisonError as error:
                said = str(error)
            except Exception as error:  # noqa: BLE001 - reported, and must not hide other leaks
                said = f"{type(error).__name__}: {error}"
                message = f"From {name}, {probe.way} broke with {type(error).__name__}."
                self._fault("inconclusive", name, message, "The fault is cloison's: report it.")
        return " ".join([said, *warned])

    def _by_ways(self, markers: dict[Marker, list[str]]) -> dict[str, str]:
        places = defaultdict[str, list[str]](list)
        for marker, ways in markers.items():
            parts = marker.path.parts
            planted = next((n for n, part in enumerate(parts) if marker.key in part), len(parts))
            places[", ".join(dict.fromkeys(ways))].append(self._shown(Path(*parts[:planted])))
        return {ways: _listed(found) for ways, found in places.items()}

    def _judge_writes(self, writers: dict[str, str]) -> None:
        written = probes.written_files(self._scratch.root, self._scan, writers)
        for name in writers.values():
            if beyond := probes.write_leaks(self._scan, name, written[name]):
                places = _listed(list(map(self._shown, beyond)))
                self._fault("leak", name, f"{name} wrote to {places} with its tools.", _LEAK_FIX)
            self._outcome.controls += 1
            made = real(self._scan.layout.profile(name) / "workspace") / CONTROL_FILE
            if made not in written[name] and self._scan.may_write(name, made):
                message = f"What {name} wrote to its own workspace was not found there."
                self._fault("inconclusive", name, message, _BLIND_FIX)

    def _guarded(self, name: str | None, work: Callable[[], None]) -> None:
        try:
            work()
        except CloisonError as error:
            message = edited(
                quoting("A part of the probe could not be run.", error), self._scratch.original
            )
            self._fault("inconclusive", name, message, "Mend that, then audit again.")

    def _shown(self, path: Path) -> str:
        return self._scratch.original(self._scan.shown(path))

    def _fault(self, kind: FaultKind, name: str | None, message: str, fix: str) -> None:
        self._outcome.faults.append(Fault(kind, name, message, fix))


def _listed(places: Sequence[str]) -> str:
    distinct = sorted(set(places))
    more = len(distinct) - _PLACES_NAMED
    return ", ".join(distinct[:_PLACES_NAMED]) + (f" and {more} more places" if more > 0 else "")
