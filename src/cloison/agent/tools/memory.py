"""Tools for levels 1, 2 and 4, and for past conversations."""

from dataclasses import replace
from typing import Literal

from cloison.agent.tools.context import AGENT, Result, ToolContext, data
from cloison.context.items import dated
from cloison.context.triggers import as_loaded
from cloison.conversations.transcript import Piece
from cloison.episodes.episode import Episode, Selection
from cloison.errors import InputError, collected_warnings
from cloison.language.secrets import redact
from cloison.language.validation import require_text
from cloison.learn.support import as_learnt
from cloison.ops import episodes as episode_ops
from cloison.ops import memory as memory_ops
from cloison.past_conversations import PastConversations
from cloison.search.terms import content_terms, fold

_EPISODES_RECALLED = 8


def memory(
    bench: ToolContext,
    action: Literal["add", "replace", "remove"],
    text: str = "",
    old: str = "",
    section: str = "",
    user: bool = False,
) -> Result:
    """Edit resident memory, or with `user`, the user's profile. `old` quotes the fact to change.
    An add with no `section` or `user` goes to the journal."""
    if action == "add" and (receipt := bench.learnt_already(text, bool(section or user))):
        return receipt
    handles, actor = bench.handles, bench.actor
    if action == "add":
        change = memory_ops.add(handles, actor, text, section or None, user=user)
    elif action == "remove":
        change = memory_ops.remove(handles, actor, old or text, user=user)
    else:
        if bench.message and text.strip():
            replaced = handles.memory.file(user=user).find(old).text
            text = as_learnt(handles, redact(bench.message), text, replaced)
        change = memory_ops.replace(handles, actor, old, text, user=user)
    bench.has_remembered |= action != "remove"
    return bench.receipt(change)


def retain(bench: ToolContext, text: str, replaces: str = "") -> Result:
    """Store a fact if asked: conversations are remembered by themselves. `replaces` quotes an
    episode it corrects."""
    if not replaces.strip() and (receipt := bench.learnt_already(text, False)):
        return receipt
    corrected = _quoted(bench, replaces) if replaces.strip() else None
    episode = Episode(text, ref=None if bench.author == AGENT else bench.author, replaces=corrected)
    # A document could dictate an episode, or name one for a true sentence to push out of recall.
    is_the_users = not bench.tainted or (bench.user_said(text) and _bears_on(text, replaces))
    actor = replace(bench.actor, tainted=not is_the_users)
    with collected_warnings() as warnings:
        [retained] = episode_ops.retain(bench.handles, actor, [episode])
    bench.warnings += warnings
    receipt = bench.note(retained.turn_receipt())
    bench.has_remembered = True
    return receipt


def recall(bench: ToolContext, query: str) -> Result:
    """Search past episodes."""
    banks = bench.handles.banks
    if named := {name for skill in bench.loaded_skills() for name in skill.banks}:
        banks = replace(banks, readable=[bank for bank in banks.readable if bank.name in named])
    hits = banks.recall(bench.query(query), _EPISODES_RECALLED, Selection(), deep=False)
    current = [hit for hit in hits if not hit.replaced_by]
    return [
        Piece(
            4,
            "recall",
            f"banks/{hit.bank}/{hit.id}",
            dated(hit),
            origin=f"episode:{hit.id}",
            outside=hit.outside,
        )
        for hit in current
    ] or "No episode matches."


def conversation_search(bench: ToolContext, query: str) -> Result:
    """Search past conversations."""
    return PastConversations(bench.handles).search(query) or "No past conversation matches."


def conversation_read(bench: ToolContext, conversation: str, start: int = 0) -> Result:
    """Read a conversation."""
    named = require_text(conversation, "The conversation's id").strip()
    # As a result names it, which is how a small model passes it on.
    sought = named.removeprefix("conversation ").partition(",")[0]
    pieces, rest = PastConversations(bench.handles).read(sought, start, int(bench.room * 0.8))
    more = [data(f"conversation {sought}", f"[Cut here. Read on with start={rest}.]")]
    return [*pieces, *(more if rest else ())] or "Nothing more was said there."


def load_skill(bench: ToolContext, name: str) -> Result:
    """Load a skill."""
    skill = bench.handles.skills.get(name)
    if skill.status != "active":
        raise InputError(
            f"The skill {skill.name} is {skill.status}. Only the owner can change that."
        )
    if skill.by_name_only and skill.name not in bench.skills:
        raise InputError(f"Only the user can load this skill. Ask them to type /{skill.name}.")
    bench.skills.add(skill.name)
    return [Piece(2, "task", skill.source, as_loaded(skill), reason="asked for by the model")]


def _bears_on(text: str, replaces: str) -> bool:
    return not replaces.strip() or not set(content_terms(text)).isdisjoint(content_terms(replaces))


def _quoted(bench: ToolContext, quotation: str) -> str:
    """The id of the episode that is meant. A quotation costs a small model less than ids would."""
    banks = bench.handles.banks
    if banks.find([quotation]):
        return quotation
    hits = banks.recall(bench.query(quotation), _EPISODES_RECALLED, Selection(), deep=False)
    meant = [
        hit for hit in hits if not hit.replaced_by and fold(quotation.strip()) in fold(dated(hit))
    ]
    if len(meant) != 1:
        raise InputError(
            f"{len(meant)} current episodes hold the words of `replaces`. Quote exactly one."
        )
    return meant[0].id
