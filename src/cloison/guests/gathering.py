"""What a guest is told at its start, and beside each message."""

from collections.abc import Iterable, Sequence
from typing import Literal

from cloison.context.budget import Fitting, Offer
from cloison.context.items import Context
from cloison.context.triggers import always, auto_injected, for_task, named_in, recalled
from cloison.guests.guest import safe
from cloison.levels.skills import Match
from cloison.profile import Profile, origins
from cloison.records.conversations.transcript import Piece
from cloison.search.query import Query
from cloison.tools.bench import Bench, Result

Speaker = Literal["user", "model", "stranger"]

_NOT_OUR_COMMAND = "There is no skill /"


def at_start(profile: Profile, *, notes: bool = True) -> Context:
    """Levels 0 and 1, which wait for no model and no index, then the auto-inject notes."""
    levels, query = profile.handles().levels, Query("", None)
    injected = auto_injected(levels.reference.wiki, query) if notes else ()
    return _fitted(profile, query, [*always(levels, query), *injected])


def beside(profile: Profile, message: str, history: Sequence[str], speaker: Speaker) -> Context:
    """What the message calls for. A stranger's `/skill`, `[[Note]]` and `@path` are mere words."""
    handles, is_stranger = profile.handles(), speaker == "stranger"
    text = safe(message).replace("/", " ") if is_stranger else safe(message)
    levels, query = handles.levels, Query(text, handles.embedder, history)
    with handles.background.held():
        skills = [m for m in levels.skills.matching(query) if _may_load(m, speaker, query)]
        named = () if is_stranger else named_in(query, levels.reference)
        episodes = recalled(query, levels, skills, handles.budget.episodes)
        return _fitted(profile, query, [*named, *for_task(skills), *episodes])


def context(bench: Bench, message: str, standing: bool = True) -> Result:
    """The one tool that our own agent has no need of, since it is handed its context."""
    start = [at_start(bench.profile)] if standing else []
    pieces = list[Piece]()
    for found in (*start, beside(bench.profile, message, (), "model")):
        pieces += (Piece(item.level, item.trigger, item.source, item.text) for item in found.items)
        bench.warnings += found.warnings
        missed = (item for item in found.omitted if item.trigger == "reference")
        bench.warnings += (f"{item.source} was left out: {item.reason}" for item in missed)
    marked = origins.with_outside(pieces, bench.handles)
    return marked or "Nothing that this profile holds bears on this message."


def _may_load(match: Match, speaker: Speaker, query: Query) -> bool:
    """A model's word for what the user said unlocks none of the skills that are theirs alone."""
    if reserved := match.skill.by_name_only and speaker != "user":
        query.warn(f"Only the user can load the skill {match.skill.name}, with its prompt.")
    return not reserved


def _fitted(profile: Profile, query: Query, offers: Iterable[Offer]) -> Context:
    """A guest has slash commands of its own, so one that is no skill is no mistake."""
    fitted = Fitting(profile.handles().budget).take(offers)
    warnings = [warning for warning in query.warnings if not warning.startswith(_NOT_OUR_COMMAND)]
    return Context(fitted.items, fitted.omitted, [*warnings, *fitted.warnings])
