"""Who is acting, and whether what they write waits for the owner's review."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from cloison.episodes.duplicates import differ_in_value
from cloison.episodes.episode import Episode, all_that_is_written
from cloison.errors import WallError
from cloison.handles import Handles
from cloison.language.patterns import LazyPattern
from cloison.language.sentences import fragments
from cloison.language.validation import refuse_new_secrets
from cloison.search.terms import content_terms, fold
from cloison.storage.change import Change, Hold, Origin
from cloison.storage.history import OWNER, Changes

PROPOSED_EPISODE = "banks/"
FORGET_REQUEST = "forget/"

Target = Literal["resident", "injected note", "note", "journal", "skill", "episode"]
"""What a write changes. An injected note has `auto-inject`, and so goes with every message."""

_LONGEST_REQUEST = 1000
_TERMS_THAT_NAME_A_LINE = 2
_TERMS_OF_A_SHORT_REQUEST = 3
_EDITING = LazyPattern(r"""\b(?: remove | delete | drop | erase | forget | replace | change | update
    | correct | fix | edit | rewrite | reword | shorten | no\ longer | any\ ?more | instead
    | (?:supprim|retir|effac|oubli|remplac|chang|corrig|modifi|reformul)e[rz]? | enlev\w+
    | reecri\w+ | raccourci\w* | met\w*\ a\ jour | (?:ne\ |n')[\w'\ ]{1,30}\ plus | plutot )\b""")
_FORBIDDING = LazyPattern(r"""\b(?: don't | do\ not | never | without | sans
    | (?:ne\ |n')(?:\w+[\ ']){0,2}(?:pas|jamais|rien) )\b (?!.*\bany\ ?more)""")


@dataclass(frozen=True)
class Actor:
    """Who asks for an operation."""

    name: str
    """The author that history shows."""
    role: Literal["owner", "model", "program", "learning", "stranger"]
    """`owner`: the user, or a command that they ran. `model`: our agent, or another that borrows
    its tools. `program`: the holder of an API token. `learning`: cloison, from what the user said.
    `stranger`: cloison, from what someone else said."""
    conversation: str = ""
    message: str = ""
    """What the user wrote in this turn, which may ask for the write."""
    tainted: bool = False
    """Whether a model has read text that someone else may have written."""
    scheduled: bool = False
    """Whether a model acts for a job."""

    @property
    def origin(self) -> Origin:
        if self.tainted or self.role == "stranger":
            return "untrusted"
        if self.role == "learning" and not self.conversation:
            return "journal"
        return "owner" if self.role == "owner" else "job" if self.scheduled else "conversation"

    def require_owner(self, action: str) -> None:
        if self.role != "owner":
            raise WallError(f"Only the owner may {action}. Ask them to.")


AS_OWNER = Actor(OWNER, "owner")


def needs_review(
    handles: Handles, actor: Actor, target: Target, *, owned: bool = False, unasked: bool = False
) -> Hold | None:
    """Return why a write waits for the owner, or None if it is made at once.

    `owned`: the note names another writer as its owner. `unasked`: see `takes_unasked`.
    """
    hold = Hold("owned", actor.origin, conversation=actor.conversation)
    if actor.role == "owner":
        return hold if owned else None
    if target == "skill":
        return replace(hold, code="skill_changed")
    if unasked:
        return replace(hold, code="unasked")
    # A text that was read could plant a standing order, or dictate an episode.
    could_be_planted = actor.tainted and target in ("resident", "injected note", "episode")
    if could_be_planted or actor.role == "stranger":
        return replace(hold, code="untrusted")
    if actor.role == "program" and target == "injected note":
        return replace(hold, code="auto_inject", origin="untrusted")
    if handles.agent.bridge:  # It could carry one domain into another.
        return replace(hold, code="bridge")
    return hold if owned else None


def propose_episode(
    handles: Handles, episode: Episode, hold: Hold, *, by: str, why: str = "retain"
) -> Change | None:
    """Make an episode wait among the proposed files, under a name that no file has."""
    refuse_new_secrets("", all_that_is_written(episode))
    details = {name: getattr(episode, name) for name in ("speaker", "thread", "ref", "tags")}
    details["at"] = handles.clock.local(episode.at or handles.clock.now()).isoformat()
    hold = replace(hold, details=details, conversation=hold.conversation or episode.thread or "")
    name = f"{PROPOSED_EPISODE}{handles.banks.writer().name}/{episode.replaces or 'new'}"
    return handles.changes.edit(name, lambda _: episode.text, by=by, why=why, propose=hold)


def takes_unasked(
    changes: Changes, actor: Actor, file: str, lines: Iterable[str], name: str = ""
) -> bool:
    """Whether a model would take out a line that is not its own, and that the user did not name.

    `name` is the note's: a request that names it covers all its lines.
    """
    if actor.role != "model":
        return False
    message = actor.message
    # A long message is a pasted text, whose words are no request.
    sentences = fragments(message) if len(message) <= _LONGEST_REQUEST else []
    requests = [set(content_terms(s)) for s in sentences if _asks_for_an_edit(s)]
    if (title := set(content_terms(name))) and any(title <= request for request in requests):
        return False
    provenance = changes.provenance(file)
    return any(
        not _is_named(line, requests) and not any(differ_in_value(line, s) for s in sentences)
        for line in filter(None, map(str.strip, lines))
        if {change.author for change in provenance.get(line, ())} != {actor.name}
    )


def _asks_for_an_edit(sentence: str) -> bool:
    return bool(_EDITING.search(fold(sentence))) and not _FORBIDDING.search(fold(sentence))


def _is_named(line: str, requests: Iterable[set[str]]) -> bool:
    """By two of its words, or by one in a request that speaks of little else."""
    terms = set(content_terms(line))
    return any(
        (shared := len(terms & request)) >= _TERMS_THAT_NAME_A_LINE
        or (shared and len(request) <= _TERMS_OF_A_SHORT_REQUEST)
        for request in requests
    )
