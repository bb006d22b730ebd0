"""A plan as the console makes and edits it: from an uploaded file, and a few entries at a time."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Literal

from cloison.admin.migration.applying import check, quoted
from cloison.admin.migration.entries import SKIPPED, Entry, Plan
from cloison.admin.migration.planning import plan
from cloison.errors import CloisonError, InputError, NotFoundError
from cloison.home import Home
from cloison.storage.disk import explaining

Standing = Literal["sure", "unsure", "skipped", "known"]
"""What stays `unsure` goes to the inbox. `known` was dealt with by an earlier migration."""

_LONGEST_NAME = 60


def standing(entry: Entry) -> Standing:
    if entry.skip:
        return "skipped"
    return "known" if entry.is_settled else "sure" if entry.sure else "unsure"


def plan_of_upload(home: Home, name: str, data: bytes) -> Plan:
    """The file is on disk only while it is read."""
    last = PureWindowsPath(name).name[-_LONGEST_NAME:]  # It splits on either kind of slash.
    source = Path(last if last.strip(". ") and last.isprintable() else "memory.md")
    with TemporaryDirectory(prefix="cloison-upload-") as folder:
        with explaining("write", copy := Path(folder, source)):
            copy.write_bytes(data)
        try:
            found = plan(home, copy)
        except CloisonError as error:
            raise InputError(str(error).replace(str(copy), source.name)) from error
    left_out = (
        replace(left, source=source, reason=left.reason.replace(str(copy), source.name))
        for left in found.left_out
    )
    entries = (replace(entry, source=source) for entry in found.entries)
    return replace(found, source=source, entries=tuple(entries), left_out=tuple(left_out))


def placed(
    home: Home, before: Plan, ids: Collection[str], profile: str | None, level: int | None
) -> Plan:
    """What is not given stays as it was guessed."""
    moved = [
        replace(e.moved(profile or e.profile, e.level if level is None else level), skip="")
        for e in _open_to_decide(before, ids)
    ]
    check(home, replace(before, entries=tuple(moved)))
    return _with(before, moved)


def skipped(before: Plan, ids: Collection[str]) -> Plan:
    kept = (entry for entry in _open_to_decide(before, ids) if not entry.skip)
    return _with(before, [replace(entry, skip=SKIPPED, chosen=True) for entry in kept])


def _open_to_decide(before: Plan, ids: Collection[str]) -> list[Entry]:
    entries = {entry.id: entry for entry in before.entries}
    for name in ids:
        if name not in entries:
            raise NotFoundError(f"This plan has no entry {name!r}. Read the plan again.")
        if standing(entry := entries[name]) == "known":
            raise InputError(f"{quoted(entry.text)}: {entry.earlier} Change it where it now is.")
    return [entries[name] for name in dict.fromkeys(ids)]


def _with(before: Plan, changed: Collection[Entry]) -> Plan:
    by_id = {entry.id: entry for entry in changed}
    return replace(before, entries=tuple(by_id.get(entry.id, entry) for entry in before.entries))
