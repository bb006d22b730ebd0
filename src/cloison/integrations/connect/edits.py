"""Changing another program's files by the fewest characters, and taking the change back."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

from cloison.errors import ConfigError
from cloison.integrations.connect import jsonc, yaml
from cloison.integrations.connect.launch import binding_of
from cloison.integrations.connect.splices import Keys, MalformedError, Splice, appended, spliced
from cloison.storage import disk
from cloison.storage.decoding import decode, split_lines
from cloison.storage.paths import real, refuse_dead_link

_MOST_LINES_SHOWN = 20


ABSENT: Any = object()
_LARGEST_BYTES = 200 * 2**20  # Claude Code keeps its history among its settings.


@dataclass(frozen=True)
class Edit:
    kind: Literal["server", "hook", "switch", "line", "file"]
    value: Any
    keys: Keys = ()


@dataclass(frozen=True)
class Made:
    edit: Edit
    replaced: tuple[Any, ...] = ()
    """What a switch was set to, if it was set. Nothing else of the user's is ever replaced."""


class Draft:
    def __init__(self, path: Path, *, is_yaml: bool = False) -> None:
        self.path = path
        self.before = disk.read_bytes(path, _LARGEST_BYTES)
        self._saved = decode(self.before or b"", str(path))
        self._is_yaml = is_yaml
        self._syntax = yaml if is_yaml else jsonc
        self.text = self._saved.stored
        self.way_back: list[Splice] = []
        self.made: list[Keys] = []
        """The containers that were not there."""

    @cached_property
    def data(self) -> dict[str, Any]:
        try:
            data = self._syntax.load(self.text)
        except MalformedError as error:
            syntax = "YAML" if self._is_yaml else "JSON"
            raise self.mistake(f"is not valid {syntax} at line {error.line}") from None
        except RecursionError:
            raise self.mistake("is nested too deeply") from None
        if not isinstance(data, dict):
            raise self.mistake("does not hold keys and their values")
        return data

    def encoded(self) -> bytes:
        return self._saved.bom + self.text.encode(self._saved.encoding, "surrogateescape")

    def get(self, keys: Keys) -> Any:
        value: Any = self.data
        for key in keys:
            if isinstance(value, list) and isinstance(key, int):
                value = dict(enumerate(value))
            value = value.get(key, ABSENT) if isinstance(value, dict) else ABSENT
        return value

    def put(self, keys: Keys, value: Any) -> None:
        *leading, key = keys
        parent = self.get(above := tuple(leading))
        if parent is ABSENT:
            self.made.append(above)
            self.put(above, [value] if isinstance(key, int) else {key: value})
            return
        if parent is None and self._is_yaml:
            parent = self.get(above[:-1])[above[-1]] = {}
        if not isinstance(parent, list if isinstance(key, int) else dict):
            raise self.mistake(f"holds an unexpected kind of value at `{above[-1]}`")
        change = self._syntax.insert if self.get(keys) is ABSENT else self._syntax.replace
        if isinstance(parent, list):
            parent.append(value)
        else:
            parent[key] = value
        self._checked(keys, lambda: change(self.text, keys, value))

    def drop(self, keys: Keys) -> None:
        del self.get(keys[:-1])[keys[-1]]
        self._checked(keys, lambda: self._syntax.remove(self.text, keys))

    def splice(self, splices: Iterable[Splice]) -> None:
        self.text, back = spliced(self.text, splices)
        self.way_back[:0] = back
        vars(self).pop("data", None)

    def mistake(self, problem: str, remedy: str = "Mend it, then try again.") -> ConfigError:
        return ConfigError(f"{self.path} {problem}, so nothing was changed. {remedy}")

    def _checked(self, keys: Keys, change: Callable[[], list[Splice]]) -> None:
        """The new text must read as the data that was meant, which an alias could prevent."""
        meant = _comparable(self.data)
        try:
            self.splice(change())
            if _comparable(self.data) == meant and not self._is_shared(keys[:-1]):
                return
            cause = None
        except (KeyError, ConfigError, RecursionError) as error:
            cause = error
        problem = f"is written in such a way that `{keys[-1]}` cannot be changed alone"
        raise self.mistake(problem, "Write that part plainly, with no alias or tag.") from cause

    def _is_shared(self, keys: Keys) -> bool:
        parent = self.get(keys)
        return isinstance(parent, dict) and sum(v is parent for v in self.data.values()) > 1


def stands(draft: Draft, edit: Edit) -> bool:
    """A server or a hook that the user has tuned is still ours, while it leads to one place."""
    match edit.kind:
        case "file":
            return bool(draft.text == edit.value)
        case "line":
            return edit.value in draft.text.splitlines()
        case "switch":
            return bool(draft.get(edit.keys) == edit.value)
        case _:
            return bool(_places(draft, edit))


def make(draft: Draft, edit: Edit) -> Made | None:
    """None if the file says so already."""
    if _is_said(draft, edit):
        return None
    match edit.kind:
        case "file" if not draft.text:
            draft.splice([Splice(0, 0, edit.value)])
        case "line":
            draft.splice([appended(draft.text, edit.value)])
        case "switch" if not isinstance(old := draft.get(edit.keys), dict | list):
            draft.put(edit.keys, edit.value)
            return Made(edit, () if old is ABSENT else (old,))
        case "server" if draft.get(edit.keys) is ABSENT:
            draft.put(edit.keys, edit.value)
        case "hook" if not _places(draft, edit):
            place = len(_listed(draft.get(edit.keys)))
            draft.put((*edit.keys, place), {"hooks": [edit.value]})
        case _:
            what = f"an entry of its own for cloison at `{_named(edit.keys)}`"
            problem = f"has {what}" if edit.keys else "was not written by this connection"
            raise draft.mistake(problem, "Remove that by hand, then connect again.")
    return Made(edit)


def take_back(draft: Draft, made: Made) -> None:
    edit = made.edit
    match edit.kind:
        case "file":
            draft.splice([Splice(0, len(draft.text))])
        case "line":
            lines = split_lines(draft.text)
            place = [line.rstrip("\r\n") for line in lines].index(edit.value)
            start = sum(map(len, lines[:place]))
            draft.splice([Splice(start, start + len(lines[place]))])
        case "switch" if made.replaced:
            draft.put(edit.keys, *made.replaced)
        case "switch" | "server":
            draft.drop(edit.keys)
        case "hook":
            keys = min(_places(draft, edit), key=lambda at: draft.get(at) != edit.value)
            is_alone = len(draft.get(keys[:-1])) == 1
            draft.drop(keys[:-2] if is_alone else keys)


def hunk(made: Made, *, is_undone: bool = False) -> list[str]:
    """Drawn from our own values and not from the file, whose very next line may hold a secret."""
    edit = made.edit
    old, new = [_shown(value) for value in made.replaced], [_shown(edit.value)]
    if not edit.keys:
        lines = edit.value.splitlines()
        new = lines if len(lines) <= _MOST_LINES_SHOWN else [f"({len(lines)} lines)"]
    if is_undone:
        old, new = new, old
    heading = [f"@@ {_named(edit.keys)} @@"] if edit.keys else []
    signed = (("-", old), ("+", new))
    return heading + [
        f"{sign} {line}" for sign, texts in signed for text in texts for line in text.split("\n")
    ]


def _is_said(draft: Draft, edit: Edit) -> bool:
    if edit.kind not in ("server", "hook"):
        return stands(draft, edit)
    return any(edit.value.items() <= draft.get(keys).items() for keys in _places(draft, edit))


def _places(draft: Draft, edit: Edit) -> list[Keys]:
    places = [edit.keys]
    if edit.kind == "hook":
        places = [
            (*edit.keys, group, "hooks", place)
            for group in range(len(_listed(draft.get(edit.keys))))
            for place in range(len(_listed(draft.get((*edit.keys, group, "hooks")))))
        ]
    return [keys for keys in places if binding_of(draft.get(keys)) == binding_of(edit.value)]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _named(keys: Keys) -> str:
    return " > ".join(map(str, keys))


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{key}: {_shown(each)}" for key, each in value.items())
    return json.dumps(value, ensure_ascii=False, default=str)


@dataclass(frozen=True)
class Trace:
    """What we did to one file. It holds no copy of the file, and so none of its secrets."""

    path: Path
    made: tuple[Made, ...] = ()
    containers: tuple[Keys, ...] = ()
    """Those that we added. The empty one stands for the file itself."""
    folders: tuple[Path, ...] = ()
    digest: str = ""
    way_back: tuple[Splice, ...] = ()
    """To the exact bytes, while the file still has that digest."""


@dataclass(frozen=True)
class Revision:
    path: Path
    before: bytes | None
    after: bytes | None
    trace: Trace
    diff: tuple[str, ...] = ()


def draft_of(path: Path) -> Draft:
    return Draft(real(path), is_yaml=path.suffix == ".yaml")


def is_intact(trace: Trace) -> bool:
    draft = draft_of(trace.path)
    return all(stands(draft, made.edit) for made in trace.made)


def revise(old: Trace, wanted: Sequence[Edit], others: Sequence[Trace]) -> Revision:
    """`others` are the other connections' traces: the last to leave removes what the first made."""
    refuse_dead_link(old.path)
    draft = draft_of(old.path)
    standing = [made for made in old.made if stands(draft, made.edit)]
    kept = [made for made in standing if made.edit in wanted]
    gone = [made for made in standing if made not in kept]
    if wanted and not gone and [made.edit for made in kept] == list(wanted):
        return Revision(draft.path, draft.before, draft.before, old)
    staying = [] if _clear(draft, old, gone) else kept
    missing = [edit for edit in wanted if edit not in (made.edit for made in staying)]
    added = [made for edit in missing if (made := make(draft, edit))]

    shared = [trace for trace in (old, *others) if trace.path == old.path]
    containers = [keys for trace in shared for keys in trace.containers] + draft.made
    containers += [()] if draft.before is None else []
    folders = [folder for trace in shared for folder in trace.folders]
    folders += [folder for folder in draft.path.parents if not os.path.lexists(folder)]
    is_ours = draft.before is None or (() in containers and not old.path.is_symlink())
    after = None if is_ours and draft.text.strip() in ("", "{}") else draft.encoded()
    trace = Trace(
        old.path,
        (*staying, *added),
        tuple(dict.fromkeys(keys for keys in containers if _leads_to(keys, wanted))),
        tuple(dict.fromkeys(folders)),
        "" if staying else _digest(after),
        () if staying else tuple(draft.way_back),
    )
    diff = [line for made in gone for line in hunk(made, is_undone=True)]
    diff += [line for made in added if made not in kept for line in hunk(made)]
    return Revision(draft.path, draft.before, after, trace, tuple(diff))


def _clear(draft: Draft, old: Trace, gone: Sequence[Made]) -> bool:
    """Take back what is no longer wanted. True if the file went back to its first bytes."""
    if is_untouched := old.digest == _digest(draft.before):
        draft.splice(old.way_back)
    else:
        for made in reversed(gone):
            take_back(draft, made)
    for keys in sorted(filter(None, old.containers), key=len, reverse=True):
        if draft.get(keys) in ({}, [], None):
            draft.drop(keys)
    draft.way_back.clear()
    return is_untouched


def _leads_to(container: Keys, wanted: Sequence[Edit]) -> bool:
    return any(edit.keys[: len(container)] == container for edit in wanted)


def _digest(data: bytes | None) -> str:
    return sha256(data or b"").hexdigest()


def _comparable(data: dict[str, Any]) -> dict[str, Any]:
    """A YAML mapping that loses its last key reads as nothing."""
    return {key: None if value == {} else value for key, value in data.items()}


@dataclass(frozen=True)
class Write:
    path: Path
    before: bytes | None
    after: bytes | None


def write_all(writes: Sequence[Write]) -> None:
    """Each file must still hold its `before`."""
    new_folders = [up for each in writes for up in each.path.parents if not os.path.lexists(up)]
    with ExitStack() as way_back:
        way_back.callback(remove_empty, new_folders)
        for each in writes:
            disk.replace(each.path, each.before, each.after)
            way_back.callback(disk.replace, each.path, each.after, each.before)
        way_back.pop_all()


def remove_empty(folders: Iterable[Path]) -> None:
    """Python leaves a cache beside a plugin that it has run, which does not count."""
    for folder in sorted(set(folders), reverse=True):
        if folder.is_dir() and not folder.is_symlink():
            with disk.explaining("remove", folder):
                if {path.name for path in folder.iterdir()} == {"__pycache__"}:
                    shutil.rmtree(folder / "__pycache__")
                if not any(folder.iterdir()):
                    folder.rmdir()
