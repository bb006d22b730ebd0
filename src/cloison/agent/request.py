"""From the stored transcript to a request. The same entries always give the same bytes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import zip_longest

from cloison.agent import token_budget
from cloison.agent.gathering import Standing
from cloison.agent.prompts import prompt
from cloison.agent.token_budget import TokenBudget
from cloison.agent.tools import TOOLS, offered
from cloison.agent.tools.context import ToolContext
from cloison.agent.tools.tool import Tool
from cloison.context.items import EPISODES_FRAME, framed, render
from cloison.conversations.messages import Message, ToolCall
from cloison.conversations.transcript import Entry, Piece, Prefix, View
from cloison.language.tokens import shorten
from cloison.skills import Skill

_STAMPED_AFTER = timedelta(minutes=15)
_UNANSWERED = "This call was interrupted, and has no result. It may or may not have taken effect."
_NOTHING_NEW = "Nothing beyond what is in view above."
_CUT = "\n[Cut: there is no room for the rest.]"
_SMALLEST_CUT = 30


_DESCRIPTION_CHARACTERS = 90
_LONGEST_SKILL_LIST = 1500


@dataclass(frozen=True)
class Request:
    system: str
    tools: Sequence[Tool]
    messages: Sequence[Message]
    pieces: Sequence[Piece]
    """All that the messages carry."""

    @property
    def size(self) -> int:
        opening = token_budget.size_of_messages([Message("user", self.system)])
        return (
            opening
            + token_budget.size_of_tools(self.tools)
            + token_budget.size_of_messages(self.messages)
        )


def identity(piece: Piece) -> tuple[str, str]:
    return (piece.origin, "") if piece.level == 4 else (piece.source, piece.text)


def is_data(piece: Piece) -> bool:
    """Someone other than the owner may have written it."""
    return (piece.level == 3 and piece.trigger != "always") or piece.outside


def build(prefix: Prefix, tools: Sequence[Tool], entries: Sequence[Entry]) -> Request:
    writer = _Writer(prefix)
    turns = _with_results(_without_retried(entries))
    messages = [message for turn in turns for message in writer.write(*turn)]
    plain = messages if tools else map(_without_calls, messages)
    return Request(prefix.system, tools, _alternating(plain), writer.sent)


class _Writer:
    def __init__(self, prefix: Prefix) -> None:
        self.sent: list[Piece] = []
        self._prefix = prefix
        self._seen: set[tuple[str, str]] = set()
        self._stamped: datetime | None = None

    def write(self, entry: Entry, results: list[Entry]) -> Iterator[Message]:
        message = entry.message
        if message.role == "user":
            parts = [*self._pieces(entry), self._stamp(entry.at), message.text]
            yield Message("user", "\n\n".join(filter(None, parts)))
            return
        yield replace(message, text=message.text + " [interrupted]" * entry.interrupted)
        for call in message.calls:
            yield Message("tool", self._result(call, results), answers=call)

    def _result(self, call: ToolCall, results: list[Entry]) -> str:
        """Every call gets exactly one result, whatever was or was not stored."""
        result = next((entry for entry in results if entry.message.answers == call), None)
        if result is None:
            return _UNANSWERED
        results.remove(result)
        said = token_budget.head(result.message.text, max(self._prefix.piece_tokens, _SMALLEST_CUT))
        return "\n\n".join(filter(None, [*self._pieces(result), said])) or _NOTHING_NEW

    def _pieces(self, entry: Entry) -> list[str]:
        blocks, episodes, left = list[str](), list[str](), self._prefix.piece_tokens
        for piece in filter(lambda piece: self._is_due(piece, entry), entry.pieces):
            assert piece.level is not None
            text = piece.text
            if piece.trigger != "always" and token_budget.size(text) > left:
                text = token_budget.head(text, left) + _CUT if left >= _SMALLEST_CUT else ""
            else:
                self._seen.add(identity(piece))
            if text:
                self.sent.append(piece)
                (episodes if piece.level == 4 else blocks).append(
                    framed(piece.level, piece.source, text)
                )
                left -= token_budget.size(text)
        return [*blocks, EPISODES_FRAME.format("\n".join(episodes))] if episodes else blocks

    def _is_due(self, piece: Piece, entry: Entry) -> bool:
        """One that was in view when it was stored is sent after all, if its first copy has gone."""
        if piece.fate not in ("sent", "in view"):
            return False
        if piece.trigger == "always":
            return entry.seq > self._prefix.frozen_at
        asked_for = entry.message.role == "tool" and piece.level == 3
        return asked_for or identity(piece) not in self._seen

    def _stamp(self, at: datetime) -> str:
        """The time rides with the turn, since in the prefix it would spoil the cache."""
        if (
            self._stamped
            and at - self._stamped < _STAMPED_AFTER
            and at.date() == self._stamped.date()
        ):
            return ""
        self._stamped = at
        return f"[{at:%A %Y-%m-%d %H:%M}]"


def _without_retried(entries: Sequence[Entry]) -> list[Entry]:
    """A message that got no answer, and was sent again, is said once. Its pieces still go."""
    return [
        replace(entry, message=Message("user", ""))
        if again and entry.message.role == "user" and entry.message == again.message
        else entry
        for entry, again in zip_longest(entries, entries[1:])
    ]


def _with_results(entries: Sequence[Entry]) -> Iterator[tuple[Entry, list[Entry]]]:
    for place, entry in enumerate(entries):
        if entry.message.role != "tool":
            following = entries[place + 1 : place + 1 + len(entry.message.calls)]
            yield entry, [later for later in following if later.message.role == "tool"]


def _without_calls(message: Message) -> Message:
    """For a model that takes no tools, in a conversation that began with one that did."""
    calls = (f"[called {call.name} {call.arguments}]" for call in message.calls)
    text = "\n".join(filter(None, [message.text, *calls]))
    return Message("user" if message.role == "tool" else message.role, text)


def _alternating(messages: Iterable[Message]) -> list[Message]:
    """Many chat templates refuse two user messages in a row, as a failed turn leaves them."""
    merged: list[Message] = []
    for message in messages:
        if merged and merged[-1].role == message.role != "tool":
            message = replace(message, text=f"{merged.pop().text}\n\n{message.text}".strip())
        merged.append(message)
    return merged


def frozen(view: View, bench: ToolContext, space: TokenBudget, last_seq: int) -> View:
    """The view with a new prefix, made from the files as they are now."""
    standing = Standing.read(bench, space)
    opening = f"{render(standing.items)}\n\n{prompt('conduct')}".lstrip()
    free = space.usable - token_budget.size(opening)
    for_tools = min(
        space.share(token_budget.TOOLS), free - int(space.usable * token_budget.LEFT_BY_TOOLS)
    )
    tools = tuple(_tools_within(bench, for_tools)) if view.calibration.takes_tools else ()
    free -= token_budget.size_of_tools(TOOLS[name] for name in tools)
    skills = bench.handles.skills.all() if "load_skill" in tools else []
    listed = _skill_list(skills, min(int(free * token_budget.SKILL_LIST), _LONGEST_SKILL_LIST))
    system = "\n\n".join(filter(None, [opening, listed, *_carried_over(view)]))
    piece_tokens = min(
        int(max(free, 0) * token_budget.BESIDE_A_MESSAGE), token_budget.MOST_BESIDE_A_MESSAGE
    )
    prefix = Prefix(system, tools, space.window, piece_tokens, last_seq, tuple(offered(bench)))
    return replace(view, prefix=prefix, standing=standing.texts)


def holds(prefix: Prefix | None, bench: ToolContext, window: int) -> bool:
    """Whether it still suits the model, and the tools that the profile is granted."""
    return prefix is not None and (prefix.window, prefix.offered) == (window, tuple(offered(bench)))


def tools_left_out(view: View, prefix: Prefix, bench: ToolContext) -> Iterator[Piece]:
    takes_tools = view.calibration.takes_tools
    lack = (
        f"no room in a window of {prefix.window:,} tokens"
        if takes_tools
        else "the model takes no tools"
    )
    for name, tool in TOOLS.items():
        if (reason := tool.off(bench)) or name not in prefix.tools:
            tokens = token_budget.size_of_tools([tool])
            yield Piece(None, "always", f"tool {name}", "", tokens, reason or lack, "left out")


def _tools_within(bench: ToolContext, tokens: int) -> Iterator[str]:
    for name in offered(bench):
        tokens -= token_budget.size_of_tools([TOOLS[name]])
        if tokens < 0:
            return
        yield name


def _skill_list(skills: Sequence[Skill], tokens: int) -> str:
    loadable = [skill for skill in skills if skill.status == "active" and not skill.by_name_only]
    described = (f"- {s.name}: {shorten(s.description, _DESCRIPTION_CHARACTERS)}" for s in loadable)
    forms = ("\n".join(described), ", ".join(skill.name for skill in loadable))
    unlisted = f"{len(loadable)}, too many to list. Each loads when a message matches it."
    fitting = next(
        (form for form in forms if token_budget.size(form) <= tokens), loadable and unlisted
    )
    return f"Skills that you can load:\n{fitting}" if fitting else ""


def _carried_over(view: View) -> Iterator[str]:
    if view.summary:
        yield framed(3, "summary of the conversation so far", view.summary)
    if view.rules:
        yield "\n- ".join(["The user said this earlier, and it still holds:", *view.rules])
    if view.skills:
        yield f"Skills that were in use, to load again when needed: {', '.join(view.skills)}"
