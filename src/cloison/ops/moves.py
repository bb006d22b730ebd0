"""Knowledge that changes level, or leaves, within one profile."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from cloison.episodes.duplicates import differ_in_value
from cloison.episodes.episode import Episode, Receipt, Record
from cloison.errors import BudgetError, CloisonError, InputError
from cloison.handles import Handles
from cloison.language.markdown import WIKI, wikilinks
from cloison.language.patterns import LazyPattern
from cloison.language.sentences import fragments
from cloison.learn.exchange import turn_of
from cloison.memory.identity import IDENTITY_FILE
from cloison.proposals import PROPOSED_EPISODE
from cloison.search.terms import content_terms, fold, words
from cloison.storage.change_log import Change
from cloison.storage.history import OWNER, Changes

_NOTE_FOR_FACTS_OF_NO_SECTION = "Facts"
_SEARCHED_FOR_TRACES = 20

_LONGEST_REQUEST = 1000
_TERMS_THAT_NAME_A_LINE = 2
_TERMS_OF_A_SHORT_REQUEST = 3
_EDITING = LazyPattern(r"""\b(?: remove | delete | drop | erase | forget | replace | change | update
    | correct | fix | edit | rewrite | reword | shorten | no\ longer | any\ ?more | instead
    | (?:supprim|retir|effac|oubli|remplac|chang|corrig|modifi|reformul)e[rz]? | enlev\w+
    | reecri\w+ | raccourci\w* | met\w*\ a\ jour | (?:ne\ |n')[\w'\ ]{1,30}\ plus | plutot )\b""")
_FORBIDDING = LazyPattern(r"""\b(?: don't | do\ not | never | without | sans
    | (?:ne\ |n')(?:\w+[\ ']){0,2}(?:pas|jamais|rien) )\b (?!.*\bany\ ?more)""")


def remember(
    handles: Handles, text: str, section: str | None, user: bool, by: str, propose: bool = False
) -> Change | None:
    """A fact that is given a place becomes resident. Any other goes to today's journal."""
    if section is None and not user:
        return handles.journal.add(text, by=by, propose=propose)
    file = handles.memory.file(user=user)
    try:
        return file.add(text, section, by=by, propose=propose)
    except BudgetError as error:
        if by == OWNER:
            raise
        # The owner sees the refusal and still has the text. An agent's would be lost.
        if " ".join(text.split()) not in " ".join(handles.journal.read().split()):
            why = f"park a fact that {file.name} had no room for"
            handles.journal.add(text, by=by, why=why, propose=handles.agent.bridge)
        parked = f"{error.cause} The fact was parked in {handles.journal.file()}."
        raise BudgetError(parked, error.code) from error


def demote(handles: Handles, match: str, note: str | None, user: bool, by: str) -> str:
    """Move a resident fact into a note, and leave a signpost. Returns the note's path."""
    file, wiki = handles.memory.file(user=user), handles.wiki
    fact = file.find(match)
    name = note or fact.section or _NOTE_FOR_FACTS_OF_NO_SECTION
    existing, bullet = wiki.own(name), "- " + fact.text.replace("\n", "\n  ")
    if len(existing) > 1:
        raise InputError(f"{name!r} may mean {' or '.join(existing)}.", "ambiguous_note")
    # The wiki first: if the second write never happens, the fact is in both places, not neither.
    if not existing:
        written = wiki.create(name, bullet, by=by)
    elif f"\n{bullet}\n" in f"\n{wiki.read(existing[0]).text}\n":
        written = None
    else:
        written = wiki.append(existing[0], bullet, by=by)
    path = written.file.removeprefix(WIKI) if written else existing[0]
    if written and written.status == "proposed":
        raise InputError(
            f"{path} has another owner, so the fact waits as proposal {written.id} and stays in "
            f"{file.name}. Accept it with `review accept {written.id}`, then remove the fact."
        )
    why, catalog = f"demote a fact to {WIKI}{path}", wiki.catalog()
    others = wikilinks(file.text().replace(fact.text, "", 1))
    try:
        if any(catalog.resolve(link.target) == [path] for link in others):
            file.remove(fact.text, by=by, why=why)
        else:
            file.replace(fact.text, f"See [[{path.removesuffix('.md')}]].", by=by, why=why)
    except BudgetError as error:
        if written:
            handles.changes.undo(written.id, by=by)
        raise BudgetError(
            f"A signpost to {path} is longer than this fact, and {file.name} has no room for it. "
            "Demote a longer fact first."
        ) from error
    return path


def propose_skill_edit(handles: Handles, file: str, text: str, by: str) -> Change | None:
    """None unless the file is the SKILL.md of one of the profile's own skills, and would change."""
    if not file.startswith("skills/") or all(s.source != file for s in handles.skills.all()):
        return None
    from cloison.wiki.note import with_body

    return handles.changes.edit(
        file, lambda current: with_body(current, text), by=by, why="rewrite a skill", propose=True
    )


def accept(
    handles: Handles, change_id: int, warn: Callable[[str], None]
) -> Change | Receipt | None:
    """Carry out a proposal, under the budget and the mission as they are now."""
    proposal = handles.changes.proposal(change_id)
    if not proposal.file.startswith(PROPOSED_EPISODE):
        checks = {file.name: file.check_budget for file in handles.memory.files}
        return handles.changes.accept(change_id, checks.get(proposal.file))
    _, bank, replaces = proposal.file.split("/", 2)
    details = dict(proposal.hold.details) if proposal.hold else {}
    details["at"] = datetime.fromisoformat(details["at"]) if details else proposal.at
    details["replaces"] = None if replaces == "new" else replaces
    episode = Episode(proposal.texts()[1], **details)
    [receipt] = handles.banks.writer(bank).retain([episode], False, warn)
    if not receipt.stored:
        raise InputError(receipt.reason, receipt.code)
    handles.changes.discard(proposal)
    return receipt


def hide_source(handles: Handles, forgotten: Record) -> None:
    """No model finds the turn that a forgotten episode came from."""
    if (source := turn_of(forgotten.ref)) and (reading := handles.conversations.reading()):
        turn, seq = reading.turn(*source), source[1]
        # The ref may be of another profile that writes this bank, where the seq means nothing.
        if turn and turn.entries[0].seq == seq and not turn.entries[0].hidden:
            reading.hide(seq, "in part")


def purge(handles: Handles) -> int:
    """Erase every episode of the profile's bank, and hide the turns that could give them back."""
    writer = handles.banks.writer()
    if reading := handles.conversations.reading():
        reading.hide_all()
    return writer.purge()


def traces(handles: Handles, text: str) -> Iterator[str]:
    """The files, conversations and change records that still hold these words, in this order."""
    sought, changes = _spaced(text), handles.changes
    if not sought.strip():
        return

    def in_file(file: str) -> Iterator[str]:
        if sought in _spaced(changes.read(file).text):
            yield file

    def in_notes() -> Iterator[str]:
        for found in handles.wiki.search(text, _SEARCHED_FOR_TRACES):
            yield from _or_perhaps(WIKI + found.path, in_file(WIKI + found.path))

    def in_conversations() -> Iterator[str]:
        said = handles.conversations.search(text, _SEARCHED_FOR_TRACES)
        yield from (f"conversation {s.conversation}" for s in said if sought in _spaced(s.text))

    def in_history() -> Iterator[str]:
        holding = (c for c in changes.history() if sought in _spaced(" ".join(c.texts())))
        yield from (f"the history of {change.file}" for change in holding)

    resident = [file.name for file in handles.memory.files]
    for file in (IDENTITY_FILE, *resident, *handles.journal.files()):
        yield from _or_perhaps(file, in_file(file))
    yield from _or_perhaps("the wiki", in_notes())
    yield from _or_perhaps("the conversations", in_conversations())
    yield from _or_perhaps("the history", in_history())


def _or_perhaps(place: str, found: Iterator[str]) -> list[str]:
    try:
        return list(dict.fromkeys(found))
    except CloisonError:  # The episode is gone already, so this must not read as a refusal.
        return [f"perhaps {place}, which cannot be read"]


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


def takes_unasked(
    changes: Changes, file: str, lines: Iterable[str], *, by: str, message: str, name: str = ""
) -> bool:
    """Whether one of these lines is not `by`'s own, nor one that the message says to change.

    `name` is the note's: a request that names it covers all its lines.
    """
    # A long message is a pasted text, whose words are no request.
    sentences = fragments(message) if len(message) <= _LONGEST_REQUEST else []
    requests = [set(content_terms(s)) for s in sentences if _asks_for_an_edit(s)]
    if (title := set(content_terms(name))) and any(title <= request for request in requests):
        return False
    provenance = changes.provenance(file)
    return any(
        not _is_named(line, requests) and not any(differ_in_value(line, s) for s in sentences)
        for line in filter(None, map(str.strip, lines))
        if {change.author for change in provenance.get(line, ())} != {by}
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
