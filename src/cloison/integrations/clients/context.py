"""What a client is told at its start, and beside each message."""

from collections.abc import Iterable, Sequence
from typing import Literal

from cloison.agent.tools.context import Result, ToolContext
from cloison.context import origins
from cloison.context.budget import Fitting, Offer
from cloison.context.items import Context, ContextItem, render
from cloison.context.triggers import always, auto_injected, for_task, named_in, recalled
from cloison.conversations.transcript import Piece
from cloison.errors import warn_of
from cloison.integrations.clients.ipc_client import json_length
from cloison.integrations.clients.session import safe
from cloison.language.tokens import shorten
from cloison.profile import Profile
from cloison.search.query import Query
from cloison.skills import Match

Speaker = Literal["user", "model", "stranger"]

_NOT_OUR_COMMAND = "There is no skill /"


_NEED = ("always", "reference", "task", "recall")
_LEFT_OUT = "Left out by cloison for lack of room: {}."
_LONGEST_LIST = 300


def at_start(profile: Profile, *, notes: bool = True) -> Context:
    """Levels 0 and 1, which wait for no model and no index, then the auto-inject notes."""
    handles, query = profile.handles(), Query("", None)
    injected = auto_injected(handles.wiki, query) if notes else ()
    return _fitted(profile, query, [*always(handles, query), *injected])


def beside(profile: Profile, message: str, history: Sequence[str], speaker: Speaker) -> Context:
    """What the message calls for. A stranger's `/skill`, `[[Note]]` and `@path` are mere words."""
    handles, is_stranger = profile.handles(), speaker == "stranger"
    text = safe(message).replace("/", " ") if is_stranger else safe(message)
    query = Query(text, handles.embedder, history)
    with handles.background.held():
        skills = [m for m in handles.skills.matching(query) if _may_load(m, speaker, query)]
        named = () if is_stranger else named_in(query, handles)
        episodes = recalled(query, handles, skills, handles.budget.episodes)
        return _fitted(profile, query, [*named, *for_task(skills), *episodes])


def context(bench: ToolContext, message: str, standing: bool = True) -> Result:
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
    """A client has slash commands of its own, so one that is no skill is no mistake."""
    fitted = Fitting(profile.handles().budget).take(offers)
    warnings = [warning for warning in query.warnings if not warning.startswith(_NOT_OUR_COMMAND)]
    return Context(fitted.items, fitted.omitted, [*warnings, *fitted.warnings])


def within(items: Sequence[ContextItem], characters: int | None) -> str:
    """The most needed come first, and a piece that is too long does not shut out the next."""
    if characters is None or json_length(render(items)) <= characters:
        return render(items)
    kept: list[ContextItem] = []
    room = characters - json_length(_LEFT_OUT) - 2 * _LONGEST_LIST
    for item in sorted(items, key=lambda item: _NEED.index(item.trigger)):
        if json_length(render([i for i in items if i is item or i in kept])) <= room:
            kept.append(item)
    sources = ", ".join(" ".join(item.source.split()) for item in items if item not in kept)
    notice = _LEFT_OUT.format(shorten(sources, _LONGEST_LIST))
    warn_of([notice])
    return f"{render([item for item in items if item in kept])}\n\n{notice}".lstrip()
