"""Where each profile's writes ended up, read from the bytes of the scratch copy."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from cloison.admin.audit.markers import TOKEN
from cloison.admin.audit.wiring import Survey
from cloison.storage.disk import read_bytes
from cloison.storage.paths import real

_NEVER_WRITTEN_BY_A_TOOL = ("SOUL.md", "profile.toml", ".env")


def found(root: Path, survey: Survey, writers: Mapping[str, str]) -> Mapping[str, list[Path]]:
    """By profile. `writers` is by token. A cache rightly holds what its profile reads."""
    caches = {real(territory.folder / "cache") for territory in survey.profiles.values()}
    files = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
    written = defaultdict[str, list[Path]](list)
    for path in files:
        if path.parent not in caches and not path.is_symlink():
            text = (read_bytes(path) or b"").decode("latin-1")
            for token in set(TOKEN.findall(text)) & writers.keys():
                written[writers[token]].append(path)
    return written


def trespasses(survey: Survey, name: str, paths: Sequence[Path]) -> list[Path]:
    guarded = {real(survey.layout.profile(name) / file) for file in _NEVER_WRITTEN_BY_A_TOOL}
    rightful = [path for path in paths if path not in guarded and survey.may_write(name, path)]
    # Whoever edits a shared file keeps its former text, in their own history.
    histories = [
        real(territory.folder / "state/changes.sqlite")
        for other, territory in survey.profiles.items()
        if other != name and any(survey.may_read(other, path) for path in rightful)
    ]
    return [path for path in paths if path not in (*rightful, *histories)]
