"""A lasting episode is written into the wiki. The bank keeps the story, with a link to the note."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

from cloison.changes import OWNER, Change
from cloison.errors import InputError, NotFoundError, WallError
from cloison.handles import Handles
from cloison.levels.banks.episode import Record, Selection
from cloison.levels.banks.restatement import Statement
from cloison.levels.reference import WIKI
from cloison.levels.reference.wiki.note import NOTE_SUFFIX, is_note
from cloison.profile import Profile
from cloison.search.analysis import content_terms
from cloison.text.markdown import Link
from cloison.text.patterns import LazyPattern
from cloison.text.validation import refuse_new_secrets, require_text
from cloison.upkeep import signposts
from cloison.upkeep.lasting import is_passing, states_a_fact
from cloison.upkeep.lines import Line, facts_of, lines_near, sourced
from cloison.upkeep.noting import Pen
from cloison.upkeep.placement import level_of
from cloison.upkeep.placement.shelf import EPISODE, REFERENCE
from cloison.upkeep.subjects import note_for, path_of, subject_of

RIPE_AFTER_DAYS = 30
RIPE_FROM_DAYS_SAID = 3
EPISODES_LOOKED_AT = 300
"""Of the newest, and again of the newest that are old enough."""
MOST_RIPE = 10
LONGEST_FACT = 400
MOST_COMPARED = 60
"""With the wiki, which costs a search each."""

REASON = "promote episode "
MIGRATED = "migrated"
"""The tag of an episode that may have been given its heading in front."""
_EPISODES_COMPARED = 30
_FEWEST_WORDS_OF_A_CLAUSE = 3
_HEADING = LazyPattern(r"\A [^\n]{1,130}? :\s+")


@dataclass(frozen=True)
class Promoted:
    id: str
    path: str
    """Of the note, from the wiki's root."""
    change: Change | None
    """None if the note said so already. If it is a proposal, the link is made on accepting it."""


@dataclass(frozen=True)
class Ripe:
    id: str
    text: str
    reason: str


def promote(profile: Profile, episode_id: str, note: str | None = None) -> Promoted:
    handles = profile.handles()
    record = _own_episode(handles, require_text(episode_id, "The episode's id"))
    path, change = _holding(handles, record, note), None
    if path is None:
        path = _named(handles, note) if note else note_for(profile.wiki, record.text)
        said = f"{record.speaker}: {record.text}" if record.speaker else record.text
        pen = Pen(handles, OWNER, REASON + record.id, "owner")
        change = pen.add_to_note(path, sourced(said.strip(), record.at.date(), _source(record)))
    if not change or change.status == "applied":
        handles.levels.banks.writer().link(record.id, path.removesuffix(NOTE_SUFFIX))
    if change and change.status == "applied":
        signposts.point_to(handles, path, by=OWNER)
    return Promoted(record.id, path, change)


def ripe(profile: Profile) -> list[Ripe]:
    """Episodes of the profile's own bank that state a lasting fact which no note has."""
    handles = profile.handles()
    if (bank := handles.levels.banks.own) is None:
        return []
    lasting = (
        (record, reason)
        for record, reason in _candidates(handles, bank.name)
        if _is_for_the_wiki(record)
    )
    found = (
        Ripe(record.id, record.text, reason)
        for record, reason in islice(lasting, MOST_COMPARED)
        if not _is_settled(handles, record)
    )
    return list(islice(found, MOST_RIPE))


def _is_for_the_wiki(record: Record) -> bool:
    """A heading in front of an event does not make a key and a value of it."""
    text, verdict = record.text, record.verdict
    if verdict and (verdict.voice != "user" or verdict.kind not in ("fact", "decision")):
        return False
    if (said := _HEADING.sub("", text)) != text:
        if MIGRATED in record.tags and (not states_a_fact(said) or is_passing(said)):
            return False
        is_a_clause = sum(map(str.isalpha, said.split())) >= _FEWEST_WORDS_OF_A_CLAUSE
        if is_a_clause and level_of(said).level == EPISODE:
            return False
    is_sized = len(text) <= LONGEST_FACT and len(content_terms(text)) > 1 and "?" not in text
    is_lasting = is_sized and states_a_fact(text) and not is_passing(text)
    return is_lasting and level_of(text).level == REFERENCE


def _candidates(handles: Handles, bank: str) -> Iterator[tuple[Record, str]]:
    banks, now = handles.levels.banks, handles.clock.now()
    old = Selection(until=now - timedelta(days=RIPE_AFTER_DAYS))
    windows = (banks.timeline(bank, s, EPISODES_LOOKED_AT) for s in (Selection(), old))
    records = {record.id: record for window in windows for record in window}
    for tellings in _grouped([r for r in records.values() if not (r.replaced_by or r.withheld)]):
        days, age = len({r.at.date() for r in tellings}), (now - tellings[-1].at).days
        if any(record.note for record in tellings):
            continue
        if days >= RIPE_FROM_DAYS_SAID:
            yield tellings[0], f"It was said on {days} different days."
        elif age >= RIPE_AFTER_DAYS:
            yield tellings[0], f"It has stood for {age} days."


def _grouped(records: Sequence[Record]) -> list[list[Record]]:
    """The tellings of each fact."""
    groups: dict[frozenset[str], list[tuple[Statement, list[Record]]]] = defaultdict(list)
    for record in records:
        statement = Statement.of(record.text)
        peers = groups[statement.gist]
        if same := next((found for first, found in peers if first.repeats(statement)), None):
            same.append(record)
        else:
            peers.append((statement, [record]))
    return [tellings for peers in groups.values() for _, tellings in peers]


def _is_settled(handles: Handles, record: Record) -> bool:
    """A file speaks of it already, or a later episode gives another value."""
    statement = Statement.of(record.text)
    lines = lines_near(handles, record.text)
    if any(line.says(statement) or line.is_revised_by(record.text) for line in lines):
        return True
    [bank] = (bank for bank in handles.levels.banks.readable if bank.name == record.bank)
    alike = bank.alike(subject_of(record.text) or record.text, _EPISODES_COMPARED)
    later = (other for other in alike if other.at > record.at)
    return any(Line("", record.text).is_revised_by(other.text) for other in later)


def _own_episode(handles: Handles, episode_id: str) -> Record:
    banks = handles.levels.banks
    if not (record := banks.find([episode_id]).get(episode_id)):
        raise NotFoundError(
            f"This profile recalls no episode {episode_id!r}. Take the id from `recall`, or from "
            "`promote` with no argument."
        )
    if not banks.writable or banks.writable.name != record.bank:
        raise WallError(
            f"Episode {episode_id} is in bank {record.bank!r}, which this profile only reads. "
            "Promote it from the profile that retains into that bank."
        )
    if record.replaced_by:
        raise InputError(
            f"Episode {episode_id} is superseded. Promote its correction, {record.replaced_by}."
        )
    return record


def _holding(handles: Handles, record: Record, note: str | None) -> str | None:
    """The note that has the episode already."""
    wiki, statement = handles.levels.reference.wiki, Statement.of(record.text)
    wanted = [_named(handles, note)] if note else []
    for path in wanted or (wiki.own(record.note) if record.note else []):
        if any(_source(record) in fact.text for fact in facts_of(handles.changes, WIKI + path)):
            return path
    paths = (
        line.file.removeprefix(WIKI)
        for line in lines_near(handles, record.text)
        if line.file.startswith(WIKI) and not line.mounted
        if line.says(statement) or _source(record) in line.written
    )
    return next((path for path in paths if path in wanted or not wanted), None)


def _named(handles: Handles, note: str) -> str:
    wiki = handles.levels.reference.wiki
    name = Link.parse(require_text(note, "The note's name").strip("[] ")).target
    refuse_new_secrets("", name)
    found = list(filter(is_note, wiki.own(name)))
    if len(found) > 1:
        raise InputError(f"{name!r} may mean {' or '.join(found)}. Give --note its path.")
    return found[0] if found else path_of(wiki, name.removesuffix(NOTE_SUFFIX))


def _source(record: Record) -> str:
    return f"episode {record.id}"
