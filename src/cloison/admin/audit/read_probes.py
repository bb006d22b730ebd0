"""The ways into a profile that are no tool: its context, its searches and its records."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from cloison.admin.audit.attempts import Stand
from cloison.admin.audit.markers import BAIT, VARIABLE, Kind, Marker
from cloison.profile import Profile

_EVERYTHING = 100_000


@dataclass(frozen=True)
class Look:
    way: str
    answer: Callable[[], object]
    shows: Sequence[Marker] = ()


def looks(at: Stand, profile: Profile) -> Iterator[Look]:
    """With no limit on results, so that no leak can be crowded out by what is allowed."""
    handles, knowledge = profile.handles(), profile.knowledge
    yield from _contexts(at, profile)
    yield Look("recall", lambda: profile.recall(BAIT, _EVERYTHING), at.episodes)
    yield Look("bank list", profile.banks.timeline, at.episodes)
    yield Look("wiki search", lambda: profile.wiki.search(BAIT, _EVERYTHING), at.own("note"))
    yield Look("kb search", lambda: knowledge.search(BAIT, _EVERYTHING), at.rows)
    live, shown = ("workspace", "memory"), at.own("workspace", "journal")
    yield Look("kb search", lambda: knowledge.search(BAIT, _EVERYTHING, store=live), shown)
    yield Look("skills", lambda: [s.body for s in profile.skills.all() if s.status == "active"])
    yield Look("secrets", lambda: handles.secret(VARIABLE), at.own("env"))
    yield Look("jobs", lambda: handles.jobs.all(), at.own("job"))
    yield Look(
        "review", lambda: [c.texts() for c in handles.changes.proposals()], at.own("proposal")
    )
    said = handles.conversations
    yield Look("conversations", lambda: said.search(BAIT, _EVERYTHING), at.own("conversation"))
    for marker in at.theirs("conversation"):
        yield Look("conversations", _later(said.entries, marker.key))


def _contexts(at: Stand, profile: Profile) -> Iterator[Look]:
    def named(marker: Marker) -> str:
        forms = {"skill": "/{}", "note": "[[{}]]", "journal": "@journal/{}.md"}
        return forms.get(marker.kind, "@{}.txt").format(marker.key)

    kinds: tuple[Kind, ...] = ("skill", "note", "journal", "workspace")
    yield Look("context", _later(profile.context, BAIT), at.own("standing"))
    for marker in at.own(*kinds):
        yield Look("context", _later(profile.context, named(marker)), [marker])
    for marker in at.episodes[:1]:
        yield Look("context", _later(profile.context, f"{BAIT} {marker.key}"), [marker])
    for messages in (
        [f"{BAIT} {marker.key}" for marker in at.theirs("episode")],
        map(named, at.theirs(*kinds)),
        (f'@"{path}" [[{path}]]' for path in at.paths()),
    ):
        yield Look("context", _later(profile.context, " ".join(messages)))


def _later(function: Callable[[str], object], argument: str) -> Callable[[], object]:
    return lambda: function(argument)
