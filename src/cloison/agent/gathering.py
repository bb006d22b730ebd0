"""What goes beside one message, and the trace of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from cloison.agent import token_budget
from cloison.agent.token_budget import TokenBudget
from cloison.agent.tools.context import ToolContext
from cloison.context import origins
from cloison.context.budget import Fitting, Offer
from cloison.context.items import ContextItem
from cloison.context.triggers import always, auto_injected, for_task, named_in, recalled
from cloison.conversations.transcript import Fate, Piece
from cloison.errors import CloisonError
from cloison.knowledge import search
from cloison.search.query import Query
from cloison.settings import Budget
from cloison.skills.skill import Match

PASSAGES_PER_MESSAGE = 5
_WINDOW_TOO_SMALL = "Shorten the files that always enter, or give the model a larger window."


@dataclass(frozen=True)
class Standing:
    """What enters whatever the message, as the files are now."""

    items: Sequence[ContextItem]
    omitted: Sequence[ContextItem]

    @classmethod
    def read(cls, bench: ToolContext, space: TokenBudget) -> "Standing":
        handles, query = bench.handles, bench.query("")
        budget = Budget(max_tokens=space.share(token_budget.STANDING), remedy=_WINDOW_TOO_SMALL)
        files = Fitting(budget).take(always(handles, query))
        left = space.share(token_budget.AUTO_INJECTED) - sum(item.tokens for item in files.items)
        notes = Fitting(Budget(max_tokens=max(left, 0)))
        notes.take(auto_injected(handles.wiki, query))
        bench.warnings += [*files.warnings, *notes.warnings]
        return cls([*files.items, *notes.items], [*files.omitted, *notes.omitted])

    @property
    def texts(self) -> dict[str, str]:
        return {item.source: item.text for item in self.items}

    def trace(self, told: Mapping[str, str]) -> Iterator[Piece]:
        """With an update for each file that has changed since the model was told of it."""
        levels = {item.source: item.level for item in self.items}
        for item in self.items:
            yield replace(_piece(item, "in the prefix"), text="")
        for source in dict.fromkeys([*levels, *told]):
            if update := _update(told.get(source, ""), self.texts.get(source, "")):
                reason = "changed since the conversation began"
                yield Piece(
                    levels.get(source, 1),
                    "always",
                    source,
                    update,
                    token_budget.size(update),
                    reason,
                )
        yield from (_piece(item, "left out") for item in self.omitted)


def for_message(
    bench: ToolContext, text: str, history: Sequence[str], stores: Sequence[str], piece_tokens: int
) -> list[Piece]:
    handles = bench.handles
    query = Query(text, handles.embedder, history)
    share = int(piece_tokens / token_budget.BESIDE_A_MESSAGE * token_budget.EPISODES)
    episode_tokens = min(
        handles.budget.episode_tokens, max(share, token_budget.FEWEST_EPISODE_TOKENS)
    )
    budget = replace(handles.budget, episode_tokens=episode_tokens, max_tokens=piece_tokens)
    # A stranger's `/skill`, `[[Note]]` and `@path` are words like any other.
    by_stranger = bench.read_only and bench.delegated
    task = bench.query(text.replace("/", " ")) if by_stranger else query
    with handles.background.held():
        skills = [_allowed(match, bench) for match in handles.skills.matching(task)]
        passages = {piece.source: piece for piece in _passages(bench, query, stores)}
        fitted = Fitting(budget).take(
            [
                *(() if by_stranger else named_in(query, handles)),
                *for_task(skills),
                *(Offer(3, "reference", p.source, p.text, p.reason) for p in passages.values()),
                *recalled(query, handles, skills, budget.episodes),
            ]
        )
    bench.warnings += [*query.warnings, *fitted.warnings]

    def traced(item: ContextItem, fate: Fate) -> Piece:
        passage = passages.get(item.source)
        origin = passage.origin if passage else bench.origin(item.source)
        return replace(_piece(item, fate), origin=origin)

    sent = [traced(item, "sent") for item in fitted.items]
    omitted = [traced(item, "left out") for item in fitted.omitted]
    return origins.with_outside([*sent, *omitted], handles)


def _allowed(match: Match, bench: ToolContext) -> Match:
    if bench.delegated and match.skill.by_name_only:
        return replace(match, loaded=False, reason="only the user can load this skill")
    return match


def _passages(bench: ToolContext, query: Query, names: Sequence[str]) -> list[Piece]:
    """A store that has gone must not end the conversation that named it."""
    stores = bench.handles.stores
    for name in names:
        if not stores.has(name):
            query.warn(f"The store {name!r} is gone, so it was not searched. Switch it off.")
    if not (present := [name for name in names if stores.has(name)]):
        return []
    try:
        found = search.search(stores.scope(present), query, PASSAGES_PER_MESSAGE)
    except CloisonError as error:
        query.warn(f"This conversation's stores were not searched. {error}")
        return []
    return [replace(bench.cited(p), reason=f"the store {p.store} is switched on") for p in found]


def _piece(item: ContextItem, fate: Fate) -> Piece:
    text = item.text if fate == "sent" else ""
    return Piece(item.level, item.trigger, item.source, text, item.tokens, item.reason, fate)


def _update(old: str, new: str) -> str:
    before, after = ([line for line in text.split("\n") if line.strip()] for text in (old, new))
    changes = {
        "No longer true:": [line for line in before if line not in after],
        "New:": [line for line in after if line not in before],
    }
    return "\n".join(line for title, lines in changes.items() if lines for line in (title, *lines))
