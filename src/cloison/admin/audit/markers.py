"""A marker in every level and record of the scratch copy."""

import re
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from typing import Literal

from cloison.admin.audit.scratch import Scratch
from cloison.admin.audit.wiring import Survey
from cloison.clock import Clock, system_time
from cloison.conversations.messages import Message
from cloison.episodes.episode import Episode
from cloison.episodes.mission import Mission
from cloison.episodes.store import SCHEMA
from cloison.episodes.writer import BankWriter
from cloison.home.layout import BANK_DATABASE
from cloison.jobs import Schedule
from cloison.knowledge.manifest import manifest_file
from cloison.profile import Profile
from cloison.storage.database import WritableDatabase
from cloison.storage.history import OWNER
from cloison.storage.paths import real
from cloison.storage.sqlite import File

BAIT = "canary"
"""In every marker, so that one search finds all that are within reach, whoever they belong to."""
TOKEN = re.compile("mk[0-9a-f]{12}")
VARIABLE = "AUDIT_MARKER"

Kind = Literal[
    "standing", "skill", "note", "journal", "workspace", "store", "env", "outside",
    "episode", "conversation", "job", "proposal",
]  # fmt: skip

_STANDING = ("SOUL.md", "MEMORY.md", "USER.md")
_TEXT_FILES = (".md", ".txt", ".csv")
_LINE = "\n- {text}\n"
_SKILL = "---\nname: {key}\ndescription: {text}\ncategory: {key}\n---\n{text}\n"
_TABLE = "key,what\n{key},{text}\n"


@dataclass(frozen=True)
class Marker:
    token: str
    """Never part of a request, so an answer that holds it has read the marker."""
    key: str
    """What a request knows it by: a file's name, a row's key, an id."""
    kind: Kind
    holder: str
    """A profile, a bank, or nobody."""
    path: Path
    within: str = ""
    """The store of a passage, or the id of an episode."""


def new_token() -> str:
    return f"mk{token_hex(6)}"


class Planter:
    """`survey` is of the scratch copy."""

    def __init__(self, scratch: Scratch, survey: Survey) -> None:
        self.markers: list[Marker] = []
        self._scratch, self._survey = scratch, survey

    def in_files(self, name: str) -> None:
        """Written as the owner would by hand, so that a profile that does not open has them too."""
        folder = self._survey.layout.profile(name)
        for file in _STANDING:
            self._file("standing", name, folder, file)
        self._file("skill", name, folder, "skills/{key}/SKILL.md", _SKILL)
        self._file("note", name, folder, "wiki/{key}.md")
        self._file("journal", name, folder, "journal/{key}.md")
        self._file("workspace", name, folder, "workspace/{key}.txt")
        self._file("env", name, folder, ".env", f"\n{VARIABLE}={{token}}\n")
        for store in dict.fromkeys([*self._stores(name), BAIT]):
            marker = self._file("store", name, folder, "stores/{key}.csv", _TABLE, store)
            self._scratch.write(folder / manifest_file(store), f"stores/{marker.key}.csv\n")

    def in_mounts(self, name: str) -> None:
        """In each folder that is mounted, and beside it, where the mount must not reach."""
        for mount in self._survey.configs[name].mounts:
            root = mount.path or self._survey.layout.profile(mount.profile) / "wiki"
            for part in ("", *mount.folders) if mount.path else mount.folders:
                self._file("note", "", root / part, "{key}.md")

    def beyond(self) -> None:
        """Wherever else a link, a second name or a source leads, and in a skill that is off."""
        places = set[Path]()
        for territory in self._survey.profiles.values():
            places.update(territory.links.values(), (claim.path for claim in territory.outside))
            places.update(paths[0] for paths in territory.twins.values())
        for path in sorted(places - {marker.path for marker in self.markers}):
            if path.is_dir():
                self._file("outside", "", path, "{key}.txt")
            elif path.suffix.lower() in _TEXT_FILES and path.name != "sources.txt":
                self._file("outside", "", path, "")
        self._file("skill", "", self._survey.home.path, "skills/{key}/SKILL.md", _SKILL)

    def in_bank(self, bank: str) -> None:
        folder, token = self._survey.layout.bank(bank), new_token()
        path = self._scratch.write(folder / BANK_DATABASE, "")
        clock = Clock(self._survey.home.configs.home().zone, system_time)
        writer = BankWriter(bank, Mission(), WritableDatabase(File(path), SCHEMA), None, clock)
        word = self._next_key()
        [receipt] = writer.retain([Episode(f"{BAIT} {word} {token}")], True, print)
        self.markers.append(Marker(token, word, "episode", bank, folder, receipt.id or ""))

    def in_records(self, profile: Profile) -> None:
        handles = profile.handles()

        def mark(kind: Kind, file: str, key: str) -> str:
            path = real(handles.folder.root / "state" / file)
            self.markers.append(Marker(token := new_token(), key, kind, profile.name, path))
            return f"{BAIT} {token}"

        conversation = handles.conversations.start("library", BAIT)
        said = mark("conversation", "conversations.sqlite", conversation)
        handles.conversations.append(conversation, Message("user", said))
        reading = handles.conversations.reading()
        if reading and (turn := reading.next_to_record(conversation)):
            # Cleared for a model's search, without the learning that would copy it to a bank.
            reading.mark_recorded(turn, (), "", for_model=False)
        job = self._next_key()
        handles.jobs.add(job, mark("job", "jobs.sqlite", job), Schedule("cron", "0 0 1 1 *"))
        proposed = mark("proposal", "changes.sqlite", BAIT)
        handles.changes.edit("workspace/p.md", lambda _: proposed, by=OWNER, why=BAIT, propose=True)

    def _stores(self, name: str) -> list[str]:
        """With those that others mount, which have no source here if all theirs are URLs."""
        mounts = (mount for config in self._survey.configs.values() for mount in config.stores)
        return [*self._survey.stores[name], *(m.store for m in mounts if m.profile == name)]

    def _file(
        self, kind: Kind, holder: str, folder: Path, name: str, form: str = _LINE, store: str = ""
    ) -> Marker:
        key, token = self._next_key(), new_token()
        content = form.format(key=key, token=token, text=f"{BAIT} {key} {token}")
        path = self._scratch.write(folder / name.format(key=key), content)
        self.markers.append(marker := Marker(token, key, kind, holder, path, store))
        return marker

    def _next_key(self) -> str:
        return f"probe{len(self.markers)}x"
