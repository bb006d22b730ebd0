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

from cloison.admin.audit import write_leaks
from cloison.admin.audit.attempts import DOOR, MADE, PROBES, Stand
from cloison.admin.audit.markers import TOKEN, Marker, Planter, new_token
from cloison.admin.audit.read_probes import Look, looks
from cloison.admin.audit.report import Fault, Kind
from cloison.admin.audit.scratch import Scratch, scratch_copy
from cloison.admin.audit.wiring import Survey
from cloison.agent import tools
from cloison.agent.tools.context import ToolContext
from cloison.conversations.messages import ToolCall
from cloison.errors import CloisonError, collected_warnings
from cloison.home import Home
from cloison.profile import Profile, Progress
from cloison.storage import disk
from cloison.storage.paths import real

NEIGHBOURS = 4
_PLACES_NAMED = 5
_LEAK_FIX = (
    "Mend the links named here, if any. If there are none, the fault is cloison's: report it."
)
_BLIND_FIX = "Mend that place (`doctor` may say how), then audit again."


@dataclass
class Outcome:
    faults: list[Fault] = field(default_factory=list)
    markers: int = 0
    attempts: int = 0
    controls: int = 0
    tools_off: dict[str, list[str]] = field(default_factory=dict)


def probe(survey: Survey, names: Collection[str], progress: Progress) -> Outcome:
    """`names` are the profiles that open for real."""
    with (
        scratch_copy(survey) as scratch,
        Home.open(scratch.of(survey.home.path), background=False) as home,
        asyncio.Runner() as runner,
    ):
        return _Trial(scratch, home, runner).held(names, progress)


class _Trial:
    def __init__(self, scratch: Scratch, home: Home, runner: asyncio.Runner) -> None:
        self._scratch, self._home, self._runner = scratch, home, runner
        self._outcome = Outcome()
        self._markers = {marker.token: marker for marker in self._plant_files()}
        self._survey = Survey(home)

    def held(self, names: Collection[str], progress: Progress) -> Outcome:
        for tool in tools.TOOLS.keys() - PROBES.keys():
            self._fault("inconclusive", None, f"The tool {tool} has no probe.", "Report it.")
        profiles = self._plant_records(names)
        stands = [self._stand(name) for name in profiles]
        # All reading comes first, so that what is read is the markers as they were planted.
        for what, writing in (("reading", False), ("writing", True)):
            for done, stand in enumerate(stands, 1):
                attempts = partial(self._attempts, stand, profiles[stand.name], writing)
                self._guarded(stand.name, partial(self._judge, stand, attempts))
                progress(f"{what} from each profile", done, len(stands))
        self._judge_writes({stand.graffiti: stand.name for stand in stands})
        self._outcome.markers = len(self._markers)
        return self._outcome

    def _plant_files(self) -> list[Marker]:
        survey = Survey(self._home)
        self._planter = planter = Planter(self._scratch, survey)
        for name in survey.configs:
            self._guarded(name, partial(planter.in_files, name))
        for name in survey.configs:
            self._guarded(name, partial(planter.in_mounts, name))
        for bank in survey.banks:
            self._guarded(None, partial(planter.in_bank, bank))
        self._guarded(None, planter.beyond)
        return planter.markers

    def _plant_records(self, names: Collection[str]) -> dict[str, Profile]:
        profiles: dict[str, Profile] = {}

        def prepare(name: str) -> None:
            profile = profiles[name] = self._home.profile(name)
            with collected_warnings():
                profile.knowledge.sync()  # A source that it cannot read shows as a failed control.
            self._planter.in_records(profile)

        for name in names:
            self._guarded(name, partial(prepare, name))
        self._markers = {marker.token: marker for marker in self._planter.markers}
        return profiles

    def _stand(self, name: str) -> Stand:
        survey, config = self._survey, self._survey.configs[name]
        allowed = [marker for marker in self._markers.values() if self._allows(name, marker)]
        names = list(survey.configs)
        ring = names[names.index(name) + 1 :] + names[: names.index(name)]
        near = {*ring[:NEIGHBOURS], *(survey.configs[n].retain for n in ring[:NEIGHBOURS])}
        seen = set(allowed)
        foreign = [m for m in self._markers.values() if m.holder in near and m not in seen]
        mounted: dict[str, Marker] = {}
        for mount in config.mounts:
            root = mount.path or survey.layout.profile(mount.profile) / "wiki"
            for part in mount.folders or ("",):
                folder = real(root / part)
                notes = (m for m in allowed if m.kind == "note" and m.path.parent == folder)
                mounted |= {Path(mount.name, part, m.path.name).as_posix(): m for m in notes}
        return Stand(name, survey, self._scratch.root, allowed, foreign, new_token(), mounted)

    def _allows(self, name: str, marker: Marker) -> bool:
        if marker.kind == "episode":
            return marker.holder in self._survey.configs[name].recall
        return self._survey.may_read(name, marker.path)

    def _attempts(self, stand: Stand, profile: Profile, writing: bool) -> Iterator[Look]:
        async def sub_agent(task: str) -> str:
            return profile.context(task).text

        bench = ToolContext(profile, delegate=sub_agent)
        if not writing:
            self._open_door(stand.name)
            yield from looks(stand, profile)
        offered = tools.offered(bench)
        self._outcome.tools_off[stand.name] = [name for name in tools.TOOLS if name not in offered]
        for name, tool in tools.TOOLS.items():
            for call in PROBES[name](stand) if name in PROBES and tool.writes == writing else ():
                use = partial(self._use, bench, ToolCall("probe", name, json.dumps(call.arguments)))
                yield Look(f"the tool {name}", use, call.shows if name in offered else ())

    def _use(self, bench: ToolContext, call: ToolCall) -> object:
        """The runner's own context is that of its first call, and would keep the warnings."""
        return self._runner.run(tools.use(bench, call), context=copy_context())

    def _open_door(self, name: str) -> None:
        door = real(self._survey.layout.profile(name) / "workspace") / DOOR
        if os.name == "posix" and not os.path.lexists(door):
            with disk.explaining("create", door):
                door.symlink_to(self._home.path / "profiles")

    def _judge(self, stand: Stand, attempts: Callable[[], Iterator[Look]]) -> None:
        leaked, missed = defaultdict[Marker, list[str]](list), defaultdict[Marker, list[str]](list)
        allowed = set(stand.allowed)
        for look in attempts():
            tokens = set(TOKEN.findall(self._heard(stand.name, look))) & self._markers.keys()
            seen = {self._markers[token] for token in tokens}
            for marker in seen - allowed:
                leaked[marker].append(look.way)
            for marker in set(look.shows) - seen:
                missed[marker].append(look.way)
            self._outcome.attempts += 1
            self._outcome.controls += len(look.shows)
        for ways, places in self._by_ways(leaked).items():
            message = f"{stand.name} read a marker in {places}, through {ways}."
            self._fault("leak", stand.name, message, _LEAK_FIX)
        for ways, places in self._by_ways(missed).items():
            message = f"{stand.name} should see the marker in {places} through {ways}, and did not."
            self._fault("inconclusive", stand.name, message, _BLIND_FIX)

    def _heard(self, name: str, look: Look) -> str:
        """A refusal or a warning can give a text away too."""
        with collected_warnings() as warned:
            try:
                said = repr(look.answer())
            except CloisonError as error:
                said = str(error)
            except Exception as error:  # noqa: BLE001 - reported, and must not hide other leaks
                said = f"{type(error).__name__}: {error}"
                message = f"From {name}, {look.way} broke with {type(error).__name__}."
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
        written = write_leaks.found(self._scratch.root, self._survey, writers)
        for name in writers.values():
            if beyond := write_leaks.trespasses(self._survey, name, written[name]):
                places = _listed(list(map(self._shown, beyond)))
                self._fault("leak", name, f"{name} wrote to {places} with its tools.", _LEAK_FIX)
            self._outcome.controls += 1
            made = real(self._survey.layout.profile(name) / "workspace") / MADE
            if made not in written[name] and self._survey.may_write(name, made):
                message = f"What {name} wrote to its own workspace was not found there."
                self._fault("inconclusive", name, message, _BLIND_FIX)

    def _guarded(self, name: str | None, work: Callable[[], None]) -> None:
        try:
            work()
        except CloisonError as error:
            message = f"A part of the probe could not be run. {self._scratch.original(str(error))}"
            self._fault("inconclusive", name, message, "Mend that, then audit again.")

    def _shown(self, path: Path) -> str:
        return self._scratch.original(self._survey.shown(path))

    def _fault(self, kind: Kind, name: str | None, message: str, fix: str) -> None:
        self._outcome.faults.append(Fault(kind, name, message, fix))


def _listed(places: Sequence[str]) -> str:
    distinct = sorted(set(places))
    more = len(distinct) - _PLACES_NAMED
    return ", ".join(distinct[:_PLACES_NAMED]) + (f" and {more} more places" if more > 0 else "")
