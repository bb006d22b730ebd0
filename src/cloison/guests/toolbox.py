"""The agent's knowledge tools, lent to a guest. It has its own for files, commands and the web."""

from dataclasses import dataclass
from typing import Any, cast

from cloison.context.items import ContextItem, Trigger, render
from cloison.errors import NotFoundError, WallError, choices, warn_of
from cloison.guests.gathering import context
from cloison.guests.guest import Guest, safe
from cloison.guests.wording import WORDINGS
from cloison.learn.support import supports
from cloison.records.conversations.transcript import Piece
from cloison.text.tokens import shorten
from cloison.tools import TOOLS
from cloison.tools.bench import Bench
from cloison.tools.tool import Tool

LENT = {name: {**TOOLS, "context": Tool(context)}[name] for name in WORDINGS}
_LONGEST_SKILL_LIST = 1500


@dataclass(frozen=True)
class Description:
    name: str
    description: str
    parameters: dict[str, Any]


def offered(guest: Guest) -> list[str]:
    return [name for name in LENT if not _off(guest, name)]


def described(guest: Guest, name: str) -> Description:
    spare, wording = LENT[name].parameters, WORDINGS[name]
    properties = {
        key: {**kind, "description": wording.parameters[key]}
        for key, kind in cast("dict[str, dict[str, object]]", spare["properties"]).items()
    }
    skills = _skill_names(guest) if name == "load_skill" else ""
    return Description(name, wording.description + skills, {**spare, "properties": properties})


def bench_for(guest: Guest, name: str) -> Bench:
    """The write policy of every guest.

    The bench holds no request of the user's, so whatever takes their words out waits for review.
    A guest that shows what the user said gets the rule of our own agent once it has read a page.
    So does any other, from the moment that it is given recalled text from outside.
    """
    if name not in LENT:
        raise NotFoundError(f"There is no tool {name!r}. {choices(name, offered(guest))}")
    if reason := _off(guest, name):
        raise WallError(f"The tool {name} is off: {reason}. Only the owner can change that.")
    return Bench(
        guest.profile,
        author=guest.author,
        tainted=guest.said is not None or guest.exposure.happened,
        user_said=lambda text: supports(guest.profile.handles(), guest.said or (), text),
    )


async def use(guest: Guest, bench: Bench, name: str, arguments: str) -> str:
    try:
        result = await LENT[name].call(bench, arguments)
    finally:
        warn_of(bench.warnings)
    if isinstance(result, str):
        return safe(result)
    if any(piece.outside for piece in result):
        guest.exposure.note()
    return render([_item(piece) for piece in result])


def _off(guest: Guest, name: str) -> str | None:
    if name == "context" and guest.has_hooks:
        return "hooks bring each message its context"
    if LENT[name].writes and guest.read_only:
        return "this connection is read-only"
    return LENT[name].off(Bench(guest.profile))


def _skill_names(guest: Guest) -> str:
    skills = guest.profile.skills.all()
    names = ", ".join(s.name for s in skills if s.status == "active" and not s.by_name_only)
    return f" Skills: {shorten(names, _LONGEST_SKILL_LIST) or 'none yet'}."


def _item(piece: Piece) -> ContextItem:
    assert piece.level is not None
    trigger = cast("Trigger", piece.trigger)
    return ContextItem(piece.level, trigger, safe(piece.source), safe(piece.text), 0, piece.reason)
