"""Move a note as the owner of the home, who may also look at the profiles that mount its wiki."""

from collections.abc import Iterator
from dataclasses import replace

from cloison.errors import CloisonError, quoting, warn_of
from cloison.home import Home
from cloison.ops import move_note, notes
from cloison.ops.move_note import MovedNote
from cloison.review_policy import AS_OWNER


def move(home: Home, profile: str, name: str, to: str, version: str | None = None) -> MovedNote:
    """Move a note, and list the links that this breaks in other profiles. None is changed."""
    handles = home.profile(profile).handles()
    before = list(_links_from_others(home, profile, handles.wiki.read(name).path))
    moved = move_note.move(handles, AS_OWNER, name, to, version)
    after = set(_links_from_others(home, profile, moved.path)) if before else set()
    broken = [f"{link[1]} in the profile {link[0]}" for link in before if link not in after]
    return replace(moved, not_relinked=[*moved.not_relinked, *dict.fromkeys(broken)])


def receipt(moved: MovedNote) -> str:
    count = len(moved.relinked)
    links = f" Links to it were rewritten in {count:,} file{'s' * (count > 1)}." if count else ""
    return f"Moved {moved.old} to {moved.path}.{links}"


def warn_of_old_links(moved: MovedNote) -> None:
    if places := ", ".join(moved.not_relinked):
        warn_of([f"These links could not follow {moved.old}. Mend them by hand: {places}."])


def _links_from_others(home: Home, profile: str, path: str) -> Iterator[tuple[str, str, str]]:
    """Yield the profile, the file and the target of each link to a note from another profile."""
    folders = {mount.name: mount.path for mount in home.configs.profile(profile).mounts}
    top, _, rest = path.partition("/")
    for other, config in home.configs.readable(but=profile).items():
        for mount in config.mounts:
            if top in folders:
                is_same, inside = mount.path and mount.path == folders[top], rest
            else:
                is_same, inside = mount.profile == profile, path
            try:
                if is_same:
                    found = notes.links_to(home.profile(other).handles(), f"{mount.name}/{inside}")
                    yield from ((other, file, target) for file, target in found)
            except CloisonError as error:
                warn_of([quoting(f"The links of the profile {other} were not checked.", error)])
